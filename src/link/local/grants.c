/* Writing into a peer's memory within what it has granted: through a mapping of its arena,
 * or else through /proc/PID/mem. */
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/copy.h"
#include "base/system.h"
#include "base/threads.h"
#include "link/local/peer.h"

#define PEEK(field) atomic_load_explicit(&(field), memory_order_relaxed)
#define POKE(field, value) atomic_store_explicit(&(field), value, memory_order_relaxed)

static uint32_t grant_index(uint32_t qpn, uint32_t key)
{
    return (qpn + (key >> 8)) % RING_GRANTS;
}

static struct shared_grant *grant_slot(struct ring *ring, uint32_t qpn, uint32_t key)
{
    return &ring->grants[grant_index(qpn, key)];
}

static void write_grant(struct shared_grant *shared, const struct link_grant *grant)
{
    uint32_t version = PEEK(shared->version);

    POKE(shared->version, version + 1);
    /* Pairs with the fence in read_grant(). */
    atomic_thread_fence(memory_order_release);
    POKE(shared->qpn, grant->qpn);
    POKE(shared->source_qpn, grant->source_qpn);
    POKE(shared->arena_offset, grant->arena_offset);
    POKE(shared->key, grant->key);
    POKE(shared->longest_write, grant->longest_write);
    POKE(shared->iova, grant->iova);
    POKE(shared->length, grant->length);
    POKE(shared->host_address, grant->host_address);
    /* Pairs with the acquire in read_grant(). */
    atomic_store_explicit(&shared->version, version + 2, memory_order_release);
}

static ALWAYS_INLINE bool read_grant(struct shared_grant *shared, struct link_grant *grant)
{
    /* Pairs with the release in write_grant(). */
    uint32_t version = atomic_load_explicit(&shared->version, memory_order_acquire);

    grant->qpn = PEEK(shared->qpn);
    grant->source_qpn = PEEK(shared->source_qpn);
    grant->arena_offset = PEEK(shared->arena_offset);
    grant->key = PEEK(shared->key);
    grant->longest_write = PEEK(shared->longest_write);
    grant->iova = PEEK(shared->iova);
    grant->length = PEEK(shared->length);
    grant->host_address = PEEK(shared->host_address);
    /* Pairs with the fence in write_grant(). */
    atomic_thread_fence(memory_order_acquire);
    return version % 2 == 0 && version == PEEK(shared->version);
}

static void give(struct link *link, const struct link_grant *grant)
{
    struct peer *peer = local_of(link)->receiving;
    struct inbound *in = &peer->in;
    struct shared_grant *shared = grant_slot(in->ring, grant->qpn, grant->key);

    if (grant->arena_offset != UINT64_MAX && !peer->arena.offered)
        peer_arena_offer(local_of(link), peer);
    in->has_grants = true;
    if (PEEK(shared->qpn) != grant->qpn || PEEK(shared->key) != grant->key)
        write_grant(shared, grant);
}

static bool has_hung_up(const struct peer *peer)
{
    struct pollfd socket = {peer->socket, POLLRDHUP, 0};

    return poll(&socket, 1, 0) == 1;
}

/* Also waits for a write whose grant has been displaced by another since it began. */
static void revoke_from(struct peer *peer, uint32_t qpn, uint32_t key)
{
    struct ring *ring = peer->in.ring;

    for (struct shared_grant *shared = ring->grants; shared < ring->grants + RING_GRANTS; shared++)
        if (qpn ? PEEK(shared->qpn) == qpn : PEEK(shared->key) == key)
            write_grant(shared, &(struct link_grant){});

    /* With the fence in place(): it sees that the grant is gone, or we see that it is busy. */
    atomic_thread_fence(memory_order_seq_cst);
    /* These loads pair with the release in place(). */
    uint32_t placing = atomic_load_explicit(&ring->placing, memory_order_acquire);
    for (unsigned steps = 0;
         placing % 2 && atomic_load_explicit(&ring->placing, memory_order_acquire) == placing &&
         !has_hung_up(peer);)
        wait_step(&steps);
}

static void revoke_all(struct link *link, uint32_t qpn, uint32_t key)
{
    DEFER_CANCELLATION;

    for_each_peer (peer, local_of(link))
        if (peer->in.has_grants)
            revoke_from(peer, qpn, key);
}

/* The open file belongs to the address space, whatever later becomes of the process number. That
 * number may mean another process to our /proc, so the nonce has the last word. */
static COLD void open_memory(struct peer *peer)
{
    DEFER_CANCELLATION;
    struct ucred owner;
    socklen_t size = sizeof(owner);
    char path[32];
    uint64_t nonce;

    peer->memory.tried = true;
    if (getsockopt(peer->socket, SOL_SOCKET, SO_PEERCRED, &owner, &size))
        return;
    (void)snprintf(path, sizeof(path), "/proc/%d/mem", owner.pid);

    int fd = open(path, O_RDWR | O_CLOEXEC);
    if (fd >= 0 &&
        pread(fd, &nonce, sizeof(nonce), (off_t)peer->memory.nonce_address) == sizeof(nonce) &&
        nonce == peer->memory.nonce)
        peer->memory.fd = fd;
    else
        close_if_open(fd);
}

static bool seems_in_arena(const struct peer *peer, uint32_t dest_qpn, uint32_t key)
{
    return PEEK(grant_slot(peer->out.ring, dest_qpn, key)->key) == key &&
           PEEK(grant_slot(peer->out.ring, dest_qpn, key)->arena_offset) != UINT64_MAX;
}

/* Its descriptor was sent before the grant, and our thread may not yet have run to take it. Returns
 * the peer, unless it turns out to have gone. */
static COLD struct peer *seek_arena(struct link *link, struct peer *peer, uint32_t dest_qpn)
{
    peer->arena.sought = true;
    local_link_meet_peers(link);
    return local_route(local_of(link), dest_qpn);
}

/* A system call beats only a wake-up; a mapping beats the ring too. */
static bool worth_trying(struct link *link, uint32_t dest_qpn, uint32_t key)
{
    struct peer *peer = local_route(local_of(link), dest_qpn);

    if (peer && seems_in_arena(peer, dest_qpn, key)) {
        if (unlikely(peer->arena.fd < 0 && !peer->arena.sought))
            peer = seek_arena(link, peer, dest_qpn);
        if (peer && peer->arena.fd >= 0)
            return true;
    }
    if (!peer || peer_is_watching(peer))
        return false;
    if (unlikely(!peer->memory.tried))
        open_memory(peer);
    return peer->memory.fd >= 0;
}

static bool write_at(int fd, uint64_t address, const uint8_t *data, size_t length)
{
    /* A system call is no fence. Its partner is as for store_word(). */
    atomic_thread_fence(memory_order_release);
    /* Not pwrite(): that is a cancellation point. */
    return !length || syscall(SYS_pwrite64, fd, data, length, address) == (long)length;
}

static bool write_by_kernel(struct peer_memory *memory, uint64_t address, const uint8_t *data,
                            size_t length)
{
    size_t tail = kernel_copy_tail(address, length);
    size_t body = length - tail;
    uint64_t start = clock_now();

    if (start < memory->isolated_from)
        return false;

    bool written = write_at(memory->fd, address, data, body) &&
                   write_at(memory->fd, address + body, data + body, tail);
    /* A reply takes about as long as the write did. A write that comes much sooner is part of a
     * stream, for which one wake-up is cheaper than a system call each. */
    uint64_t end = clock_now();
    memory->isolated_from = end + (end - start) / 4;
    return written;
}

static ALWAYS_INLINE bool write_granted(struct peer *peer, uint32_t source_qpn, uint32_t dest_qpn,
                                        const struct packet_target *target, const uint8_t *data)
{
    uint32_t index = grant_index(dest_qpn, target->key);
    struct arena_window *window = &peer->arena.windows[index];
    struct link_grant grant;

    if (!read_grant(&peer->out.ring->grants[index], &grant) || grant.qpn != dest_qpn ||
        grant.source_qpn != source_qpn || grant.key != target->key ||
        target->length > grant.longest_write ||
        !range_contains(grant.iova, grant.length, target->address, target->length))
        return false;

    uint64_t offset = target->address - grant.iova;
    if (grant.arena_offset == UINT64_MAX || peer->arena.fd < 0)
        return write_by_kernel(&peer->memory, grant.host_address + offset, data, target->length);
    if (unlikely(window->offset != grant.arena_offset || window->length != grant.length))
        peer_arena_map(peer, window, &grant);
    if (likely(window->start))
        copy_tail_last(window->start + offset, data, target->length, COPY_BY_LIBC);
    return window->start;
}

/* The target takes no part. */
static void count_both_ends(struct traffic *traffic, uint32_t length)
{
    traffic_count(traffic, TRAFFIC_SENT_BYTES, length);
    traffic_count(traffic, TRAFFIC_SENT_PACKETS, 1);
    traffic_count(traffic, TRAFFIC_RECEIVED_BYTES, length);
    traffic_count(traffic, TRAFFIC_RECEIVED_PACKETS, 1);
}

static bool place(struct link *link, uint32_t source_qpn, uint32_t dest_qpn,
                  const struct packet_target *target, const uint8_t *data)
{
    struct peer *peer = local_route(local_of(link), dest_qpn);
    atomic_uint *placing = &peer->out.ring->placing;
    uint32_t busy = PEEK(*placing) | 1;

    POKE(*placing, busy);
    /* Pairs with the fence in revoke_from(). */
    atomic_thread_fence(memory_order_seq_cst);
    bool placed = write_granted(peer, source_qpn, dest_qpn, target, data);
    /* Pairs with the acquires in revoke_from(). */
    atomic_store_explicit(placing, busy + 1, memory_order_release);
    if (placed)
        count_both_ends(local_of(link)->traffic, target->length);
    return placed;
}

const struct link_shortcut_ops grants_ops = {
    .worth_trying = worth_trying,
    .place = place,
    .grant = give,
    .revoke = revoke_all,
};
