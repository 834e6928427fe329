/* Protection domains and parent domains, and the memory that they give to queues. */
#pragma once

#include "device/context.h"

/* What a program's allocator is told that the memory is for. */
enum queue_use {
    USE_POOL, /* none is needed yet: it will come from the context's pool */
    USE_SEND_QUEUE,
    USE_RECV_QUEUE,
    USE_SHARED_RECV_QUEUE,
    USE_COMPLETION_QUEUE,
};

/* Given the domain's owner. `alloc` returns ALLOCATOR_DECLINES to leave it to us. */
struct allocator {
    void *(*alloc)(void *owner, size_t size, size_t alignment, enum queue_use use);
    void (*free)(void *owner, void *memory, enum queue_use use);
};

#define ALLOCATOR_DECLINES ((void *)-1)

struct pd {
    struct object object;
    struct pd *domain;                 /* itself, or what a parent domain stands for */
    const struct allocator *allocator; /* or NULL */
    uint32_t handles_to[];             /* on EFA: address handles, by their port */
};

/* object_destroy() undoes these two. */
int pd_create(struct context *context, struct pd **created);
int pd_create_parent(struct pd *base, struct object *thread_domain,
                     const struct allocator *allocator, void *owner, struct pd **created);

/* `pd` may be NULL. `from_program` is whether the memory came from the program's allocator. */
void *pd_alloc_queue(const struct pd *pd, enum queue_use use, size_t size, bool *from_program);
void pd_free_queue(const struct pd *pd, enum queue_use use, void *memory, bool from_program);
