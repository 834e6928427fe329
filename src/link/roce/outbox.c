/* Gathers datagrams into trains, and gives those to the wire. */
#include "base/clock.h"
#include "link/roce/state.h"

/* After so many, a sender that no window holds back lets the lane do other work. */
#define MOST_WITHOUT_A_LOOK 1024
/* The kernel has no room. */
#define RETRY_TIME (50 * MICROSECOND)
#define DATA_OFFSET BTH_SIZE
#define SHORT_TRAIN 256
#define SENDS_PER_TIMING 16
#define FIRST_SEND_TIME (4 * MICROSECOND)
#define LEAST_SEND_TIME MICROSECOND

static bool has_room(const struct outbox *outbox)
{
    return outbox->used + LONGEST_DATAGRAM <= TRAIN_BYTES && outbox->train_count < OUTBOX_TRAINS;
}

static bool must_look(const struct outbox *outbox)
{
    return outbox->added - outbox->looked >= MOST_WITHOUT_A_LOOK;
}

static void come_back(struct roce_state *roce, uint64_t delay)
{
    if (!timer_running(&roce->outbox.timer))
        timer_start(roce->options.timers, &roce->outbox.timer, roce_now(roce), delay);
}

static void expire(struct timer *timer)
{
    struct roce_state *roce = container_of(timer, struct roce_state, outbox.timer);
    struct outbox *outbox = &roce->outbox;

    roce_receive(&roce->public, false);
    while (!list_empty(&outbox->waiters) && !must_look(outbox) && outbox_room(roce)) {
        struct link_waiter *waiter = container_of(outbox->waiters.next, struct link_waiter, node);

        list_remove(&waiter->node);
        waiter->resume(waiter);
    }
    roce_flush(&roce->public);
    if (!list_empty(&outbox->waiters))
        come_back(roce, 1);
}

void outbox_init(struct roce_state *roce)
{
    roce->outbox.send_time = FIRST_SEND_TIME;
    list_init(&roce->outbox.waiters);
    timer_init(&roce->outbox.timer, expire);
}

void outbox_shut(struct outbox *outbox)
{
    outbox->train_count = 0;
    outbox->used = TRAIN_BYTES;
}

/* A system call costs ten times as much on one machine as on another, so some are timed. */
static uint32_t send_trains(struct outbox *outbox, struct wire *wire)
{
    if (outbox->train_count > 1 || outbox->trains->length > SHORT_TRAIN ||
        ++outbox->short_sends % SENDS_PER_TIMING)
        return wire->send(wire, outbox->trains, outbox->train_count);

    uint64_t start = wire->now(wire);
    uint32_t sent = wire->send(wire, outbox->trains, 1);
    /* The thread may have lost its processor meanwhile. */
    uint64_t taken = min_u64(wire->now(wire) - start, 2 * outbox->send_time);

    outbox->send_time = max_u64((3 * outbox->send_time + taken) / 4, LEAST_SEND_TIME);
    return sent;
}

void outbox_send(struct roce_state *roce)
{
    struct outbox *outbox = &roce->outbox;

    if (!outbox->train_count)
        return;

    uint32_t sent = send_trains(outbox, roce->options.wire);
    outbox->train_count -= sent;
    if (likely(!outbox->train_count)) {
        outbox->used = outbox->datagrams = outbox->lent_trains = 0;
        outbox->loan = nullptr;
        return;
    }
    memmove(outbox->trains, outbox->trains + sent, outbox->train_count * sizeof(struct train));
    come_back(roce, RETRY_TIME);
}

uint8_t *outbox_data(struct roce_state *roce)
{
    return roce->outbox.bytes + roce->outbox.used + DATA_OFFSET;
}

uint8_t *outbox_room(struct roce_state *roce)
{
    if (!has_room(&roce->outbox))
        outbox_send(roce);
    return has_room(&roce->outbox) ? outbox_data(roce) : nullptr;
}

enum link_room outbox_reserve(struct roce_state *roce, struct packet packet,
                              struct link_waiter *waiter, struct link_space *space)
{
    struct outbox *outbox = &roce->outbox;

    space->payload = likely(!must_look(outbox)) ? outbox_room(roce) : nullptr;
    if (unlikely(!space->payload)) {
        list_append(&outbox->waiters, &waiter->node);
        come_back(roce, 1);
        return LINK_FULL;
    }
    outbox->packet = packet;
    space->packet = &outbox->packet;
    return LINK_HAS_ROOM;
}

/* Only a train's first datagram decides which of a host's lanes gets it. */
static bool can_join(const struct roce_state *roce, const struct route *route, uint32_t dest_qpn,
                     uint32_t length)
{
    const struct outbox *outbox = &roce->outbox;

    if (!outbox->datagrams || outbox->datagrams >= roce->options.wire->longest_train)
        return false;

    const struct train *train = &outbox->trains[outbox->train_count - 1];
    return length <= train->step && dest_qpn != MANAGEMENT_QPN &&
           dest_qpn / BLOCK_NUMBERS == outbox->block &&
           !memcmp(route, &train->route, offsetof(struct route, udp_port));
}

static struct train *last_train(struct outbox *outbox)
{
    return &outbox->trains[outbox->train_count - 1];
}

/* For datagrams of this length, in a slot or else in the outbox's own bytes. */
static void begin_train(struct outbox *outbox, const struct route *route, uint32_t dest_qpn,
                        uint32_t length, struct loan *loan)
{
    outbox->train_count++;
    *last_train(outbox) =
        (struct train){*route, loan ? loan->bytes : outbox->bytes + outbox->used, 0, length, loan};
    last_train(outbox)->route.udp_port = ROCE_PORT;
    outbox->block = dest_qpn / BLOCK_NUMBERS;
    outbox->datagrams = 0;
    outbox->loan = loan;
    outbox->lent_trains += loan != nullptr;
}

static void lengthen_train(struct roce_state *roce, uint32_t length)
{
    struct outbox *outbox = &roce->outbox;
    struct train *train = last_train(outbox);

    train->length += length;
    outbox->datagrams = length == train->step ? outbox->datagrams + 1 : 0;
    outbox->used += train->lent ? 0 : length;
    outbox->added++;
    roce_note_datagram(roce);
    roce->public.unsent = true;
    roce->public.warmth = WARM_POLLS;
    traffic_count(roce->options.traffic, TRAFFIC_SENT_BYTES, length);
    roce_count(roce, TRAFFIC_SENT_PACKETS);
}

void outbox_add(struct roce_state *roce, const struct route *route, const struct headers *headers,
                const uint8_t *data)
{
    struct outbox *outbox = &roce->outbox;
    uint8_t *datagram = outbox_data(roce) - DATA_OFFSET;
    uint32_t data_length = headers->packet.length;
    uint8_t head[MOST_HEADERS];
    uint32_t size = headers_write(headers, head);
    uint32_t length = size + align_up(data_length, 4) + ICRC_SIZE;

    if (data_length && data != datagram + size)
        memmove(datagram + size, data, data_length);
    memcpy(datagram, head, size);
    memset(datagram + size + data_length, 0, 4);

    if (outbox->loan || !can_join(roce, route, headers->packet.dest_qpn, length))
        begin_train(outbox, route, headers->packet.dest_qpn, length, nullptr);
    icrc_write(&last_train(outbox)->route, outbox->datagrams, datagram, length);
    lengthen_train(roce, length);
}

static void choose_train(struct channel *channel, const struct packet *packet, uint32_t length,
                         bool may_lend)
{
    struct roce_state *roce = channel->roce;
    struct outbox *outbox = &roce->outbox;
    const struct link_connection *connection = &channel->connection;
    bool joins = can_join(roce, &connection->route, connection->dest_qpn, length) &&
                 (!outbox->loan || (may_lend && loan_takes(outbox->loan, channel, packet)));
    struct loan *loan = nullptr;

    /* It would gain nothing from company. */
    if (outbox->loan && !joins)
        outbox_send(roce);

    /* One with longer headers, as a write's first has, makes a train by itself. */
    if (may_lend && channel->in_long_run && roce->options.wire->longest_train > 1 &&
        length == BTH_SIZE + channel->link.max_payload + ICRC_SIZE &&
        !(joins && last_train(outbox)->step == length))
        loan = loan_begin(channel, packet);
    if (loan || !joins)
        begin_train(outbox, &connection->route, connection->dest_qpn, length, loan);
}

void outbox_add_full(struct channel *channel, const struct headers *headers, const uint8_t *data,
                     bool may_lend)
{
    struct roce_state *roce = channel->roce;
    struct outbox *outbox = &roce->outbox;
    uint8_t head[MOST_HEADERS];
    uint32_t size = headers_write(headers, head);
    uint32_t length = size + headers->packet.length + ICRC_SIZE;

    choose_train(channel, &headers->packet, length, may_lend);

    struct train *train = last_train(outbox);
    icrc_assemble(&train->route, outbox->datagrams, train->bytes + train->length, length, head,
                  size, data);
    lengthen_train(roce, length);
    if (!outbox->loan)
        return;
    loan_extend(outbox->loan, headers->packet.psn);
    if (train->length + length > TRAIN_BYTES) {
        outbox->datagrams = 0;
        outbox_send(roce);
    }
}
