/* Objects that clean up after themselves. Each belongs to the thread that made it, and is
 * destroyed, newest first, when that thread's side of the test ends. A refusal fails the test. */
#pragma once

#include <stddef.h>

#include <infiniband/verbs.h>

/* verbs.h states no version, and has few macros that could tell. */
#ifdef IBV_DEVICE_CC_DMA_BOUNCE
#define HAVE_VERBS_65 1
#endif

#define PORT 1
#define KIB ((size_t)1024)
#define MIB (1024 * KIB)
#define REMOTE_ACCESS (IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_ATOMIC)
#define FULL_ACCESS (IBV_ACCESS_LOCAL_WRITE | REMOTE_ACCESS)

enum kind {
    MEMORY,
    CONTEXT,
    PD,
    MR,
    AH,
    CHANNEL,
    CQ,
    SRQ,
    QP,
    XRCD,
    MW,
    DM,
#ifdef HAVE_VERBS_65
    BUF,
#endif
};

/* This thread's context on the first device, opened on first use. */
struct ibv_context *device(void);
/* Has device() open another. */
void forget_device(void);
struct ibv_device_attr device_attr(void);
struct ibv_port_attr port_attr(struct ibv_context *context);
bool is_roce(struct ibv_context *context);

/* Asserts that `object` was created, takes charge of it and returns it. */
void *own(enum kind kind, void *object);

void *new_memory(size_t size); /* zeroed and page-aligned */
struct ibv_context *new_context(void);
struct ibv_pd *new_pd(void);
struct ibv_mr *new_mr(struct ibv_pd *pd, void *start, size_t size, unsigned access);
struct ibv_cq *new_cq(int entries);
struct ibv_srq *new_srq(struct ibv_pd *pd, uint32_t depth);
struct ibv_xrcd *new_xrcd(void); /* private */
struct ibv_srq *new_xrc_srq(struct ibv_xrcd *xrcd, struct ibv_pd *pd, struct ibv_cq *cq,
                            uint32_t depth);
struct ibv_dm *new_dm(size_t size);

/* Destroys an object early. try_destroy() returns the verb's result. */
int try_destroy(void *object);
void destroy(void *object);

/* A peer orders a thread's use of its buffers with the device's, by way of a socket and a ring.
 * ThreadSanitizer cannot follow that, so under it this takes each device's lock for a moment. */
void show_order_of_buffers(void);

size_t scope_begin(void);
void scope_end(size_t scope);
