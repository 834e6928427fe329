#include "counts.h"

#include <inttypes.h>
#include <stdio.h>

#include "ledger.h"

static const char *const names[COUNTS] = {
    [STEPS] = "steps",
    [KILLS] = "kills",
    [STOPS] = "stops",
    [FORKS] = "forks",
    [HEIRS] = "forked children that took their parent's place",
    [EXECS] = "execs",
    [EXITS] = "exits",
    [CALMS] = "calms",
    [CALMS_WITH_ONE_STOPPED] = "calms with a process stopped",
    [RC_ENDS] = "RC QPs connected",
    [UC_ENDS] = "UC QPs connected",
    [UD_ENDS] = "UD QPs connected",
    [SRQ_ENDS] = "of those, with an SRQ",
    [DEVICE_MEMORY_ENDS] = "of those, with device memory",
    [SENDS] = "sends completed",
    [WRITES] = "writes completed",
    [READS] = "reads completed",
    [ATOMICS] = "atomics completed",
    [BYTES] = "bytes in those",
    [RECEIVES] = "RC receives completed",
    [UNRELIABLE_RECEIVES] = "UC and UD receives completed",
    [UNRELIABLE_LOSSES] = "UC and UD messages lost",
    [FAILED_REQUESTS] = "requests failed",
    [FLUSHED_REQUESTS] = "requests flushed",
    [COMPLETION_EVENTS] = "completion events",
    [ASYNC_EVENTS] = "asynchronous events",
    [FLAWED_REQUESTS] = "flawed requests posted",
    [REFUSED_CALLS] = "invalid calls refused",
    [DEREGISTRATIONS] = "regions deregistered while in use",
    [MODIFICATIONS] = "QPs modified while in use",
    [RESETS] = "QPs reset",
    [DESTRUCTIONS] = "QPs destroyed",
};

static thread_local struct counts *own_counts;

void count_into(struct counts *counts)
{
    own_counts = counts;
}

void count(enum count what)
{
    count_many(what, 1);
}

void count_many(enum count what, uint64_t amount)
{
    own_counts->of[what] += amount;
}

uint64_t count_total(enum count what)
{
    uint64_t total = ledger->counts.of[what];

    for (uint32_t seat = 0; seat < ledger->options.processes; seat++)
        for (uint32_t desk = 0; desk < ledger->options.threads; desk++)
            total += ledger->seats[seat].desks[desk].counts.of[what];
    return total;
}

void counts_print(void)
{
    for (enum count what = 0; what < COUNTS; what++)
        printf("%15" PRIu64 "  %s\n", count_total(what), names[what]);
}
