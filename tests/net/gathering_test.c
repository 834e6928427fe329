/* What the network link holds back or lends to the kernel still arrives, whatever the program does
 * next. */
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/personality.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "support/cm.h"

#define ROUNDS 250
#define BURST 8

static void write_byte(struct endpoint *self, uint8_t value, bool unsignaled)
{
    self->buffer[value] = value;
    post_send(self, .opcode = IBV_WR_RDMA_WRITE, .offset = value, .length = 1,
              .remote_offset = ROUNDS + 1, .unsignaled = unsignaled);
}

static void await_write(const struct endpoint *self, uint8_t value)
{
    await_byte(self->buffer + ROUNDS + 1, value);
}

static void a_write_that_gets_no_reply_completes(void)
{
    struct endpoint *self = endpoint_connect(SETUP());

    for (int i = 1; i <= ROUNDS; i++) {
        if (is_responder())
            await_write(self, i);
        if (is_requester() || i < ROUNDS) {
            write_byte(self, i, false);
            expect_send(self, 0, IBV_WC_SUCCESS);
        }
        if (is_requester() && i < ROUNDS)
            await_write(self, i);
    }
    barrier();
}

static void the_end_of_a_burst_needs_no_further_call(void)
{
    struct endpoint *self = endpoint_connect(SETUP());

    for (int i = 1; i <= ROUNDS && is_requester(); i++) {
        write_byte(self, i, i % BURST);
        if (i % BURST == 0)
            expect_send(self, 0, IBV_WC_SUCCESS);
    }
    if (is_responder())
        await_write(self, ROUNDS);
    barrier();
}

static const struct call {
    const char *name;
    unsigned number;
} splicing_calls[] = {{"pipe2", SYS_pipe2}, {"vmsplice", SYS_vmsplice}, {"splice", SYS_splice}};

static void forbid(unsigned number, unsigned penalty)
{
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, penalty),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };

    assert_ok(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
    assert_ok(
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){ARRAY_SIZE(steps), steps}));
}

static void write_a_megabyte(void)
{
    struct endpoint *self = endpoint_connect(SETUP());

    if (is_responder()) {
        fill(self->buffer, MIB, 1);
        post_send(self, .opcode = IBV_WR_RDMA_WRITE, .length = MIB);
        expect_send(self, 0, IBV_WC_SUCCESS);
    }
    barrier();
    expect_pattern(self->buffer, MIB, 1);
}

/* Some container runtimes refuse these calls. */
static void a_long_write_arrives_without_splicing(void)
{
    const struct call *row = test_row();

    if (is_responder())
        forbid(row->number, SECCOMP_RET_ERRNO | EPERM);
    write_a_megabyte();
}

static void an_old_kernel_is_given_nothing_to_splice(void)
{
    if (is_responder()) {
        assert_true(personality(UNAME26) >= 0);
        forbid(SYS_splice, SECCOMP_RET_KILL_PROCESS);
    }
    write_a_megabyte();
}

static const struct test tests[] = {
    TEST(a_write_that_gets_no_reply_completes, PEER_PROCESS),
    TEST(the_end_of_a_burst_needs_no_further_call, PEER_PROCESS),
    TEST_EACH(a_long_write_arrives_without_splicing, PEER_PROCESS, splicing_calls),
    TEST(an_old_kernel_is_given_nothing_to_splice, PEER_PROCESS),
};

int main(int argc, char **argv)
{
    return run_cases(tests, ARRAY_SIZE(tests), argv + (argc > 0));
}
