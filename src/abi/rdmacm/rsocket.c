/* The rsockets calls of librdmacm.so.1. No rsocket can be made, so every descriptor that a program
 * waits for is an ordinary one. */
#include <rdma/rsocket.h>

#include "abi/unsupported.h"

int rpoll(struct pollfd *fds, nfds_t nfds, int timeout)
{
    return poll(fds, nfds, timeout);
}

int rselect(int nfds, fd_set *readfds, fd_set *writefds, fd_set *exceptfds, struct timeval *timeout)
{
    return select(nfds, readfds, writefds, exceptfds, timeout);
}

UNSUPPORTED_AT("RDMACM_1.0", MINUS_ONE, raccept);
UNSUPPORTED_AT("RDMACM_1.0", MINUS_ONE, rbind);
UNSUPPORTED_AT("RDMACM_1.0", MINUS_ONE, rclose);
UNSUPPORTED_AT("RDMACM_1.0", MINUS_ONE, rconnect);
UNSUPPORTED_AT("RDMACM_1.0", MINUS_ONE, rfcntl);
UNSUPPORTED_AT("RDMACM_1.0", MINUS_ONE, rgetpeername);
UNSUPPORTED_AT("RDMACM_1.0", MINUS_ONE, rgetsockname);
UNSUPPORTED_AT("RDMACM_1.0", MINUS_ONE, rgetsockopt);
UNSUPPORTED_AT("RDMACM_1.0", MINUS_ONE, riomap);
UNSUPPORTED_AT("RDMACM_1.0", MINUS_ONE, riounmap);
UNSUPPORTED_AT("RDMACM_1.0", MINUS_ONE, riowrite);
UNSUPPORTED_AT("RDMACM_1.0", MINUS_ONE, rlisten);
UNSUPPORTED_AT("RDMACM_1.0", MINUS_ONE, rread);
UNSUPPORTED_AT("RDMACM_1.0", MINUS_ONE, rreadv);
UNSUPPORTED_AT("RDMACM_1.0", MINUS_ONE, rrecv);
UNSUPPORTED_AT("RDMACM_1.0", MINUS_ONE, rrecvfrom);
UNSUPPORTED_AT("RDMACM_1.0", MINUS_ONE, rrecvmsg);
UNSUPPORTED_AT("RDMACM_1.0", MINUS_ONE, rsend);
UNSUPPORTED_AT("RDMACM_1.0", MINUS_ONE, rsendmsg);
UNSUPPORTED_AT("RDMACM_1.0", MINUS_ONE, rsendto);
UNSUPPORTED_AT("RDMACM_1.0", MINUS_ONE, rsetsockopt);
UNSUPPORTED_AT("RDMACM_1.0", MINUS_ONE, rshutdown);
UNSUPPORTED_AT("RDMACM_1.0", MINUS_ONE, rsocket);
UNSUPPORTED_AT("RDMACM_1.0", MINUS_ONE, rwrite);
UNSUPPORTED_AT("RDMACM_1.0", MINUS_ONE, rwritev);
UNSUPPORTED_AT("RDMACM_1.5", MINUS_ONE, repoll_create);
UNSUPPORTED_AT("RDMACM_1.5", MINUS_ONE, repoll_ctl);
UNSUPPORTED_AT("RDMACM_1.5", MINUS_ONE, repoll_wait);
