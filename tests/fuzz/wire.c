#include "wire.h"

#include <stdlib.h>

#include "base/list.h"
#include "base/pages.h"
#include "input.h"
#include "link/roce/icrc.h"
#include "link/udp/udp.h"
#include "world.h"

#define MOST_ON_THE_WAY 64
#define SLOTS_BYTES ((size_t)LOAN_SLOTS * SLOT_BYTES)

/* Each has an allocation of its own size, so that AddressSanitizer sees a read past its end. */
struct parcel {
    struct list node;
    struct train train;
    uint8_t bytes[];
};

struct endpoint {
    struct wire wire;
    uint32_t host;
    uint8_t *slots;
};

STAND_IN(udp_open);
STAND_IN(udp_close);
STAND_IN(udp_add_numbers);
STAND_IN(udp_restore_roll);

static struct list on_the_way = {&on_the_way, &on_the_way};
static struct list arrived = {&arrived, &arrived};
static struct list received = {&received, &received};
static uint32_t count_on_the_way;
static bool jammed;

static struct parcel *parcel_at(struct list *node)
{
    return container_of(node, struct parcel, node);
}

/* A socket tells the receiver no more of the route than this. */
static void launch(const struct route *route, const uint8_t *bytes, uint32_t length, uint32_t step)
{
    if (count_on_the_way == MOST_ON_THE_WAY)
        return;

    struct parcel *parcel = malloc(sizeof(*parcel) + WIRE_HEADROOM + length);
    require(parcel);
    parcel->train = (struct train){
        .route = {route->source, route->destination, .hop_limit = route->hop_limit,
                  .traffic_class = route->traffic_class, .global = true, .remote = true,
                  .udp_port = ROCE_PORT},
        .bytes = parcel->bytes + WIRE_HEADROOM,
        .length = length,
        .step = step,
    };
    memcpy(parcel->train.bytes, bytes, length);
    list_append(&on_the_way, &parcel->node);
    count_on_the_way++;
}

static void seal(struct train *train)
{
    for (uint32_t offset = 0, index = 0; offset < train->length; offset += train->step, index++) {
        uint32_t length = min_u32(train->step, train->length - offset);

        if (length >= BTH_SIZE + ICRC_SIZE)
            icrc_write(&train->route, index, train->bytes + offset, length);
    }
}

static void seal_newest(void)
{
    seal(&parcel_at(on_the_way.previous)->train);
}

void wire_forge(const struct route *route, const struct headers *headers, const uint8_t *data)
{
    static uint8_t datagram[TRAIN_BYTES];
    uint32_t size = headers_write(headers, datagram);
    uint32_t length = size + align_up(headers->packet.length, 4) + ICRC_SIZE;

    memset(datagram + size, 0, length - size);
    memcpy(datagram + size, data, headers->packet.length);
    launch(route, datagram, length, length);
    seal_newest();
}

static void damage(struct train *train)
{
    uint32_t datagrams = train->length ? (train->length - 1) / train->step + 1 : 1;
    uint32_t offset = take_below(datagrams) * train->step;

    take_damage(train->bytes + offset, train->length - offset);
    if (!take_seldom())
        seal(train);
}

/* Sends a part again, as one datagram or as several of another size. */
static void repeat_part(const struct train *train)
{
    uint32_t offset = min_u32(take_below(4) * train->step, train->length);
    uint32_t length = take_size(train->length - offset);
    uint32_t shortest_step = length / TRAIN_DATAGRAMS + 1;

    launch(&train->route, train->bytes + offset, length,
           take_seldom() && length ? max_u32(take_size(length), shortest_step) : length);
    seal_newest();
}

void wire_meddle(void)
{
    struct list *node = on_the_way.previous;

    if (!count_on_the_way)
        return;
    for (uint32_t back = take_below(count_on_the_way); back; back--)
        node = node->previous;

    struct train *train = &parcel_at(node)->train;
    switch (take_below(10)) {
    case 0:
        list_remove(node);
        free(parcel_at(node));
        count_on_the_way--;
        break;
    case 1:
        list_remove(node);
        list_append(&on_the_way, node);
        break;
    case 2:
        launch(&train->route, train->bytes, train->length, train->step);
        break;
    case 3:
        repeat_part(train);
        break;
    case 4:
        take_damage(&train->route.source, sizeof(train->route.source));
        seal(train);
        break;
    case 5:
        jammed = !jammed;
        break;
    default:
        damage(train);
    }
}

bool wire_release(uint32_t count)
{
    for (; count && count_on_the_way; count--, count_on_the_way--) {
        struct list *oldest = on_the_way.next;

        list_remove(oldest);
        list_append(&arrived, oldest);
    }
    return !list_empty(&arrived);
}

static void discard(struct list *parcels)
{
    list_for_each (node, parcels)
        free(parcel_at(node));
    list_init(parcels);
}

void wire_clear(void)
{
    discard(&on_the_way);
    discard(&arrived);
    discard(&received);
    count_on_the_way = 0;
    jammed = false;
}

static uint32_t send_trains(struct wire *wire [[maybe_unused]], const struct train *trains,
                            uint32_t count)
{
    for (const struct train *train = trains; train < trains + count && !jammed; train++) {
        uint32_t host = host_of_gid(&train->route.destination);

        require(train->step <= train->length && train->length <= TRAIN_BYTES);
        if (host - 1 < HOSTS)
            launch(&train->route, train->bytes, train->length, train->step);
    }
    return jammed ? 0 : count;
}

static uint32_t receive_trains(struct wire *wire, struct train trains[WIRE_TRAINS])
{
    uint32_t count = 0;

    discard(&received);
    list_for_each (node, &arrived) {
        const struct train *train = &parcel_at(node)->train;

        if (count < WIRE_TRAINS && host_of_gid(&train->route.destination) ==
                                       container_of(wire, struct endpoint, wire)->host) {
            trains[count++] = *train;
            list_remove(node);
            list_append(&received, node);
        }
    }
    return count;
}

static void note_stray(struct wire *wire [[maybe_unused]])
{
}

static uint64_t now(struct wire *wire [[maybe_unused]])
{
    return world.now;
}

static uint8_t *renew_slots(struct wire *wire)
{
    struct endpoint *endpoint = container_of(wire, struct endpoint, wire);
    uint8_t *fresh = pages_alloc(SLOTS_BYTES);

    pages_free(endpoint->slots, SLOTS_BYTES);
    endpoint->slots = fresh;
    return fresh;
}

int __wrap_udp_open(const struct udp_options *options, struct wire **wire)
{
    /* Not malloc(): LeakSanitizer does not look in a lane for pointers. */
    struct endpoint *endpoint = pages_alloc(sizeof(*endpoint));

    require(endpoint);
    *endpoint = (struct endpoint){
        .wire = {.send = send_trains,
                 .receive = receive_trains,
                 .note_stray = note_stray,
                 .now = now,
                 .renew_slots = renew_slots,
                 .longest_train = TRAIN_DATAGRAMS},
        .host = host_of_gid(&options->address),
    };
    *wire = &endpoint->wire;
    return 0;
}

void __wrap_udp_close(struct wire *wire)
{
    struct endpoint *endpoint = container_of(wire, struct endpoint, wire);

    pages_free(endpoint->slots, SLOTS_BYTES);
    pages_free(endpoint, sizeof(*endpoint));
}

void __wrap_udp_add_numbers(struct wire *wire [[maybe_unused]], uint32_t first [[maybe_unused]])
{
}

void __wrap_udp_restore_roll(struct wire *wire [[maybe_unused]])
{
}
