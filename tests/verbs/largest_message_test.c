/* The longest message is 2 GiB. */
#include <sys/mman.h>

#include "harness/harness.h"

#define LONGEST (2048 * MIB)
/* No power of two is a multiple of it, so data that lands at the wrong offset shows. */
#define TILE (4 * MIB + 64 * KIB)
#define TILED_BYTES ((LONGEST / TILE + 1) * TILE)

/* One patterned tile, mapped again and again, so that the source costs little memory. */
static uint8_t *new_tiled_memory(void)
{
    uint8_t *memory = new_memory(TILED_BYTES);
    int tile = memfd_create("tile", MFD_CLOEXEC);

    assert_ok(ftruncate(tile, TILE));
    for (uint8_t *at = memory; at < memory + TILED_BYTES; at += TILE)
        assert_ptr_equal(mmap(at, TILE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, tile, 0),
                         at);
    assert_ok(close(tile));
    fill(memory, TILE, 1);
    return memory;
}

static void two_gibibytes_arrive_whole(void)
{
    struct endpoint *self = endpoint_connect(SETUP());
    uint8_t *memory = is_requester() ? new_tiled_memory() : new_memory(TILED_BYTES);
    struct ibv_sge sge = sge_in(new_mr(self->pd, memory, LONGEST, FULL_ACCESS), 0, LONGEST);

    (void)madvise(memory, LONGEST, MADV_HUGEPAGE); /* only for speed */
    deliver(self, WORK(.opcode = IBV_WR_SEND, .length = LONGEST, .sges = &sge, .sge_count = 1));
    if (is_responder()) {
        expect_pattern(memory, TILE, 1);
        assert_ok(memcmp(memory, memory + TILE, LONGEST - TILE));
        expect_zeros(memory + LONGEST, KIB);
    }
}

static void one_byte_more_is_a_length_error(void)
{
    struct endpoint *self = endpoint_loopback(SETUP(.sges = 2));
    struct ibv_mr *mr = new_mr(self->pd, new_tiled_memory(), LONGEST, 0);
    struct ibv_sge sges[] = {sge_in(mr, 0, LONGEST / 2), sge_in(mr, 0, LONGEST / 2 + 1)};

    assert_int_equal(port_attr(device()).max_msg_sz, LONGEST);
    post_send(self, .opcode = IBV_WR_SEND, .id = 1, .sges = sges, .sge_count = 2);
    expect_send(self, 1, IBV_WC_LOC_LEN_ERR);
    expect_broken(self);
}

static const struct test tests[] = {
    TEST(two_gibibytes_arrive_whole, PEER_PROCESS),
    SOLO(one_byte_more_is_a_length_error),
};

TEST_MAIN(tests)
