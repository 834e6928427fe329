/* Opening and closing a lane's socket. */
#include <errno.h>
#include <netinet/udp.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/pages.h"
#include "base/system.h"
#include "link/udp/socket.h"

/* The kernel gives as much of this as its limits allow. */
#define BUFFER_BYTES (4 << 20)
/* For a member that is joining or dying: a tenth of a second in all. */
#define BIND_TRIES 100

static const struct {
    int level;
    int name;
    int value;
} socket_options[] = {
    {SOL_SOCKET, SO_RCVBUF, BUFFER_BYTES},
    {SOL_SOCKET, SO_SNDBUF, BUFFER_BYTES},
    {SOL_UDP, UDP_GRO, true},
    /* Besides forbidding fragments, it makes IPv4's identification field predictable. */
    {SOL_IP, IP_MTU_DISCOVER, IP_PMTUDISC_DO},
    {SOL_IP, IP_RECVTOS, true},
    {SOL_IP, IP_RECVTTL, true},
    {SOL_IP, IP_PKTINFO, true},
    {SOL_IPV6, IPV6_MTU_DISCOVER, IPV6_PMTUDISC_DO},
    {SOL_IPV6, IPV6_RECVTCLASS, true},
    {SOL_IPV6, IPV6_RECVHOPLIMIT, true},
    {SOL_IPV6, IPV6_RECVPKTINFO, true},
    {SOL_UDP, UDP_NO_CHECK6_RX, true},
};

static int set_option(int fd, int level, int name, int value)
{
    return setsockopt(fd, level, name, &value, sizeof(value)) ? -errno : 0;
}

static int configure(int fd, sa_family_t family)
{
    int error = 0;

    for (size_t i = 0; i < ARRAY_SIZE(socket_options) && !error; i++) {
        int level = socket_options[i].level;
        bool other_family = family == AF_INET
                                ? level == SOL_IPV6
                                : level == SOL_IP && socket_options[i].name == IP_PKTINFO;

        if (!other_family)
            error = set_option(fd, level, socket_options[i].name, socket_options[i].value);
    }
    return error;
}

/* One socket serves both families, unless the kernel has no IPv6. A socket that is not `configured`
 * only tries whether the port is free. Returns it, or a negative errno. */
static int open_socket(const struct udp_options *options, uint16_t port, bool configured)
{
    const int type = SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC;
    union socket_address any = {.ipv6 = {.sin6_family = AF_INET6, .sin6_port = htons(port)}};
    int fd = socket(AF_INET6, type, 0);

    if (fd < 0 && errno == EAFNOSUPPORT)
        fd = socket(any.any.sa_family = AF_INET, type, 0);
    if (fd < 0)
        return -errno;

    int error = set_option(fd, SOL_SOCKET, SO_BINDTOIFINDEX, (int)options->interface);
    if (!error && any.any.sa_family == AF_INET6)
        error = set_option(fd, SOL_IPV6, IPV6_V6ONLY, false);
    if (!error && configured)
        error = configure(fd, any.any.sa_family);
    if (!error)
        error = set_option(fd, SOL_SOCKET, SO_REUSEPORT, configured && port);
    if (!error && bind(fd, &any.any, sizeof(any)))
        error = -errno;
    if (error)
        close_if_open(fd);
    return error ? error : fd;
}

int udp_open_spare(const struct udp_options *options, uint16_t *port)
{
    union socket_address name = {};
    int fd = open_socket(options, 0, true);

    if (fd < 0)
        return fd;
    set_option(fd, SOL_SOCKET, SO_RCVBUF, 0);
    getsockname(fd, &name.any, &(socklen_t){sizeof(name)});
    *port = ntohs(name.ipv4.sin_port);
    return fd;
}

/* The kernel would let any program of this user share the port, and we could not hand over to it
 * what is its own. So the first member makes sure that there is none. */
static int try_port(const struct udp_options *options, int roll)
{
    if (steering_has_others(roll))
        return 0;

    int fd = open_socket(options, ROCE_PORT, false);
    close_if_open(fd);
    return fd < 0 ? fd : 0;
}

static void report(const struct udp_options *options, int error)
{
    if (error == -EADDRINUSE)
        log_line("UDP port %d of %s is held by another user, another fabric, another program, or "
                 "the kernel's Soft-RoCE (`ss -uanp` shows which; `rmmod rdma_rxe` frees it)",
                 ROCE_PORT, options->name);
    else
        log_line("cannot open UDP port %d of %s: %s", ROCE_PORT, options->name, strerror(-error));
}

/* `udp` may be NULL. */
static int take_port(const struct udp_options *options, int roll, struct udp *udp)
{
    const struct timespec pause = clock_timespec(MILLISECOND);
    int result = -EADDRINUSE;

    for (int tries = 0; tries < BIND_TRIES && result == -EADDRINUSE; tries++) {
        if (tries)
            nanosleep(&pause, nullptr);
        result = try_port(options, roll);
        if (!result && udp)
            result = steering_enrol(roll);
        if (!result && udp)
            result = udp->fd = open_socket(options, ROCE_PORT, true);
    }
    if (result < 0)
        report(options, result);
    return result < 0 ? result : 0;
}

int udp_check(const struct udp_options *options)
{
    int roll = steering_open_roll(options);
    int error = roll < 0 ? roll : take_port(options, roll, nullptr);

    close_if_open(roll);
    return error;
}

static uint64_t now(struct wire *wire [[maybe_unused]])
{
    return clock_now();
}

int udp_open(const struct udp_options *options, struct wire **wire)
{
    DEFER_CANCELLATION;
    struct udp *udp = pages_alloc(sizeof(*udp));

    if (!udp)
        return -ENOMEM;
    udp->wire = (struct wire){trains_send, trains_receive,  steering_note_stray,
                              now,         TRAIN_DATAGRAMS, splicer_renew_slots};
    udp->options = *options;
    udp->fd = udp->detour.fd = udp->splicer.pipe[0] = udp->splicer.pipe[1] = -1;
    trains_prepare(udp);

    int roll = udp->steering.roll = steering_open_roll(options);
    int error = roll < 0 ? roll : take_port(options, roll, udp);
    if (error) {
        udp_close(&udp->wire);
        return error;
    }
    steering_call_roll(udp);
    *wire = &udp->wire;
    return 0;
}

void udp_close(struct wire *wire)
{
    struct udp *udp = udp_of(wire);

    close_if_open(udp->fd);
    detour_close(&udp->detour);
    splicer_close(&udp->splicer);
    close_if_open(udp->steering.roll);
    pages_free(udp, sizeof(*udp));
}

int udp_descriptor(const struct wire *wire)
{
    return udp_of(wire)->fd;
}
