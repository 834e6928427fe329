/* Ending a walk that has gone wrong. */
#pragma once

#include "ledger.h"

#define require(condition, ...) ((condition) ? (void)0 : violation(__VA_ARGS__))

/* Says which bond this thread's failures are about, and tells `desk` too. */
void focus_from(struct desk *desk);
void focus_on(const struct bond *bond);

/* Prints the failure with its history, if it is the first, and ends the process. */
[[noreturn, gnu::format(printf, 1, 2)]] void violation(const char *format, ...);

/* For the supervisor: prints a failure that is its to see. Returns whether it was the first. */
[[gnu::format(printf, 1, 2)]] bool failure_begin(const char *format, ...);
void failure_print_desk(const struct desk *desk);
void failure_end(void);
