/* Finds the identifier that a message is for, and sends each request until it is answered. */
#include "base/clock.h"
#include "cm/agent.h"

#define TIME_UNIT UINT64_C(4096)
#define IDS_PER_AGENT (BLOCK_NUMBERS << COMM_ID_SHIFT)
/* As in struct mad: from a millisecond, doubling, to half a second. */
#define FIRST_DELAY_TIME 8
#define LONGEST_DELAY_TIME 17
#define DELAYS_FOR_LISTENER 8 /* a quarter of a second in all */
#define DELAYS_FOR_ROOM 32    /* 12 seconds */
#define SPREAD 8              /* a repeated wait is longer by up to one part in so many */

static struct link *link_of(const struct cm_id *id)
{
    return agent_transport(id->agent)->link;
}

static void wait_for(struct cm_id *id, uint64_t duration)
{
    timer_start(&agent_transport(id->agent)->timers, &id->exchange.timer, clock_now(), duration);
}

/* Or requests that came in a burst would come again in one, and most would fare no better. A
 * transaction's number is random. */
static void wait_out_of_step(struct cm_id *id, uint8_t time)
{
    uint64_t duration = TIME_UNIT << time;

    wait_for(id, duration + id->exchange.transaction % (duration / SPREAD));
}

static void expire(struct timer *timer)
{
    struct cm_id *id = container_of(timer, struct cm_id, exchange.timer);
    struct exchange *exchange = &id->exchange;
    struct link *link = link_of(id);
    bool unsent = id->state == STATE_REQ_SENT && exchange->delayed;

    if (id->state != STATE_TIMEWAIT && !unsent &&
        link->neighbours->is_behind(link, exchange->addressee)) {
        /* A peer on this host that is merely stopped never times out. But it may be behind only
         * by what the previous timer has sent, so look again soon. */
        wait_out_of_step(id, LONGEST_DELAY_TIME);
    } else if (id->state == STATE_TIMEWAIT || (!unsent && !exchange->resends_left--)) {
        connection_time_out(id);
    } else {
        wait_out_of_step(id, exchange->response_time);
        exchange_resend(id);
    }
}

void exchange_init(struct exchange *exchange)
{
    list_init(&exchange->local_node);
    list_init(&exchange->remote_node);
    timer_init(&exchange->timer, expire);
}

static struct cm_id *find_local(struct agent *agent, uint32_t local_id)
{
    list_for_each (node, &agent->by_local_id[local_id % AGENT_BUCKETS]) {
        struct cm_id *id = container_of(node, struct cm_id, exchange.local_node);

        if (id->exchange.local_id == local_id)
            return id;
    }
    return nullptr;
}

static bool comes_from_peer(const struct cm_id *id, const struct route *route)
{
    return gids_equal(&route->source, &id->facts.route.destination);
}

struct cm_id *exchange_find(struct agent *agent, const struct route *route, const struct mad *mad)
{
    if (mad->remote_id) {
        struct cm_id *id = find_local(agent, mad->remote_id);

        /* Until the reply, the active side does not know its peer's identifier. */
        return id && comes_from_peer(id, route) &&
                       (id->state == STATE_REQ_SENT || id->exchange.remote_id == mad->local_id)
                   ? id
                   : nullptr;
    }
    list_for_each (node, &agent->by_remote_id[mad->local_id % AGENT_BUCKETS]) {
        struct cm_id *id = container_of(node, struct cm_id, exchange.remote_node);

        if (id->exchange.remote_id == mad->local_id && comes_from_peer(id, route) &&
            (mad->kind == MAD_REJ || id->exchange.transaction == mad->transaction))
            return id;
    }
    return nullptr;
}

int exchange_open(struct cm_id *id)
{
    struct agent *agent = id->agent;
    struct exchange *exchange = &id->exchange;

    if (agent->connections == IDS_PER_AGENT || channel_reserve(id))
        return -ENOMEM;
    do {
        exchange->local_id = (agent->number << COMM_ID_SHIFT) + agent->ids_made++ % IDS_PER_AGENT;
    } while (find_local(agent, exchange->local_id));
    list_append(&agent->by_local_id[exchange->local_id % AGENT_BUCKETS], &exchange->local_node);
    agent->connections++;
    id->facts.connecting = true;
    return 0;
}

static bool meet(struct cm_id *id, uint32_t addressee)
{
    struct link *link = link_of(id);

    if (id->facts.route.remote)
        return true;
    id->exchange.addressee = addressee;
    id->exchange.peer = link->neighbours->reach(link, addressee);
    return id->exchange.peer || addressee - id->agent->number < BLOCK_NUMBERS;
}

bool exchange_answer_to(struct cm_id *id, const struct mad *request)
{
    struct exchange *exchange = &id->exchange;

    exchange->remote_id = request->local_id;
    exchange->transaction = request->transaction;
    list_append(&id->agent->by_remote_id[exchange->remote_id % AGENT_BUCKETS],
                &exchange->remote_node);
    return meet(id, exchange->remote_id >> COMM_ID_SHIFT);
}

void exchange_close(struct cm_id *id)
{
    id->agent->connections -= list_linked(&id->exchange.local_node);
    list_remove(&id->exchange.local_node);
    list_remove(&id->exchange.remote_node);
    timer_stop(&id->exchange.timer);
    channel_unreserve(id);
}

/* Has the request sent again shortly, unless it has had `most` such delays. */
static bool delay(struct cm_id *id, uint8_t most)
{
    struct exchange *exchange = &id->exchange;

    exchange->delayed = exchange->delays < most;
    if (exchange->delayed)
        wait_out_of_step(id, min_u32(FIRST_DELAY_TIME + exchange->delays++, LONGEST_DELAY_TIME));
    return exchange->delayed;
}

/* On hardware a client takes milliseconds to get this far, and programs such as perftest count on
 * that for their server to start listening. */
static bool wait_for_listener(struct cm_id *id)
{
    return delay(id, DELAYS_FOR_LISTENER);
}

bool exchange_tries_again(struct cm_id *id, const struct mad *answer)
{
    if (id->state != STATE_REQ_SENT)
        return false;
    if (id->facts.route.remote)
        return mad_refuses_for(answer, REJ_INVALID_SERVICE) && wait_for_listener(id);
    if (mad_refuses_for(answer, REJ_INVALID_GID) && address_fall_back(&id->facts)) {
        exchange_resend(id);
        return true;
    }
    if (!mad_refuses_for(answer, REJ_NO_RESOURCES))
        return false;
    /* After the last delay, it goes again as if it had had no answer. */
    delay(id, DELAYS_FOR_ROOM);
    return true;
}

static void dispatch(struct cm_id *id, const struct mad *mad)
{
    struct transport *transport = agent_transport(id->agent);
    struct exchange *exchange = &id->exchange;

    exchange->delayed = false;
    if ((mad->kind == MAD_REQ || mad->kind == MAD_SIDR_REQ) && !exchange->addressee &&
        !id->facts.route.remote) {
        meet(id, management_addressee(transport, &id->facts.route, mad));
        if (!exchange->addressee && wait_for_listener(id))
            return;
    }
    management_send(transport, &id->facts.route, mad, exchange->addressee);
}

void exchange_send(struct cm_id *id, struct mad *mad)
{
    struct exchange *exchange = &id->exchange;

    mad->local_id = exchange->local_id;
    mad->remote_id = exchange->remote_id;
    mad->transaction = exchange->transaction;
    if (mad->kind != MAD_MRA)
        mad_encode(mad, exchange->last_sent);
    dispatch(id, mad);
}

void exchange_resend(struct cm_id *id)
{
    struct mad mad;

    if (mad_decode(&mad, id->exchange.last_sent))
        dispatch(id, &mad);
}

void exchange_wait(struct cm_id *id, uint8_t time)
{
    wait_for(id, TIME_UNIT << time);
}
