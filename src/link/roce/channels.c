/* A connected QP's packets name neither their sender nor their MTU, and its verdicts travel as
 * packets. So each such QP has a link of its own, which knows the connection. */
#include "link/roce/state.h"

/* Nothing paces a read's response, so it has to fit into the requester's socket. */
#define FETCH_BYTES (64U * 1024)
#define FETCH_PACKETS 64U

static struct channel *channel_of(struct link *link)
{
    return container_of(link, struct channel, link);
}

static enum link_room reserve(struct link *link, uint32_t dest_qpn, uint32_t length, uint32_t flags,
                              struct link_waiter *waiter, struct link_space *space)
{
    struct channel *channel = channel_of(link);
    struct packet packet = {
        .flags = flags | channel->connection.services, .dest_qpn = dest_qpn, .length = length};

    channel->in_long_run = flags & PACKET_IN_LONG_RUN;
    return outbox_reserve(channel->roce, packet, waiter, space);
}

static void commit(struct link *link, uint64_t serial [[maybe_unused]],
                   uint32_t qpn [[maybe_unused]], uint32_t last_psn [[maybe_unused]])
{
    struct channel *channel = channel_of(link);
    struct headers headers = {.packet = channel->roce->outbox.packet,
                              .messages = channel->messages};
    const uint8_t *data = headers_take_payload(&headers, outbox_data(channel->roce));
    bool may_lend = loans_note_packet(channel, &headers.packet);

    if (link->deferred)
        outbox_add_full(channel, &headers, link->deferred, may_lend);
    else
        outbox_add(channel->roce, &channel->connection.route, &headers, data);
    link->deferred = nullptr;
    if (channel->roce->ride.awaited)
        ride_depart(channel->roce);
}

static uint64_t now(struct link *link)
{
    return roce_now(channel_of(link)->roce);
}

/* Connections to one lane share a window. So, harmlessly, do a few others. */
static struct congestion *window_for(struct roce_state *roce,
                                     const struct link_connection *connection)
{
    uint32_t digest =
        gid_digest(&connection->route.destination) + connection->dest_qpn / BLOCK_NUMBERS;
    struct congestion *congestion = &roce->windows[digest % CONGESTION_WINDOWS];

    if (!congestion->timers)
        congestion_init(congestion, roce->options.timers);
    return congestion;
}

struct link *channel_connect(struct network *network, const struct link_connection *connection)
{
    struct roce_state *roce = roce_of(network);
    struct channel *channel = &roce->channel_table[connection->qpn % LANE_NUMBERS];
    uint32_t mtu = 1U << connection->mtu_log2;

    *channel = (struct channel){
        .link = {.ops = {.reserve = reserve,
                         .commit = commit,
                         .give_up = link_never_gives_up,
                         .now = now},
                 .congestion = window_for(roce, connection),
                 .max_payload = mtu,
                 .max_fetch = min_u32(FETCH_BYTES, FETCH_PACKETS * mtu),
                 .defers_stores = true},
        .roce = roce,
        .connection = *connection,
        .path_in = route_reverse_digest(&connection->route),
        .verdict.kind = VERDICT_DROPPED,
    };
    list_append(&roce->channels, &channel->node);
    list_init(&channel->verdict_node);
    return &channel->link;
}

/* Returns whether there was room. */
static bool tell(struct channel *channel)
{
    struct headers headers =
        headers_of_verdict(channel->connection.dest_qpn, channel->connection.services,
                           channel->verdict, channel->as_response);

    headers.messages = channel->messages;
    if (!outbox_room(channel->roce))
        return false;
    outbox_add(channel->roce, &channel->connection.route, &headers, nullptr);
    list_remove(&channel->verdict_node);
    return true;
}

static bool may_tell(const struct channel *channel)
{
    struct link_sink *sink = channel->roce->public.network.sink;

    return likely(list_empty(&channel->roce->outbox.waiters)) ||
           !sink->owes_responses(sink, channel->connection.qpn);
}

void channels_tell(struct roce_state *roce)
{
    list_for_each (node, &roce->untold_channels) {
        struct channel *channel = container_of(node, struct channel, verdict_node);

        if (may_tell(channel) && !tell(channel))
            return;
    }
}

/* If the last one was lost, nobody will be here when the requester asks again. Each copy travels
 * alone, so that no one mishap takes all. */
void channel_repeat_verdict(struct channel *channel)
{
    const unsigned copies = 2;

    for (unsigned i = 0; i < copies && channel->verdict.kind == VERDICT_DONE; i++) {
        tell(channel);
        channel->roce->outbox.datagrams = 0;
    }
}

void channel_disconnect(struct link *link)
{
    struct channel *channel = channel_of(link);

    if (list_linked(&channel->verdict_node))
        tell(channel);
    channel_repeat_verdict(channel);
    list_remove(&channel->verdict_node);
    list_remove(&channel->node);
    loans_write_off(channel);
    channel->roce = nullptr;
}

/* Keeps one verdict for all the requests that come together. */
static void note_verdict(struct channel *channel, const struct packet *request,
                         struct verdict verdict)
{
    bool untold = list_linked(&channel->verdict_node);
    bool good = verdict.kind <= VERDICT_DUPLICATE;
    bool as_response = good && is_acknowledged_by_response(request->op);

    if (verdict.kind == VERDICT_DONE)
        channel->fetched_last = request->op >= PACKET_READ;
    if (verdict.kind == VERDICT_DROPPED ||
        (untold && verdict.kind == VERDICT_DUPLICATE && channel->verdict.kind != VERDICT_DONE))
        return;
    if (good && request->op >= PACKET_READ) {
        /* Its response says as much. */
        if (verdict.kind == VERDICT_DONE)
            list_remove(&channel->verdict_node);
        return;
    }
    if (good && !untold && !(request->flags & (PACKET_WANTS_VERDICT | PACKET_LAST)))
        return;

    /* A duplicate's verdict names the newest PSN. If that is a read's or an atomic's, Soft-RoCE
     * would complete that request without its data. */
    if (good)
        verdict = (struct verdict){.psn = as_response || channel->fetched_last ? request->psn
                                                                               : verdict.psn};
    channel->verdict = verdict;
    channel->as_response = as_response;
    if (!untold)
        list_append(&channel->roce->untold_channels, &channel->verdict_node);
    channel->roce->public.unsent = true;
    if (as_response && may_tell(channel))
        tell(channel);
}

/* Gives the packet the form that it has between local lanes. Returns where its payload starts. */
static uint8_t *unpack(const struct channel *channel, struct arrival *arrival)
{
    struct packet *packet = &arrival->headers.packet;
    uint32_t mtu = channel->link.max_payload;
    uint8_t *payload = arrival->data;

    /* The responder refuses a packet whose MTU is not its own. */
    if (packet->flags & PACKET_LAST ? packet->length <= mtu : packet->length == mtu)
        packet->mtu_log2 = channel->connection.mtu_log2;
    packet->source_qpn = channel->connection.dest_qpn;
    packet->path = channel->path_in;
    if (unlikely(operand_bytes(packet))) {
        payload -= packet->length = operand_bytes(packet);
        memcpy(payload, &arrival->headers.operands, packet->length);
    }
    if (unlikely(names_an_srq(packet))) {
        payload -= sizeof(struct xrc_header);
        packet->length += sizeof(struct xrc_header);
        memcpy(payload, &(struct xrc_header){arrival->headers.srq_number},
               sizeof(struct xrc_header));
    }
    return payload;
}

static bool is_for(const struct channel *channel, const struct arrival *arrival)
{
    const struct link_connection *connection = &channel->connection;
    const struct packet *packet = &arrival->headers.packet;

    return channel->roce && connection->qpn == packet->dest_qpn &&
           connection->services == (packet->flags & (PACKET_RC | PACKET_UC | PACKET_XRC)) &&
           gids_equal(&arrival->route->source, &connection->route.destination) &&
           gids_equal(&arrival->route->destination, &connection->route.source);
}

bool channel_receive(struct roce_state *roce, struct arrival *arrival)
{
    struct link_sink *sink = roce->public.network.sink;
    const struct headers *headers = &arrival->headers;
    const struct packet *packet = &headers->packet;
    struct channel *channel = &roce->channel_table[packet->dest_qpn % LANE_NUMBERS];

    if (!is_for(channel, arrival))
        return false;
    if (packet->op >= PACKET_READ_RESPONSE) {
        if (!headers->acknowledges)
            sink->receive(sink, packet, unpack(channel, arrival));
        else if (headers->verdict.kind == VERDICT_DONE)
            loans_note_acknowledgement(channel, packet->psn);
        /* An empty response is also how a flush or an atomic write is acknowledged. */
        if (!packet->length)
            sink->answered(sink, packet->dest_qpn, headers->verdict);
        return true;
    }

    /* Counted first, for a response that leaves at once. */
    bool ends_message = packet->flags & PACKET_LAST;
    channel->messages += ends_message;

    struct verdict verdict = sink->receive(sink, packet, unpack(channel, arrival));
    channel->messages -= ends_message && verdict.kind != VERDICT_DONE;
    if (verdict.kind == VERDICT_DONE && packet->op >= PACKET_READ)
        loans_note_fetch(channel);
    else if (verdict.kind == VERDICT_DUPLICATE)
        roce_count(roce, TRAFFIC_DUPLICATES);
    else if (verdict.kind == VERDICT_SEQUENCE)
        roce_count(roce, TRAFFIC_GAPS);
    if (packet->flags & PACKET_RC) {
        ride_note_request(roce, packet, verdict);
        note_verdict(channel, packet, verdict);
    }
    return verdict.kind != VERDICT_DROPPED;
}
