/* Compiler hints and small generic macros. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)
/* Not the attribute `cold`, from which GCC 16 concludes that the whole responder is. */
#define COLD __attribute__((noinline, section(".text.unlikely")))
#define NOINLINE __attribute__((noinline))
#define ALWAYS_INLINE inline __attribute__((always_inline))
/* Inlines all that it calls, even from other files, unless that is NOINLINE or COLD. */
#define FLATTEN __attribute__((flatten))

#define CACHE_LINE 64
#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define container_of(pointer, type, member) ((type *)((char *)(pointer) - offsetof(type, member)))

static inline uint32_t min_u32(uint32_t a, uint32_t b)
{
    return a < b ? a : b;
}

static inline uint64_t min_u64(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static inline uint32_t max_u32(uint32_t a, uint32_t b)
{
    return a > b ? a : b;
}

static inline uint64_t max_u64(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

/* For counters that wrap at 32 bits. */
static inline bool precedes(uint32_t a, uint32_t b)
{
    return (int32_t)(a - b) < 0;
}

/* Whether the first range holds all of the second, with no overflow whatever they are. */
static inline bool range_contains(uint64_t start, uint64_t length, uint64_t part_start,
                                  uint64_t part_length)
{
    uint64_t offset = part_start - start;

    return offset <= length && part_length <= length - offset;
}

/* `unit` is a power of two. */
static inline size_t align_up(size_t value, size_t unit)
{
    return (value + unit - 1) & ~(unit - 1);
}

static inline uint32_t next_power_of_two(uint32_t value)
{
    return value <= 1 ? 1 : 1U << (32 - __builtin_clz(value - 1));
}

static inline void cpu_relax(void)
{
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}
