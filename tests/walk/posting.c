#include "posting.h"

#include <string.h>

#include "choices.h"
#include "dice.h"
#include "excuses.h"

static bool has_room(const struct end *end)
{
    uint32_t posted = end->mine->posted;

    return (end->theirs->stage == READY || peer_is_deaf(end)) &&
           posted - end->sends.completed < end->bond->terms.depth &&
           posted - end->theirs->audited < LOG_ENTRIES;
}

static bool may_meet_rnr(const struct end *end, const struct request *request)
{
    return is_reliable(end) && is_message(request) &&
           end->qp.endpoint->attr.rnr_retry != RNR_RETRY_FOREVER &&
           (end->theirs->uses_srq || end->theirs->receives <= end->sends.messages);
}

static void log_request(struct end *end, struct request *request)
{
    uint32_t number = end->mine->posted;

    request->doomed = is_doomed(end, request);
    request->may_meet_rnr = may_meet_rnr(end, request);
    if (request->may_meet_rnr || request->flaw)
        end->mine->begun |= request->flaw >= BAD_RKEY ? RISKS_BOTH_QPS : RISKS_ITS_QP;
    /* Or nothing would ever make room. */
    if (number + 1 - end->sends.demanded >= end->bond->terms.depth)
        request->flags |= IBV_SEND_SIGNALED;
    if ((request->flags & IBV_SEND_SIGNALED) || end->broken || end->sends.flushing)
        end->sends.demanded = number + 1;
    end->sends.messages += is_message(request);
    end->sends.word = request->word_after;

    end_log(end, "posts %u: %s of %u bytes%s%s%s%s", number, opcode_name(request->opcode),
            request->length, request->flags & IBV_SEND_SIGNALED ? "" : ", unsignaled",
            request->flags & IBV_SEND_INLINE ? ", inline" : "", flaw_names[request->flaw],
            request->doomed ? ", doomed" : "");
    *my_request(end, number) = *request;
    end->mine->posted = number + 1;
}

static int describe_local_memory(struct end *end, uint32_t number, struct ibv_sge sges[SGES])
{
    const struct request *request = my_request(end, number);
    uint32_t slot = slot_of(end, number);

    if (!request->length)
        return 0;
    if (request->flags & IBV_SEND_INLINE) {
        memcpy(end->qp.endpoint->buffer, data_of(request), request->length);
        sges[0] = (struct ibv_sge){(uintptr_t)end->qp.endpoint->buffer, request->length};
        return 1;
    }
    if (request->from_library) {
        sges[0] = sge_in(end->kit->library, request->source, request->length);
        return 1;
    }
    if (!is_fetch(request))
        memcpy(area_slot(&end->outbox, slot) + request->lead, data_of(request), request->length);
    return area_sges(&end->outbox, slot, request->lead, request->length, sges,
                     is_atomic(request->opcode) ? 1 : SGES);
}

static struct address describe_remote_memory(const struct end *end, uint32_t number)
{
    const struct request *request = my_request(end, number);
    const struct terms *terms = &end->bond->terms;
    size_t slot_bytes = slot_bytes_for(terms->longest);
    struct address remote = end->theirs->address;

    if (request->flaw == OUT_OF_RANGE) {
        remote.buffer += (terms->depth + 1) * slot_bytes - request->length + 1;
    } else if (is_atomic(request->opcode)) {
        remote.buffer += terms->depth * slot_bytes + (request->flaw == MISALIGNED);
    } else if (request->flaw == READ_ONLY_TARGET || (is_fetch(request) && !request->reads_back)) {
        remote.buffer = end->theirs->library + request->source;
        remote.rkey = end->theirs->library_rkey;
    } else {
        remote.buffer += slot_of(end, number - request->reads_back) * slot_bytes + request->lead;
    }
    if (request->flaw == BAD_RKEY)
        remote.rkey = ~remote.rkey;
    if (request->flaw == BAD_QKEY)
        remote.qkey++;
    return remote;
}

/* A compare-and-swap that should change nothing compares with a wrong value. */
static void describe_operands(const struct request *request, struct work *work)
{
    bool changes = request->word_after != request->word_before;

    if (request->opcode == IBV_WR_ATOMIC_FETCH_AND_ADD) {
        work->compare_add = request->word_after - request->word_before;
    } else {
        work->compare_add = changes ? request->word_before : ~request->word_before;
        work->swap = changes ? request->word_after : roll_word();
    }
}

static void post(struct end *end, struct request request)
{
    struct endpoint *endpoint = end->qp.endpoint;
    uint32_t number = end->mine->posted;
    struct ibv_sge sges[SGES] = {};

    log_request(end, &request);

    struct work work = {
        .id = id_of(end, number),
        .opcode = request.opcode,
        .flags = request.flags,
        .unsignaled = true, /* unless the flags say otherwise */
        .immediate = id_of(end, number),
        .sges = sges,
        .sge_count = describe_local_memory(end, number, sges),
    };
    describe_operands(&request, &work);
    if (request.flaw == BAD_LKEY)
        sges[0].lkey = ~sges[0].lkey;
    endpoint->remote = describe_remote_memory(end, number);

    end->kit->desk->placing = request.opcode == IBV_WR_RDMA_WRITE;
    int error = try_send(endpoint, &work);
    end->kit->desk->placing = false;
    require(!error, "posting request %u gave %d", number, error);
    if (request.flags & IBV_SEND_INLINE)
        memset(endpoint->buffer, 0, request.length);
}

bool post_request(struct end *end)
{
    if (!has_room(end) || (end->one_by_one && end->sends.completed < end->sends.demanded))
        return false;
    post(end, choose_request(end));
    return true;
}

bool post_flawed_request(struct end *end)
{
    if (!has_room(end) || owes_read_back(end))
        return false;
    post(end, choose_flawed_request(end));
    count(FLAWED_REQUESTS);
    return true;
}

bool post_receive(struct end *end)
{
    if (!inbox_post(end->inbox))
        return false;
    end->mine->receives++;
    return true;
}
