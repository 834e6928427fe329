/* The sending end of a session. It keeps each packet until its verdict comes, so to the transport
 * it is a lossless link. */
#include "base/pages.h"
#include "base/system.h"
#include "link/port_numbers.h"
#include "link/roce/srd_format.h"

/* A packet is taken for lost when one that left this many later has come. */
#define REORDERING 3
#define LONGEST_SILENCE (100 * MILLISECOND)
#define IDLE_TIME (10 * SECOND)

struct kept {
    struct link_receipt receipt; /* a serial of 0 wants no verdict */
    uint64_t first_sent_at;
    uint32_t order; /* of its latest transmission, among the session's */
    uint32_t reply_qpn;
    uint16_t length; /* of its body; 0 once it has its verdict */
    uint8_t fragments;
    bool repeated;
};

struct outflow {
    struct list node;
    struct port_link *port;
    struct route route;
    uint32_t block;
    uint64_t id;
    uint64_t receiver; /* 0 until it has answered */
    uint64_t receivers_before;
    uint32_t oldest; /* packet numbers */
    uint32_t next;
    uint32_t transmissions;
    uint32_t arrived; /* the latest of those that is known to have */
    uint32_t silences;
    bool abandoned; /* see give_up in link.h */
    bool dead;      /* while the waiters are told so */
    struct congestion congestion;
    struct timer timer;
    struct packet packet; /* between reserve and commit */
    struct kept kept[SESSION_PACKETS];
    /* A datagram's payload starts with its route, which reaches back over the header's place. */
    uint8_t bodies[SESSION_PACKETS][sizeof(struct route) + SESSION_BODY];
};

static struct port_link *port_of(struct link *link)
{
    return container_of(link, struct port_link, link);
}

static uint8_t *body_of(struct outflow *outflow, uint32_t number)
{
    return outflow->bodies[number % SESSION_PACKETS] + sizeof(struct route);
}

static struct kept *kept_at(struct outflow *outflow, uint32_t number)
{
    return &outflow->kept[number % SESSION_PACKETS];
}

static void start_timer(struct outflow *outflow, uint64_t now)
{
    uint64_t patience = congestion_patience(&outflow->congestion, outflow->silences);

    timer_start(outflow->port->roce->options.timers, &outflow->timer, now,
                outflow->oldest == outflow->next ? IDLE_TIME : min_u64(patience, LONGEST_SILENCE));
}

/* What the kernel has no room for is as good as lost. */
static void transmit(struct outflow *outflow, uint32_t number)
{
    struct roce_state *roce = outflow->port->roce;
    struct kept *kept = kept_at(outflow, number);
    struct fragment fragment = {outflow->id,  number, kept->reply_qpn,
                                kept->length, 0,      kept->fragments};
    uint32_t size = fragment_size(&fragment);
    struct headers headers = {.own_opcode = OPCODE_SRD_DATA,
                              .packet = {.dest_qpn = outflow->block * BLOCK_NUMBERS,
                                         .length = FRAGMENT_HEADER_SIZE + size}};

    kept->order = ++outflow->transmissions;
    for (uint8_t *data; fragment.index < fragment.count && (data = outbox_room(roce));
         fragment.index++) {
        uint32_t offset = fragment.index * size;
        uint32_t length = min_u32(size, kept->length - offset);

        fragment_write(&fragment, data);
        memcpy(data + FRAGMENT_HEADER_SIZE, body_of(outflow, number) + offset, length);
        memset(data + FRAGMENT_HEADER_SIZE + length, 0, size - length);
        outbox_add(roce, &outflow->route, &headers, data);
    }
}

/* The receiver may have forgotten that it executed it. */
static bool is_too_old(const struct kept *kept, uint64_t now)
{
    return now - kept->first_sent_at > GIVE_UP_TIME;
}

static void transmit_again(struct outflow *outflow, uint32_t number, uint64_t now)
{
    congestion_note_loss(&outflow->congestion, now);
    kept_at(outflow, number)->repeated = true;
    transmit(outflow, number);
}

static void judge(struct outflow *outflow, uint32_t number, struct verdict verdict)
{
    struct link_sink *sink = outflow->port->roce->public.network.sink;
    struct kept *kept = kept_at(outflow, number);
    struct link_receipt receipt = kept->receipt;

    outflow->congestion.in_flight -= kept->fragments;
    kept->length = 0;
    while (outflow->oldest != outflow->next && !kept_at(outflow, outflow->oldest)->length)
        outflow->oldest++;
    if (receipt.serial)
        sink->judged(sink, &receipt, verdict);
}

static bool has_free_place(const struct outflow *outflow)
{
    return outflow->next - outflow->oldest < SESSION_PACKETS;
}

static void release(struct outflow *outflow)
{
    list_remove(&outflow->node);
    timer_stop(&outflow->timer);
    pages_free(outflow, sizeof(*outflow));
}

static void turn_waiters_away(struct outflow *outflow)
{
    struct list *waiters = &outflow->congestion.waiters;

    while (!list_empty(waiters)) {
        struct link_waiter *waiter = container_of(waiters->next, struct link_waiter, node);

        list_remove(&waiter->node);
        waiter->resume(waiter);
    }
    outflow->dead = false;
}

static void expire(struct timer *timer)
{
    struct outflow *outflow = container_of(timer, struct outflow, timer);
    uint64_t now = roce_now(outflow->port->roce);
    uint32_t end = outflow->next;

    if (outflow->oldest == end) {
        release(outflow);
        return;
    }
    while (precedes(outflow->oldest, end) && is_too_old(kept_at(outflow, outflow->oldest), now)) {
        outflow->port->failures++;
        /* Or each of those that wait for room would take as long again to find out. */
        outflow->dead = outflow->silences;
        judge(outflow, outflow->oldest, (struct verdict){.kind = VERDICT_DROPPED});
    }
    /* The answer to one tells what became of the rest. */
    if (precedes(outflow->oldest, end))
        transmit_again(outflow, outflow->oldest, now);
    outflow->silences++;
    if (outflow->dead)
        turn_waiters_away(outflow);
    congestion_resume(&outflow->congestion);
    start_timer(outflow, now);
}

static struct outflow *find(const struct port_link *port, uint32_t dest_qpn)
{
    list_for_each (node, &port->sessions) {
        struct outflow *outflow = container_of(node, struct outflow, node);

        if (outflow->block == dest_qpn / BLOCK_NUMBERS)
            return outflow;
    }
    return nullptr;
}

static COLD struct outflow *create(struct port_link *port, uint32_t dest_qpn)
{
    const struct roce_options *options = &port->roce->options;
    struct outflow *outflow = options->own_gid ? pages_alloc(sizeof(*outflow)) : nullptr;

    if (!outflow)
        return nullptr;
    outflow->port = port;
    outflow->route.source = *options->own_gid;
    outflow->route.destination = *remote_port_gid(options->remote_ports, port->number);
    outflow->block = dest_qpn / BLOCK_NUMBERS;
    /* The verdicts find their way back by it. */
    outflow->id = random_u64() << 16 | port->number;
    congestion_init(&outflow->congestion, options->timers);
    timer_init(&outflow->timer, expire);
    list_append(&port->sessions, &outflow->node);
    return outflow;
}

static uint32_t route_bytes(uint32_t flags)
{
    return flags & PACKET_UD ? sizeof(struct route) : 0;
}

static enum link_room reserve(struct link *link, uint32_t dest_qpn, uint32_t length, uint32_t flags,
                              struct link_waiter *waiter, struct link_space *space)
{
    struct port_link *port = port_of(link);
    struct outflow *outflow = find(port, dest_qpn);

    if (unlikely(!outflow))
        outflow = create(port, dest_qpn);
    if (unlikely(!outflow || outflow->dead))
        return LINK_UNREACHABLE;

    if (!congestion_take_turn(&outflow->congestion, waiter, has_free_place(outflow))) {
        if (!(flags & PACKET_UD) || !outflow->abandoned)
            return LINK_FULL;
        list_remove(&waiter->node);
        return LINK_UNREACHABLE;
    }
    outflow->packet = (struct packet){
        .flags = flags, .dest_qpn = dest_qpn, .length = length - route_bytes(flags)};
    space->packet = &outflow->packet;
    space->payload = body_of(outflow, outflow->next) + SESSION_HEADER_SIZE - route_bytes(flags);
    port->roce->reserved = outflow;
    return LINK_HAS_ROOM;
}

static void commit(struct link *link, uint64_t serial, uint32_t qpn, uint32_t last_psn)
{
    struct roce_state *roce = port_of(link)->roce;
    struct outflow *outflow = roce->reserved;
    const struct packet *packet = &outflow->packet;
    uint32_t length = SESSION_HEADER_SIZE + packet->length;
    uint32_t room = roce->options.mtu + MOST_HEADERS - BTH_SIZE - FRAGMENT_HEADER_SIZE;
    uint32_t number = outflow->next++;
    struct kept *kept = kept_at(outflow, number);

    *kept = (struct kept){
        .receipt = {packet->flags & PACKET_WANTS_VERDICT ? serial : 0, qpn, last_psn},
        .first_sent_at = roce_now(roce),
        .reply_qpn = srd_source_qpn(packet),
        .length = length,
        .fragments = (length + room - 1) / room,
    };
    session_header_write(packet, body_of(outflow, number));
    outflow->congestion.in_flight += kept->fragments;
    /* Only a train's last datagram can be shorter. */
    if (roce->ride.awaited && FRAGMENT_HEADER_SIZE + length <= VERDICTS_SIZE)
        ride_depart(roce);
    transmit(outflow, number);
    if (roce->ride.awaited)
        ride_depart(roce);
    if (number == outflow->oldest)
        start_timer(outflow, kept->first_sent_at);
}

static void give_up(struct link *link, uint32_t dest_qpn)
{
    struct outflow *outflow = find(port_of(link), dest_qpn);

    if (outflow)
        outflow->abandoned = true;
}

static uint64_t owner_of(struct link *link, uint32_t qpn)
{
    const struct outflow *outflow = find(port_of(link), qpn);

    return outflow ? outflow->id + outflow->receivers_before : 0;
}

struct link *outflows_link_to(struct network *network, uint32_t number)
{
    struct roce_state *roce = roce_of(network);
    struct port_link *port = &roce->port_links[(number - FIRST_REMOTE_PORT) % REMOTE_PORTS];

    if (unlikely(!port->roce)) {
        port->link = (struct link){
            .ops = {.reserve = reserve, .commit = commit, .give_up = give_up, .owner_of = owner_of},
            .max_payload = SESSION_PAYLOAD,
        };
        port->roce = roce;
        port->number = FIRST_REMOTE_PORT + (port - roce->port_links);
        list_init(&port->sessions);
    }
    return &port->link;
}

static struct outflow *find_by_id(struct roce_state *roce, const struct route *route, uint64_t id)
{
    struct port_link *port = port_of(outflows_link_to(&roce->public.network, (uint16_t)id));

    list_for_each (node, &port->sessions) {
        struct outflow *outflow = container_of(node, struct outflow, node);

        if (outflow->id == id && gids_equal(&outflow->route.destination, &route->source))
            return outflow;
    }
    return nullptr;
}

/* Returns the latest transmission that is known to have arrived. */
static uint32_t take_verdicts(struct outflow *outflow, const struct verdicts *verdicts,
                              uint64_t now)
{
    uint32_t latest = outflow->arrived;
    uint32_t end = outflow->next;
    bool timed = false;

    for (uint32_t number = outflow->oldest; number != end; number++) {
        const struct kept *kept = kept_at(outflow, number);
        uint8_t code = verdicts->codes[number % SESSION_PACKETS];

        if (precedes(number, outflow->oldest) || !kept->length || !code ||
            verdicts->newest - number >= SESSION_PACKETS)
            continue;
        if (!timed && !kept->repeated)
            congestion_note_round_trip(&outflow->congestion, now - kept->first_sent_at);
        timed = true;
        latest = precedes(latest, kept->order) ? kept->order : latest;
        congestion_note_delivery(&outflow->congestion, kept->fragments);
        judge(outflow, number, verdict_of_code(code));
    }
    return latest;
}

bool outflow_receive(struct roce_state *roce, const struct arrival *arrival)
{
    struct verdicts verdicts;

    if (arrival->headers.packet.length != VERDICTS_SIZE)
        return false;
    verdicts_read(&verdicts, arrival->data);

    struct outflow *outflow = find_by_id(roce, arrival->route, verdicts.session);
    if (!outflow)
        return false;
    outflow->receivers_before += outflow->receiver && outflow->receiver != verdicts.receiver;
    outflow->receiver = verdicts.receiver;

    uint64_t now = roce_now(roce);
    uint32_t arrived = take_verdicts(outflow, &verdicts, now);
    uint32_t margin = outflow->silences ? 1 : REORDERING;
    for (uint32_t number = outflow->oldest; number != outflow->next; number++) {
        const struct kept *kept = kept_at(outflow, number);

        if (kept->length && !precedes(arrived, kept->order + margin) && !is_too_old(kept, now))
            transmit_again(outflow, number, now);
    }
    outflow->arrived = arrived;
    outflow->silences = 0;
    outflow->abandoned = false;
    congestion_resume(&outflow->congestion);
    start_timer(outflow, now);
    return true;
}

void outflows_close(struct roce_state *roce)
{
    for (struct port_link *port = roce->port_links; port < roce->port_links + REMOTE_PORTS; port++)
        while (port->roce && !list_empty(&port->sessions))
            release(container_of(port->sessions.next, struct outflow, node));
}
