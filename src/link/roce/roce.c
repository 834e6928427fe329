/* Opening and closing a network link, and sorting what comes to it. */
#include "base/pages.h"
#include "base/system.h"
#include "link/roce/state.h"

static_assert(sizeof(struct route) <= WIRE_HEADROOM, "a payload can start with one");
static_assert(sizeof(struct route) <= LINK_HEADROOM, "the outbox has room for one");

static struct roce_state *state_of(struct roce *roce)
{
    return container_of(roce, struct roce_state, public);
}

static bool is_ours(const struct roce_state *roce, uint32_t qpn)
{
    uint32_t block = qpn / BLOCK_NUMBERS;

    return block ? roce->blocks[block % LANE_BLOCKS] == block : qpn == MANAGEMENT_QPN;
}

/* Returns whether the number has an owner. Like a socket, a full ring drops, and so does one that
 * cannot be made: only the owner may refuse a packet. */
static COLD bool hand_over(struct roce_state *roce, const struct route *route, uint32_t dest_qpn,
                           const uint8_t *datagram, uint32_t length)
{
    struct link *local = roce->options.local;
    struct link_waiter waiter;
    struct link_space space;

    link_waiter_init(&waiter, nullptr);

    enum link_room room =
        local->ops.reserve(local, dest_qpn, sizeof(*route) + length, 0, &waiter, &space);
    list_remove(&waiter.node);
    if (room == LINK_UNREACHABLE && !local->neighbours->is_taken(local, dest_qpn))
        return false;
    if (room == LINK_HAS_ROOM) {
        space.packet->op = PACKET_HANDED_OVER;
        memcpy(space.payload, route, sizeof(*route));
        memcpy(space.payload + sizeof(*route), datagram, length);
        local->ops.commit(local, 0, 0, 0);
        roce_count(roce, TRAFFIC_HANDED_OVER);
    }
    roce->options.wire->note_stray(roce->options.wire);
    return true;
}

static bool deliver(struct roce_state *roce, struct arrival *arrival)
{
    const struct headers *headers = &arrival->headers;

    if (likely(!headers->own_opcode))
        return headers->packet.flags & PACKET_UD ? datagram_arrive(roce, arrival)
                                                 : channel_receive(roce, arrival);
    if (headers->own_opcode == OPCODE_SRD_DATA)
        return inflow_receive(roce, arrival);
    return headers->own_opcode == OPCODE_SRD_VERDICTS && outflow_receive(roce, arrival);
}

/* `index` is its place in its train. */
static void examine(struct roce_state *roce, const struct route *route, uint32_t index,
                    uint8_t *datagram, uint32_t length, bool handed_over)
{
    struct arrival arrival;
    uint32_t size = length - ICRC_SIZE <= LONGEST_DATAGRAM - ICRC_SIZE
                        ? headers_read(&arrival.headers, datagram, length - ICRC_SIZE)
                        : 0;

    if (unlikely(!size)) {
        roce_count(roce, TRAFFIC_MALFORMED);
        return;
    }

    uint32_t dest_qpn = arrival.headers.packet.dest_qpn;
    if (unlikely(!is_ours(roce, dest_qpn)) && !handed_over &&
        hand_over(roce, route, dest_qpn, datagram, length))
        return;
    if (unlikely(!icrc_check(&roce->icrc_cache, route, index, datagram, length))) {
        roce_count(roce, TRAFFIC_CORRUPT);
        return;
    }
    traffic_count(roce->options.traffic, TRAFFIC_RECEIVED_BYTES, length);
    roce_count(roce, TRAFFIC_RECEIVED_PACKETS);
    roce_note_datagram(roce);
    arrival.route = route;
    arrival.data = datagram + size;
    if (unlikely(!deliver(roce, &arrival)))
        roce_count(roce, TRAFFIC_UNWANTED);
    roce->public.network.sink->found.cause = CAUSE_UNKNOWN;
}

static void take_over(struct network *network, const uint8_t *payload, uint32_t length)
{
    uint8_t copy[WIRE_HEADROOM + LONGEST_DATAGRAM];
    struct route route;

    length -= sizeof(route);
    if (length > LONGEST_DATAGRAM)
        return;
    memcpy(&route, payload, sizeof(route));
    memcpy(copy + WIRE_HEADROOM, payload + sizeof(route), length);
    examine(roce_of(network), &route, 0, copy + WIRE_HEADROOM, length, true);
}

static void examine_train(struct roce_state *roce, const struct train *train)
{
    uint32_t offset = 0;
    uint32_t index = 0;

    /* One that rode with a reply is taken first, so that completions keep their usual order. */
    if (train->length - train->step == ACK_SIZE + ICRC_SIZE && train->step >= BTH_SIZE &&
        headers_are_of_request_and_ack(train->bytes, train->bytes + train->step)) {
        examine(roce, &train->route, 1, train->bytes + train->step, ACK_SIZE + ICRC_SIZE, false);
        examine(roce, &train->route, 0, train->bytes, train->step, false);
        return;
    }
    do
        examine(roce, &train->route, index++, train->bytes + offset,
                min_u32(train->step, train->length - offset), false);
    while ((offset += train->step) < train->length);
}

bool roce_receive(struct roce *link, bool may_hold)
{
    struct roce_state *roce = state_of(link);
    struct train trains[WIRE_TRAINS];

    if (roce->burst.posts)
        burst_end(roce);

    uint32_t count = roce->options.wire->receive(roce->options.wire, trains);
    roce->outbox.looked = roce->outbox.added;
    ride_note_poll(roce, may_hold && !count);
    if (!count)
        return false;
    for (const struct train *train = trains; train < trains + count; train++)
        examine_train(roce, train);
    link->warmth = WARM_POLLS;
    if (ride_await(roce, may_hold))
        link->unsent = false;
    else
        roce_flush(link);
    return true;
}

void roce_flush(struct roce *link)
{
    struct roce_state *roce = state_of(link);

    channels_tell(roce);
    inflows_tell(roce);
    outbox_send(roce);
    roce->burst.seen = roce->burst.flushed = roce->outbox.added;
    link->unsent = false;
}

void roce_say_goodbye(struct roce *link)
{
    list_for_each (node, &state_of(link)->channels)
        channel_repeat_verdict(container_of(node, struct channel, node));
    inflows_repeat_verdicts(state_of(link));
    roce_flush(link);
}

void roce_add_numbers(struct roce *link, uint32_t first)
{
    uint32_t block = first / BLOCK_NUMBERS;

    state_of(link)->blocks[block % LANE_BLOCKS] = block;
}

struct roce *roce_open(const struct roce_options *options)
{
    struct roce_state *roce = pages_alloc(sizeof(*roce));

    if (!roce)
        return nullptr;
    roce->public.network = (struct network){
        .connect = channel_connect,
        .disconnect = channel_disconnect,
        .to_port = outflows_link_to,
        .datagrams = &roce->datagrams,
        .take_over = take_over,
    };
    roce->options = *options;
    roce->datagrams = datagram_link;
    roce->id = random_u64();
    list_init(&roce->channels);
    list_init(&roce->untold_channels);
    list_init(&roce->untold_inflows);
    for (size_t i = 0; i < SESSION_BUCKETS; i++)
        list_init(&roce->inflows[i]);
    outbox_init(roce);
    ride_init(&roce->ride);
    burst_init(&roce->burst);
    return &roce->public;
}

void roce_disown(struct roce *link)
{
    outbox_shut(&state_of(link)->outbox);
}

void roce_close(struct roce *link)
{
    struct roce_state *roce = state_of(link);

    outflows_close(roce);
    inflows_close(roce);
    timer_stop(&roce->outbox.timer);
    timer_stop(&roce->ride.timer);
    timer_stop(&roce->burst.timer);
    for (size_t i = 0; i < CONGESTION_WINDOWS; i++)
        if (roce->windows[i].timers)
            timer_stop(&roce->windows[i].timer);
    pages_free(roce, sizeof(*roce));
}
