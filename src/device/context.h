/* An open device, as its objects see it. */
#pragma once

#include "device/diagnosis/diagnosis.h"
#include "device/events.h"
#include "device/instruments/sabotage.h"
#include "device/lane/numbers.h"
#include "device/objects/arena.h"
#include "device/port.h"
#include "device/qp/dca.h"
#include "device/refusals/stalls.h"
#include "device/refusals/users.h"

struct context {
    struct lane lane; /* its lock protects all that changes, here and in the objects */
    const struct device *device;
    const struct limits *limits;
    struct port port;
    struct object_table objects;
    struct number_pool numbers;
    struct event_queue async_events;
    struct arena arena;
    struct dca_pool dca;
    struct starvation starvation;
    struct stall stalls[STALLS];
    struct sabotage sabotage;
    uint64_t dm_bytes;
    int identity; /* a descriptor that stands for it */

    /* For registry.c. */
    struct list node;
    uint32_t openings;
    uint32_t references;
    bool inherited;
};

static inline bool context_has_quirk(const struct context *context, enum quirk quirk)
{
    return context->device->model->quirks & quirk;
}

/* Allocates a zeroed object of `size` bytes that has no handle yet. NULL if there is no memory. */
void *object_create(struct context *context, enum object_kind kind, size_t size, void *owner);

/* These three need the lock. */
static inline int object_add(struct object *object)
{
    return objects_add(&object->context->objects, object->context->limits, object);
}

static inline int object_remove(struct object *object)
{
    return objects_remove(&object->context->objects, object) ? refuse_busy(object, "destroyed") : 0;
}

/* Also returns a fabric-wide number for it, or a negative errno. The context has been started. */
int object_add_numbered(struct object *object);

/* For an object that is no more than its handle and its memory. Both take the lock. The first
 * frees the object if it fails, and the second if it succeeds. */
int object_publish(struct object *object);
int object_destroy(struct object *object);

/* Makes an object that is no more than its handle. */
int object_create_bare(struct context *context, enum object_kind kind, struct object **created);

/* Takes the lock. NULL if the handle names no object of this kind. */
void *context_find(struct context *context, enum object_kind kind, uint32_t handle);
