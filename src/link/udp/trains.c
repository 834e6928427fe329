/* A train is one message to the kernel, which cuts it up as late as it can (UDP_SEGMENT), and one
 * from it if it has come uncut or been put together again (UDP_GRO). */
#include <errno.h>
#include <netinet/udp.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/log.h"
#include "link/udp/socket.h"

#define SEND_BATCH 16

struct outgoing {
    struct iovec vector;
    union socket_address destination;
    union control control;
};

static void add_control(struct msghdr *message, int level, int type, const void *value, size_t size)
{
    struct cmsghdr *header = (void *)((uint8_t *)message->msg_control + message->msg_controllen);

    memset(header, 0, CMSG_SPACE(size));
    header->cmsg_level = level;
    header->cmsg_type = type;
    header->cmsg_len = CMSG_LEN(size);
    memcpy(CMSG_DATA(header), value, size);
    message->msg_controllen += CMSG_SPACE(size);
}

static void add_source(struct msghdr *message, const struct gid *source)
{
    union socket_address address = socket_address_of(source, 0);

    if (gid_is_ipv4(source))
        add_control(message, SOL_IP, IP_PKTINFO,
                    &(struct in_pktinfo){.ipi_spec_dst = address.ipv4.sin_addr},
                    sizeof(struct in_pktinfo));
    else
        add_control(message, SOL_IPV6, IPV6_PKTINFO,
                    &(struct in6_pktinfo){.ipi6_addr = address.ipv6.sin6_addr},
                    sizeof(struct in6_pktinfo));
}

static void describe(const struct train *train, struct outgoing *outgoing, struct msghdr *message)
{
    const struct route *route = &train->route;
    bool ipv4 = gid_is_ipv4(&route->destination);
    int level = ipv4 ? SOL_IP : SOL_IPV6;

    /* Even an IPv6 socket takes an IPv4 address as such. */
    outgoing->destination = socket_address_of(&route->destination, ROCE_PORT);
    outgoing->vector = (struct iovec){train->bytes, train->length};
    *message = (struct msghdr){
        .msg_name = &outgoing->destination,
        .msg_namelen = sizeof(outgoing->destination),
        .msg_iov = &outgoing->vector,
        .msg_iovlen = 1,
        .msg_control = &outgoing->control,
    };
    add_source(message, &route->source);
    /* As on Linux, the hop limit is the IP route's: programs ask for 1, and still cross routers. */
    if (route->traffic_class)
        add_control(message, level, ipv4 ? IP_TOS : IPV6_TCLASS, &(int){route->traffic_class},
                    sizeof(int));
    if (train->length > train->step)
        add_control(message, SOL_UDP, UDP_SEGMENT, &(uint16_t){train->step}, sizeof(uint16_t));
}

static COLD void note_failure(struct udp *udp, const struct train *train, int error)
{
    /* Before Linux 6.11, an interface that cannot compute checksums takes no trains. */
    if (error == EIO && train->length > train->step) {
        udp->wire.longest_train = 1;
        return;
    }
    /* A firewall or a full queue is loss like any other, and a roll call is our own affair. */
    if (error == EPERM || error == ENOBUFS || udp->errors_reported[(uint8_t)error] ||
        gids_equal(&train->route.source, &train->route.destination))
        return;
    udp->errors_reported[(uint8_t)error] = true;
    log_line("cannot send %u B from %s to %s through %s: %s", train->step,
             gid_ip_text(&train->route.source).text, gid_ip_text(&train->route.destination).text,
             udp->options.name, strerror(error));
}

/* Neither this nor trains_receive() uses libc's wrapper, which is a cancellation point. Returns how
 * many have left, or a negative errno. */
static long send_batch(int fd, const struct train *trains, uint32_t count)
{
    struct outgoing outgoing[SEND_BATCH];
    struct mmsghdr messages[SEND_BATCH];

    for (uint32_t i = 0; i < count; i++)
        describe(&trains[i], &outgoing[i], &messages[i].msg_hdr);

    long sent = count > 1 ? syscall(SYS_sendmmsg, fd, messages, count, MSG_NOSIGNAL)
                          : syscall(SYS_sendmsg, fd, &messages->msg_hdr, MSG_NOSIGNAL);
    return sent < 0 ? -errno : count > 1 ? sent : 1;
}

/* One train that is spliced, or as many as come before the next such. */
static long send_some(struct udp *udp, const struct train *trains, uint32_t count)
{
    uint32_t copied = 1;

    if (splicer_suits(trains)) {
        struct outgoing outgoing;
        struct msghdr message;

        describe(trains, &outgoing, &message);
        if (splicer_send(&udp->splicer, udp->fd, &message))
            return 1;
    }
    while (copied < min_u32(count, SEND_BATCH) && !splicer_suits(&trains[copied]))
        copied++;
    return send_batch(udp->fd, trains, copied);
}

static COLD long send_by_detour(const struct detour *detour, const struct train *train)
{
    detour_stamp(train, detour->port);

    long sent = send_batch(detour->fd, train, 1);
    detour_stamp(train, ROCE_PORT);
    return sent;
}

uint32_t trains_send(struct wire *wire, const struct train *trains, uint32_t count)
{
    struct udp *udp = udp_of(wire);
    int saved_errno = errno;
    uint32_t done = 0;

    while (done < count) {
        long sent = unlikely(udp->detour.fd >= 0) && detour_is_needed(udp)
                        ? send_by_detour(&udp->detour, &trains[done])
                        : send_some(udp, &trains[done], count - done);

        if (sent == -EAGAIN) {
            detour_note_full(udp);
            break;
        }
        if (sent < 0)
            note_failure(udp, &trains[done], (int)-sent);
        udp->detour.full_since = 0;
        done += sent < 0 ? 1 : sent;
    }
    errno = saved_errno;
    return done;
}

static void prepare(struct udp *udp, uint32_t i)
{
    udp->vectors[i] = (struct iovec){udp->buffers[i] + WIRE_HEADROOM, RECEIVE_BYTES};
    udp->messages[i].msg_hdr = (struct msghdr){
        .msg_name = &udp->senders[i],
        .msg_namelen = sizeof(udp->senders[i]),
        .msg_iov = &udp->vectors[i],
        .msg_iovlen = 1,
        .msg_control = &udp->controls[i],
        .msg_controllen = sizeof(udp->controls[i]),
    };
}

void trains_prepare(struct udp *udp)
{
    for (uint32_t i = 0; i < WIRE_TRAINS; i++)
        prepare(udp, i);
}

static int number_in(const struct cmsghdr *header)
{
    int number;

    memcpy(&number, CMSG_DATA(header), sizeof(number));
    return number;
}

static void read_control(const struct cmsghdr *header, struct train *train)
{
    struct route *route = &train->route;
    struct in_pktinfo ipv4;
    int type = header->cmsg_type;

    if (header->cmsg_level == SOL_UDP) {
        train->step = number_in(header);
    } else if (header->cmsg_level == SOL_IPV6 && type == IPV6_PKTINFO) {
        memcpy(&route->destination, CMSG_DATA(header), sizeof(route->destination));
    } else if (header->cmsg_level == SOL_IPV6) {
        *(type == IPV6_TCLASS ? &route->traffic_class : &route->hop_limit) = number_in(header);
    } else if (type == IP_PKTINFO) {
        memcpy(&ipv4, CMSG_DATA(header), sizeof(ipv4));
        route->destination = gid_of_ipv4(ipv4.ipi_addr.s_addr);
    } else if (type == IP_TOS) {
        route->traffic_class = *CMSG_DATA(header);
    } else {
        route->hop_limit = number_in(header);
    }
}

static void read_train(struct udp *udp, uint32_t i, struct train *train)
{
    struct msghdr *message = &udp->messages[i].msg_hdr;
    const union socket_address *sender = &udp->senders[i];

    *train = (struct train){
        .route = {.global = true, .remote = true, .udp_port = ntohs(sender->ipv4.sin_port)},
        .bytes = udp->vectors[i].iov_base,
        .length = udp->messages[i].msg_len,
        .step = udp->messages[i].msg_len,
    };
    train->route.source = gid_of_socket_address(&sender->any);
    for (struct cmsghdr *header = CMSG_FIRSTHDR(message); header;
         header = CMSG_NXTHDR(message, header))
        read_control(header, train);
}

/* After a pause, looking for a second train would only delay the first. */
static long receive_batch(struct udp *udp)
{
    if (udp->flowing)
        return syscall(SYS_recvmmsg, udp->fd, udp->messages, WIRE_TRAINS, 0, nullptr);

    long length = syscall(SYS_recvmsg, udp->fd, &udp->messages->msg_hdr, 0);
    udp->messages->msg_len = length;
    return length >= 0;
}

uint32_t trains_receive(struct wire *wire, struct train trains[WIRE_TRAINS])
{
    struct udp *udp = udp_of(wire);
    int saved_errno = errno;
    long received = receive_batch(udp);
    uint32_t count = 0;

    udp->flowing = received > 0;
    for (long i = 0; i < received; i++) {
        read_train(udp, i, &trains[count]);
        prepare(udp, i);
        count += !steering_hear(udp, &trains[count]);
    }
    errno = saved_errno;
    return count;
}
