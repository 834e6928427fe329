/* Reaching memory that is not plain. The kernel makes each copy, through a file of ours, so that a
 * hole or a protected page fails a system call where it would raise a signal. */
#pragma once

#include "link/packet.h"
#include "transport/memory/buffers.h"

/* The most that one call copies. */
#define GUARD_BYTES (64U * 1024)

/* All zeros until it is first needed. */
struct guard {
    uint8_t *buffer;
    int fd;
};

/* Each use does this if need be. */
bool guard_open(struct guard *guard);
void guard_close(struct guard *guard);
/* In a forked child. */
void guard_forget(struct guard *guard);

/* Before any atomic can reach memory that is paged on demand. */
void guard_expect_atomics(void);

/* Each returns false, or NULL, if some of the memory cannot be reached. */

/* The copy lasts until the next call. */
const uint8_t *guard_gather(struct guard *guard, const struct span *spans, uint32_t count);
bool guard_scatter(struct guard *guard, struct span span, const uint8_t *from);
/* Takes plain memory too. On private memory that is paged on demand, it is atomic against other
 * calls in this process, and not against the processors. */
bool guard_atomic(struct guard *guard, const struct span *word, enum packet_op op,
                  struct atomic_operands operands, uint64_t *original);

/* The span's bytes, where plain loads can reach them. */
static ALWAYS_INLINE const uint8_t *span_load(struct guard *guard, const struct span *span)
{
    return likely(!span->backing) ? span->start : guard_gather(guard, span, 1);
}

/* Replaces spans of `length` bytes that are not all plain with a copy that is. */
static ALWAYS_INLINE bool spans_make_plain(struct guard *guard, struct spans *spans,
                                           uint32_t length)
{
    if (likely(!spans->backings))
        return true;

    const uint8_t *copy = guard_gather(guard, spans->each, spans->count);
    spans_set_plain(spans, copy, length);
    return copy;
}
