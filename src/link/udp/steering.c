/* The lanes of a host share the port by SO_REUSEPORT, and a small BPF program picks the socket for
 * each datagram by its QP number. Any lane hands on what is not its own, so this is only for speed,
 * and so that a stopped process holds no other's packets.
 *
 * The program names a socket by its index, which the kernel does not reveal: a new socket comes
 * last, and the last moves into the place of one that closes. So a roll call sends a datagram to
 * each index in turn. Each member writes its blocks of numbers into the roll at the index that it
 * hears, and installs the program that the roll then calls for. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/filter.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/pages.h"
#include "base/system.h"
#include "link/fabric_dir.h"
#include "link/roce/headers.h"
#include "link/udp/socket.h"

#define ENTRY_SIZE sizeof(((struct steering *)0)->blocks)
/* For members that have joined and not yet written. */
#define SPARE_CALLS 8
#define CALL_INTERVAL (20 * MILLISECOND)
/* The kernel's default limit on a program's size allows about this many. */
#define MOST_BLOCKS 768
/* Past the headers, a management datagram's own, and its sender's identifier. */
#define REMOTE_ID_OFFSET (BTH_SIZE + DETH_SIZE + 24 + 4)
/* The kernel then chooses by the addresses and ports. */
#define NO_CHOICE UINT32_MAX

int steering_open_roll(const struct udp_options *options)
{
    struct stat network;
    char name[64];

    /* Containers may share a fabric and not a network. */
    if (stat("/proc/self/ns/net", &network))
        return -errno;
    (void)snprintf(name, sizeof(name), "roll-%ju-%u", (uintmax_t)network.st_ino,
                   options->interface);
    return fabric_file_open(options->fabric, name);
}

int steering_enrol(int roll)
{
    return fcntl(roll, F_OFD_SETLK, &(struct flock){.l_type = F_RDLCK}) ? -errno : 0;
}

bool steering_has_others(int roll)
{
    struct flock lock = {.l_type = F_WRLCK};

    return !fcntl(roll, F_OFD_GETLK, &lock) && lock.l_type != F_UNLCK;
}

static uint32_t entry_count(const struct steering *steering)
{
    struct stat file;

    return fstat(steering->roll, &file) ? 0 : file.st_size / ENTRY_SIZE;
}

struct program {
    uint32_t length;
    struct sock_filter steps[16 + 2 * MOST_BLOCKS];
};

static void add_steps(struct program *program, const struct sock_filter *steps, size_t size)
{
    if (program->length * sizeof(*steps) + size > sizeof(program->steps))
        return;
    memcpy(program->steps + program->length, steps, size);
    program->length += size / sizeof(*steps);
}

#define ADD_STEPS(program, ...)                                                                    \
    add_steps(program, (struct sock_filter[]){__VA_ARGS__},                                        \
              sizeof((struct sock_filter[]){__VA_ARGS__}))

/* Leaves a block's number in A, and in X the answer if no member has that block. A request for a
 * connection goes to one at random, so that if that one is stopped, the next attempt fares better.
 */
static void begin_program(struct program *program, uint32_t entries)
{
    const uint32_t block_shift = __builtin_ctz(BLOCK_NUMBERS);

    // clang-format off
    ADD_STEPS(program,
        BPF_STMT(BPF_LD | BPF_B | BPF_ABS, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, OPCODE_ROLL_CALL, 0, 2),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, BTH_PSN_OFFSET),
        BPF_STMT(BPF_RET | BPF_A, 0),

        BPF_STMT(BPF_LDX | BPF_IMM, NO_CHOICE),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, BTH_QPN_OFFSET),
        BPF_STMT(BPF_ALU | BPF_AND | BPF_K, QPN_MASK),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, MANAGEMENT_QPN, 0, 5),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, SKF_AD_OFF + SKF_AD_RANDOM),
        BPF_STMT(BPF_ALU | BPF_MOD | BPF_K, max_u32(entries, 1)),
        BPF_STMT(BPF_MISC | BPF_TAX, 0),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, REMOTE_ID_OFFSET),
        BPF_STMT(BPF_ALU | BPF_RSH | BPF_K, COMM_ID_SHIFT),

        BPF_STMT(BPF_ALU | BPF_RSH | BPF_K, block_shift));
    // clang-format on
}

/* A member's index only ever falls, so of two entries with one block the first is right. */
static void compose(const struct steering *steering, struct program *program)
{
    uint32_t entries = entry_count(steering);
    uint16_t blocks[LANE_BLOCKS];

    program->length = 0;
    begin_program(program, entries);
    for (uint32_t index = 0; index < entries; index++) {
        if (pread(steering->roll, blocks, ENTRY_SIZE, (off_t)(index * ENTRY_SIZE)) != ENTRY_SIZE)
            break;
        for (size_t i = 0; i < LANE_BLOCKS && blocks[i]; i++)
            ADD_STEPS(program, BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, blocks[i], 0, 1),
                      BPF_STMT(BPF_RET | BPF_K, index));
    }
    program->length = min_u32(program->length, ARRAY_SIZE(program->steps) - 2);
    ADD_STEPS(program, BPF_STMT(BPF_MISC | BPF_TXA, 0), BPF_STMT(BPF_RET | BPF_A, 0));
}

/* Members take no lock. Each looks at the roll again after it has installed a program, so the last
 * to do so has seen every change. */
static void install(const struct udp *udp)
{
    struct program *programs = pages_alloc(2 * sizeof(*programs));

    if (!programs)
        return;
    compose(&udp->steering, &programs[0]);
    do {
        struct sock_fprog code = {programs[0].length, programs[0].steps};

        setsockopt(udp->fd, SOL_SOCKET, SO_ATTACH_REUSEPORT_CBPF, &code, sizeof(code));
        programs[1] = programs[0];
        compose(&udp->steering, &programs[0]);
    } while (memcmp(&programs[0], &programs[1], sizeof(*programs)) != 0);
    pages_free(programs, 2 * sizeof(*programs));
}

static void sign(const struct udp *udp)
{
    const struct steering *steering = &udp->steering;
    off_t place = (off_t)(steering->index * ENTRY_SIZE);
    uint16_t written[LANE_BLOCKS];
    DEFER_CANCELLATION;

    if (pread(steering->roll, written, ENTRY_SIZE, place) == ENTRY_SIZE &&
        !memcmp(written, steering->blocks, ENTRY_SIZE))
        return;
    if (pwrite(steering->roll, steering->blocks, ENTRY_SIZE, place) == ENTRY_SIZE)
        install(udp);
}

void udp_add_numbers(struct wire *wire, uint32_t first)
{
    struct steering *steering = &udp_of(wire)->steering;

    steering->blocks[steering->block_count++] = first / BLOCK_NUMBERS;
    if (steering->knows_index)
        sign(udp_of(wire));
}

void steering_call_roll(struct udp *udp)
{
    DEFER_CANCELLATION;
    uint8_t bytes[MOST_HEADERS];
    struct headers headers = {.own_opcode = OPCODE_ROLL_CALL};
    struct train train = {{udp->options.address, udp->options.address}, bytes, BTH_SIZE, BTH_SIZE};
    uint32_t calls = entry_count(&udp->steering) + SPARE_CALLS;

    install(udp);
    for (; headers.packet.psn < calls; headers.packet.psn++) {
        headers_write(&headers, bytes);
        trains_send(&udp->wire, &train, 1);
    }
    udp->steering.called_at = clock_now();
}

void udp_restore_roll(struct wire *wire)
{
    struct udp *udp = udp_of(wire);
    int roll = fabric_file_is_deleted(udp->steering.roll) ? steering_open_roll(&udp->options) : -1;

    if (roll < 0 || steering_enrol(roll)) {
        close_if_open(roll);
        return;
    }
    close_if_open(udp->steering.roll);
    udp->steering.roll = roll;
    if (udp->steering.knows_index)
        sign(udp);
}

void steering_note_stray(struct wire *wire)
{
    struct udp *udp = udp_of(wire);

    if (clock_now() - udp->steering.called_at > CALL_INTERVAL)
        steering_call_roll(udp);
}

/* A call to an index that no socket has goes to any. But a socket's own is the lowest that it
 * hears. */
bool steering_hear(struct udp *udp, const struct train *train)
{
    struct steering *steering = &udp->steering;
    struct headers headers;

    if (likely(train->length != BTH_SIZE) ||
        !gids_equal(&train->route.source, &train->route.destination) ||
        !headers_read(&headers, train->bytes, BTH_SIZE) || headers.own_opcode != OPCODE_ROLL_CALL)
        return false;
    /* A forged call to a high index would make the roll, and every later call of it, huge. */
    if (steering->knows_index ? headers.packet.psn <= steering->index
                              : headers.packet.psn < entry_count(steering) + SPARE_CALLS) {
        steering->knows_index = true;
        steering->index = headers.packet.psn;
        sign(udp);
    }
    return true;
}
