/* Monotonic time, in nanoseconds. */
#pragma once

#include <stdint.h>
#include <time.h>

#define MICROSECOND UINT64_C(1000)
#define MILLISECOND (1000 * MICROSECOND)
#define SECOND (1000 * MILLISECOND)
#define NEVER UINT64_MAX

static inline uint64_t clock_nanoseconds(struct timespec time)
{
    return (uint64_t)time.tv_sec * SECOND + (uint64_t)time.tv_nsec;
}

static inline uint64_t clock_read(clockid_t clock)
{
    struct timespec now;

    clock_gettime(clock, &now);
    return clock_nanoseconds(now);
}

static inline uint64_t clock_now(void)
{
    return clock_read(CLOCK_MONOTONIC);
}

/* The time of day at an earlier moment. */
static inline uint64_t clock_to_wall(uint64_t moment)
{
    uint64_t age = clock_now() - moment;

    return clock_read(CLOCK_REALTIME) - age;
}

static inline struct timespec clock_timespec(uint64_t nanoseconds)
{
    return (struct timespec){(time_t)(nanoseconds / SECOND), (long)(nanoseconds % SECOND)};
}
