/* What each side of a connection says on its socket, and the descriptors that come with that. */
#pragma once

#include <stdint.h>

enum hello_load {
    BRINGS_RINGS,
    /* These have only one file. */
    BRINGS_ARENA, /* in a later message */
    BRINGS_ORDER, /* plus its kind; from a command, which is no peer */
};

struct hello {
    uint32_t version; /* first in every version */
    uint32_t load;
    uint64_t id;
    uint64_t nonce;
    uint64_t nonce_address;
};

enum hello_fd {
    HELLO_RING, /* the one that the speaker fills */
    HELLO_BOARD,
    HELLO_DOORBELL,
    HELLO_FDS,
};

/* Without `fds`, only tells our version to a peer that has another. */
int hello_send(int socket, const struct hello *hello, const int fds[HELLO_FDS]);
/* Fails with -EAGAIN if it is too early, -EPIPE if the peer is gone, -EPROTO if it has another
 * version, and -EMFILE if we had no room for the descriptors. */
int hello_receive(int socket, struct hello *hello, int fds[HELLO_FDS]);

int hello_send_file(int socket, enum hello_load load, int fd);
