/* Copies of message data. */
#pragma once

#include <stdatomic.h>
#include <string.h>

#include "base/compiler.h"

/* Beyond this, glibc's memcpy() is `rep movsb`. */
#define LONGEST_VECTOR_COPY 2048

enum copy_way : uint8_t {
    COPY_BY_LIBC,
    COPY_BY_LINES,   /* with plain loads and stores */
    COPY_PAST_CACHE, /* straight to memory, where the processor can */
    COPY_WAYS,
};

/* For at least a cache line. */
void copy_long(uint8_t *to, const uint8_t *from, size_t length, enum copy_way way);

static ALWAYS_INLINE void copy_many(uint8_t *to, const uint8_t *from, size_t length,
                                    enum copy_way way)
{
    if (length > LONGEST_VECTOR_COPY)
        copy_long(to, from, length, way);
    else
        memcpy(to, from, length);
}

/* memcpy(), without the call for the smallest messages. */
static ALWAYS_INLINE void copy_payload(uint8_t *to, const uint8_t *from, size_t length,
                                       enum copy_way way)
{
    const size_t word = sizeof(uint64_t);

    if (length - word <= word) {
        memcpy(to, from, word);
        memcpy(to + length - word, from + length - word, word);
    } else if (length) {
        copy_many(to, from, length, way);
    }
}

static ALWAYS_INLINE void copy_bytes(uint8_t *to, const uint8_t *from, size_t length)
{
    copy_payload(to, from, length, COPY_BY_LIBC);
}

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
static ALWAYS_INLINE void copy_tail_last(uint8_t *to, const uint8_t *from, size_t length,
                                         enum copy_way way)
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
        copy_many(to, from, done, way);
    }
    while (done < length)
        done += store_word(to + done, from + done, length - done);
}

/* How much of the end of a range the kernel can copy with the last byte last; the rest needs an
 * earlier copy. */
size_t kernel_copy_tail(uint64_t start, size_t length);
