/* A copy waits for the cache and a CRC for the multiplier, so in one loop the two take little
 * longer than either. No library has that loop for RoCE's polynomial. */
#include "link/roce/crc_copy.h"

#include <libdeflate.h>
#include <string.h>

#include "base/compiler.h"

#ifdef __x86_64__
#include <immintrin.h>
#include <sys/platform/x86.h>

#define STRANDS 8
#define BLOCK (STRANDS * sizeof(__m128i))
#define LOOK_AHEAD 2048
/* What moves each half of a strand on by a block: x^1056 and x^992 modulo the polynomial, with the
 * highest power in the lowest bit, and shifted left by one. */
#define LOW_FACTOR 0x1e88ef372
#define HIGH_FACTOR 0x14a7fe880

static ALWAYS_INLINE __m128i move_vector(uint8_t *to, const uint8_t *from, size_t offset)
{
    __m128i vector = _mm_loadu_si128((const __m128i *)(from + offset));

    /* Or the compiler might load it again. */
    __asm__("" : "+x"(vector));
    _mm_storeu_si128((__m128i *)(to + offset), vector);
    return vector;
}

/* Folds the blocks into one that has the same remainder, which the library then finds. */
[[gnu::target("avx,pclmul")]] static uint32_t copy_blocks(uint32_t crc, uint8_t *to,
                                                          const uint8_t *from, size_t length)
{
    const __m128i factors = _mm_set_epi64x(HIGH_FACTOR, LOW_FACTOR);
    __m128i strands[STRANDS];
    __m128i folded[STRANDS];

#pragma GCC unroll 8
    for (size_t i = 0; i < STRANDS; i++)
        strands[i] = move_vector(to, from, i * sizeof(__m128i));
    strands[0] ^= _mm_cvtsi32_si128((int)~crc);
    for (size_t done = BLOCK; done < length; done += BLOCK) {
#pragma GCC unroll 2
        for (size_t line = done + LOOK_AHEAD; line < done + LOOK_AHEAD + BLOCK;
             line += CACHE_LINE) {
            __builtin_prefetch(from + line);
            __builtin_prefetch(to + line, 1);
        }
#pragma GCC unroll 8
        for (size_t i = 0; i < STRANDS; i++)
            strands[i] = _mm_clmulepi64_si128(strands[i], factors, 0x00) ^
                         _mm_clmulepi64_si128(strands[i], factors, 0x11) ^
                         move_vector(to, from, done + i * sizeof(__m128i));
    }
#pragma GCC unroll 8
    for (size_t i = 0; i < STRANDS; i++)
        folded[i] = strands[i];
    return libdeflate_crc32(UINT32_MAX, folded, sizeof(folded));
}
#endif

uint32_t crc_copy(uint32_t crc, uint8_t *to, const uint8_t *from, size_t length)
{
#ifdef __x86_64__
    if (length && length % BLOCK == 0 && CPU_FEATURE_ACTIVE(AVX) && CPU_FEATURE_ACTIVE(PCLMULQDQ))
        return copy_blocks(crc, to, from, length);
#endif
    return libdeflate_crc32(crc, memcpy(to, from, length), length);
}
