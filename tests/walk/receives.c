#include "receives.h"

#include <string.h>

#include "excuses.h"
#include "target.h"

static uint32_t first_unaccounted(const struct end *end)
{
    return end->receives.next > end->mine->audited ? end->receives.next : end->mine->audited;
}

uint32_t receives_next_message(const struct end *end)
{
    uint32_t number = first_unaccounted(end);

    for (uint32_t posted = end->theirs->posted; number < posted; number++)
        if (is_message(their_request(end, number)))
            break;
    return number;
}

static bool has_data(struct end *end, uint32_t slot, const struct request *request)
{
    struct area *area = &end->inbox->area;
    uint8_t *bytes = area_slot(area, slot);
    uint32_t header = end->qp.endpoint->header;
    uint32_t lead = inbox_lead(slot) + header;
    uint32_t length = is_send(request->opcode) ? request->length : 0;

    memset(bytes + lead - header, 0, header);
    /* On UC, the start of a message that was then dropped may lie beyond this one's end. */
    if (end->bond->terms.type == IBV_QPT_UC)
        return !memcmp(bytes + lead, data_of(request), length);
    return slot_holds(area, bytes, lead, data_of(request), length);
}

static bool is_delivery_of(struct end *end, const struct ibv_wc *wc, uint32_t slot, uint32_t number)
{
    const struct request *request = their_request(end, number);
    bool immediate = wc->wc_flags & IBV_WC_WITH_IMM;

    return is_message(request) && request->flaw == SOUND && !request->doomed &&
           wc->opcode == (is_write(request) ? IBV_WC_RECV_RDMA_WITH_IMM : IBV_WC_RECV) &&
           wc->byte_len == end->qp.endpoint->header + request->length &&
           immediate == has_immediate(request->opcode) &&
           (!immediate || wc->imm_data == (uint32_t)id_of(end, number)) &&
           (end->bond->terms.type != IBV_QPT_UD || wc->src_qp == end->theirs->address.qpn) &&
           has_data(end, slot, request);
}

static void deliver_reliably(struct end *end, const struct ibv_wc *wc, uint32_t slot)
{
    uint32_t number = receives_next_message(end);

    require(number < end->theirs->posted && is_delivery_of(end, wc, slot, number),
            "what was received is not request %u, or has wrong data", number);
    /* All that came before it has been executed. */
    for (uint32_t earlier = first_unaccounted(end); earlier <= number; earlier++)
        target_check_executed(end, earlier);
    end->receives.next = number + 1;
    count(RECEIVES);
}

static void deliver_unreliably(struct end *end, const struct ibv_wc *wc, uint32_t slot)
{
    uint32_t number = end->mine->audited;

    for (; number < end->theirs->posted && !is_delivery_of(end, wc, slot, number); number++) {
        if (is_message(their_request(end, number)))
            count(UNRELIABLE_LOSSES);
    }
    require(number < end->theirs->posted,
            "what was received is no request from %u on, or has wrong data", end->mine->audited);
    target_check_executed(end, number);
    target_audit_unknown(end, number + 1);
    count(UNRELIABLE_RECEIVES);
}

static bool may_fail_with(const struct end *end, enum ibv_wc_status status)
{
    uint32_t number = receives_next_message(end);
    const struct request *request =
        is_reliable(end) && number < end->theirs->posted ? their_request(end, number) : nullptr;

    switch (status) {
    case IBV_WC_WR_FLUSH_ERR:
        return end->broken || may_have_broken(end);
    case IBV_WC_LOC_PROT_ERR:
        return end->mine->begun & WITHDRAWS_INBOX;
    case IBV_WC_LOC_LEN_ERR:
        return request && request->flaw == TOO_LONG;
    case IBV_WC_LOC_ACCESS_ERR:
        return request && is_write(request) &&
               (request->flaw || (end->mine->begun & WITHDRAWS_TARGET));
    default:
        return false;
    }
}

void receives_complete(struct end *end, const struct ibv_wc *wc)
{
    bool failed = wc->status != IBV_WC_SUCCESS;

    end_log(end, "receives %u bytes in %#lx: %s", failed ? 0 : wc->byte_len,
            wc->wr_id & ~RECEIVE_BIT, ibv_wc_status_str(wc->status));
    uint32_t slot = inbox_complete(end->inbox, wc->wr_id);
    require(wc->wr_id > end->receives.latest_id &&
                (end->mine->uses_srq || inbox_is_oldest(end->inbox, wc->wr_id)),
            "a receive completed out of order");
    require(end->receives.flushing ? wc->status == IBV_WC_WR_FLUSH_ERR
                                   : !failed || may_fail_with(end, wc->status),
            "a receive ended with '%s', which nothing excuses", ibv_wc_status_str(wc->status));
    end->receives.latest_id = wc->wr_id;

    if (failed) {
        end->broken = end->receives.flushing = true;
        count(wc->status == IBV_WC_WR_FLUSH_ERR ? FLUSHED_REQUESTS : FAILED_REQUESTS);
    } else if (is_reliable(end)) {
        deliver_reliably(end, wc, slot);
    } else {
        deliver_unreliably(end, wc, slot);
    }
    area_wipe(&end->inbox->area, slot);
}
