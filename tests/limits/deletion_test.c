/* A cleaner of /tmp deletes the fabric directory, or a part of it, under running programs. */
#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>

#include "fabric.h"
#include "support/cm.h"

#define MULTICAST_LID 0xc001
#define MULTICAST_QPN 0xffffff

static const union ibv_gid group = {.raw = {0xff, 0x0e, [10] = 0xff, 0xff, 239, 1, 2, 3}};

static const struct loss {
    const char *name;
    const char *names;
} losses[] = {
    {"the directory", ""}, {"its contents", "*"},     {"the files of locks", "{numbers,ports}"},
    {"the links", "qp-*"}, {"the sockets", "lane-*"},
};

/* The last step of a process's recovery is to listen at its ports. */
static bool has_listener(void)
{
    struct flock lock = {.l_type = F_WRLCK, .l_start = INT64_C(1) << 62};
    int ports = fabric_open("ports", O_RDONLY);
    bool found = ports >= 0 && !fcntl(ports, F_OFD_GETLK, &lock) && lock.l_type != F_UNLCK;

    (void)close(ports);
    return found;
}

static size_t count_held_blocks(void)
{
    int numbers = fabric_open("numbers", O_RDONLY);
    size_t count = 0;

    for (off_t block = 1; numbers >= 0 && block < FABRIC_BLOCKS; block++) {
        struct flock lock = {.l_type = F_WRLCK, .l_start = block, .l_len = 1};

        assert_ok(fcntl(numbers, F_OFD_GETLK, &lock));
        count += lock.l_type != F_UNLCK;
    }
    (void)close(numbers);
    return count;
}

static void await_sockets(size_t lanes)
{
    while (fabric_count("lane-*") < lanes)
        usleep(10000);
}

static void await_recovery(size_t lanes)
{
    note("waiting for %zu lanes to come back", lanes);
    while (fabric_count("lane-*") < lanes || fabric_count("qp-*") < lanes || !has_listener() ||
           count_held_blocks() < lanes)
        usleep(10000);
}

/* Each lane here has one block of numbers. */
static void delete_and_await_recovery(const char *names)
{
    size_t lanes = count_held_blocks();

    fabric_delete(names);
    await_recovery(lanes);
}

/* What the survivor has from before. */
static struct {
    struct endpoint *member;
    struct rdma_cm_id *listener;
    uint16_t port;
    int domain_file;
} old;

static struct ibv_xrcd *open_domain(int flags)
{
    struct ibv_xrcd_init_attr init = {.comp_mask =
                                          IBV_XRCD_INIT_ATTR_FD | IBV_XRCD_INIT_ATTR_OFLAGS,
                                      .fd = old.domain_file,
                                      .oflags = flags};

    return ibv_open_xrcd(device(), &init);
}

static void send_to_group(void)
{
    struct endpoint *self = endpoint_loopback(SETUP(.type = IBV_QPT_UD));
    struct address members = {
        .gid = group, .lid = MULTICAST_LID, .qpn = MULTICAST_QPN, .qkey = QKEY};

    endpoint_aim(self, &members);
    post_send(self, .opcode = IBV_WR_SEND, .length = 8);
    expect_send(self, 0, IBV_WC_SUCCESS);
}

/* The responder is the survivor, and the requester has had nothing to do with it. */
static void meet_the_survivor(void)
{
    /* Each of these two waits for a recovery that has begun. */
    struct endpoint *self = endpoint_connect(SETUP());
    struct rdma_cm_id *rival = new_id(RDMA_PS_TCP);
    uint16_t port = servers_port(old.port);

    transfer(self, IBV_WR_RDMA_READ, KIB);
    if (is_requester()) {
        assert_refused(try_bind(rival, our_ipv4(), port), EADDRINUSE);
        assert_fails(open_domain(O_CREAT | O_EXCL), nullptr, EINVAL);
        send_to_group();
    } else {
        expect_recv(old.member, 0, IBV_WC_SUCCESS);
    }

    struct rdma_cm_id *id =
        is_requester() ? routed(new_id(RDMA_PS_TCP), our_ipv4(), port) : old.listener;
    expect_working(establish(id, nullptr)->qp);
}

static void survive(void)
{
    old.member = endpoint_loopback(SETUP(.type = IBV_QPT_UD));
    assert_ok(ibv_attach_mcast(old.member->qp, &group, MULTICAST_LID));
    post_recv(old.member, .length = KIB);
    own(XRCD, open_domain(O_CREAT));
    old.listener = listening(new_id(RDMA_PS_TCP), our_ipv4());
    old.port = port_of(old.listener);
    barrier();
    meet_the_survivor();
    assert_ok(ibv_detach_mcast(old.member->qp, &group, MULTICAST_LID));
}

static void start_survivor(void)
{
    fabric_delete("{qp,lane}-*");
    old.domain_file = memfd_create("domain", MFD_CLOEXEC);
    peer_fork(survive);
    barrier();
}

static void a_later_process_finds_everything(void)
{
    const struct loss *loss = test_row();

    start_survivor();
    delete_and_await_recovery(loss->names);
    meet_the_survivor();
}

static void an_earlier_process_finds_everything(void)
{
    start_survivor();

    /* It has looked for a listener, and so has the old file of ports open. */
    struct rdma_cm_id *listener = listening(new_id(RDMA_PS_TCP), our_ipv4());
    ends_established(client_of(listener), listener);
    destroy_id(listener);
    endpoint_loopback(SETUP());
    delete_and_await_recovery("");
    meet_the_survivor();
}

static void numbers_that_another_took_come_back_when_it_goes(void)
{
    start_survivor();

    size_t lanes = count_held_blocks();
    peer_stop();
    fabric_delete("*");

    int numbers = fabric_take_all_numbers();
    peer_continue();
    await_sockets(lanes);
    assert_int_equal(fabric_count("qp-*"), 0);
    assert_ok(close(numbers));
    await_recovery(lanes);
    meet_the_survivor();
}

static void a_port_that_another_took_comes_back_when_it_goes(void)
{
    start_survivor();

    size_t lanes = count_held_blocks();
    peer_stop();
    fabric_delete("{ports,lane-*}");

    int ports = fabric_open("ports", O_RDWR | O_CREAT);
    assert_ok(fcntl(ports, F_OFD_SETLK, &(struct flock){.l_type = F_WRLCK}));
    peer_continue();
    /* A lane looks at the ports straight after its socket, so twice leaves no doubt. */
    await_sockets(lanes);
    fabric_delete("lane-*");
    await_sockets(lanes);
    assert_ok(close(ports));
    await_recovery(lanes);
    meet_the_survivor();
}

static uint64_t packets_counted(void)
{
    uint64_t counts[32];
    uint64_t sum = 0;
    int file = fabric_open("traffic-0", O_RDONLY);

    while (read(file, counts, sizeof(counts)) > 0)
        sum += counts[1];
    (void)close(file);
    return sum;
}

static void connections_never_notice(void)
{
    struct rdma_cm_id *id = connection();

    expect_working(id->qp);
    if (is_requester())
        fabric_delete("");
    expect_working(id->qp);
    note("waiting for the port counters to count again");
    for (bool ours = false, theirs = false; !ours || !theirs; usleep(10000)) {
        size_t scope = scope_begin();

        expect_working(id->qp);
        scope_end(scope);
        ours = packets_counted();
        exchange(&ours, &theirs, sizeof(ours));
    }
    hang_up(id);
}

static void systemd_is_told_to_keep_off(void)
{
    endpoint_loopback(SETUP());
    assert_fails(flock(fabric_open(".", O_RDONLY), LOCK_EX | LOCK_NB), -1, EWOULDBLOCK);
}

static const struct test tests[] = {
    TEST_EACH(a_later_process_finds_everything, OWN_PEERS, losses),
    TEST(an_earlier_process_finds_everything, OWN_PEERS),
    TEST(numbers_that_another_took_come_back_when_it_goes, OWN_PEERS),
    TEST(a_port_that_another_took_comes_back_when_it_goes, OWN_PEERS),
    TEST(connections_never_notice, PEER_PROCESS),
    SOLO(systemd_is_told_to_keep_off),
};

TEST_MAIN(tests)
