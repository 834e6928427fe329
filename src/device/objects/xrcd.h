/* XRC domains. */
#pragma once

#include "device/context.h"

struct xrcd {
    struct object object;
    uint64_t name; /* of its file; 0 for a private domain */
    int file;      /* keeps the inode, which the name is made from; or -1 */
    uint32_t openings;
};

/* `fd` is -1 for a private domain, and `flags` are those of open(). */
int xrcd_open(struct context *context, int fd, int flags, struct xrcd **opened);
int xrcd_close(struct xrcd *xrcd);
