/*
 * Timed traffic whose data is checked. Both sides call each function together, and the leader
 * gets the figure. Each lasts about `duration_ns` at most, however slow the machine is.
 */
#pragma once

#include <stdint.h>

#include "connection.h"

/*
 * The median latency of 8 bytes, in ns. As in perftest, it is half the round trip of a ping-pong
 * for a send or a write, and the time to the completion for a read or a fetch-and-add.
 */
double measure_latency(struct connection *connection, enum ibv_wr_opcode opcode,
                       uint64_t duration_ns);

/* Messages a second, in a stream of sends, writes or reads. `size` is a multiple of 8. */
double measure_rate(struct connection *connection, enum ibv_wr_opcode opcode, uint32_t size,
                    uint64_t duration_ns);
