/*
 * The floors of bandwidth between two processes: a stream by one mechanism and nothing else.
 * The receiver prints MiB a second.
 */
#include <err.h>
#include <libdeflate.h>
#include <netinet/in.h>
#include <netinet/udp.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "base/clock.h"
#include "base/copy.h"
#include "demo/partner.h"
#include "link/local/shared.h"
#include "pin.h"
#include "sockets.h"

#define DURATION (100 * MILLISECOND)
#define MIB (1U << 20)
#define CHUNKS (RING_BULK_BYTES / RING_MAX_PAYLOAD)
#define DATAGRAM 4096
#define TRAIN (15 * DATAGRAM)
#define SOCKET_BUFFER (4 << 20)

struct shared {
    APART _Atomic uint64_t sent;
    APART _Atomic uint64_t taken;
    APART atomic_uint phase; /* each way of sending has one */
    alignas(4096) uint8_t chunks[CHUNKS][RING_MAX_PAYLOAD];
};

static struct shared *shared;
static int sockets[2];
alignas(4096) static uint8_t own[MIB];

static uint8_t *own_part(uint64_t chunk)
{
    return own + chunk * RING_MAX_PAYLOAD % MIB;
}

static void put_chunk(unsigned phase)
{
    uint64_t chunk = shared->sent;

    if (chunk - shared->taken == CHUNKS)
        return;
    copy_long(shared->chunks[chunk % CHUNKS], own_part(chunk), RING_MAX_PAYLOAD, phase);
    atomic_store_explicit(&shared->sent, chunk + 1, memory_order_release);
}

static size_t take_chunk(void)
{
    uint64_t chunk = shared->taken;

    if (chunk == shared->sent)
        return 0;
    copy_long(own_part(chunk), shared->chunks[chunk % CHUNKS], RING_MAX_PAYLOAD,
              shared->phase == COPY_BY_LINES ? COPY_BY_LINES : COPY_BY_LIBC);
    atomic_store_explicit(&shared->taken, chunk + 1, memory_order_release);
    return RING_MAX_PAYLOAD;
}

static void sum_datagrams(size_t length)
{
    for (size_t at = 0; at < length; at += DATAGRAM)
        own[at] = libdeflate_crc32(0, own + at, DATAGRAM);
}

/* What finds no room is lost, and does not count. */
static void put_train(unsigned phase [[maybe_unused]])
{
    sum_datagrams(TRAIN);
    send(sockets[0], own, TRAIN, 0);
}

static size_t take_train(void)
{
    ssize_t length = recv(sockets[1], own, TRAIN, 0);

    sum_datagrams(length < 0 ? 0 : length);
    return length < 0 ? 0 : length;
}

static void set_option(int fd, int level, int name, int value)
{
    if (setsockopt(fd, level, name, &value, sizeof(value)))
        err(EXIT_FAILURE, "setsockopt");
}

static double rate_of(size_t (*take)(void))
{
    uint64_t start = clock_now();
    uint64_t bytes = 0;

    while (clock_now() - start < DURATION)
        bytes += take();
    return (double)bytes / MIB * SECOND / DURATION;
}

int main(int argc, char **argv)
{
    bool udp = argc == 5 && strcmp(argv[1], "udp") == 0;
    const unsigned phases = COPY_WAYS;
    double best = 0;

    if (!udp && (argc != 2 || strcmp(argv[1], "ring") != 0))
        errx(EXIT_FAILURE, "usage: bench-stream-floor ring\n"
                           "   or: bench-stream-floor udp ADDRESS OTHER_ADDRESS OTHER_NAMESPACE");
    shared =
        mmap(nullptr, sizeof(*shared), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED)
        err(EXIT_FAILURE, "mmap");
    if (udp) {
        open_sockets(sockets, argv + 2);
        set_option(sockets[0], SOL_UDP, UDP_SEGMENT, DATAGRAM);
        set_option(sockets[1], SOL_UDP, UDP_GRO, true);
        set_option(sockets[1], SOL_SOCKET, SO_RCVBUF, SOCKET_BUFFER);
    }

    struct partner partner = partner_fork();
    pin_to_one_cpu(!partner.we_lead);
    memset(own, 1, sizeof(own));
    partner_barrier(&partner);
    for (unsigned phase; (phase = shared->phase) < phases;) {
        if (partner.we_lead) {
            double rate = rate_of(udp ? take_train : take_chunk);

            best = rate > best ? rate : best;
            shared->phase++;
        } else {
            (udp ? put_train : put_chunk)(phase);
        }
    }
    partner_join(&partner);
    printf("%.1f\n", best);
    return EXIT_SUCCESS;
}
