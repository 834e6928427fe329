/* The faults that a user asks for, and how they are written. */
#pragma once

#include <stdint.h>

/* A chance is so many in this many. */
#define CERTAIN UINT64_C(1000000000)

enum fault_kind {
    FAULT_LOSS,   /* a chance */
    FAULT_DELAY,  /* nanoseconds, like all times */
    FAULT_JITTER, /* a time */
    FAULT_REORDER,
    FAULT_RATE, /* bits a second */
    FAULT_RNR,
    FAULT_QP_ERROR, /* a count of operations */
    /* These two are times from the start, and count only if they are given. */
    FAULT_DOWN,
    FAULT_UP,
    /* These two say whom the rest are for. */
    FAULT_DEVICE,
    FAULT_PID,
    FAULT_KINDS,
};

/* A value of 0 turns a fault off. */
struct faults {
    uint64_t values[FAULT_KINDS];
    uint32_t given; /* a bit for each */
};

static inline bool faults_give(const struct faults *faults, enum fault_kind fault)
{
    return faults->given >> fault & 1;
}

static inline void faults_set(struct faults *faults, enum fault_kind fault, uint64_t value)
{
    faults->values[fault] = value;
    faults->given |= 1U << fault;
}

static inline bool faults_concern(const struct faults *faults, enum fault_kind selector,
                                  uint64_t value)
{
    return !faults_give(faults, selector) || faults->values[selector] == value;
}

/* These two log the cause if they fail, and call the text `source`. The first adds to `faults`. */
bool faults_parse(struct faults *faults, const char *text, const char *source);
bool seed_parse(uint64_t *seed, const char *text, const char *source);

/* For those that come from another process, and not from faults_parse(). */
bool faults_are_in_range(const struct faults *faults);

/* Short enough to type. */
uint64_t seed_draw(void);

struct faults_text {
    char text[320];
};

/* In the C locale, faults_parse() takes it back. */
struct faults_text faults_text(const struct faults *faults);

/* Each kind of decision has a sequence of its own, so that adding one fault moves no other. This
 * gives the same for the same arguments, as SplitMix64 does. */
static inline uint64_t dice_throw(uint64_t seed, enum fault_kind fault, uint64_t number)
{
    uint64_t bits =
        seed * 0xd1342543de82ef95U + (number * FAULT_KINDS + fault + 1) * 0x9e3779b97f4a7c15U;

    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111ebU;
    return bits ^ bits >> 31;
}

static inline bool fault_strikes(const struct faults *faults, enum fault_kind fault, uint64_t seed,
                                 uint64_t number)
{
    return faults->values[fault] &&
           dice_throw(seed, fault, number) % CERTAIN < faults->values[fault];
}
