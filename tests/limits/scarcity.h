/* Trying something with none of a resource, then with one more each time, until it works. */
#pragma once

#include <stddef.h>

/* The row of a test. */
struct scarcity {
    const char *name;
    void (*impose)(unsigned amount); /* leaves the process so much */
    void (*lift)(void);
    int error;
    int error_of_thread; /* pthread_create() has its own */
};

extern const struct scarcity scarcities[7];

struct footprint {
    size_t descriptors;
    size_t pages;
    long blocks;
};

struct footprint footprint(void);
size_t count_matches(const char *pattern);

/* Each case calls it before any verb. It empties the fabric. */
void scarcity_prepare(void);
/* Of all the case's sweeps. */
unsigned scarcity_failures(void);

struct sweep {
    const char *name;
    unsigned amount;
    unsigned growths;
    struct footprint largest;
};

/* These use the test's row. */
struct sweep sweep_begin(const char *name);
void sweep_impose(const struct sweep *sweep);
void sweep_lift(void);
void sweep_expect_error(int error);
/* After a failure, with the limit lifted. Fails the test if failures leak. */
void sweep_advance(struct sweep *sweep);
/* All three of them. Returns whether to try again. */
bool sweep_goes_on(struct sweep *sweep, int error);

#define SWEEP(call, error_of_result)                                                               \
    ({                                                                                             \
        struct sweep sweep = sweep_begin(#call);                                                   \
        typeof(call) result;                                                                       \
        do {                                                                                       \
            sweep_impose(&sweep);                                                                  \
            errno = EDOM;                                                                          \
            result = (call);                                                                       \
        } while (sweep_goes_on(&sweep, error_of_result));                                          \
        result;                                                                                    \
    })

/* For calls that return an object, and those that return an errno. */
#define OBTAIN(call) SWEEP(call, result ? 0 : errno)
#define ACHIEVE(call) (void)SWEEP(call, result)
