/* What the product finds in place of the machine: a clock and random numbers that repeat, ports
 * with made-up addresses, no threads, no IP sockets and a silent log. The linker puts them there
 * (--wrap, in meson.build). */
#pragma once

#include "base/compiler.h"
#include "link/address.h"

/* Declares a stand-in, with the type of the function that it stands in for. */
#define STAND_IN(name) typeof(name) __wrap_##name, __real_##name

[[noreturn]] void report_broken(const char *condition, const char *file, int line);
#define require(condition)                                                                         \
    (likely(condition) ? (void)0 : report_broken(#condition, __FILE__, __LINE__))

/* A device is on the host that the low byte of its GUID names. */
#define HOSTS 2
#define INTERFACE "lo"
#define IPV6_GID_INDEX 0
#define IPV4_GID_INDEX 1

extern struct world {
    uint64_t now;
    uint64_t random;
    uint32_t lines_logged;
    bool forgets_once;  /* pthread_once() runs its function every time */
    uint64_t successes; /* of all inputs so far, by each target's own measure */
} world;

/* Before each input. */
void world_reset(void);
/* Lets from a nanosecond to minutes pass, as the input says. */
void world_wait(void);

/* Hosts count from 1. */
const char *fabric_of_host(uint32_t host);
struct gid gid_of_host(uint32_t host, bool ipv4);

static inline uint32_t host_of_gid(const struct gid *gid)
{
    return gid->bytes[sizeof(*gid) - 1];
}
