/* RC over the network link, on wires that lose what a test says. */
#include "fixture.h"

#define LONG (200 * MTU)
#define MEGABYTE (1U << 20)
#define BURST 10

static void measure_a_round_trip(void)
{
    post(&a, WORK_WRITE, 0, .length = 0);
    expect(&a, 0, STATUS_SUCCESS);
}

TEST(a_long_write_gets_few_acknowledgements)
{
    connect_ends(PACKET_RC);
    post(&a, WORK_WRITE, 1, .length = LONG);
    expect(&a, 1, STATUS_SUCCESS);
    assert_copied(&b, 0, &a, 0, LONG);
    assert_int_equal(hosts[0].sent, LONG / MTU);
    assert_in_range(hosts[1].sent, 1, LONG / MTU / 16);
}

TEST(a_lost_last_packet_goes_again_long_before_the_timeout)
{
    a.config.retries = 1;
    connect_ends(PACKET_RC);
    measure_a_round_trip();
    hosts[0].drop = NTH(1) | NTH(2) | NTH(3);
    post(&a, WORK_WRITE, 1, .length = 8);
    expect(&a, 1, STATUS_SUCCESS);
    assert_true(network.now < TIMEOUT / 2);
}

TEST(silence_fails_after_the_timeouts_that_were_set)
{
    a.config.retries = 3;
    connect_ends(PACKET_RC);
    measure_a_round_trip();
    hosts[0].drop = ALL;
    post(&a, WORK_WRITE, 1, .length = LONG);
    expect(&a, 1, STATUS_RETRY_EXCEEDED);
    assert_in_range(network.now, 4 * TIMEOUT, 5 * TIMEOUT);
}

TEST(a_peer_that_has_never_answered_gets_only_the_retries)
{
    a.config.retries = 3;
    connect_ends(PACKET_RC);
    hosts[0].drop = ALL;
    post(&a, WORK_WRITE, 1, .length = 8);
    expect(&a, 1, STATUS_RETRY_EXCEEDED);
    assert_int_equal(hosts[0].sent, 4);
}

TEST(without_retries_nothing_goes_twice)
{
    a.config.retries = 0;
    connect_ends(PACKET_RC);
    measure_a_round_trip();
    hosts[0].drop = NTH(1);
    post(&a, WORK_WRITE, 1, .length = 8);
    expect(&a, 1, STATUS_RETRY_EXCEEDED);
    assert_int_equal(hosts[0].sent, 2);
}

TEST(an_atomic_whose_response_is_lost_runs_once)
{
    connect_ends(PACKET_RC);
    hosts[1].drop = NTH(0) | NTH(1);
    post(&a, WORK_FETCH_ADD, 1, .compare_or_add = 5);
    expect(&a, 1, STATUS_SUCCESS);
    assert_int_equal(word_at(a.memory), word_at(b.original));
    assert_int_equal(word_at(b.memory), word_at(b.original) + 5);
    assert_int_equal(host_count(&hosts[1], TRAFFIC_DUPLICATES), 2);
}

TEST(a_plain_acknowledgement_never_names_an_atomic)
{
    const uint8_t acknowledge = 0x11;
    uint32_t acknowledgements = 0;

    connect_ends(PACKET_RC);
    hosts[1].drop = NTH(0) | NTH(1);
    post(&a, WORK_WRITE, 1, .remote = 8, .length = 8);
    post(&a, WORK_FETCH_ADD, 2);
    expect(&a, 1, STATUS_SUCCESS);
    expect(&a, 2, STATUS_SUCCESS);
    for (uint32_t i = 2; i < hosts[1].sent; i++) {
        if (hosts[1].opcodes[i] == acknowledge) {
            assert_int_equal(hosts[1].psns[i], hosts[0].psns[0]);
            acknowledgements++;
        }
    }
    assert_true(acknowledgements);
}

TEST(a_gap_in_a_response_is_asked_for_at_once)
{
    connect_ends(PACKET_RC);
    hosts[1].drop = NTH(5);
    post(&a, WORK_READ, 1, .length = LONG);
    expect(&a, 1, STATUS_SUCCESS);
    assert_copied(&a, 0, &b, 0, LONG);
    assert_true(network.now < 20 * LATENCY);
}

TEST(a_long_read_keeps_to_the_limit_on_fetches)
{
    a.config.max_fetches_out = b.config.max_fetches_in = 1;
    connect_ends(PACKET_RC);
    hosts[0].room = 64;
    post(&a, WORK_READ, 1, .length = 16 * LONG);
    expect(&a, 1, STATUS_SUCCESS);
    assert_copied(&a, 0, &b, 0, 16 * LONG);
    assert_int_equal(hosts[1].sent, 16 * LONG / MTU);
}

TEST(a_small_socket_buffer_wastes_little)
{
    connect_ends(PACKET_RC);
    hosts[1].room = 50;
    for (uint32_t id = 0; id < 10; id++) {
        post(&a, WORK_WRITE, id, .length = MEMORY_SIZE);
        expect(&a, id, STATUS_SUCCESS);
    }
    assert_true(hosts[0].sent < 11 * MEMORY_SIZE / MTU);
}

TEST(the_last_acknowledgement_is_repeated_when_its_qp_goes)
{
    connect_ends(PACKET_RC);
    hosts[1].drop = NTH(0) | NTH(1);
    post_receive(&b, 9, 0, 8);
    post(&a, WORK_SEND, 1, .length = 8);
    expect(&b, 9, STATUS_SUCCESS);
    enter_state(&b, QP_RESET);
    expect(&a, 1, STATUS_SUCCESS);
}

TEST(rnr_retries_are_counted)
{
    a.config.rnr_retries = 2;
    connect_ends(PACKET_RC);
    post(&a, WORK_SEND, 1, .length = 8);
    expect(&a, 1, STATUS_RNR_RETRY_EXCEEDED);
    assert_int_equal(hosts[0].sent, 3);
}

TEST(a_refusal_reaches_the_requester)
{
    for (enum work_op op = WORK_WRITE; op <= WORK_READ; op += WORK_READ - WORK_WRITE) {
        reopen_ends();
        connect_ends(PACKET_RC);
        post(&a, op, 1, .length = LONG, .rkey_error = 1);
        expect(&a, 1, STATUS_REMOTE_ACCESS);
        assert_int_equal(b.events[QP_EVENT_ACCESS_VIOLATION], 1);
    }
}

TEST(mtus_that_differ_fail_a_long_write)
{
    b.config.mtu_log2++;
    connect_ends(PACKET_RC);
    post(&a, WORK_WRITE, 1, .length = LONG);
    expect(&a, 1, STATUS_REMOTE_INVALID);
    assert_untouched_from(&b, 0);
}

TEST(a_lost_unreliable_packet_costs_only_its_message)
{
    connect_ends(PACKET_UC);
    hosts[0].drop = NTH(1);
    post_receive(&b, 9, 0, LONG);
    post(&a, WORK_SEND, 1, .length = 3 * MTU);
    post(&a, WORK_SEND, 2, .local = 1, .length = 3 * MTU);
    expect(&b, 9, STATUS_SUCCESS);
    assert_copied(&b, 0, &a, 1, 3 * MTU);
    assert_int_equal(hosts[1].sent, 0);
}

TEST(a_forked_child_neither_sends_nor_counts)
{
    connect_ends(PACKET_RC);
    measure_a_round_trip();
    roce_disown(hosts[1].roce);
    enter_state(&b, QP_RESET);
    run_until_idle();
    assert_int_equal(hosts[1].sent, 1);
    assert_int_equal(host_count(&hosts[1], TRAFFIC_SENT_PACKETS), 1);
}

TEST(a_repeated_response_starts_as_a_first_one_does)
{
    const uint8_t first = 0x0d, middle = 0x0e, last = 0x0f;
    const uint8_t expected[] = {first, middle, middle, last, first, middle, last};

    connect_ends(PACKET_RC);
    hosts[1].drop = NTH(1);
    post(&a, WORK_READ, 1, .length = 4 * MTU);
    expect(&a, 1, STATUS_SUCCESS);
    assert_memory_equal(hosts[1].opcodes, expected, sizeof(expected));
}

TEST(a_turn_that_a_full_socket_cuts_short_is_finished)
{
    const uint32_t mtu = 4096;

    a.config.mtu_log2 = b.config.mtu_log2 = __builtin_ctz(mtu);
    a.config.timeout = b.config.timeout = 0;
    connect_ends(PACKET_RC);
    hosts[0].jammed_until = 200 * MILLISECOND;
    post(&b, WORK_READ, 1, .length = 13 * mtu);
    run_for(2 * LATENCY);
    post(&a, WORK_WRITE, 2, .remote = 13 * mtu, .length = 8 * mtu);
    expect(&a, 2, STATUS_SUCCESS);
}

static void connect_with_mtu(uint32_t mtu)
{
    a.config.mtu_log2 = b.config.mtu_log2 = __builtin_ctz(mtu);
    connect_ends(PACKET_RC);
}

/* From `a` to `b`, by either's requests. */
static void move_megabytes(enum work_op op, uint32_t count)
{
    bool writes = op == WORK_WRITE;

    for (uint32_t i = 0; i < count; i++)
        post(writes ? &a : &b, op, i, .local = writes * i, .remote = !writes * i,
             .length = MEGABYTE);
    for (uint32_t i = 0; i < count; i++)
        expect(writes ? &a : &b, i, STATUS_SUCCESS);
    assert_copied(&b, 0, &a, count - 1, MEGABYTE);
}

TEST(a_stream_is_lent_from_slots_that_come_back)
{
    a.config.send_psn = PSN_MASK - 1000;
    connect_with_mtu(1024);
    move_megabytes(WORK_WRITE, 4);
    move_megabytes(WORK_READ, 4);
    assert_in_range(hosts[0].lent, hosts[0].sent * 9 / 10, hosts[0].sent);
    assert_int_equal(hosts[0].renewals, 1);
    assert_int_equal(host_count(&hosts[1], TRAFFIC_CORRUPT), 0);
}

/* The wire checks that. */
TEST(a_lent_train_stays_as_it_is_however_late_it_comes)
{
    network.mishap_percent = 1;
    network.long_delay = 500 * LATENCY;
    connect_with_mtu(4096);
    move_megabytes(WORK_READ, 20);
    move_megabytes(WORK_WRITE, 60);
    assert_in_range(hosts[0].renewals, 2, UINT32_MAX);
}

TEST(a_peer_that_pauses_gets_only_probes_twice)
{
    connect_with_mtu(4096);
    move_megabytes(WORK_WRITE, 2);
    post(&a, WORK_WRITE, 1, .length = MEGABYTE);
    hosts_flush();
    network.now += TIMEOUT / 4;
    timers_run(hosts[0].timers, network.now);
    network.now += TIMEOUT / 4;
    timers_run(hosts[0].timers, network.now);
    expect(&a, 1, STATUS_SUCCESS);
    run_until_idle();
    assert_in_range(host_count(&hosts[1], TRAFFIC_DUPLICATES), 1, 2);
}

/* Returns how many times they went to the wire. */
static uint32_t post_burst(uint32_t posts)
{
    uint32_t calls = hosts[0].calls;

    for (uint32_t i = 0; i < posts; i++) {
        post(&a, WORK_WRITE, i, .length = 8);
        roce_release(hosts[0].roce);
    }
    return hosts[0].calls - calls;
}

static void finish_burst(uint32_t posts)
{
    roce_receive(hosts[0].roce, true);
    for (uint32_t i = 0; i < posts; i++)
        expect(&a, i, STATUS_SUCCESS);
}

static void earn_trust(void)
{
    connect_ends(PACKET_RC);
    assert_int_equal(post_burst(BURST), BURST);
    finish_burst(BURST);
    for (uint32_t i = 0; i < 8; i++) {
        post_burst(BURST);
        finish_burst(BURST);
    }
}

TEST(only_the_first_of_a_burst_goes_by_itself)
{
    earn_trust();

    uint32_t sent = hosts[0].sent;
    assert_int_equal(post_burst(BURST), 1);
    assert_int_equal(hosts[0].sent, sent + 1);
    /* Any other call. */
    roce_release(hosts[0].roce);
    assert_int_equal(hosts[0].sent, sent + BURST);
}

TEST(posts_with_pauses_between_are_no_burst)
{
    earn_trust();
    for (uint32_t i = 0; i < BURST; i++) {
        assert_int_equal(post_burst(1), 1);
        network.now += 10 * MICROSECOND;
    }
}

TEST(a_burst_that_no_call_follows_leaves_and_ends_the_holding)
{
    earn_trust();
    for (uint32_t i = 0; i < 4; i++) {
        uint32_t sent = hosts[0].sent;

        post_burst(BURST);
        network.now += 80 * MICROSECOND;
        timers_run(hosts[0].timers, network.now);
        assert_int_equal(hosts[0].sent, sent + BURST);
        finish_burst(BURST);
    }
    assert_int_equal(post_burst(BURST), BURST);
}

TEST(the_acknowledgement_of_a_write_rides_with_the_reply_or_goes_alone)
{
    const uint32_t rounds = 100;
    uint32_t calls = 0;

    connect_ends(PACKET_RC);
    hosts[1].roce->hears_of_exit = true;
    for (uint32_t i = 0; i < rounds; i++) {
        calls = hosts[1].calls;
        post(&a, WORK_WRITE, i, .length = 8);
        run_for(LATENCY + 1);
        post(&b, WORK_WRITE, i, .length = 8);
        expect(&a, i, STATUS_SUCCESS);
        expect(&b, i, STATUS_SUCCESS);
    }
    assert_int_equal(hosts[1].calls, calls + 1);
    post(&a, WORK_WRITE, rounds, .length = 8);
    expect(&a, rounds, STATUS_SUCCESS);
    assert_int_equal(host_count(&hosts[1], TRAFFIC_DUPLICATES), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_ROCE(a_long_write_gets_few_acknowledgements),
        ON_ROCE(a_lost_last_packet_goes_again_long_before_the_timeout),
        ON_ROCE(silence_fails_after_the_timeouts_that_were_set),
        ON_ROCE(a_peer_that_has_never_answered_gets_only_the_retries),
        ON_ROCE(without_retries_nothing_goes_twice),
        ON_ROCE(an_atomic_whose_response_is_lost_runs_once),
        ON_ROCE(a_plain_acknowledgement_never_names_an_atomic),
        ON_ROCE(a_gap_in_a_response_is_asked_for_at_once),
        ON_ROCE(a_long_read_keeps_to_the_limit_on_fetches),
        ON_ROCE(a_small_socket_buffer_wastes_little),
        ON_ROCE(the_last_acknowledgement_is_repeated_when_its_qp_goes),
        ON_ROCE(rnr_retries_are_counted),
        ON_ROCE(a_refusal_reaches_the_requester),
        ON_ROCE(mtus_that_differ_fail_a_long_write),
        ON_ROCE(a_lost_unreliable_packet_costs_only_its_message),
        ON_ROCE(a_forked_child_neither_sends_nor_counts),
        ON_ROCE(a_repeated_response_starts_as_a_first_one_does),
        ON_ROCE(a_turn_that_a_full_socket_cuts_short_is_finished),
        ON_ROCE(a_stream_is_lent_from_slots_that_come_back),
        ON_ROCE(a_lent_train_stays_as_it_is_however_late_it_comes),
        ON_ROCE(a_peer_that_pauses_gets_only_probes_twice),
        ON_ROCE(only_the_first_of_a_burst_goes_by_itself),
        ON_ROCE(posts_with_pauses_between_are_no_burst),
        ON_ROCE(a_burst_that_no_call_follows_leaves_and_ends_the_holding),
        ON_ROCE(the_acknowledgement_of_a_write_rides_with_the_reply_or_goes_alone),
    };

    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
