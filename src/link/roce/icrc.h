/* The invariant CRC, which ends each datagram and also covers its IP and UDP headers. */
#pragma once

#include "link/address.h"

#define ICRC_SIZE 4

/* What icrc_check() remembers for each of a few lengths. */
struct icrc_cache {
    struct {
        uint32_t length;
        uint32_t factor;
    } each[16];
};

/* `length` includes the ICRC, and at least a base header before it. */
void icrc_write(const struct route *route, uint16_t ip_id, uint8_t *datagram, uint32_t length);
/* Makes a whole datagram of headers, and of data from elsewhere that needs no padding. */
void icrc_assemble(const struct route *route, uint16_t ip_id, uint8_t *datagram, uint32_t length,
                   const uint8_t *headers, uint32_t headers_size, const uint8_t *data);
/* A socket does not show IPv4's identification field. So this tries `likely_ip_id`, and then
 * accepts a CRC that any other would explain, which leaves 16 bits of checking. */
bool icrc_check(struct icrc_cache *cache, const struct route *route, uint16_t likely_ip_id,
                const uint8_t *datagram, uint32_t length);
