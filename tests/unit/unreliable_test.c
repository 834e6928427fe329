/* UC and UD. */
#include "fixture.h"

#define LONG (3 * MAX_PAYLOAD)

TEST(a_uc_gap_costs_its_own_message_and_no_receive)
{
    for (uint32_t lost = 0; lost < LONG / MAX_PAYLOAD; lost++) {
        reopen_ends();
        connect_ends(PACKET_UC);
        a.link->packets.drop = NTH(lost);
        post_receive(&b, 8, 0, LONG);
        post_receive(&b, 9, LONG, LONG);
        post(&a, WORK_SEND, 1, .length = LONG);
        post(&a, WORK_SEND, 2, .local = LONG, .length = LONG);
        expect(&a, 1, STATUS_SUCCESS);
        expect(&a, 2, STATUS_SUCCESS);
        expect(&b, 8, STATUS_SUCCESS);
        expect_no_more(&b);
        assert_copied(&b, 0, &a, LONG, LONG);
        assert_untouched_from(&b, LONG);
    }
}

TEST(uc_drops_what_rc_would_refuse)
{
    connect_ends(PACKET_UC);
    post(&a, WORK_SEND, 1, .length = LONG);
    post(&a, WORK_WRITE, 2, .length = LONG, .rkey_error = 1);
    post(&a, WORK_WRITE, 3, .length = 8);
    for (uint32_t id = 1; id <= 3; id++)
        expect(&a, id, STATUS_SUCCESS);
    expect_no_more(&b);
    assert_copied(&b, 0, &a, 0, 8);
    assert_untouched_from(&b, 8);
}

TEST(ud_drops_what_it_cannot_deliver)
{
    connect_ends(PACKET_UD);
    post(&a, WORK_SEND, 0, .length = 8);
    run_until_idle();
    post_receive(&b, 9, 0, LONG);
    post(&a, WORK_SEND, 1, .length = 8, .qkey_error = 1);
    post(&a, WORK_SEND, 2, .length = 8, .qpn_error = 1);
    post(&a, WORK_SEND, 3, .length = 8, .qpn_error = FIRST_QPN_OF_LINK(NETWORK_LINKS));
    post(&a, WORK_SEND, 4, .length = MTU + 1);
    post(&a, WORK_SEND, 5, .local = 100, .length = MTU);
    for (uint32_t id = 0; id <= 5; id++)
        expect(&a, id, STATUS_SUCCESS);
    assert_int_equal(next_outcome(&b).length, GRH_SIZE + MTU);
    assert_copied(&b, GRH_SIZE, &a, 100, MTU);
    assert_untouched_from(&b, GRH_SIZE + MTU);
}

static void outgrow_the_receive(uint32_t header, uint32_t room)
{
    post_receive(&b, 9, 0, header + room);
    post(&a, WORK_SEND, 1, .length = room + 1);
    post(&a, WORK_SEND, 2, .local = 100, .length = room);
    expect(&a, 1, STATUS_SUCCESS);
    expect(&a, 2, STATUS_SUCCESS);
    expect(&b, 9, STATUS_SUCCESS);
    expect_no_more(&b);
    assert_int_equal(state_of(&b), QP_RTS);
    assert_copied(&b, header, &a, 100, room);
    assert_untouched_from(&b, header + room);
}

TEST(a_uc_message_that_is_too_long_costs_no_receive)
{
    connect_ends(PACKET_UC);
    outgrow_the_receive(0, LONG);
}

TEST(a_datagram_that_is_too_long_costs_no_receive)
{
    connect_ends(PACKET_UD);
    outgrow_the_receive(GRH_SIZE, 8);
}

TEST(datagrams_wait_for_room_but_not_for_ever)
{
    connect_ends(PACKET_UD);
    a.link->room = 1;
    for (uint32_t id = 0; id < 8; id++) {
        post_receive(&b, id, 0, LONG);
        post(&a, WORK_SEND, id, .length = 8);
        if (id == 3) {
            run_until_idle();
            assert_int_equal(completions_of(&b), 4);
            b.link->stopped = true;
        }
    }
    for (uint32_t id = 0; id < 8; id++)
        expect(&a, id, STATUS_SUCCESS);
    assert_in_range(network.now, 100 * MILLISECOND, SECOND);

    b.link->stopped = false;
    run_until_idle();
    assert_int_equal(completions_of(&b), 5);
}

TEST(a_pause_of_both_ends_drops_no_datagram)
{
    connect_ends(PACKET_UD);
    a.link->room = 1;
    b.link->stopped = true;
    for (uint32_t id = 0; id < 4; id++) {
        post_receive(&b, id, 0, LONG);
        post(&a, WORK_SEND, id, .length = 8);
    }
    network.now += SECOND;
    assert_true(step());

    b.link->stopped = false;
    run_until_idle();
    assert_int_equal(completions_of(&b), 4);
}

TEST(a_local_fault_stops_only_the_send_queue)
{
    connect_ends(PACKET_UC);
    post_receive(&a, 8, 0, 8);
    post_receive(&b, 9, 0, 8);
    post(&a, WORK_SEND, 1, .length = 8, .lkey_error = 1);
    post(&a, WORK_SEND, 2, .length = 8);
    expect(&a, 1, STATUS_LOCAL_PROTECTION);
    expect(&a, 2, STATUS_FLUSHED);
    assert_int_equal(state_of(&a), QP_SQE);

    post(&b, WORK_SEND, 3, .length = 8, .unsignaled = true);
    expect(&a, 8, STATUS_SUCCESS);
    enter_state(&a, QP_RTS);
    post(&a, WORK_SEND, 4, .length = 8);
    expect(&a, 4, STATUS_SUCCESS);
    expect(&b, 9, STATUS_SUCCESS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_BOTH(a_uc_gap_costs_its_own_message_and_no_receive),
        ON_BOTH(uc_drops_what_rc_would_refuse),
        ON_BOTH(ud_drops_what_it_cannot_deliver),
        ON_BOTH(a_uc_message_that_is_too_long_costs_no_receive),
        ON_BOTH(a_datagram_that_is_too_long_costs_no_receive),
        ON_BOTH(datagrams_wait_for_room_but_not_for_ever),
        ON_BOTH(a_pause_of_both_ends_drops_no_datagram),
        ON_BOTH(a_local_fault_stops_only_the_send_queue),
    };

    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
