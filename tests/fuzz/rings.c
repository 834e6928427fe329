/* All that a peer on the same host can write: its rings, its board, and what it says on a socket.
 */
#include <fcntl.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/pages.h"
#include "base/system.h"
#include "device/instruments/fault_order.h"
#include "forgery.h"
#include "input.h"
#include "link/local/hello.h"
#include "link/local/peer.h"
#include "link/roce/headers.h"
#include "link/roce/icrc.h"
#include "program.h"
#include "targets.h"
#include "world.h"

static struct local_link *local_at(const struct end *end)
{
    return local_of(end->lane->transport.link);
}

/* The other end, as this one knows it; or NULL. */
static struct peer *peer_at(const struct end *end)
{
    struct local_link *local = local_at(end);

    for_each_peer (peer, local)
        if (peer->id == local_at(end->peer)->directory.id)
            return peer;
    return nullptr;
}

static void write_payload(const struct end *from, const struct packet *packet, uint8_t *payload)
{
    struct route route = route_from(from, packet->flags & PACKET_MULTICAST);
    const struct srq *srq = from->peer->srqs[XRC];
    uint32_t length = packet->length;
    uint32_t lead = 0;

    if ((packet->flags & PACKET_XRC) && srq && length >= sizeof(struct xrc_header))
        memcpy(payload, &(struct xrc_header){srq->target.number}, lead = sizeof(struct xrc_header));
    else if (((packet->flags & PACKET_UD) || packet->op > PACKET_READ_REFUSAL) &&
             length >= sizeof(route))
        memcpy(payload, &route, lead = sizeof(route));
    take_head(payload + lead, length - lead);
    if (packet->op == PACKET_HANDED_OVER && length >= lead + BTH_SIZE + ICRC_SIZE)
        icrc_write(&route, 0, payload + lead, length - lead);
}

/* By the sender's own link, so that the ring stays in step. */
static void forge(const struct end *from, enum pairing pairing)
{
    struct packet packet = take_packet(from, pairing, RING_MAX_PAYLOAD + LINK_HEADROOM);
    struct link *link = from->lane->transport.link;
    struct link_waiter waiter;
    struct link_space space;
    HOLD_LANE(from->lane);

    link_waiter_init(&waiter, nullptr);
    if (local_link_reserve(link, from->peer->qps[pairing]->transport.number, packet.length,
                           packet.flags, &waiter, &space) == LINK_HAS_ROOM) {
        memcpy(space.packet, &packet, offsetof(struct packet, link_word));
        write_payload(from, &packet, space.payload);
        local_link_commit(link, 0, 0, 0);
    }
    list_remove(&waiter.node);
}

static void damage_sent(struct outbound *out)
{
    union slot *slot = &out->ring->slots[(out->sent - 1 - take_below(4)) % RING_SLOTS];
    uint32_t length = min_u32(slot->packet.length, out->bulk_end % RING_BULK_BYTES);

    if (take_below(4))
        take_damage(slot, sizeof(*slot));
    else
        take_damage(&out->ring->bulk[out->bulk_end % RING_BULK_BYTES - length], length);
}

/* To a packet that has yet to be consumed, or to any. */
static void object(struct inbound *in)
{
    struct objection *objection = &in->ring->objections[in->objection_count++ % RING_SLOTS];

    objection->index = in->consumed + take_error();
    objection->verdict.kind = take_below(VERDICT_FAILED + 1) + take_error();
    objection->verdict.rnr_timer = take_below(32) + take_error();
    objection->verdict.psn = in->ring->slots[in->consumed % RING_SLOTS].packet.psn + take_error();
    objection->finding.cause = take_below(CAUSE_INJECTED + 1) + take_error();
    objection->finding.values[0] = take_below(16) + take_error();
    objection->finding.values[1] = take_error();
    in->ring->objection_count = in->objection_count + take_error();
}

static void damage_grants(struct ring *ring)
{
    for (struct shared_grant *grant = ring->grants; grant < ring->grants + RING_GRANTS; grant++)
        if (grant->qpn)
            take_damage(grant, sizeof(*grant));
}

/* A false grant sends writes anywhere in the liar's memory, which here is also the victim's. */
static void divert_placed_writes(struct peer *victim)
{
    close_if_open(victim->memory.fd);
    victim->memory.tried = true;
    victim->memory.fd = open("/dev/null", O_WRONLY | O_CLOEXEC);
}

/* `placing` is left alone: by it a peer can hold up a revocation for as long as it lives. */
static void meddle(const struct end *end)
{
    struct peer *peer = peer_at(end);
    struct peer *victim = peer_at(end->peer);
    uint32_t choice = take_below(10);

    if (peer && choice < 4)
        damage_sent(&peer->out);
    if (!peer || !peer->in.ring || !victim)
        return;
    if (choice == 4 || choice == 5) {
        object(&peer->in);
    } else if (choice == 6) {
        peer->in.ring->consumed += 1 + take_error();
    } else if (choice == 7) {
        divert_placed_writes(victim);
        damage_grants(peer->in.ring);
    } else if (choice == 8) {
        peer->in.ring->quiet = take_u32();
    } else if (choice == 9) {
        take_damage(peer->board, sizeof(*peer->board));
    }
}

/* Mostly the expected file, with `contents` at `place`. Else one of the wrong size or kind. */
static int take_file(size_t size, size_t place, const void *contents, size_t length)
{
    int fd;

    if (take_seldom())
        return take_flag() ? eventfd(0, EFD_NONBLOCK) : memfd_create("unsealed", 0);
    size += take_seldom();

    uint8_t *pages = sealed_memory_create("forged", size, &fd);
    require(pages);
    memcpy(pages + place, contents, length);
    if (take_seldom())
        take_damage(pages + place, length);
    pages_free(pages, size);
    return fd;
}

/* To a census, its first bytes are a cursor. */
static int take_order(void)
{
    struct fault_order order = {.insists_on_seed = take_below(3)};

    while (take_below(4)) {
        enum fault_kind fault = take_below(FAULT_KINDS);
        uint64_t value = UINT64_C(1) << take_below(30);

        faults_set(&order.changes, fault, take_seldom() ? take_error() : value);
    }
    return take_file(ORDER_SIZE, 0, &order, sizeof(order));
}

static void say_hello(const struct end *end, int socket)
{
    struct hello hello = {.version = PROTOCOL_VERSION, .load = BRINGS_RINGS};
    int fds[HELLO_FDS] = {[HELLO_DOORBELL] = eventfd(0, EFD_NONBLOCK)};
    union slot first = {.packet = take_packet(end->peer, take_pairing(), CACHE_LINE)};

    first.stamp = 1;
    hello.id = take_flag() ? local_at(end->peer)->directory.id : take_below(4);
    fds[HELLO_RING] =
        take_file(sizeof(struct ring), offsetof(struct ring, slots), &first, sizeof(first));
    fds[HELLO_BOARD] = take_file(sizeof(struct board), 0, &(struct board){}, sizeof(struct board));
    if (take_seldom())
        take_damage(&hello, sizeof(hello));
    hello_send(socket, &hello, take_seldom() ? nullptr : fds);
    for (size_t i = 0; i < HELLO_FDS; i++)
        close(fds[i]);
}

/* A stranger calls, says a few things, and hangs up. */
static void call(const struct end *end)
{
    struct directory *directory = &local_at(end)->directory;
    int socket = directory_call(directory, directory->id);

    require(socket >= 0);
    do {
        enum hello_load load = take_below(BRINGS_ORDER + ORDER_KINDS + 1);

        if (load == BRINGS_RINGS) {
            say_hello(end, socket);
        } else {
            int fd = take_order();

            hello_send_file(socket, load, fd);
            close(fd);
        }
        program_settle();
    } while (take_below(4) == 3);
    close(socket);
}

void fuzz_rings(void)
{
    ends_open(true, take_seldom());
    while (input_left()) {
        uint32_t choice = take_below(32);
        const struct end *end = take_end();

        if (choice == 31)
            call(end);
        else if (choice >= 26)
            forge(end, take_pairing());
        else if (choice >= 20)
            meddle(end);
        else
            program_step();
    }
    program_settle();
    ends_close();
}
