#include "link/local/hello.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "link/local/orders.h"
#include "link/local/shared.h"

#define FDS_SIZE (HELLO_FDS * sizeof(int))

struct envelope {
    struct msghdr header;
    struct iovec data;
    alignas(struct cmsghdr) char control[CMSG_SPACE(FDS_SIZE)];
};

static void prepare(struct envelope *envelope, struct hello *hello)
{
    *envelope = (struct envelope){
        .header = {.msg_iov = &envelope->data,
                   .msg_iovlen = 1,
                   .msg_control = envelope->control,
                   .msg_controllen = sizeof(envelope->control)},
        .data = {hello, sizeof(*hello)},
    };
}

static int send_with(int socket, const struct hello *hello, const int *fds, size_t count)
{
    struct hello copy = *hello;
    struct envelope envelope;

    prepare(&envelope, &copy);
    envelope.header.msg_controllen = count ? CMSG_SPACE(count * sizeof(int)) : 0;
    if (count) {
        struct cmsghdr *rights = CMSG_FIRSTHDR(&envelope.header);

        rights->cmsg_len = CMSG_LEN(count * sizeof(int));
        rights->cmsg_level = SOL_SOCKET;
        rights->cmsg_type = SCM_RIGHTS;
        memcpy(CMSG_DATA(rights), fds, count * sizeof(int));
    }
    return sendmsg(socket, &envelope.header, MSG_NOSIGNAL) < 0 ? -errno : 0;
}

int hello_receive(int socket, struct hello *hello, int fds[HELLO_FDS])
{
    struct envelope envelope;

    prepare(&envelope, hello);
    ssize_t size = recvmsg(socket, &envelope.header, MSG_CMSG_CLOEXEC);
    /* The kernel reports once that the peer left our hello unread, before what the peer sent. */
    if (size < 0 && errno == ECONNRESET)
        size = recvmsg(socket, &envelope.header, MSG_CMSG_CLOEXEC);
    if (size <= 0)
        return size < 0 && errno == EAGAIN ? -EAGAIN : -EPIPE;

    const struct cmsghdr *rights = CMSG_FIRSTHDR(&envelope.header);
    size_t count = rights ? (rights->cmsg_len - CMSG_LEN(0)) / sizeof(int) : 0;
    int error = 0;

    if (size != sizeof(*hello) || hello->version != PROTOCOL_VERSION ||
        hello->load >= BRINGS_ORDER + ORDER_KINDS || (!hello->id && hello->load == BRINGS_RINGS))
        error = -EPROTO;
    else if (count != (hello->load == BRINGS_RINGS ? HELLO_FDS : 1))
        error = -EMFILE;

    for (size_t i = 0; i < count; i++) {
        int fd;

        memcpy(&fd, CMSG_DATA(rights) + i * sizeof(fd), sizeof(fd));
        if (error)
            close(fd);
        else
            fds[i] = fd;
    }
    return error;
}

int hello_send(int socket, const struct hello *hello, const int fds[HELLO_FDS])
{
    return send_with(socket, hello, fds, fds ? HELLO_FDS : 0);
}

int hello_send_file(int socket, enum hello_load load, int fd)
{
    struct hello hello = {.version = PROTOCOL_VERSION, .load = load};

    return send_with(socket, &hello, &fd, 1);
}
