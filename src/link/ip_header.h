/* A route as an IP header, and as the global route header that a receive buffer shows. */
#pragma once

#include "link/address.h"

/* Sums of several parts add up, if all but the last have even lengths. */
uint64_t internet_sum(const void *bytes, size_t length);
uint16_t internet_checksum(uint64_t sum);

/* For `length` bytes that follow it. IPv4 is always for UDP. Returns its size. */
size_t route_write_ip_header(const struct route *route, uint8_t protocol, uint16_t id,
                             uint32_t length, uint8_t *to);
/* The same, with zeros for IPv4's checksum. */
size_t route_write_unchecked_ip_header(const struct route *route, uint8_t protocol, uint16_t id,
                                       uint32_t length, uint8_t *to);
/* The header that a receive buffer shows for a datagram with `length` bytes of data. */
void route_write_grh(const struct route *route, uint32_t length, bool immediate,
                     uint8_t grh[GRH_SIZE]);
/* The inverse: fills in the GIDs, flow label, traffic class and hop limit. */
void route_read_grh(struct route *route, const uint8_t grh[GRH_SIZE]);
