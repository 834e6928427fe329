/* For a train that it copies, the kernel allocates pages, and most distributions have it zero them
 * first. One that is spliced through a pipe keeps our pages instead. MSG_ZEROCOPY would still be
 * copied on the way to a container. */
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/pages.h"
#include "base/system.h"
#include "link/link.h"
#include "link/udp/socket.h"

#define SLOTS_BYTES ((size_t)LOAN_SLOTS * SLOT_BYTES)
#define TRAINS_AFTER_FAILURE 256

static void close_pipe(struct splicer *splicer)
{
    close_if_open(splicer->pipe[0]);
    close_if_open(splicer->pipe[1]);
    splicer->pipe[0] = splicer->pipe[1] = -1;
}

void splicer_close(struct splicer *splicer)
{
    close_pipe(splicer);
    pages_free(splicer->slots, SLOTS_BYTES);
}

/* Before Linux 6.5, a splice into an IPv6 socket ends the message after its first page. That sends
 * part of a datagram, so we cannot find out by trying. */
static bool kernel_splices_trains(void)
{
    struct utsname system;

    return !uname(&system) && strverscmp(system.release, "6.5") >= 0;
}

/* The kernel keeps those of the old pages that it is using. */
uint8_t *splicer_renew_slots(struct wire *wire)
{
    struct splicer *splicer = &udp_of(wire)->splicer;

    pages_free(splicer->slots, SLOTS_BYTES);
    splicer->slots = kernel_splices_trains() ? pages_alloc(SLOTS_BYTES) : nullptr;
    /* The kernel then counts one reference for a train, and not sixteen. */
    if (splicer->slots)
        syscall(SYS_madvise, splicer->slots, SLOTS_BYTES, MADV_HUGEPAGE);
    return splicer->slots;
}

bool splicer_suits(const struct train *train)
{
    return train->lent && train->length >= LONG_RUN;
}

/* A splice has no address, so an empty message with MSG_MORE goes first. If the splice is then
 * refused, the caller's copy of the train completes that message. */
static bool splice_train(struct splicer *splicer, int fd, struct msghdr message)
{
    const struct iovec *train = message.msg_iov;
    long length = (long)train->iov_len;

    message.msg_iovlen = 0;
    return (splicer->pipe[0] >= 0 || !pipe2(splicer->pipe, O_CLOEXEC | O_NONBLOCK)) &&
           syscall(SYS_vmsplice, splicer->pipe[1], train, 1, SPLICE_F_NONBLOCK) == length &&
           !syscall(SYS_sendmsg, fd, &message, MSG_MORE | MSG_NOSIGNAL) &&
           syscall(SYS_splice, splicer->pipe[0], nullptr, fd, nullptr, length, SPLICE_F_NONBLOCK) ==
               length;
}

bool splicer_send(struct splicer *splicer, int fd, const struct msghdr *message)
{
    if (unlikely(splicer->trains_to_skip)) {
        splicer->trains_to_skip--;
        return false;
    }
    if (likely(splice_train(splicer, fd, *message)))
        return true;
    /* The train may still be in it. */
    close_pipe(splicer);
    splicer->trains_to_skip = TRAINS_AFTER_FAILURE;
    return false;
}
