#include "base/copy.h"

#ifdef __x86_64__
#include <emmintrin.h>
#include <sys/platform/x86.h>
#endif

/* These two take whole lines of `to`. */
static void copy_by_lines(uint8_t *to, const uint8_t *from, size_t length)
{
    for (size_t done = 0; done < length; done += CACHE_LINE) {
        memcpy(to + done, from + done, CACHE_LINE);
        /* Or the compiler would make one call of the loop. */
        atomic_signal_fence(memory_order_seq_cst);
    }
}

static void copy_past_cache(uint8_t *to, const uint8_t *from, size_t length)
{
#ifdef __x86_64__
#pragma GCC unroll 4
    for (size_t at = 0; at < length; at += sizeof(__m128i))
        _mm_stream_si128((__m128i *)(to + at), _mm_loadu_si128((const __m128i *)(from + at)));
    /* A later release does not order such stores. */
    _mm_sfence();
#else
    copy_by_lines(to, from, length);
#endif
}

/* On AMD's Zen 3, `rep movsb` is 25 times slower if `to` is a few bytes further into its page than
 * `from`, as a large buffer from malloc() is beside a ring. */
static bool suits_libc(const uint8_t *to, const uint8_t *from)
{
    const size_t page = 4096;
    const size_t vector = 32;

    return ((uintptr_t)to - (uintptr_t)from - 1) % page >= vector - 1;
}

NOINLINE void copy_long(uint8_t *to, const uint8_t *from, size_t length, enum copy_way way)
{
    if (way == COPY_BY_LIBC && suits_libc(to, from)) {
        memcpy(to, from, length);
        return;
    }

    size_t head = -(uintptr_t)to % CACHE_LINE;
    size_t body = (length - head) / CACHE_LINE * CACHE_LINE;

    memcpy(to, from, head);
    (way == COPY_PAST_CACHE ? copy_past_cache : copy_by_lines)(to + head, from + head, body);
    memcpy(to + head + body, from + head + body, length - head - body);
}

#ifdef __x86_64__
/* The kernel keeps no order between cache lines. Within one, unless it uses `rep movsb`, it may
 * copy 32 bytes or more backwards, and stores the first of 2 or 3 bytes last. */
size_t kernel_copy_tail(uint64_t start, size_t length)
{
    size_t in_last_line = min_u64(length, (start + length - 1) % CACHE_LINE + 1);

    if (CPU_FEATURE_PRESENT(FSRM))
        return in_last_line;
    return min_u64(in_last_line, in_last_line < sizeof(uint32_t) ? 1 : 31);
}
#else
/* A copy's stores show in any order, so it must be one aligned store. */
size_t kernel_copy_tail(uint64_t start, size_t length)
{
    for (size_t word = sizeof(uint64_t); word >= sizeof(uint32_t); word /= 2)
        if (length >= word && (start + length) % word == 0)
            return word;
    return min_u64(length, 1);
}
#endif
