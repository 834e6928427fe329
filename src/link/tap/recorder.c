/* Where both ends write one file, only one records a packet and the verdict on it. On the local
 * link that is the sender, which alone knows where a misdirected packet was meant to go. On the
 * network it is the receiver, since a datagram names only that lane. */
#include "link/tap/recorder.h"

#include <errno.h>

#include "base/pages.h"
#include "base/system.h"
#include "link/local/local.h"
#include "link/local/shared.h"
#include "link/port_numbers.h"
#include "link/roce/bytes.h"
#include "link/roce/headers.h"
#include "link/tap/rendering.h"
#include "link/tap/staging.h"

/* Far more than can await their verdicts. */
#define REMEMBERED_OPS (1U << 18)

static_assert(RING_MAX_PAYLOAD + LINK_HEADROOM <= LONGEST_PAYLOAD, "any packet fits");

struct recorder {
    struct recorder_options options;
    uint64_t identity; /* of the file */
    struct link_ops real_link;
    struct link_sink real_sink;
    struct wire real_wire;
    uint64_t latest_multicast; /* its source and PSN */

    /* Between reserve and commit. The link's room cannot be read back. */
    struct link_space space;
    struct packet packet;
    uint8_t payload[LONGEST_PAYLOAD];

    struct pcap_writer writer;
    uint8_t ops[REMEMBERED_OPS]; /* by serial */
};

/* For a packet that has none in its payload. Marks one that has come over the network. */
static struct route route_of(const struct recorder *recorder, struct packet *packet, bool ours)
{
    const struct recorder_options *options = &recorder->options;
    struct route route = {options->port->gids[0], options->port->gids[0]};
    struct link_connection connection;

    if (packet->flags & PACKET_SRD) {
        route.source = options->gid_of_port(options->owner, srd_source_port(packet));
        route.destination = options->gid_of_port(options->owner, packet->dest_port);
        route.remote = srd_source_port(packet) >= FIRST_REMOTE_PORT;
    } else if (options->connection_of(options->owner, ours ? packet->source_qpn : packet->dest_qpn,
                                      &connection)) {
        route = ours ? connection.route : route_reverse(&connection.route);
        if (packet->op >= PACKET_READ_RESPONSE)
            packet->flags |= connection.services & PACKET_XRC;
    }
    return route;
}

/* Each listener gets a copy, where a wire would carry one. */
static bool repeats_multicast(struct recorder *recorder, const struct packet *packet)
{
    uint64_t before = recorder->latest_multicast;

    if (!(packet->flags & PACKET_MULTICAST))
        return false;
    recorder->latest_multicast = (uint64_t)packet->source_qpn << 32 | packet->psn;
    return recorder->latest_multicast == before;
}

static bool only_passes_through(const struct packet *packet, const uint8_t *payload)
{
    struct route route = {};

    if ((packet->flags & PACKET_UD) && packet->length >= sizeof(route))
        memcpy(&route, payload, sizeof(route));
    return route.remote || route.source_lid >= FIRST_REMOTE_PORT ||
           !(packet->flags & PACKET_SERVICES);
}

static enum link_room reserve(struct link *link, uint32_t dest_qpn, uint32_t length, uint32_t flags,
                              struct link_waiter *waiter, struct link_space *space)
{
    struct recorder *recorder = link->recorder;

    recorder->packet = (struct packet){.flags = flags, .dest_qpn = dest_qpn, .length = length};
    *space = (struct link_space){&recorder->packet, recorder->payload};
    return recorder->real_link.reserve(link, dest_qpn, length, flags, waiter, &recorder->space);
}

/* The record comes first, so that whatever the packet causes is later in the file. */
static void commit(struct link *link, uint64_t serial, uint32_t qpn, uint32_t last_psn)
{
    struct recorder *recorder = link->recorder;
    struct packet packet = recorder->packet;

    if (!only_passes_through(&packet, recorder->payload) && !repeats_multicast(recorder, &packet)) {
        struct route route = route_of(recorder, &packet, true);

        render_packet(&recorder->writer, &route, &packet, recorder->payload);
        pcap_flush(&recorder->writer);
    }
    if (serial)
        recorder->ops[serial % REMEMBERED_OPS] = packet.op;
    space_fill(recorder->space, &recorder->packet, recorder->payload);
    recorder->real_link.commit(link, serial, qpn, last_psn);
}

static void judged(struct link_sink *sink, const struct link_receipt *receipt,
                   struct verdict verdict)
{
    struct recorder *recorder = sink->recorder;
    struct link_connection connection;

    if (recorder->options.connection_of(recorder->options.owner, receipt->qpn, &connection)) {
        struct route back = route_reverse(&connection.route);
        struct verdict shown = verdict;

        if (verdict.kind == VERDICT_DONE)
            shown.psn = receipt->last_psn;
        render_verdict(&recorder->writer, &back, receipt->qpn, connection.services,
                       recorder->ops[receipt->serial % REMEMBERED_OPS], shown);
        pcap_flush(&recorder->writer);
    }
    recorder->real_sink.judged(sink, receipt, verdict);
}

static struct verdict receive(struct link_sink *sink, const struct packet *packet,
                              const uint8_t *payload)
{
    struct recorder *recorder = sink->recorder;
    struct packet shown = *packet;
    struct route route = route_of(recorder, &shown, false);

    if (route.remote || only_passes_through(packet, payload) ||
        local_link_mark_of_sender(recorder->options.link) == recorder->identity)
        return recorder->real_sink.receive(sink, packet, payload);
    render_packet(&recorder->writer, &route, &shown, payload);
    pcap_flush(&recorder->writer);

    struct verdict verdict = recorder->real_sink.receive(sink, packet, payload);
    if ((packet->flags & PACKET_RC) && (packet->flags & PACKET_WANTS_VERDICT)) {
        route = route_reverse(&route);
        render_verdict(&recorder->writer, &route, packet->source_qpn,
                       packet->flags & (PACKET_RC | PACKET_XRC), packet->op, verdict);
        pcap_flush(&recorder->writer);
    }
    return verdict;
}

/* Any lane of a host may get what is for QP 1, so each holds the name of block 0. */
static uint64_t name_of(const struct gid *gid, uint32_t qpn)
{
    return (uint64_t)gid_digest(gid) << 32 | (uint64_t)((qpn & QPN_MASK) / BLOCK_NUMBERS) << 8;
}

void recorder_add_numbers(struct recorder *recorder, uint32_t first)
{
    const struct port_addresses *port = recorder ? recorder->options.port : nullptr;

    for (uint32_t i = 0; port && recorder->options.wire && i < port->gid_count; i++)
        pcap_hold_name(recorder->writer.fd, name_of(&port->gids[i], first));
}

static bool receiver_records(const struct recorder *recorder, const struct train *train)
{
    const uint8_t *field = train->bytes + BTH_QPN_OFFSET;

    return pcap_name_is_held(recorder->writer.fd,
                             name_of(&train->route.destination, get_32(&field)));
}

static void record_train(struct recorder *recorder, const struct train *train)
{
    for (uint32_t offset = 0, index = 0; offset < train->length; offset += train->step)
        pcap_add_datagram(&recorder->writer, &train->route, index++, train->bytes + offset,
                          min_u32(min_u32(train->step, train->length - offset), LONGEST_PAYLOAD));
}

static uint32_t send_trains(struct wire *wire, const struct train *trains, uint32_t count)
{
    struct recorder *recorder = wire->recorder;
    uint32_t sent = 0;

    /* One at a time, so that the question comes first: the receiver may exit once it has it. */
    for (; sent < count; sent++) {
        bool ours_to_record = !receiver_records(recorder, &trains[sent]);

        if (!recorder->real_wire.send(wire, &trains[sent], 1))
            break;
        if (ours_to_record)
            record_train(recorder, &trains[sent]);
    }
    pcap_flush(&recorder->writer);
    return sent;
}

static uint32_t receive_trains(struct wire *wire, struct train trains[WIRE_TRAINS])
{
    struct recorder *recorder = wire->recorder;
    uint32_t count = recorder->real_wire.receive(wire, trains);

    for (uint32_t i = 0; i < count; i++)
        record_train(recorder, &trains[i]);
    pcap_flush(&recorder->writer);
    return count;
}

static void take_places(struct recorder *recorder, struct link *link, struct wire *wire)
{
    recorder->real_link = link->ops;
    recorder->real_sink = *link->sink;
    link->recorder = link->sink->recorder = recorder;
    link->ops.reserve = reserve;
    link->ops.commit = commit;
    link->sink->receive = receive;
    link->sink->judged = judged;
    if (!wire)
        return;
    recorder->real_wire = *wire;
    wire->recorder = recorder;
    wire->send = send_trains;
    wire->receive = receive_trains;
}

int recorder_open(const struct recorder_options *options)
{
    int fd = pcap_open(options->path, false);
    struct recorder *recorder = fd < 0 ? nullptr : pages_alloc(sizeof(*recorder));

    if (!recorder) {
        close_if_open(fd);
        return fd < 0 ? fd : -ENOMEM;
    }
    recorder->options = *options;
    recorder->writer.fd = fd;
    recorder->identity = pcap_identity(fd);
    local_link_set_mark(options->link, recorder->identity);
    recorder_add_numbers(recorder, MANAGEMENT_QPN);
    take_places(recorder, options->link, options->wire);
    return 0;
}

void recorder_close(struct recorder *recorder)
{
    if (!recorder)
        return;

    struct link *link = recorder->options.link;
    struct wire *wire = recorder->options.wire;
    link->recorder = nullptr;
    link->ops = recorder->real_link;
    link->sink->receive = recorder->real_sink.receive;
    link->sink->judged = recorder->real_sink.judged;
    if (wire) {
        wire->send = recorder->real_wire.send;
        wire->receive = recorder->real_wire.receive;
    }
    close_if_open(recorder->writer.fd);
    pages_free(recorder, sizeof(*recorder));
}
