/* What all objects of a context share: a handle, and knowledge of what depends on them.
 * The lane's lock protects both. */
#pragma once

#include <stdatomic.h>

#include "device/model.h"

#define MAX_DEPENDENCIES 5

struct context;

/* The first member of each. */
struct object {
    struct context *context;
    void *owner; /* what the program knows it as */
    enum object_kind kind;
    uint32_t handle;
    uint32_t users;
    atomic_uint unacknowledged;             /* events; see events.c */
    struct object *needs[MAX_DEPENDENCIES]; /* these cannot be destroyed before it; or NULL */
};

struct handle_slot {
    struct object *object;
    uint32_t handle; /* the latest given out */
    uint32_t next_free;
};

/* All zeros is an empty table. */
struct object_table {
    struct handle_slot *slots;
    uint32_t capacity;
    uint32_t used;
    uint32_t first_free; /* an index plus one, like `next_free` */
    uint32_t counts[OBJECT_KINDS];
};

/* Gives the object its handle. Fails with -ENOMEM if `limits` allow no more of its kind, and with
 * -EOPNOTSUPP if they allow none. */
int objects_add(struct object_table *table, const struct limits *limits, struct object *object);
/* Fails with -EBUSY while another object needs it. */
int objects_remove(struct object_table *table, struct object *object);
void object_set_need(struct object *object, size_t index, struct object *needed);
/* NULL if the handle is stale, or of another kind. */
struct object *objects_find(const struct object_table *table, enum object_kind kind,
                            uint32_t handle);
void objects_destroy_table(struct object_table *table);

#define for_each_object(each, table)                                                               \
    for (uint32_t each##_index = 0; each##_index < (table)->used; each##_index++)                  \
        for (struct object * (each) = (table)->slots[each##_index].object; (each); (each) = nullptr)
