#include "calm.h"

#include <unistd.h>

#include "dice.h"
#include "disruptions.h"
#include "polling.h"
#include "posting.h"
#include "receives.h"

#define NAP_MICROSECONDS 500

static bool is_settled(const struct end *end)
{
    /* RC waits for a stopped peer for ever. */
    return end->sends.completed >= end->sends.demanded ||
           (is_reliable(end) && seat_of(end->theirs->life)->stopped);
}

static const struct end *find_unsettled(const struct walker *walker)
{
    for (const struct end *end = walker->ends; end < walker->ends + ENDS; end++)
        if (end->phase == LIVE && !is_settled(end))
            return end;
    return nullptr;
}

static bool expects_message(const struct walker *walker)
{
    for (const struct end *end = walker->ends; end < walker->ends + ENDS; end++)
        if (end->phase == LIVE && is_reliable(end) && !end->broken &&
            receives_next_message(end) < end->theirs->posted)
            return true;
    return false;
}

static void supply_receives(struct walker *walker)
{
    for (struct end *end = walker->ends; end < walker->ends + ENDS; end++) {
        if (end->phase != LIVE || end->broken)
            continue;
        focus_on(end->bond);
        while (post_receive(end))
            continue;
    }
}

/* Both ways call no verb without a reason, since that would make up for a lost wake-up. They
 * sleep first, while the focus is still on the bond that a hang's report should show. */
static void serve_by_events(struct walker *walker, bool first)
{
    if (first || await_event(walker, NAP_MICROSECONDS)) {
        arm(walker);
        supply_receives(walker);
    }
}

static void serve_by_polling(struct walker *walker, bool first)
{
    if (!first)
        usleep(NAP_MICROSECONDS);
    if (find_unsettled(walker) || expects_message(walker)) {
        poll_all(walker);
        supply_receives(walker);
    }
}

/* A process that is closing waits for all its walkers, and the calm waits for its successor. */
static bool goes_on(uint32_t calm)
{
    return ledger->calm == calm && !ledger->failed && !seat_of(this_life)->leaving;
}

void sit_out_calm(struct walker *walker, uint32_t calm)
{
    void (*serve)(struct walker *, bool) = one_in(2) ? serve_by_events : serve_by_polling;

    for (struct end *end = walker->ends; end < walker->ends + ENDS; end++) {
        if (end->phase == LIVE) {
            focus_on(end->bond);
            resume_sending(end);
        }
    }
    for (bool first = true; goes_on(calm); first = false) {
        serve(walker, first);

        const struct end *unsettled = find_unsettled(walker);
        focus_on(unsettled ? unsettled->bond : nullptr);
        if (!unsettled)
            walker->kit.desk->settled = calm;
    }
}
