#include "history.h"

#include <stdarg.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

uint64_t microseconds_now(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

void history_add(struct history *history, const char *format, ...)
{
    struct history_line *line = &history->lines[history->count++ % HISTORY_LINES];
    va_list arguments;

    line->microseconds = microseconds_now();
    line->thread = gettid();
    va_start(arguments, format);
    (void)vsnprintf(line->text, sizeof(line->text), format, arguments);
    va_end(arguments);
}

void history_print(const struct history *history, uint32_t most, uint64_t origin)
{
    uint32_t count = history->count;

    for (uint32_t i = count > most ? count - most : 0; i < count; i++) {
        const struct history_line *line = &history->lines[i % HISTORY_LINES];

        printf("  %11.6f %7d  %.*s\n", (double)(line->microseconds - origin) / 1e6, line->thread,
               (int)sizeof(line->text), line->text);
    }
}
