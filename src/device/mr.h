/* Memory regions. */
#pragma once

#include "device/pd.h"

struct mr {
    struct object object;
    struct region region;
};

struct mr_request {
    void *start;
    size_t length;
    uint64_t iova;
    uint32_t access;
};

int mr_register(struct pd *pd, const struct mr_request *request, struct mr **registered);
int mr_deregister(struct mr *mr);
