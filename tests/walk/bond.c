#include "bond.h"

#include <stdio.h>
#include <string.h>

#include "dice.h"
#include "ledger.h"

/* A bond's two holders share a word, so that it changes hands in one step. Each half is a life, or
 * one of these. */
#define NOBODY 0
#define ON_OFFER UINT32_MAX

static uint64_t pair(uint32_t first, uint32_t second)
{
    return (uint64_t)second << 32 | first;
}

static bool is_vacant(uint32_t holder)
{
    return holder == NOBODY || holder == ON_OFFER || life_is_over(holder);
}

static uint32_t bond_count(void)
{
    return ledger->options.processes * ledger->options.threads * ENDS;
}

static _Atomic uint64_t *holders_of(const struct bond *bond)
{
    return &ledger->holders[bond - ledger->bonds];
}

/* There is a bond for every end, so one is free. */
static struct bond *claim(void)
{
    for (;;) {
        uint32_t index = roll(bond_count());
        uint64_t holders = ledger->holders[index];

        if (is_vacant(holders) && is_vacant(holders >> 32) &&
            atomic_compare_exchange_strong(&ledger->holders[index], &holders,
                                           pair(this_life, NOBODY)))
            return &ledger->bonds[index];
    }
}

struct bond *bond_make(const struct terms *terms)
{
    struct bond *bond = claim();

    memset(bond->sides, 0, sizeof(bond->sides));
    bond->serial = ++ledger->bonds_made;
    bond->terms = *terms;
    bond->history.count = 0;
    return bond;
}

void bond_offer(struct bond *bond)
{
    *holders_of(bond) = pair(this_life, ON_OFFER);
}

struct bond *bond_accept(void)
{
    for (uint32_t i = 0, first = roll(bond_count()); i < bond_count(); i++) {
        uint32_t index = (first + i) % bond_count();
        uint64_t holders = ledger->holders[index];

        /* Its maker may be dead, and that is worth trying too. */
        if (holders >> 32 == ON_OFFER && (uint32_t)holders != NOBODY &&
            atomic_compare_exchange_strong(&ledger->holders[index], &holders,
                                           pair(holders, this_life)))
            return &ledger->bonds[index];
    }
    return nullptr;
}

void bond_leave(struct bond *bond, unsigned side)
{
    *holders_of(bond) &= side ? pair(UINT32_MAX, NOBODY) : pair(NOBODY, UINT32_MAX);
}

void bond_print(const struct bond *bond)
{
    static const char *const types[] = {
        [IBV_QPT_RC] = "RC", [IBV_QPT_UC] = "UC", [IBV_QPT_UD] = "UD"};

    printf("bond %u: %s, %u deep\n", bond->serial, types[bond->terms.type], bond->terms.depth);
    for (const struct side *side = bond->sides; side < bond->sides + 2; side++)
        if (side->stage != ABSENT)
            printf("  QP %#x of life " LIFE_FORMAT "%s%s: %u posted, %u audited by its peer\n",
                   side->address.qpn, LIFE_ARGUMENTS(side->life),
                   life_is_ending(side->life) ? " (ending or over)" : "",
                   side->uses_srq ? ", with an SRQ" : "", side->posted,
                   bond->sides[side == bond->sides].audited);
    history_print(&bond->history, HISTORY_LINES, ledger->start);
}
