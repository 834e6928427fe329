/* Copies of message data. */
#pragma once

#include <stdatomic.h>
#include <string.h>

#include "base/compiler.h"

/* Beyond this, glibc's memcpy() is `rep movsb`. */
#define LONGEST_VECTOR_COPY 2048

void copy_in_pieces(uint8_t *to, const uint8_t *from, size_t length);

/* On AMD's Zen 3 that instruction is 25 times slower if `to` is a few bytes further into its page
 * than `from`, as a large buffer from malloc() is beside a ring. */
static ALWAYS_INLINE void copy_many(uint8_t *to, const uint8_t *from, size_t length)
{
    const size_t page = 4096;
    const size_t vector = 32;

    if (length > LONGEST_VECTOR_COPY && ((uintptr_t)to - (uintptr_t)from - 1) % page < vector - 1)
        copy_in_pieces(to, from, length);
    else
        memcpy(to, from, length);
}

/* memcpy(), without the call for the smallest messages. */
static ALWAYS_INLINE void copy_bytes(uint8_t *to, const uint8_t *from, size_t length)
{
    const size_t word = sizeof(uint64_t);

    if (length - word <= word) {
        memcpy(to, from, word);
        memcpy(to + length - word, from + length - word, word);
    } else if (length) {
        copy_many(to, from, length);
    }
}

/* At least a cache line, stored straight to memory where the processor can. */
void copy_past_cache(uint8_t *to, const uint8_t *from, size_t length);

/* Stores the widest aligned word that fits, whole and after all earlier stores. Its partner is
 * the acquire with which the application watches its memory. */
static ALWAYS_INLINE size_t store_word(uint8_t *to, const uint8_t *from, size_t length)
{
#define STORE_IF_IT_FITS(type)                                                                     \
    if (length >= sizeof(type) && (uintptr_t)to % sizeof(type) == 0) {                             \
        type word;                                                                                 \
        memcpy(&word, from, sizeof(word));                                                         \
        atomic_store_explicit((_Atomic(type) *)to, word, memory_order_release);                    \
        return sizeof(word);                                                                       \
    }
    STORE_IF_IT_FITS(uint64_t)
    STORE_IF_IT_FITS(uint32_t)
    STORE_IF_IT_FITS(uint16_t)
#undef STORE_IF_IT_FITS
    atomic_store_explicit((_Atomic uint8_t *)to, *from, memory_order_release);
    return 1;
}

/* Programs watch the end of a message to learn that all of it has come, and memcpy() stores in
 * any order. So the last cache line's worth goes last, in rising order. */
static ALWAYS_INLINE void copy_tail_last(uint8_t *to, const uint8_t *from, size_t length)
{
    size_t done = 0;

    if (length == sizeof(uint64_t) && (uintptr_t)to % sizeof(uint64_t) == 0) {
        store_word(to, from, sizeof(uint64_t));
        return;
    }
    if (length > CACHE_LINE) {
        done = length - CACHE_LINE;
        done += -(uintptr_t)(to + done) % sizeof(uint64_t);
        /* After the previous message; the partner is as for store_word(). */
        atomic_thread_fence(memory_order_release);
        copy_many(to, from, done);
    }
    while (done < length)
        done += store_word(to + done, from + done, length - done);
}

/* How much of the end of a range the kernel can copy with the last byte last; the rest needs an
 * earlier copy. It keeps no order between cache lines. Within one, on x86 without FSRM, it may copy
 * 32 bytes or more backwards, and stores the first of 2 or 3 bytes last. Other processors show a
 * copy's stores in any order, so there it must be one aligned store. */
static inline size_t kernel_copy_tail(uint64_t start, size_t length)
{
#ifdef __x86_64__
    size_t in_last_line = min_u64(length, (start + length - 1) % CACHE_LINE + 1);

    return min_u64(in_last_line, in_last_line < sizeof(uint32_t) ? 1 : sizeof(uint64_t));
#else
    for (size_t word = sizeof(uint64_t); word >= sizeof(uint32_t); word /= 2)
        if (length >= word && (start + length) % word == 0)
            return word;
    return min_u64(length, 1);
#endif
}
