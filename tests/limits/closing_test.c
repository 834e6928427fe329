/* Programs that close descriptors which they did not open. */
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "support/cm.h"

#define FIRST_OTHER (STDERR_FILENO + 1)
#define ENOUGH_NUMBERS 64

static void expect_success(pid_t child)
{
    int status;

    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
}

/* The new program uses the device too. */
[[noreturn]] static void close_all_and_exec(void)
{
    closefrom(FIRST_OTHER);
    dup2(open("/dev/null", O_WRONLY | O_CLOEXEC), STDOUT_FILENO);
    execl("/proc/self/exe", "closing", "the_device_works", nullptr);
    _exit(EXIT_FAILURE);
}

static void the_device_works(void)
{
    expect_working(connection()->qp);
}

static void a_child_that_closes_all_and_execs_harms_nothing(void)
{
    struct rdma_cm_id *id = connection();

    expect_working(id->qp);

    pid_t child = fork_beside_threads();
    if (!child)
        close_all_and_exec();
    expect_success(child);
    expect_working(id->qp);
    hang_up(id);
}

static void a_peer_that_closes_all_and_execs_is_gone(void)
{
    struct rdma_cm_id *id = connection();
    struct endpoint *self = endpoint_meet(SETUP());

    give_up_quickly(self);
    endpoint_start(self);
    transfer(self, IBV_WR_RDMA_WRITE, 8);
    transfer(self, IBV_WR_RDMA_WRITE, 8);
    if (is_responder())
        close_all_and_exec();
    expect_cm(id, RDMA_CM_EVENT_DISCONNECTED);
    assert_return_code(waitid(P_ALL, 0, &(siginfo_t){}, WEXITED | WNOWAIT), errno);
    post_send(self, .opcode = IBV_WR_RDMA_WRITE, .length = 8);
    expect_send(self, 0, IBV_WC_RETRY_EXC_ERR);
}

static int count_regular_files(void)
{
    struct stat status;
    int count = 0;

    for (int number = FIRST_OTHER; number < ENOUGH_NUMBERS; number++)
        count += !fstat(number, &status) && S_ISREG(status.st_mode);
    return count;
}

[[noreturn]] static void become_daemon(void)
{
    closefrom(FIRST_OTHER);
    for (int number = FIRST_OTHER; number < ENOUGH_NUMBERS; number++)
        assert_int_equal(memfd_create("own", 0), number);

    pid_t child = fork();
    if (child)
        expect_success(child);
    assert_int_equal(count_regular_files(), ENOUGH_NUMBERS - FIRST_OTHER);
    _exit(EXIT_SUCCESS);
}

static void a_daemon_keeps_its_own_files(void)
{
    own(CHANNEL, ibv_create_comp_channel(device()));
    own(MR, ibv_reg_mr(new_pd(), new_memory(KIB), KIB, FULL_ACCESS | IBV_ACCESS_ON_DEMAND));
    new_dm(KIB);
    expect_working(connection()->qp);

    pid_t child = fork_beside_threads();
    if (!child)
        become_daemon();
    expect_success(child);
}

static const struct moment {
    const char *name;
    bool after_opening;
} moments[] = {{"from the start", false}, {"once the device is open", true}};

/* What it prints must not land in a ring, or in the fabric's files. */
static void standard_descriptors_stay_closed(void)
{
    const struct moment *moment = test_row();
    int errors = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, FIRST_OTHER);
    uint64_t word = 1;
    int refusals = 0;

    if (moment->after_opening)
        device();
    assert_ok(close_range(STDIN_FILENO, STDERR_FILENO, 0));
    transfer(endpoint_connect(SETUP()), IBV_WR_RDMA_READ, 8);
    for (int number = STDIN_FILENO; number <= STDERR_FILENO; number++) {
        refusals += write(number, &word, sizeof(word)) < 0 && errno == EBADF;
        /* And a daemon puts its own there. */
        assert_int_equal(dup2(errors, number), number);
    }
    assert_int_equal(refusals, 3);
    transfer(endpoint_connect(SETUP()), IBV_WR_RDMA_READ, 8);
}

static const struct test tests[] = {
    TEST(the_device_works, PEER_PROCESS),
    TEST(a_child_that_closes_all_and_execs_harms_nothing, PEER_PROCESS),
    TEST(a_peer_that_closes_all_and_execs_is_gone, PEER_PROCESS),
    TEST(a_daemon_keeps_its_own_files, PEER_PROCESS),
    TEST_EACH(standard_descriptors_stay_closed, PEER_PROCESS, moments),
};

TEST_MAIN(tests)
