/* Memory regions and windows. */
#pragma once

#include "device/objects/memory.h"

/* An OBJECT_MR or an OBJECT_MW. */
struct mr {
    struct object object;
    struct region region;
    bool ordinary;         /* it is of the program's own memory, and so can be changed */
    struct memory *memory; /* of ours, that it lies in; or NULL */
    void *mapping;         /* of a file, that goes with it; or NULL */
    size_t mapping_size;
};

struct mr_request {
    void *start;
    size_t length;
    uint64_t iova;
    uint32_t access;
    struct memory *memory; /* that `start` lies in, if it is ours */
    struct object *dma_handle;
};

/* The values are those of verbs. */
enum mr_change {
    MR_CHANGE_RANGE = 1 << 0,
    MR_CHANGE_PD = 1 << 1,
    MR_CHANGE_ACCESS = 1 << 2,
};

enum prefetch {
    PREFETCH_FOR_READ,
    PREFETCH_FOR_WRITE,
    PREFETCH_PRESENT,
};

int mr_register(struct pd *pd, const struct mr_request *request, struct mr **registered);
/* Ignores `request->start`. */
int mr_register_file(struct pd *pd, int fd, uint64_t offset, const struct mr_request *request,
                     struct mr **registered);
int mr_create_null(struct pd *pd, struct mr **created);
int mw_create(struct pd *pd, enum region_kind kind, struct mr **created);

/* Keeps the keys. If it fails, nothing has changed. */
int mr_change(struct mr *mr, uint32_t changes, struct pd *pd, const struct mr_request *request);
int mr_destroy(struct mr *mr);

/* Without `strict`, a hole in the range is no error. */
int mr_prefetch(struct pd *pd, enum prefetch advice, bool strict, const struct sge *range);
