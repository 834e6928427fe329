/* When a verb that withdraws access returns, the memory is the program's own again. */
#include <sys/mman.h>

#include "harness/harness.h"

#define ROUNDS 10

static void deregister(struct endpoint *self)
{
    destroy(self->mr);
}

static void destroy_qp(struct endpoint *self)
{
    destroy(self->qp);
}

static void reset_qp(struct endpoint *self)
{
    modify(self, IBV_QPS_RESET, 0);
}

static void fail_qp(struct endpoint *self)
{
    modify(self, IBV_QPS_ERR, 0);
}

static void forbid_access(struct endpoint *self)
{
    self->attr.qp_access_flags = 0;
    modify(self, IBV_QPS_RTS, IBV_QP_ACCESS_FLAGS);
}

static const struct revocation {
    const char *name;
    void (*revoke)(struct endpoint *self);
    uint32_t length;
    enum ibv_wc_status status;
} revocations[] = {
    {"deregistration, short", deregister, 8, IBV_WC_REM_ACCESS_ERR},
    {"deregistration, long", deregister, MIB, IBV_WC_REM_ACCESS_ERR},
    {"destruction, short", destroy_qp, 8, IBV_WC_RETRY_EXC_ERR},
    {"destruction, long", destroy_qp, MIB, IBV_WC_RETRY_EXC_ERR},
    {"RESET, short", reset_qp, 8, IBV_WC_RETRY_EXC_ERR},
    {"RESET, long", reset_qp, MIB, IBV_WC_RETRY_EXC_ERR},
    {"ERR, short", fail_qp, 8, IBV_WC_RETRY_EXC_ERR},
    {"ERR, long", fail_qp, MIB, IBV_WC_RETRY_EXC_ERR},
    {"access flags, short", forbid_access, 8, IBV_WC_REM_INV_REQ_ERR},
};

static struct endpoint *connect_impatiently(void)
{
    struct endpoint *self = endpoint_meet(SETUP());

    give_up_soon(self);
    endpoint_start(self);
    return self;
}

/* Repeats the request, one at a time, until it fails. The barrier follows the first success. */
static void repeat_until_refused(struct endpoint *self, enum ibv_wr_opcode opcode)
{
    const struct revocation *row = test_row();
    struct ibv_wc wc;
    unsigned count = 0;

    memset(self->buffer, 1, row->length);
    do {
        post_send(self, .opcode = opcode, .length = row->length);
        wc = next_completion(self->qp->send_cq);
        if (!count++)
            barrier();
    } while (wc.status == IBV_WC_SUCCESS);
    assert_int_equal(wc.status, row->status);
}

/* It races with the device on purpose, to return while writes are flowing. */
[[gnu::no_sanitize("thread")]] static void await_next_write(volatile uint8_t *first_byte)
{
    *first_byte = 0;
    while (*first_byte != 1)
        relax();
}

static void no_write_lands_afterwards(void)
{
    const struct revocation *row = test_row();

    for (int round = 0; round < ROUNDS; round++) {
        struct endpoint *self = connect_impatiently();

        if (is_requester()) {
            repeat_until_refused(self, IBV_WR_RDMA_WRITE);
        } else {
            barrier();
            await_next_write(self->buffer);
            row->revoke(self);
            memset(self->buffer, 0, row->length);
        }
        barrier();
        if (is_responder())
            expect_zeros(self->buffer, row->length);
    }
}

/* A later read would crash the responder. */
static void no_read_is_served_afterwards(void)
{
    const struct revocation *row = test_row();

    for (int round = 0; round < ROUNDS; round++) {
        struct endpoint *self = connect_impatiently();

        if (is_requester()) {
            repeat_until_refused(self, IBV_WR_RDMA_READ);
        } else {
            barrier();
            row->revoke(self);
            assert_ok(mprotect(self->buffer, BUFFER_BYTES, PROT_NONE));
        }
        barrier();
    }
}

static void a_destroyed_requester_leaves_its_buffers_alone(void)
{
    struct endpoint *self = endpoint_connect(SETUP());
    struct endpoint *marker = endpoint_connect(SETUP());

    if (is_requester()) {
        for (uint64_t id = 0; id < DEFAULT_DEPTH; id++)
            post_send(self, .opcode = id % 2 ? IBV_WR_RDMA_WRITE : IBV_WR_RDMA_READ, .id = id,
                      .length = MIB);
        expect_send(self, 0, IBV_WC_SUCCESS);
        destroy(self->qp);
        assert_ok(mprotect(self->buffer, BUFFER_BYTES, PROT_NONE));
    }
    transfer(marker, IBV_WR_RDMA_READ, MIB);
}

static void a_key_does_not_return_with_the_next_registration(void)
{
    struct endpoint *self = endpoint_connect(SETUP());

    transfer(self, IBV_WR_RDMA_WRITE, 8);
    if (is_responder()) {
        destroy(self->mr);
        new_mr(self->pd, self->buffer, BUFFER_BYTES, FULL_ACCESS);
    }
    barrier();
    if (is_requester()) {
        post_send(self, .opcode = IBV_WR_RDMA_WRITE, .length = 8);
        expect_send(self, 0, IBV_WC_REM_ACCESS_ERR);
    }
}

/* The new peer's write renews the permission that the old one had, for the same QP and key. */
static void a_reconnected_qp_takes_no_write_from_its_old_peer(void)
{
    struct endpoint *self = connect_impatiently();
    struct endpoint *successor = is_requester() ? endpoint_open(SETUP()) : self;
    struct address remote;

    transfer(self, IBV_WR_RDMA_WRITE, 8);
    if (is_responder())
        reset_qp(self);
    exchange(&successor->local, &remote, sizeof(remote));
    endpoint_aim(successor, &remote);
    endpoint_start(successor);
    transfer(successor, IBV_WR_RDMA_WRITE, 8);
    if (is_requester()) {
        /* Only a write to a target that has gone to sleep takes the shortcut. */
        usleep(20 * 1000);
        fill(self->buffer, 8, 1);
        post_send(self, .opcode = IBV_WR_RDMA_WRITE, .length = 8, .remote_offset = MIB);
        expect_send(self, 0, IBV_WC_RETRY_EXC_ERR);
    }
    barrier();
    expect_zeros(self->buffer + MIB, 8);
}

static const struct test tests[] = {
    PAIR_EACH(no_write_lands_afterwards, revocations),
    PAIR_EACH(no_read_is_served_afterwards, revocations),
    PAIR(a_destroyed_requester_leaves_its_buffers_alone),
    PAIR(a_key_does_not_return_with_the_next_registration),
    PAIR(a_reconnected_qp_takes_no_write_from_its_old_peer),
};

TEST_MAIN(tests)
