#include "transfer.h"

#include <string.h>

#include "expect.h"
#include "pattern.h"
#include "peer.h"

#define MARGIN 64

static enum ibv_wc_opcode completion_opcode(const struct ibv_qp *qp, enum ibv_wr_opcode opcode)
{
    /* EFA's SRD calls a finished read a send. */
    if (opcode == IBV_WR_RDMA_READ)
        return qp->qp_type == IBV_QPT_DRIVER ? IBV_WC_SEND : IBV_WC_RDMA_READ;
    return is_send(opcode) ? IBV_WC_SEND : IBV_WC_RDMA_WRITE;
}

static void request(struct endpoint *self, const struct work *work)
{
    assert_ok(try_send(self, work));

    struct ibv_wc wc = expect_send(self, work->id, IBV_WC_SUCCESS);
    assert_int_equal(wc.opcode, completion_opcode(self->qp, work->opcode));
    if (wc.opcode == IBV_WC_RDMA_READ)
        assert_int_equal(wc.byte_len, work->length);
}

static void offer_receive(struct endpoint *self, const struct work *work)
{
    struct work receive = {.id = work->id};

    if (is_send(work->opcode)) {
        receive = *work;
        receive.offset -= self->header;
        receive.length += self->header;
    }
    assert_ok(try_recv(self, &receive));
}

static void check_receive(struct endpoint *self, const struct work *work)
{
    struct ibv_wc wc = expect_recv(self, work->id, IBV_WC_SUCCESS);

    assert_int_equal(wc.opcode, is_send(work->opcode) ? IBV_WC_RECV : IBV_WC_RECV_RDMA_WITH_IMM);
    assert_int_equal(wc.byte_len, self->header + work->length);
    assert_int_equal(!!(wc.wc_flags & IBV_WC_WITH_IMM), has_immediate(work->opcode));
    if (has_immediate(work->opcode))
        assert_int_equal(wc.imm_data, work->immediate);
    if (self->ah)
        assert_int_equal(wc.src_qp, self->remote.qpn);
}

static void run_both_sides(struct endpoint *self, const struct work *work)
{
    bool receiving = is_responder() && (is_send(work->opcode) || has_immediate(work->opcode));

    if (receiving)
        offer_receive(self, work);
    barrier();
    if (is_requester())
        request(self, work);
    if (receiving)
        check_receive(self, work);
    barrier();
}

void deliver(struct endpoint *self, const struct work *work)
{
    run_both_sides(self, work);
    /* An unreliable write completes before it lands, but it lands before the next message. */
    if (self->qp->qp_type == IBV_QPT_UC && work->opcode == IBV_WR_RDMA_WRITE)
        run_both_sides(self, WORK(.opcode = IBV_WR_SEND));
}

bool is_source(enum ibv_wr_opcode opcode)
{
    return opcode == IBV_WR_RDMA_READ ? is_responder() : is_requester();
}

void transfer(struct endpoint *self, enum ibv_wr_opcode opcode, uint32_t length)
{
    /* Unaligned, and differently so at the two ends. */
    size_t remote_offset = MARGIN + length % 7;
    size_t offset = is_requester() ? MARGIN + length % 5 : remote_offset;
    uint8_t *payload = self->buffer + offset;

    note("opcode %d, %u bytes", opcode, length);
    memset(self->buffer, 0, offset + length + MARGIN);
    if (is_source(opcode))
        fill(payload, length, length);
    deliver(self, WORK(.opcode = opcode, .id = UINT64_MAX - length, .offset = offset,
                       .length = length, .remote_offset = remote_offset, .immediate = ~length));
    expect_zeros(self->buffer, offset - self->header);
    expect_pattern(payload, length, length);
    expect_zeros(payload + length, MARGIN);
    memset(self->buffer, 0, offset + length);
    barrier();
}

static uint64_t fetch(struct endpoint *self, const struct work *work)
{
    uint64_t value;

    assert_ok(try_send(self, work));
    expect_send(self, work->id, IBV_WC_SUCCESS);
    memcpy(&value, self->buffer, sizeof(value));
    return value;
}

void exercise_atomics(struct endpoint *self, size_t remote_offset)
{
    struct work work = {.opcode = IBV_WR_RDMA_READ, .length = 8, .remote_offset = remote_offset};

    barrier();
    if (is_requester()) {
        uint64_t first = fetch(self, &work);

        work.opcode = IBV_WR_ATOMIC_FETCH_AND_ADD;
        work.compare_add = 5;
        assert_int_equal(fetch(self, &work), first);
        work.opcode = IBV_WR_ATOMIC_CMP_AND_SWP;
        work.compare_add = first + 5;
        work.swap = first;
        assert_int_equal(fetch(self, &work), first + 5);
        assert_int_equal(fetch(self, &work), first);
    }
    barrier();
}

void expect_outcome(struct endpoint *self, const struct work *work, enum ibv_wc_status status)
{
    barrier();
    if (is_requester()) {
        assert_ok(try_send(self, work));
        expect_send(self, work->id, status);
    }
    barrier();
}

void expect_traffic(struct endpoint *from, struct endpoint *to)
{
    const uint32_t length = 100;
    const uint64_t id = 0x7aff1c;

    fill(from->buffer, length, id);
    memset(to->buffer + MIB, 0, to->header + length);
    post_recv(to, .id = id, .offset = MIB, .length = to->header + length);
    post_send(from, .opcode = IBV_WR_SEND, .id = id, .length = length);
    expect_recv(to, id, IBV_WC_SUCCESS);
    expect_send(from, id, IBV_WC_SUCCESS);
    expect_pattern(to->buffer + MIB + to->header, length, id);
}
