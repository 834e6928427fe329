#include "simulated_wire.h"

#include <stdlib.h>

#include "check.h"
#include "link/port_numbers.h"
#include "link/roce/bytes.h"
#include "link/roce/headers.h"
#include "link/roce/icrc.h"

struct datagram {
    struct list node;
    uint64_t due;
    struct host *to;
    struct route route;
    const uint8_t *lent; /* where a kernel would still be reading it from, or NULL */
    uint32_t length;
    uint8_t bytes[];
};

struct slots {
    struct list node;
    uint8_t bytes[LOAN_SLOTS * SLOT_BYTES];
};

struct host hosts[2];
static struct list all_slots = {&all_slots, &all_slots};
static struct list datagrams = {&datagrams, &datagrams}; /* in order of arrival */

static struct datagram *datagram_of(struct list *node)
{
    return container_of(node, struct datagram, node);
}

static bool mishap(void)
{
    return random_below(100) < network.mishap_percent;
}

static void forge(struct datagram *datagram)
{
    const uint32_t longest_headers = 72;
    const uint32_t shortest = BTH_SIZE + ICRC_SIZE;

    if (!random_below(4))
        datagram->length = shortest + random_below(datagram->length - shortest + 1) / 4 * 4;
    do {
        uint32_t place = random_below(4) ? random_below(longest_headers) % datagram->length : 0;

        datagram->bytes[place] ^= random_below(2) ? 1U << random_below(8) : random_below(256);
    } while (random_below(2));
    icrc_write(&datagram->route, 0, datagram->bytes, datagram->length);
}

static void launch(struct host *to, const struct route *route, const uint8_t *bytes,
                   uint32_t length, bool lent)
{
    struct datagram *datagram = malloc(sizeof(*datagram) + length);
    struct list *position = datagrams.previous;

    if (!datagram)
        abort();
    *datagram = (struct datagram){.to = to, .route = *route, .length = length};
    datagram->route.remote = datagram->route.global = true;
    datagram->due = network.now + LATENCY + random_below(network.jitter);
    datagram->due += mishap() ? network.long_delay : 0;
    memcpy(datagram->bytes, bytes, length);
    if (to->forgery_percent && random_below(100) < to->forgery_percent)
        forge(datagram);
    /* Over IPv4, one corruption in 65,536 would pass. */
    if (!gid_is_ipv4(&to->gid) && mishap() && mishap())
        datagram->bytes[random_below(length)] ^= 1 << random_below(8);
    /* A forged acknowledgement can end a loan early. */
    if (lent && !memcmp(datagram->bytes, bytes, length) && !hosts[to == hosts].forgery_percent &&
        !to->forgery_percent)
        datagram->lent = bytes;

    while (position != &datagrams && datagram_of(position)->due > datagram->due)
        position = position->previous;
    list_insert_after(position, &datagram->node);
    to->in_flight++;
}

static void send_train(struct host *from, const struct train *train)
{
    struct host *to = &hosts[from == hosts];

    assert_in_range(train->length, train->step, TRAIN_BYTES);
    assert_true(train->length <= train->step * from->wire.longest_train);
    assert_true(gids_equal(&train->route.destination, &to->gid));
    for (uint32_t offset = 0; offset < train->length; offset += train->step, from->sent++) {
        bool scripted = from->drop == ALL || (from->sent < 64 && (from->drop & NTH(from->sent)));

        if (from->sent < ARRAY_SIZE(from->opcodes)) {
            const uint8_t *psn = train->bytes + offset + BTH_PSN_OFFSET;

            from->opcodes[from->sent] = train->bytes[offset];
            from->psns[from->sent] = get_32(&psn) & PSN_MASK;
        }
        from->lent += train->lent;

        /* Twins are made on the way, in memory of the network's own. */
        uint32_t copies = !scripted && !mishap() ? 1 + mishap() : 0;
        for (uint32_t i = 0; i < copies && to->in_flight < to->room; i++)
            launch(to, &train->route, train->bytes + offset,
                   min_u32(train->step, train->length - offset), train->lent && copies == 1);
    }
}

static uint32_t send_trains(struct wire *wire, const struct train *trains, uint32_t count)
{
    struct host *host = container_of(wire, struct host, wire);
    uint32_t sent = 0;

    host->calls++;
    while (sent < count && network.now >= host->jammed_until && !mishap())
        send_train(host, &trains[sent++]);
    return sent;
}

/* Joins those that could have been one train, as a kernel may. */
static uint32_t receive_trains(struct wire *wire, struct train trains[WIRE_TRAINS])
{
    struct host *host = container_of(wire, struct host, wire);
    uint32_t count = 0;

    list_for_each (node, &datagrams) {
        struct datagram *datagram = datagram_of(node);
        struct train *last = count ? &trains[count - 1] : nullptr;

        if (datagram->due > network.now)
            break;
        if (datagram->to != host)
            continue;
        if (!last || last->length % last->step || datagram->length > last->step ||
            last->length + datagram->length > TRAIN_BYTES) {
            if (count == WIRE_TRAINS)
                break;
            last = &trains[count];
            *last = (struct train){datagram->route, host->buffers[count++] + WIRE_HEADROOM, 0,
                                   datagram->length};
        }
        if (datagram->lent)
            assert_true(!memcmp(datagram->lent, datagram->bytes, datagram->length));
        memcpy(last->bytes + last->length, datagram->bytes, datagram->length);
        last->length += datagram->length;
        host->in_flight--;
        list_remove(node);
        free(datagram);
    }
    return count;
}

static uint8_t *renew_slots(struct wire *wire)
{
    struct slots *slots = malloc(sizeof(*slots));

    if (!slots)
        abort();
    list_append(&all_slots, &slots->node);
    container_of(wire, struct host, wire)->renewals++;
    return slots->bytes;
}

static uint64_t now(struct wire *wire [[maybe_unused]])
{
    return network.now;
}

static enum link_room find_nobody(struct link *link [[maybe_unused]],
                                  uint32_t dest_qpn [[maybe_unused]],
                                  uint32_t length [[maybe_unused]], uint32_t flags [[maybe_unused]],
                                  struct link_waiter *waiter [[maybe_unused]],
                                  struct link_space *space [[maybe_unused]])
{
    return LINK_UNREACHABLE;
}

static bool is_taken(struct link *link, uint32_t number)
{
    return container_of(link, struct host, local)->has_neighbour && number == NEIGHBOUR_QPN;
}

static void note_stray(struct wire *wire)
{
    container_of(wire, struct host, wire)->strays++;
}

void host_open(uint32_t index, struct timers *timers, const struct port_addresses *port,
               uint32_t mtu)
{
    static const struct link_neighbour_ops neighbours = {.is_taken = is_taken};
    struct host *host = &hosts[index];

    memset(host, 0, offsetof(struct host, buffers));
    host->wire =
        (struct wire){send_trains, receive_trains, note_stray, now, TRAIN_DATAGRAMS, renew_slots};
    host->local = (struct link){.ops.reserve = find_nobody, .neighbours = &neighbours};
    host->gid = gid_of_ipv4(htonl(0xc0000201 + index));
    host->room = UINT32_MAX;
    host->roce = roce_open(&(struct roce_options){&host->wire, &host->local, timers, &host->traffic,
                                                  port, &host->remote_ports, &host->gid, mtu});
    assert_non_null(host->roce);
    roce_add_numbers(host->roce, FIRST_QPN_OF_HOST(index));
    host->timers = timers;
}

void hosts_use_ipv6(void)
{
    hosts[0].gid.bytes[0] = hosts[1].gid.bytes[0] = 0xfd;
}

void hosts_close(void)
{
    list_for_each (node, &datagrams)
        free(datagram_of(node));
    list_init(&datagrams);
    list_for_each (node, &all_slots)
        free(container_of(node, struct slots, node));
    list_init(&all_slots);
    for (size_t i = 0; i < ARRAY_SIZE(hosts); i++) {
        roce_close(hosts[i].roce);
        hosts[i].roce = nullptr;
    }
}

void hosts_flush(void)
{
    for (size_t i = 0; i < ARRAY_SIZE(hosts); i++)
        if (hosts[i].roce && hosts[i].roce->unsent)
            roce_flush(hosts[i].roce);
}

bool hosts_step(uint64_t limit)
{
    hosts_flush();

    struct timers *timers = hosts[hosts[1].timers->earliest < hosts[0].timers->earliest].timers;
    uint64_t arrival = list_empty(&datagrams) ? NEVER : datagram_of(datagrams.next)->due;
    if (min_u64(arrival, timers->earliest) >= limit)
        return false;

    network.now = max_u64(network.now, min_u64(arrival, timers->earliest));
    if (arrival <= timers->earliest)
        roce_receive(datagram_of(datagrams.next)->to->roce, false);
    else
        timers_run(timers, network.now);
    hosts_flush();
    return true;
}
