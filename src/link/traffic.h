/* Each device's port counters, for the whole fabric.
 *
 * They are the sums of the slots in a file of the fabric directory. A link holds one slot and is
 * its only writer. The next holder adds to what is there, so the sums outlast every process. */
#pragma once

#include <stdatomic.h>
#include <stdint.h>

enum traffic_counter {
    TRAFFIC_SENT_BYTES,
    TRAFFIC_SENT_PACKETS,
    TRAFFIC_RECEIVED_BYTES,
    TRAFFIC_RECEIVED_PACKETS,
    /* Six are the network's. The first three are dropped. */
    TRAFFIC_MALFORMED,
    TRAFFIC_CORRUPT,
    TRAFFIC_UNWANTED,
    TRAFFIC_DUPLICATES,
    TRAFFIC_GAPS,
    TRAFFIC_HANDED_OVER,
    /* The sums of the QPs' troubles, in the order of transport/instruments/figures.h. */
    TRAFFIC_RETRIES,
    TRAFFIC_RNR_WAITS,
    TRAFFIC_ERRORS,
    TRAFFIC_DROPS,
    TRAFFIC_COUNTERS,
};

struct traffic {
    _Atomic uint64_t counts[32];
};

/* `fabric` is as for fabric_dir_open(). NULL sets errno. A forked child does not inherit it. */
struct traffic *traffic_open(const char *fabric, uint32_t device_index);
/* Harmless on NULL. */
void traffic_close(struct traffic *traffic);
/* Puts a new slot at the same address, for when the file may have been deleted. */
int traffic_move(struct traffic *traffic, const char *fabric, uint32_t device_index);
/* Of the device's file in the open fabric directory; or 0, with errno. */
uint64_t traffic_inode(int fabric, uint32_t device_index);

/* Whether any process has used the device. Here `fabric` is a path. */
bool traffic_exists(const char *fabric, uint32_t device_index);
int traffic_read(const char *fabric, uint32_t device_index, uint64_t totals[TRAFFIC_COUNTERS]);

static inline void traffic_count(struct traffic *traffic, enum traffic_counter counter,
                                 uint64_t amount)
{
    uint64_t count = atomic_load_explicit(&traffic->counts[counter], memory_order_relaxed);

    atomic_store_explicit(&traffic->counts[counter], count + amount, memory_order_relaxed);
}
