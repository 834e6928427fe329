#include "transport/guard.h"

#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/lock.h"
#include "base/system.h"

/* Taken under a lane's lock, so never held across fork(). */
static struct lock atomics_lock;

static bool open_if_needed(struct guard *guard)
{
    if (likely(guard->buffer))
        return true;
    guard->fd = memfd_create("softhca-guard", MFD_CLOEXEC);
    if (guard->fd >= 0 && !ftruncate(guard->fd, GUARD_BYTES))
        guard->buffer = pages_share(guard->fd, GUARD_BYTES);
    if (!guard->buffer)
        close_if_open(guard->fd);
    return guard->buffer;
}

void guard_close(struct guard *guard)
{
    pages_free(guard->buffer, GUARD_BYTES);
    guard_forget(guard);
}

void guard_forget(struct guard *guard)
{
    if (guard->buffer)
        close_if_open(guard->fd);
    guard->buffer = NULL;
}

/* Not libc's pread() and pwrite(): they are cancellation points. */
static bool copy(const struct guard *guard, long call, uint8_t *memory, size_t length,
                 size_t offset)
{
    return !length || syscall(call, guard->fd, memory, length, offset) == (long)length;
}

const uint8_t *guard_gather(struct guard *guard, const struct span *spans, uint32_t count)
{
    size_t offset = 0;

    if (!open_if_needed(guard))
        return NULL;
    for (const struct span *span = spans; span < spans + count; offset += span++->length) {
        if (span->backing == BACKING_NONE)
            memset(guard->buffer + offset, 0, span->length);
        else if (!copy(guard, SYS_pwrite64, span->start, span->length, offset))
            return NULL;
    }
    return guard->buffer;
}

bool guard_scatter(struct guard *guard, const struct span *span, const uint8_t *from)
{
    size_t tail = last_line_length((uintptr_t)span->start, span->length);
    size_t body = span->length - tail;

    if (span->backing == BACKING_NONE)
        return true;
    if (!open_if_needed(guard))
        return false;
    memcpy(guard->buffer, from, span->length);
    return copy(guard, SYS_pread64, span->start, body, 0) &&
           copy(guard, SYS_pread64, span->start + body, tail, body);
}

bool guard_atomic(struct guard *guard, const struct span *word, enum packet_op op,
                  struct atomic_operands operands, uint64_t *original)
{
    lock_acquire(&atomics_lock);

    const uint8_t *before = guard_gather(guard, word, 1);
    bool done = before;
    if (done) {
        memcpy(original, before, sizeof(*original));
        if (op == PACKET_FETCH_ADD)
            operands.swap = *original + operands.compare_or_add;
        if (op == PACKET_FETCH_ADD || *original == operands.compare_or_add)
            done = guard_scatter(guard, word, (const uint8_t *)&operands.swap);
    }
    lock_release(&atomics_lock);
    return done;
}
