#include "sends.h"

#include "excuses.h"

static void check_status(const struct end *end, uint32_t number, enum ibv_wc_status status)
{
    require(end->sends.flushing ? status == IBV_WC_WR_FLUSH_ERR
                                : may_complete_with(end, my_request(end, number), status),
            "request %u ended with '%s', which nothing excuses", number, ibv_wc_status_str(status));
}

static void check_fetched(struct end *end, uint32_t number)
{
    const struct request *request = my_request(end, number);
    const void *expected =
        is_atomic(request->opcode) ? &request->word_before : (const void *)data_of(request);

    require(slot_holds(&end->outbox, area_slot(&end->outbox, slot_of(end, number)), request->lead,
                       expected, request->length),
            "request %u fetched wrong data", number);
}

static void succeed(struct end *end, uint32_t number)
{
    const struct request *request = my_request(end, number);

    check_status(end, number, IBV_WC_SUCCESS);
    require(!end->sends.paused || number < end->sends.paused_at, "request %u was sent in SQD",
            number);
    if (is_fetch(request))
        check_fetched(end, number);
    if (is_fetch(request))
        count(is_atomic(request->opcode) ? ATOMICS : READS);
    else
        count(is_write(request) ? WRITES : SENDS);
    count_many(BYTES, request->length);
}

static void fail_request(struct end *end, uint32_t number, enum ibv_wc_status status)
{
    check_status(end, number, status);
    count(status == IBV_WC_WR_FLUSH_ERR ? FLUSHED_REQUESTS : FAILED_REQUESTS);
    /* An unreliable QP's own error leads only to SQE. */
    end->broken |= is_reliable(end) || (status == IBV_WC_WR_FLUSH_ERR && !end->sends.flushing);
    end->sends.flushing = true;
}

/* The buffer is ours again, and a device that still read it would send zeros. */
static void retire_oldest(struct end *end, enum ibv_wc_status status)
{
    uint32_t number = end->sends.completed++;

    if (status == IBV_WC_SUCCESS)
        succeed(end, number);
    else
        fail_request(end, number, status);
    if (uses_outbox(my_request(end, number)))
        area_wipe(&end->outbox, slot_of(end, number));
    if (status == IBV_WC_SUCCESS && is_reliable(end))
        end->mine->succeeded = number + 1;
}

static void check_success(const struct request *request, uint32_t number, const struct ibv_wc *wc)
{
    static const enum ibv_wc_opcode opcodes[] = {
        [IBV_WR_SEND] = IBV_WC_SEND,
        [IBV_WR_SEND_WITH_IMM] = IBV_WC_SEND,
        [IBV_WR_RDMA_WRITE] = IBV_WC_RDMA_WRITE,
        [IBV_WR_RDMA_WRITE_WITH_IMM] = IBV_WC_RDMA_WRITE,
        [IBV_WR_RDMA_READ] = IBV_WC_RDMA_READ,
        [IBV_WR_ATOMIC_CMP_AND_SWP] = IBV_WC_COMP_SWAP,
        [IBV_WR_ATOMIC_FETCH_AND_ADD] = IBV_WC_FETCH_ADD,
    };

    require(request->flags & IBV_SEND_SIGNALED, "unsignaled request %u had a completion", number);
    require(wc->opcode == opcodes[request->opcode] &&
                (!is_fetch(request) || wc->byte_len == request->length),
            "request %u completed with opcode %d and %u bytes", number, wc->opcode, wc->byte_len);
}

void sends_complete(struct end *end, const struct ibv_wc *wc)
{
    uint64_t number = wc->wr_id - id_of(end, 0);

    end_log(end, "completes %ld: %s", number, ibv_wc_status_str(wc->status));
    require(number >= end->sends.completed && number < end->mine->posted,
            "request %ld completed, and was not outstanding", number);

    /* Only a success can pass in silence. */
    while (end->sends.completed < number) {
        require(!(my_request(end, end->sends.completed)->flags & IBV_SEND_SIGNALED),
                "request %u had no completion", end->sends.completed);
        retire_oldest(end, IBV_WC_SUCCESS);
    }
    if (wc->status == IBV_WC_SUCCESS)
        check_success(my_request(end, number), number, wc);
    retire_oldest(end, wc->status);
}
