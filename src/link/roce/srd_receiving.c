/* The receiving end of a session. */
#include "base/pages.h"
#include "link/port_numbers.h"
#include "link/roce/srd_format.h"

#define MOST_INFLOWS 16384

struct inflow {
    struct list node;
    struct list verdict_node; /* linked while it has something to tell */
    struct roce_state *roce;
    struct route route; /* back to the sender */
    uint32_t port;      /* 0 until the sender has a number for good */
    uint32_t reply_qpn;
    struct verdicts verdicts;
    struct timer timer;
    bool used; /* since the timer started */

    struct fragment partial; /* of the one packet that is being put together */
    uint64_t fragments_had;
    uint8_t room[WIRE_HEADROOM + SESSION_BODY];
};

static void forget(struct inflow *inflow)
{
    list_remove(&inflow->node);
    list_remove(&inflow->verdict_node);
    timer_stop(&inflow->timer);
    inflow->roce->inflow_count--;
    pages_free(inflow, sizeof(*inflow));
}

static void start_timer(struct inflow *inflow)
{
    inflow->used = false;
    timer_start(inflow->roce->options.timers, &inflow->timer, roce_now(inflow->roce), FORGET_TIME);
}

static void expire(struct timer *timer)
{
    struct inflow *inflow = container_of(timer, struct inflow, timer);

    if (inflow->used)
        start_timer(inflow);
    else
        forget(inflow);
}

static struct inflow *find(struct roce_state *roce, const struct route *route,
                           const struct fragment *fragment)
{
    struct list *bucket = &roce->inflows[fragment->session % SESSION_BUCKETS];

    list_for_each (node, bucket) {
        struct inflow *inflow = container_of(node, struct inflow, node);

        if (inflow->verdicts.session == fragment->session &&
            gids_equal(&inflow->route.destination, &route->source))
            return inflow;
    }

    struct inflow *inflow =
        roce->inflow_count < MOST_INFLOWS ? pages_alloc(sizeof(*inflow)) : nullptr;
    if (!inflow)
        return nullptr;
    inflow->roce = roce;
    inflow->route = (struct route){.source = route->destination, .destination = route->source};
    inflow->verdicts = (struct verdicts){.session = fragment->session, .newest = fragment->number};
    list_append(bucket, &inflow->node);
    list_init(&inflow->verdict_node);
    timer_init(&inflow->timer, expire);
    start_timer(inflow);
    roce->inflow_count++;
    return inflow;
}

/* NULL for a packet whose verdict the sender has had. */
static uint8_t *code_of(struct verdicts *verdicts, uint32_t number)
{
    if (precedes(verdicts->newest + SESSION_PACKETS, number))
        verdicts->newest = number - SESSION_PACKETS;
    while (precedes(verdicts->newest, number))
        verdicts->codes[++verdicts->newest % SESSION_PACKETS] = 0;
    return verdicts->newest - number < SESSION_PACKETS ? &verdicts->codes[number % SESSION_PACKETS]
                                                       : nullptr;
}

/* Returns the body once it is whole. */
static uint8_t *assemble(struct inflow *inflow, const struct fragment *fragment, uint8_t *data)
{
    struct fragment *partial = &inflow->partial;
    uint8_t *body = inflow->room + WIRE_HEADROOM;
    uint32_t offset = fragment->index * fragment_size(fragment);

    if (fragment->count == 1)
        return data;
    if (partial->number != fragment->number || partial->length != fragment->length ||
        partial->count != fragment->count)
        inflow->fragments_had = 0;
    *partial = *fragment;
    memcpy(body + offset, data, min_u32(fragment_size(fragment), fragment->length - offset));
    inflow->fragments_had |= UINT64_C(1) << fragment->index;
    return __builtin_popcountll(inflow->fragments_had) == fragment->count ? body : nullptr;
}

static struct verdict execute(const struct inflow *inflow, uint32_t port, struct packet *packet,
                              uint8_t *payload)
{
    const struct roce_options *options = &inflow->roce->options;
    struct link_sink *sink = inflow->roce->public.network.sink;

    if (packet->flags & PACKET_UD) {
        struct route route = route_reverse(&inflow->route);

        route.source_lid = port;
        route.dest_lid = options->port->lid;
        payload -= sizeof(route);
        packet->length += sizeof(route);
        memcpy(payload, &route, sizeof(route));
    } else {
        packet->source_qpn = srd_source(port, packet->source_qpn);
        packet->dest_port = options->port->lid;
    }
    return sink->receive(sink, packet, payload);
}

/* Numbers are never taken back, and anyone can forge a source address. So a stranger keeps one only
 * if a completion names it, which takes a QP's number and its Q_Key. */
static void note_sender(struct inflow *inflow, uint32_t port, const struct packet *packet,
                        struct verdict verdict)
{
    struct remote_ports *ports = inflow->roce->options.remote_ports;

    if (remote_port_is_kept(ports, port) ||
        (packet->op == PACKET_SEND && verdict.kind == VERDICT_DONE))
        inflow->port = remote_port_number(ports, &inflow->route.destination);
}

bool inflow_receive(struct roce_state *roce, const struct arrival *arrival)
{
    struct fragment fragment;
    struct packet packet;

    if (!fragment_read(&fragment, arrival->data, arrival->headers.packet.length))
        return false;

    struct inflow *inflow = find(roce, arrival->route, &fragment);
    uint8_t *code = inflow ? code_of(&inflow->verdicts, fragment.number) : nullptr;
    if (!code)
        return false;
    inflow->used = true;
    inflow->reply_qpn = fragment.reply_qpn;
    if (*code) {
        roce_count(roce, TRAFFIC_DUPLICATES);
    } else {
        uint8_t *body = assemble(inflow, &fragment, arrival->data + FRAGMENT_HEADER_SIZE);

        if (!body || !session_header_read(&packet, body))
            return !body;
        packet.length = fragment.length - SESSION_HEADER_SIZE;

        uint32_t port = likely(inflow->port) ? inflow->port
                                             : remote_port_offer(roce->options.remote_ports,
                                                                 &arrival->route->source);
        if (!port)
            return false;

        struct verdict verdict = execute(inflow, port, &packet, body + SESSION_HEADER_SIZE);
        if (unlikely(!inflow->port))
            note_sender(inflow, port, &packet, verdict);
        *code = verdict_code(verdict);
        ride_note_request(roce, &packet, verdict);
    }
    if (!list_linked(&inflow->verdict_node))
        list_append(&roce->untold_inflows, &inflow->verdict_node);
    roce->public.unsent = true;
    return true;
}

static bool tell(struct inflow *inflow)
{
    struct roce_state *roce = inflow->roce;
    struct headers headers = {.own_opcode = OPCODE_SRD_VERDICTS,
                              .packet = {.dest_qpn = inflow->reply_qpn, .length = VERDICTS_SIZE}};
    uint8_t *data = outbox_room(roce);

    if (!data)
        return false;
    inflow->verdicts.receiver =
        roce->id + (inflow->port ? roce->port_links[inflow->port - FIRST_REMOTE_PORT].failures : 0);
    verdicts_write(&inflow->verdicts, data);
    outbox_add(roce, &inflow->route, &headers, data);
    list_remove(&inflow->verdict_node);
    return true;
}

void inflows_tell(struct roce_state *roce)
{
    list_for_each (node, &roce->untold_inflows)
        if (!tell(container_of(node, struct inflow, verdict_node)))
            return;
}

void inflows_repeat_verdicts(struct roce_state *roce)
{
    for (size_t i = 0; i < SESSION_BUCKETS; i++)
        list_for_each (node, &roce->inflows[i])
            tell(container_of(node, struct inflow, node));
}

void inflows_close(struct roce_state *roce)
{
    for (size_t i = 0; i < SESSION_BUCKETS; i++)
        list_for_each (node, &roce->inflows[i])
            forget(container_of(node, struct inflow, node));
}
