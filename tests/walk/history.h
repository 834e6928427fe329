/* The latest lines written about something, in memory that outlives their writers. */
#pragma once

#include <stdint.h>

#define HISTORY_LINES 96

struct history {
    _Atomic uint32_t count;
    struct history_line {
        uint64_t microseconds;
        int thread;
        char text[116];
    } lines[HISTORY_LINES];
};

uint64_t microseconds_now(void);

[[gnu::format(printf, 2, 3)]] void history_add(struct history *history, const char *format, ...);
/* Prints up to `most` lines, with their times counted from `origin`. */
void history_print(const struct history *history, uint32_t most, uint64_t origin);
