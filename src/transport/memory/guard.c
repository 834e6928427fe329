#include "transport/memory/guard.h"

#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/lock.h"
#include "base/pages.h"
#include "base/system.h"
#include "transport/instruments/inspector.h"

const struct inspector *inspector;

/* Taken under a lane's lock, so never held across fork(). */
static struct lock atomics_lock;
static atomic_bool atomics_need_lock;

bool guard_open(struct guard *guard)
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
    guard->buffer = nullptr;
}

/* Not libc's pread() and pwrite(): they are cancellation points. */
static bool copy(const struct guard *guard, long call, uint8_t *memory, size_t length,
                 size_t offset)
{
    /* A system call is no fence. Its partner is as for store_word(). */
    atomic_thread_fence(memory_order_release);
    return !length || syscall(call, guard->fd, memory, length, offset) == (long)length;
}

static bool begin_access(const struct span *span, bool storing)
{
    return !inspector || inspector->begin_access(span, storing);
}

static bool end_access(struct guard *guard, const struct span *span, bool storing, bool done)
{
    if (inspector)
        inspector->end_access(guard, span, storing, done);
    return done;
}

const uint8_t *guard_gather(struct guard *guard, const struct span *spans, uint32_t count)
{
    size_t offset = 0;

    if (!guard_open(guard))
        return nullptr;
    for (const struct span *span = spans; span < spans + count; offset += span++->length) {
        if (span->backing == BACKING_NONE) {
            memset(guard->buffer + offset, 0, span->length);
            continue;
        }

        bool done = begin_access(span, false) &&
                    copy(guard, SYS_pwrite64, span->start, span->length, offset);
        if (!end_access(guard, span, false, done))
            return nullptr;
    }
    return guard->buffer;
}

bool guard_scatter(struct guard *guard, struct span span, const uint8_t *from)
{
    size_t tail = kernel_copy_tail((uintptr_t)span.start, span.length);
    size_t body = span.length - tail;

    if (span.backing == BACKING_NONE)
        return true;
    if (!guard_open(guard))
        return false;
    memcpy(guard->buffer, from, span.length);

    bool done = begin_access(&span, true) && copy(guard, SYS_pread64, span.start, body, 0) &&
                copy(guard, SYS_pread64, span.start + body, tail, body);
    return end_access(guard, &span, true, done);
}

static uint64_t update(_Atomic uint64_t *word, enum packet_op op, struct atomic_operands operands)
{
    if (op == PACKET_FETCH_ADD)
        return atomic_fetch_add(word, operands.compare_or_add);
    atomic_compare_exchange_strong(word, &operands.compare_or_add, operands.swap);
    return operands.compare_or_add;
}

/* A private page cannot be mapped twice, so only the lock makes this atomic. */
static bool update_by_copy(struct guard *guard, const struct span *word, enum packet_op op,
                           struct atomic_operands operands, uint64_t *original)
{
    const uint8_t *before = guard_gather(guard, word, 1);
    _Atomic uint64_t value;

    if (!before)
        return false;
    memcpy(original, before, sizeof(*original));
    value = *original;
    update(&value, op, operands);

    uint64_t after = value;
    return (op != PACKET_FETCH_ADD && *original != operands.compare_or_add) ||
           guard_scatter(guard, *word, (const uint8_t *)&after);
}

/* A shared page can be mapped once more, where the program cannot unmap it under us. */
static bool update_on_demand(struct guard *guard, const struct span *word, enum packet_op op,
                             struct atomic_operands operands, uint64_t *original)
{
    size_t page_size = (size_t)getpagesize();
    size_t offset = (uintptr_t)word->start % page_size;
    uint8_t *alias =
        (uint8_t *)syscall(SYS_mremap, word->start - offset, 0L, page_size, (long)MREMAP_MAYMOVE);

    if (alias == MAP_FAILED)
        return update_by_copy(guard, word, op, operands, original);

    bool writable = !syscall(SYS_madvise, alias, page_size, MADV_POPULATE_WRITE);
    if (writable)
        *original = update((_Atomic uint64_t *)(alias + offset), op, operands);
    pages_free(alias, page_size);
    return writable;
}

/* It must stay atomic against the processors, so the kernel only tries the word first: the futex
 * call adds 0 to it, and wakes nobody. */
static bool update_watched(struct guard *guard, const struct span *word, enum packet_op op,
                           struct atomic_operands operands, uint64_t *original)
{
    uint32_t unused = 0;
    bool done = begin_access(word, true) &&
                syscall(SYS_futex, &unused, FUTEX_WAKE_OP_PRIVATE, 0, 0L, word->start,
                        FUTEX_OP(FUTEX_OP_ADD, 0, FUTEX_OP_CMP_EQ, 0)) >= 0;

    if (done)
        *original = update((_Atomic uint64_t *)word->start, op, operands);
    return end_access(guard, word, true, done);
}

void guard_expect_atomics(void)
{
    atomics_need_lock = true;
}

bool guard_atomic(struct guard *guard, const struct span *word, enum packet_op op,
                  struct atomic_operands operands, uint64_t *original)
{
    bool locking = unlikely(atomic_load_explicit(&atomics_need_lock, memory_order_relaxed));
    bool done = true;

    if (locking)
        lock_acquire(&atomics_lock);
    if (likely(!word->backing))
        *original = update((_Atomic uint64_t *)word->start, op, operands);
    else if (word->backing >= BACKING_WATCHED)
        done = update_watched(guard, word, op, operands, original);
    else
        done = update_on_demand(guard, word, op, operands, original);
    if (locking)
        lock_release(&atomics_lock);
    return done;
}
