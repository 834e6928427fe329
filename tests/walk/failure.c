#include "failure.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "harness/peer.h"

#define PROCESS_LINES 24

static thread_local struct desk *own_desk;

void focus_from(struct desk *desk)
{
    own_desk = desk;
    focus_on(nullptr);
}

void focus_on(const struct bond *bond)
{
    own_desk->bond = bond ? bond - ledger->bonds + 1 : 0;
}

/* Everyone else stands still once `failed` is set, so the histories stay as they are. */
static bool begin(const char *format, va_list arguments)
{
    if (atomic_exchange(&ledger->failed, true))
        return false;
    printf("FAILED with --seed %" PRIu64 ": ", ledger->options.seed);
    vprintf(format, arguments);
    printf("\nprocesses:\n");
    history_print(&ledger->history, PROCESS_LINES, ledger->start);
    return true;
}

bool failure_begin(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    bool first = begin(format, arguments);
    va_end(arguments);
    return first;
}

void failure_print_desk(const struct desk *desk)
{
    uint32_t bond = desk->bond;

    printf("thread %d was at %s", desk->thread, bond ? "" : "no bond\n");
    if (bond)
        bond_print(&ledger->bonds[bond - 1]);
    (void)fflush(stdout);
}

void failure_end(void)
{
    (void)fflush(stdout);
    ledger->reported = true;
}

void violation(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    bool first = begin(format, arguments);
    va_end(arguments);
    if (!first)
        await_death();
    failure_print_desk(own_desk);
    failure_end();
    _exit(EXIT_FAILURE);
}
