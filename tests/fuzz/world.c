#include "world.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/log.h"
#include "base/system.h"
#include "base/threads.h"
#include "device/lane/progress.h"
#include "input.h"
#include "link/tap/faults.h"

#define NETWORK_MTU 1024

STAND_IN(clock_gettime);
STAND_IN(log_line);
STAND_IN(port_init);
STAND_IN(pthread_create);
STAND_IN(pthread_join);
STAND_IN(pthread_once);
STAND_IN(random_u64);
STAND_IN(socket);
STAND_IN(wait_step);

struct world world = {.now = SECOND};

void report_broken(const char *condition, const char *file, int line)
{
    (void)fprintf(stderr, "%s:%d: this does not hold: %s\n", file, line, condition);
    abort();
}

void world_reset(void)
{
    world.random = 0;
}

void world_wait(void)
{
    world.now += UINT64_C(1) << take_below(38);
}

/* In the working directory. */
const char *fabric_of_host(uint32_t host)
{
    return host == 1 ? "fabric-1" : "fabric-2";
}

/* From the ranges that are kept for documentation. */
struct gid gid_of_host(uint32_t host, bool ipv4)
{
    return ipv4 ? gid_of_ipv4(htonl(0xc0000200 + host))
                : (struct gid){{0x20, 0x01, 0x0d, 0xb8, [15] = host}};
}

int __wrap_port_init(struct port *port, const struct device *device)
{
    uint32_t host = (uint8_t)device->guid;
    struct port_addresses *addresses = &port->addresses;

    *port = (struct port){.link_layer = device->model->link_layer,
                          .mtu = device->interface ? NETWORK_MTU : device->model->limits->mtu,
                          .interfaces = {1, 1},
                          .uplink = !!device->interface,
                          .uplink_gid = gid_of_host(host, true)};
    if (port->link_layer == LINK_LAYER_ETHERNET) {
        addresses->gids[addresses->gid_count++] = gid_of_host(host, false);
        addresses->gids[addresses->gid_count++] = gid_of_host(host, true);
        addresses->gids[addresses->gid_count++] = gid_of_ipv4(htonl(INADDR_LOOPBACK));
    } else {
        addresses->lid = device->index + 1;
        addresses->gids[addresses->gid_count++] =
            port->uplink ? port->uplink_gid : gid_of_lid(addresses->lid);
    }
    return 0;
}

int __wrap_socket(int family, int type, int protocol)
{
    errno = EAFNOSUPPORT;
    return family == AF_UNIX ? __real_socket(family, type, protocol) : -1;
}

/* libFuzzer's own calls come here too, and to the next two. */
int __wrap_clock_gettime(clockid_t clock, struct timespec *time)
{
    if (clock != CLOCK_MONOTONIC)
        return __real_clock_gettime(clock, time);
    *time = clock_timespec(++world.now);
    return 0;
}

int __wrap_pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
                          void *(*body)(void *), void *argument)
{
    *thread = 0;
    return body == progress_run ? 0 : __real_pthread_create(thread, attributes, body, argument);
}

int __wrap_pthread_join(pthread_t thread, void **result)
{
    return thread ? __real_pthread_join(thread, result) : 0;
}

int __wrap_pthread_once(pthread_once_t *once, void (*function)(void))
{
    if (!world.forgets_once)
        return __real_pthread_once(once, function);
    function();
    return 0;
}

void __wrap_wait_step(unsigned *steps)
{
    ++*steps;
    world.now += 10 * MILLISECOND;
}

uint64_t __wrap_random_u64(void)
{
    return dice_throw(1, 0, world.random++);
}

/* The line is still made, so that the sanitizers see its arguments. */
void __wrap_log_line(const char *format, ...)
{
    char line[1024];
    va_list arguments;

    va_start(arguments, format);
    (void)vsnprintf(line, sizeof(line), format, arguments);
    va_end(arguments);
    world.lines_logged++;
}
