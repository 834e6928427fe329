/* Whole connections through librdmacm, up to their first message, while one side runs out of a
 * resource. Both sides learn of each failure, and in the end the same two processes succeed. */
#include <poll.h>

#include "scarcity.h"
#include "support/cm.h"

#define ACK_TIMEOUT 6 /* a quarter of a millisecond */
/* Some failures only delay a connection until there is enough again. After so many turns there is.
 */
#define PATIENCE 20
/* The other side, or the device's thread, could not go on. */
#define BROKEN ECONNRESET
#define WORKING (-1)

/* Each call returns 0 or an errno, and the last ones WORKING too. */
struct side {
    bool is_client;
    struct rdma_event_channel *channel;
    struct rdma_cm_id *listener;
    struct rdma_cm_id *id;
    struct ibv_mr *mr;
    char message[64];
};

static int error_of(int result)
{
    return result ? errno : 0;
}

static int open_id(struct side *side, struct rdma_cm_id **id)
{
    side->channel = rdma_create_event_channel();
    if (!side->channel)
        return errno;
    make_nonblocking(side->channel->fd);
    return error_of(rdma_create_id(side->channel, id, nullptr, RDMA_PS_TCP));
}

static int start_server(struct side *side)
{
    return open_id(side, &side->listener)
               ?: error_of(try_bind(side->listener, our_ipv4(), 0) ||
                           rdma_listen(side->listener, 0));
}

static int start_client(struct side *side, uint16_t port)
{
    return open_id(side, &side->id)
               ?: error_of(try_byte_option(side->id, RDMA_OPTION_ID_ACK_TIMEOUT, ACK_TIMEOUT) ||
                           try_resolve(side->id, our_ipv4(), port));
}

static int connect_or_accept(struct side *side)
{
    struct ibv_qp_init_attr init = small_qp(IBV_QPT_RC);
    struct rdma_cm_id *id = side->id;

    if (rdma_create_qp(id, nullptr, &init) ||
        !(side->mr = rdma_reg_msgs(id, side->message, sizeof(side->message))))
        return errno;
    if (side->is_client)
        return error_of(rdma_connect(id, nullptr));
    assert_ok(rdma_post_recv(id, nullptr, side->message, sizeof(side->message), side->mr));

    /* The client may have withdrawn. */
    int error = error_of(rdma_accept(id, nullptr));
    return error == EINVAL ? BROKEN : error;
}

static int react(struct side *side, const struct rdma_cm_event *event)
{
    switch (event->event) {
    case RDMA_CM_EVENT_ADDR_RESOLVED:
        return error_of(rdma_resolve_route(side->id, RESOLVE_MS));
    case RDMA_CM_EVENT_CONNECT_REQUEST:
        side->id = event->id;
        return connect_or_accept(side);
    case RDMA_CM_EVENT_ROUTE_RESOLVED:
        return connect_or_accept(side);
    case RDMA_CM_EVENT_ESTABLISHED:
        if (!side->is_client)
            return 0;
        fill(side->message, sizeof(side->message), 1);
        return error_of(rdma_post_send(side->id, nullptr, side->message, sizeof(side->message),
                                       side->mr, IBV_SEND_SIGNALED));
    default:
        return event->status < 0 ? -event->status : BROKEN;
    }
}

static int take_turn(struct side *side)
{
    struct rdma_cm_event *event;
    struct ibv_wc wc;

    if (side->mr && ibv_poll_cq(side->is_client ? side->id->send_cq : side->id->recv_cq, 1, &wc)) {
        if (!wc.status)
            expect_pattern(side->message, sizeof(side->message), 1);
        return wc.status ? BROKEN : 0;
    }
    if (poll(&(struct pollfd){side->channel->fd, POLLIN}, 1, 1) != 1)
        return WORKING;
    if (rdma_get_cm_event(side->channel, &event))
        return errno == EAGAIN ? WORKING : errno;

    int error = react(side, event);
    assert_ok(rdma_ack_cm_event(event));
    return error ?: WORKING;
}

static void close_side(struct side *side)
{
    if (side->mr)
        assert_ok(rdma_dereg_mr(side->mr));
    if (side->id)
        rdma_destroy_ep(side->id);
    if (side->listener)
        assert_ok(rdma_destroy_id(side->listener));
    if (side->channel)
        rdma_destroy_event_channel(side->channel);
}

static int start(struct side *side)
{
    int error = side->is_client ? 0 : start_server(side);
    uint16_t port = side->is_client || error ? 0 : port_of(side->listener);
    uint16_t servers;

    exchange(&port, &servers, sizeof(port));
    if (side->is_client)
        error = servers ? start_client(side, servers) : BROKEN;
    return error ?: WORKING;
}

static bool requester_is_client;

/* The requester is the one that has a limit. Returns to both whether it was enough. */
static bool try_to_connect(const struct sweep *sweep)
{
    struct side side = {.is_client = is_requester() == requester_is_client};
    unsigned turns = 0;
    int theirs;

    if (is_requester())
        sweep_impose(sweep);
    /* Or the responder might make the fabric's files first, and a full disk fail nothing. */
    barrier();

    int ours = start(&side);
    for (;; turns++) {
        exchange(&ours, &theirs, sizeof(ours));
        if (ours > 0 || theirs > 0 || (!ours && !theirs))
            break;
        if (turns == PATIENCE && is_requester())
            sweep_lift();
        if (ours)
            ours = take_turn(&side);
    }
    if (turns <= PATIENCE && is_requester())
        sweep_lift();
    /* A full disk is the responder's too. */
    if (ours > 0 && ours != BROKEN)
        sweep_expect_error(ours);
    close_side(&side);
    barrier();
    return !ours && !theirs && turns <= PATIENCE;
}

static void connect_until_it_works(void)
{
    struct sweep sweep = sweep_begin("a connection");

    while (!try_to_connect(&sweep))
        if (is_requester())
            sweep_advance(&sweep);
}

static void connect_as(bool client)
{
    requester_is_client = client;
    scarcity_prepare();
    peer_fork(connect_until_it_works);
    connect_until_it_works();
    assert_true(scarcity_failures() > 0);
}

static void a_client_fails_cleanly(void)
{
    connect_as(true);
}

static void a_server_fails_cleanly(void)
{
    connect_as(false);
}

static const struct test tests[] = {
    TEST_EACH(a_client_fails_cleanly, OWN_PEERS, scarcities),
    TEST_EACH(a_server_fails_cleanly, OWN_PEERS, scarcities),
};

TEST_MAIN(tests)
