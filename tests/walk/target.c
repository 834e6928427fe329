#include "target.h"

#include <string.h>

static bool may_land(const struct request *request)
{
    return is_write(request) && request->flaw == SOUND && !request->doomed;
}

void target_check_executed(struct end *end, uint32_t number)
{
    const struct request *request = their_request(end, number);
    /* A requester finds that it cannot store a response only when that comes. */
    bool fails_late = is_fetch(request) && request->flaw <= BAD_LKEY;

    require(fails_late || (request->flaw == SOUND && !request->doomed),
            "request %u should have failed", number);
    if (is_write(request))
        require(slot_holds(&end->target, area_slot(&end->target, slot_of(end, number)),
                           request->lead, data_of(request), request->length),
                "write %u left wrong data", number);
}

/* Without a wipe if no write could land, since a later one may have the slot by now. */
static void finish_audit(struct end *end, uint32_t number)
{
    if (may_land(their_request(end, number)))
        area_wipe(&end->target, slot_of(end, number));
    end->mine->audited = number + 1;
}

void target_audit_succeeded(struct end *end, uint32_t limit)
{
    /* A write stays until it has been read back. */
    if (limit > end->mine->audited && their_request(end, limit - 1)->read_back)
        limit--;
    for (uint32_t number = end->mine->audited; number < limit; number++) {
        const struct request *request = their_request(end, number);

        /* Halting removes completions. */
        require(!is_message(request) || number < end->receives.next || end->phase == HALTED,
                "request %u succeeded, and was not received", number);
        target_check_executed(end, number);
        end->receives.word = request->word_after;
        finish_audit(end, number);
    }
}

static bool holds_part(struct end *end, uint32_t number)
{
    const struct request *request = their_request(end, number);
    const uint8_t *slot = area_slot(&end->target, slot_of(end, number));
    const uint8_t *landed = slot + request->lead;

    if (slot_holds(&end->target, slot, request->lead, data_of(request), request->length) ||
        is_zero(slot, end->target.slot_bytes))
        return true;
    for (uint32_t i = 0; i < request->length; i++)
        if (landed[i] && landed[i] != data_of(request)[i])
            return false;
    return slot_holds(&end->target, slot, request->lead, landed, request->length);
}

void target_audit_unknown(struct end *end, uint32_t limit)
{
    for (uint32_t number = end->mine->audited; number < limit; number++) {
        if (may_land(their_request(end, number)))
            require(holds_part(end, number), "write %u left wrong data", number);
        finish_audit(end, number);
    }
}

void target_watch(struct end *end)
{
    for (uint32_t number = end->mine->audited; number < end->theirs->posted; number++) {
        const struct request *request = their_request(end, number);

        if (!may_land(request) || !request->length)
            continue;
        if (!area_slot(&end->target, slot_of(end, number))[request->lead + request->length - 1])
            return;
        /* Pairs with the device's release before that byte. */
        atomic_thread_fence(memory_order_acquire);
        target_check_executed(end, number);
    }
}

/* The word is as some request left it, from the last that succeeded on. */
static void audit_word(struct end *end, uint32_t posted)
{
    uint64_t word;
    bool explained;

    memcpy(&word, area_slot(&end->target, end->bond->terms.depth), sizeof(word));
    explained = word == end->receives.word;
    for (uint32_t number = end->mine->audited; number < posted; number++)
        explained |= word == their_request(end, number)->word_after;
    require(explained, "no prefix of the atomics leaves the word at %#lx", word);
    memset(area_slot(&end->target, end->bond->terms.depth), 0, sizeof(word));
}

void target_audit_all(struct end *end)
{
    uint32_t succeeded = end->theirs->succeeded;
    uint32_t posted = end->theirs->posted;

    if (!end->target.memory)
        return;
    target_audit_succeeded(end, succeeded);
    audit_word(end, posted);
    target_audit_unknown(end, posted);
    require(is_zero(end->target.view, end->target.slots * end->target.slot_bytes),
            "the target has data that no request put there");
}
