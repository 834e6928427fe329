/* Each service has a range of offsets, which the ranges of its family, port and space enclose. A
 * wildcard binds the whole range of its family. A listener also holds a lock in the file's upper
 * half, whose length is the block of numbers that leads to it. */
#include "link/local/ports.h"

#include <errno.h>
#include <fcntl.h>

#include "base/system.h"
#include "link/fabric_dir.h"
#include "link/local/local.h"

#define ADDRESS_SPAN (INT64_C(1) << 15) /* more than any block, so that locks never touch */
#define ADDRESSES (INT64_C(1) << 20)
#define FAMILY_SPAN (ADDRESSES * ADDRESS_SPAN)
#define PORT_SPAN (4 * FAMILY_SPAN)
#define SERVICE_MASK ((1U << 25) - 1) /* enough to tell the port spaces apart */
#define LISTENERS (INT64_C(1) << 62)

int ports_open(const char *fabric)
{
    DEFER_CANCELLATION;

    return fabric_file_open(fabric, "ports");
}

static struct flock range_of(struct link_service service, short type)
{
    struct flock range = {
        .l_type = type, .l_start = (service.id & SERVICE_MASK) * PORT_SPAN, .l_len = PORT_SPAN};

    if (service.family != LINK_FAMILIES) {
        range.l_start += service.family * FAMILY_SPAN;
        range.l_len = FAMILY_SPAN;
    }
    if (service.address) {
        range.l_start += (service.address % (ADDRESSES - 1) + 1) * ADDRESS_SPAN;
        range.l_len = 1;
    }
    return range;
}

bool ports_overlap(struct link_service a, struct link_service b)
{
    struct flock first = range_of(a, F_WRLCK);
    struct flock second = range_of(b, F_WRLCK);

    return first.l_start - second.l_start < second.l_len &&
           second.l_start - first.l_start < first.l_len;
}

int ports_bind(int ports, struct link_service service, bool shared)
{
    struct flock range = range_of(service, shared ? F_RDLCK : F_WRLCK);

    if (!fcntl(ports, F_OFD_SETLK, &range))
        return 0;
    if (errno != EAGAIN)
        return -errno;
    fcntl(ports, F_OFD_GETLK, &range);
    return service.address && range.l_len == 1 ? -EADDRINUSE : -EADDRNOTAVAIL;
}

void ports_unbind(int ports, struct link_service service)
{
    struct flock range = range_of(service, F_UNLCK);

    fcntl(ports, F_OFD_SETLK, &range);
}

static struct flock sign_of(struct link_service service, short type, off_t length)
{
    struct flock sign = range_of(service, type);

    sign.l_start += LISTENERS;
    sign.l_len = length;
    return sign;
}

int ports_listen(int ports, struct link_service service, uint32_t number)
{
    enum link_family wanted = service.family;

    for (service.family = 0; service.family < LINK_FAMILIES; service.family++) {
        struct flock sign = number ? sign_of(service, F_WRLCK, number / BLOCK_NUMBERS)
                                   : sign_of(service, F_UNLCK, ADDRESS_SPAN);

        if ((wanted == service.family || wanted == LINK_FAMILIES) &&
            fcntl(ports, F_OFD_SETLK, &sign))
            return -errno;
    }
    return 0;
}

static uint32_t read_sign(int ports, struct link_service service)
{
    struct flock sign = sign_of(service, F_WRLCK, 1);

    if (fcntl(ports, F_OFD_GETLK, &sign) || sign.l_type == F_UNLCK)
        return 0;
    return (uint32_t)sign.l_len * BLOCK_NUMBERS & QPN_MASK;
}

uint32_t ports_find_listener(int ports, struct link_service service)
{
    uint32_t number = read_sign(ports, service);

    service.address = 0;
    return number ? number : read_sign(ports, service);
}
