#include "program.h"

#include <endian.h>

#include "device/lane/progress.h"
#include "device/qp/posting.h"
#include "input.h"
#include "wire.h"
#include "world.h"

#define SETTLING_ROUNDS 12
#define TAG 7

/* In two parts, so that packets straddle them. Returns the length. */
static uint32_t take_buffer(const struct region *region, uint32_t length, struct sge sges[2])
{
    uint32_t room = min_u64(region->length, REGION_BYTES);

    length = min_u32(length, room);

    uint64_t address = region->iova + (take_flag() ? room - length : 0);
    sges[0] = (struct sge){address, length / 3, region->lkey};
    sges[1] = (struct sge){address + length / 3, length - length / 3, region->lkey};
    return length;
}

/* Its identifier is its length. */
static void post_receive(struct end *end, enum pairing pairing)
{
    struct qp *qp = end->qps[pairing];
    struct srq *srq = end->srqs[pairing];
    struct sge sges[2];
    uint32_t length =
        take_buffer(take_region(end), take_seldom() ? take_size(REGION_BYTES) : REGION_BYTES, sges);
    HOLD_LANE(end->lane);

    if (srq && srq->tags && take_flag()) {
        tags_command(&end->lane->transport, srq->tags,
                     &(struct tag_command){.op = TAG_ADD,
                                           .signaled = true,
                                           .reports_seen = true,
                                           .seen = srq->tags->unexpected,
                                           .receive_id = length,
                                           .tag = TAG,
                                           .mask = UINT64_MAX,
                                           .sges = sges,
                                           .sge_count = 2});
    } else if (srq) {
        recv_queue_post(&srq->queue, length, sges, 2);
    } else {
        if (!qp_begin_post(qp, false)) {
            recv_queue_post(&qp->transport.own_recv_queue, length, sges, 2);
            qp_receives_posted(&qp->transport);
        }
        qp_end_post(qp);
    }
}

/* A tag's header, and what follows it in a rendezvous. */
static void write_tag(const struct end *end, uint8_t *message)
{
    const struct region *source = take_region(end);
    struct {
        struct tag_header header;
        uint64_t address;
        uint32_t rkey;
        uint32_t length;
    } tagged = {{.tag = htobe64(TAG)}, htobe64(source->iova), htobe32(source->rkey)};

    tagged.header.op = take_below(4);
    tagged.length = htobe32(take_size(REGION_BYTES));
    memcpy(message, &tagged, sizeof(tagged));
}

static post_fault set_buffer(struct end *end, enum pairing pairing, struct send_request *request)
{
    const struct region *region = take_region(end);
    struct sge sges[2];
    uint32_t length =
        take_buffer(region, is_atomic(request->op) ? 8 : take_size(REGION_BYTES), sges);

    if (region == &end->regions[PLAIN]->region) {
        uint8_t *message = region_memory(region, sges[0].address);

        if (pairing == RC_MATCHING_TAGS && length >= 32)
            write_tag(end, message);
        take_head(message, length);
    }
    /* Only a write from one piece can take the shortcut. */
    bool whole = length % 8 == 0 || limits_for(end->qps[pairing], request)->sges == 1;
    if (whole)
        sges[0].length = length;
    return request_set_sges(end->qps[pairing], request, sges, whole ? 1 : 2);
}

static post_fault describe(struct end *end, enum pairing pairing, struct send_request *request)
{
    struct qp *qp = end->qps[pairing];
    const struct end *peer = end->peer;
    const struct region *target = take_region(peer);
    const struct mr *window = (request->op == WORK_SEND_INVALIDATE ? peer : end)->regions[WINDOW];
    const struct region *parent = &end->regions[PLAIN]->region;
    post_fault fault = request_has_buffers(request) ? set_buffer(end, pairing, request) : 0;

    request->immediate = window ? window->region.rkey : 0;
    request->srq_number = peer->srqs[XRC] ? peer->srqs[XRC]->target.number : 0;
    if (request->op == WORK_BIND) {
        request_set_binding(qp, request, window, 1, parent->iova + 8,
                            (struct binding){SMALL_REGION_BYTES, parent->lkey, parent->access});
        return 0;
    }
    if (request->op == WORK_ATOMIC_WRITE)
        request_set_word(request, &parent->iova);
    if (request->op == WORK_FLUSH) {
        request->immediate = ACCESS_FLUSH_GLOBAL | take_flag();
        request->length = take_size(REGION_BYTES);
    }
    request_set_target(request, target->rkey,
                       target->iova + (take_flag() ? target->length - request->length : 0));
    if (is_atomic(request->op))
        request_set_operands(qp, request, take_flag(), 1);
    if (pairing == UD && end->group && take_seldom())
        request_set_destination(qp, request, end->group, MULTICAST_QPN, QKEY);
    else if (qp_sends_datagrams(qp))
        request_set_destination(qp, request, end->ah, peer->qps[pairing]->transport.number, QKEY);
    return fault;
}

static void post_send(struct end *end, enum pairing pairing)
{
    struct qp *qp = end->qps[pairing];
    enum work_op op = take_below(WORK_OPS);
    struct send_request *request;

    if (!(operations[op].services & qp->transport.service))
        op = WORK_SEND;
    if (!take_seldom() && op != WORK_WRITE && !is_fetch(op))
        post_receive(end->peer, pairing);

    HOLD_LANE(end->lane);
    uint32_t flags = WORK_SIGNALED ^ (take_seldom() ? take_below(WORK_INLINE) : 0);
    bool staged = !qp_begin_post(qp, true) && !request_begin(qp, 0, op, 0, flags, &request) &&
                  !describe(end, pairing, request);
    qp_post_staged(qp, staged);
}

static void check(const struct completion *completion)
{
    require(completion->status < STATUSES);
    if (completion->status != STATUS_SUCCESS)
        return;
    require(completion->op != COMPLETED_RECEIVE || completion->length <= completion->id);
    world.successes += completion->op == COMPLETED_RECEIVE;
}

static bool poll_once(struct end *end, bool thorough)
{
    HOLD_LANE(end->lane);
    bool worked = lane_poll_links(end->lane, thorough);

    while (completions_waiting(&end->cq->queue))
        check(completions_take(&end->cq->queue));
    return worked;
}

static void meet_peers(struct end *end)
{
    HOLD_LANE(end->lane);

    local_link_meet_peers(end->lane->transport.link);
}

void program_settle(void)
{
    meet_peers(&ends[0]);
    meet_peers(&ends[1]);
    meet_peers(&ends[0]);
    for (unsigned round = 0; round < SETTLING_ROUNDS; round++) {
        bool worked = wire_release(UINT32_MAX);

        worked |= poll_once(&ends[1], true);
        worked |= poll_once(&ends[0], true);
        if (!worked)
            break;
    }
}

static void run_timers(struct end *end)
{
    HOLD_LANE(end->lane);

    lane_run_timers(end->lane, clock_now());
}

static void change(struct end *end)
{
    enum pairing pairing = take_pairing();

    if (take_seldom())
        end_lose_region(end, take_below(REGIONS));
    else if (take_seldom())
        qp_modify(end->qps[pairing], &(struct qp_attributes){take_below(QP_STATES)}, QP_STATE);
    else
        pairing_connect(pairing);
}

void program_step(void)
{
    struct end *end = take_end();

    switch (take_below(12)) {
    case 0:
        post_receive(end, take_pairing());
        break;
    case 1:
        wire_release(take_below(4));
        poll_once(end, take_flag());
        break;
    case 2:
        world_wait();
        run_timers(end);
        break;
    case 3:
        change(end);
        break;
    case 4:
    case 5:
    case 6:
        program_settle();
        break;
    default:
        post_send(end, take_pairing());
    }
}
