#include "base/copy.h"

#ifdef __SSE2__
#include <emmintrin.h>
#endif

NOINLINE void copy_past_cache(uint8_t *to, const uint8_t *from, size_t length)
{
    size_t done = 0;

#ifdef __SSE2__
    done = -(uintptr_t)to % CACHE_LINE;
    memcpy(to, from, done);
    for (; done + CACHE_LINE <= length; done += CACHE_LINE) {
#pragma GCC unroll 4
        for (size_t at = done; at < done + CACHE_LINE; at += sizeof(__m128i))
            _mm_stream_si128((__m128i *)(to + at), _mm_loadu_si128((const __m128i *)(from + at)));
    }
    /* A later release does not order such stores. */
    _mm_sfence();
#endif
    memcpy(to + done, from + done, length - done);
}

NOINLINE void copy_in_pieces(uint8_t *to, const uint8_t *from, size_t length)
{
    for (size_t done = 0, piece; done < length; done += piece) {
        piece = min_u64(length - done, LONGEST_VECTOR_COPY);
        /* Or the compiler, knowing its bound, would use that instruction itself. */
        __asm__("" : "+r"(piece));
        memcpy(to + done, from + done, piece);
    }
}
