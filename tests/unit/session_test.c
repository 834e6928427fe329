/* The link between EFA ports, with this test in the place of the transport. */
#include "check.h"
#include "link/port_numbers.h"
#include "link/roce/srd_format.h"
#include "seeds.h"
#include "simulated_wire.h"

#define DEFAULT_SEEDS 300
#define PACKETS 200

static struct side {
    struct link_sink sink;
    struct timers timers;
    struct link_waiter waiter;
    struct link *link;
    uint32_t dest_qpn;
    uint8_t op;
    uint32_t to_send;
    uint32_t sent;
    uint32_t dropped;
    uint64_t last_news_at;
    uint8_t times_received[PACKETS];
    uint8_t times_judged[PACKETS];
} sides[2];

static uint32_t length_of(uint32_t number)
{
    return number % 3 ? number * 2654435761U % (SESSION_PAYLOAD + 1) : number % 9;
}

static struct verdict verdict_for(uint32_t number)
{
    static const struct verdict verdicts[] = {
        {VERDICT_DONE}, {VERDICT_NOT_READY}, {VERDICT_FAILED, .psn = 7}};

    return verdicts[number % ARRAY_SIZE(verdicts)];
}

static struct verdict receive(struct link_sink *sink, const struct packet *packet,
                              const uint8_t *payload)
{
    uint32_t wrong = 0;

    if (hosts[0].forgery_percent) {
        static uint8_t copy[sizeof(struct route) + SESSION_PAYLOAD];

        memcpy(copy, payload, packet->length);
        return (struct verdict){VERDICT_DONE};
    }
    assert_in_range(packet->psn, 0, PACKETS - 1);
    assert_int_equal(packet->length, length_of(packet->psn));
    for (uint32_t i = 0; i < packet->length; i++)
        wrong += payload[i] != (uint8_t)(packet->psn + i % 251);
    assert_int_equal(wrong, 0);
    container_of(sink, struct side, sink)->times_received[packet->psn]++;
    return verdict_for(packet->psn);
}

static void judged(struct link_sink *sink, const struct link_receipt *receipt,
                   struct verdict verdict)
{
    struct side *side = container_of(sink, struct side, sink);
    struct verdict expected = verdict_for(receipt->last_psn);

    side->last_news_at = network.now;
    side->times_judged[receipt->last_psn]++;
    if (verdict.kind == VERDICT_DROPPED)
        side->dropped++;
    else if (!hosts[0].forgery_percent)
        assert_memory_equal(&verdict, &expected, sizeof(verdict));
}

static void send_more(struct link_waiter *waiter)
{
    struct side *side = container_of(waiter, struct side, waiter);
    uint32_t index = side - sides;
    struct link_space space;

    while (side->sent < side->to_send &&
           side->link->ops.reserve(side->link, side->dest_qpn, length_of(side->sent),
                                   PACKET_SRD | PACKET_WANTS_VERDICT, waiter,
                                   &space) == LINK_HAS_ROOM) {
        space.packet->op = side->op;
        space.packet->source_qpn = FIRST_QPN_OF_HOST(index);
        space.packet->psn = side->sent;
        for (uint32_t i = 0, length = length_of(side->sent); i < length; i++)
            space.payload[i] = side->sent + i % 251;
        side->link->ops.commit(side->link, 1, 0, side->sent++);
    }
}

static void open_sides(uint32_t mtu)
{
    static const struct port_addresses port = {.lid = 1};

    network_init(false);
    for (uint32_t i = 0; i < 2; i++) {
        sides[i] = (struct side){.sink = {.receive = receive, .judged = judged},
                                 .dest_qpn = FIRST_QPN_OF_HOST(!i),
                                 .op = PACKET_SEND};
        timers_init(&sides[i].timers);
        link_waiter_init(&sides[i].waiter, send_more);
        host_open(i, &sides[i].timers, &port, mtu);
        hosts[i].roce->network.sink = &sides[i].sink;
    }
    for (uint32_t i = 0; i < 2; i++) {
        struct network *links = &hosts[i].roce->network;

        sides[i].link =
            links->to_port(links, remote_port_number(&hosts[i].remote_ports, &hosts[!i].gid));
    }
}

static void exchange(uint32_t out, uint32_t back)
{
    sides[0].to_send = out;
    sides[1].to_send = back;
    send_more(&sides[0].waiter);
    send_more(&sides[1].waiter);
    while (hosts_step(NEVER))
        assert_true(network.now < 10 * FORGET_TIME);
}

static void assert_each_once(const uint8_t *times, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++)
        assert_int_equal(times[i], 1);
}

static void run_seed(unsigned long seed)
{
    open_sides(1024U << seed % 3);
    network.random = seed;
    network.mishap_percent = random_below(8);
    network.jitter = random_below(2) * random_below(2) * LATENCY;
    hosts[0].room = hosts[1].room = 16 << random_below(6);
    exchange(PACKETS, PACKETS);
    for (uint32_t i = 0; i < 2; i++) {
        assert_int_equal(sides[i].dropped, 0);
        assert_each_once(sides[i].times_received, PACKETS);
        assert_each_once(sides[i].times_judged, PACKETS);
    }
    hosts_close();
}

TEST(each_packet_is_executed_once_and_judged_once)
{
    for_each_seed(DEFAULT_SEEDS, run_seed);
}

static void run_seed_with_forgeries(unsigned long seed)
{
    open_sides(1024U << seed % 3);
    network.random = seed;
    hosts[0].forgery_percent = hosts[1].forgery_percent = 1 + random_below(8);
    exchange(PACKETS / 4, PACKETS / 4);
    for (uint32_t i = 0; i < 2; i++)
        assert_each_once(sides[i].times_judged, sides[i].sent);
    hosts_close();
}

TEST(each_packet_is_judged_once_whatever_the_headers_say)
{
    for_each_seed(DEFAULT_SEEDS, run_seed_with_forgeries);
}

TEST(only_what_is_lost_goes_again)
{
    open_sides(4096);
    exchange(PACKETS, 0);
    uint32_t needed = hosts[0].sent;
    hosts_close();

    open_sides(4096);
    hosts[0].drop = NTH(0);
    exchange(PACKETS, 0);
    assert_each_once(sides[1].times_received, PACKETS);
    assert_int_equal(hosts[0].sent, needed + 1);
    hosts_close();
}

TEST(a_silent_peer_fails_every_packet_and_executes_none_twice)
{
    open_sides(4096);
    hosts[1].drop = ALL;
    exchange(20, 0);
    assert_int_equal(sides[0].dropped, 20);
    assert_each_once(sides[0].times_judged, 20);
    assert_each_once(sides[1].times_received, 20);
    hosts_close();
}

TEST(a_silent_peer_also_fails_those_that_wait_for_room)
{
    open_sides(1024);
    hosts[0].drop = ALL;
    exchange(PACKETS, 0);
    assert_false(list_linked(&sides[0].waiter.node));
    assert_int_equal(sides[0].dropped, sides[0].sent);
    assert_in_range(sides[0].last_news_at, GIVE_UP_TIME, GIVE_UP_TIME + SECOND);
    hosts_close();
}

TEST(a_sender_that_was_stopped_repeats_nothing_that_may_be_forgotten)
{
    open_sides(4096);
    hosts[0].drop = NTH(0);
    sides[0].to_send = 6;
    send_more(&sides[0].waiter);
    while (!hosts[1].sent)
        hosts_step(NEVER);
    network.now += 2 * FORGET_TIME;
    exchange(0, 0);
    assert_int_equal(sides[1].times_received[0], 0);
    assert_each_once(sides[0].times_judged, 6);
    hosts_close();
}

TEST(a_lane_judges_no_packet_that_it_fails_to_hand_over)
{
    open_sides(4096);
    hosts[1].has_neighbour = true;
    sides[0].dest_qpn = NEIGHBOUR_QPN;
    sides[0].to_send = 1;
    send_more(&sides[0].waiter);
    while (hosts[1].strays < 2)
        assert_true(hosts_step(NEVER));
    assert_int_equal(sides[1].times_received[0], 0);

    hosts[1].has_neighbour = false;
    exchange(1, 0);
    assert_each_once(sides[1].times_received, 1);
    assert_int_equal(sides[0].dropped, 0);
    hosts_close();
}

/* Returns whether the receiver has kept a number for the address. */
static bool send_from(uint32_t address, uint8_t op, uint32_t packet)
{
    struct remote_ports *ports = &hosts[1].remote_ports;

    hosts[0].gid = gid_of_ipv4(address);
    sides[0].op = op;
    sides[0].sent = packet;
    sides[0].to_send = packet + 1;
    send_more(&sides[0].waiter);
    while (hosts_step(NEVER))
        continue;
    assert_int_equal(sides[0].dropped, 0);
    return remote_port_is_kept(ports, remote_port_offer(ports, &hosts[0].gid));
}

TEST(only_a_delivered_message_takes_a_place_among_the_known_hosts)
{
    const uint32_t accepted = 0;
    const uint32_t not_ready = 1;
    const uint32_t refused = 2;
    uint32_t address = 0;

    open_sides(4096);
    while (address < 3 * REMOTE_PORTS) {
        assert_false(send_from(++address, PACKET_SEND, refused));
        assert_false(send_from(++address, PACKET_SEND, not_ready));
        assert_false(send_from(++address, PACKET_PROBE, accepted));
    }
    assert_true(send_from(++address, PACKET_SEND, accepted));
    hosts_close();
}

static int name_seed([[maybe_unused]] void **state)
{
    name_the_failed_seed();
    return 0;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_what_is_lost_goes_again),
        cmocka_unit_test(only_a_delivered_message_takes_a_place_among_the_known_hosts),
        cmocka_unit_test(a_lane_judges_no_packet_that_it_fails_to_hand_over),
        cmocka_unit_test(a_silent_peer_fails_every_packet_and_executes_none_twice),
        cmocka_unit_test_teardown(each_packet_is_executed_once_and_judged_once, name_seed),
        cmocka_unit_test(a_silent_peer_also_fails_those_that_wait_for_room),
        cmocka_unit_test(a_sender_that_was_stopped_repeats_nothing_that_may_be_forgotten),
        cmocka_unit_test_teardown(each_packet_is_judged_once_whatever_the_headers_say, name_seed),
    };

    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
