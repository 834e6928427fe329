#include "link/tap/pcap.h"

#include <errno.h>
#include <fcntl.h>
#include <net/ethernet.h>
#include <netinet/udp.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/compiler.h"
#include "base/log.h"
#include "base/system.h"
#include "link/ip_header.h"
#include "link/roce/wire.h"

#define NANOSECOND_MAGIC 0xa1b23c4dU
#define MICROSECOND_MAGIC 0xa1b2c3d4U
#define PCAPNG_MAGIC 0x0a0d0d0aU
#define LINKTYPE_ETHERNET 1
#define USUAL_HOP_LIMIT 64

/* Locks on the file's bytes. */
enum {
    LOCK_OPENING,
    LOCK_WRITING,
    LOCK_FIRST_NAME
};

static const struct file_header {
    uint32_t magic;
    uint16_t version[2];
    uint32_t reserved[2];
    uint32_t longest_frame;
    uint32_t link_type;
} file_header = {NANOSECOND_MAGIC, {2, 4}, {}, PCAP_LONGEST_FRAME, LINKTYPE_ETHERNET};

struct record_header {
    uint32_t seconds;
    uint32_t nanoseconds;
    uint32_t length;
    uint32_t length_on_wire;
};

static int lock(int fd, int command, off_t place, short type)
{
    struct flock range = {.l_type = type, .l_start = place, .l_len = 1};

    while (fcntl(fd, command, &range))
        if (errno != EINTR)
            return -errno;
    return command == F_OFD_GETLK && range.l_type != F_UNLCK;
}

static off_t place_of_name(uint64_t name)
{
    return (off_t)(name >> 2) + LOCK_FIRST_NAME;
}

void pcap_hold_name(int fd, uint64_t name)
{
    lock(fd, F_OFD_SETLK, place_of_name(name), F_RDLCK);
}

bool pcap_name_is_held(int fd, uint64_t name)
{
    return lock(fd, F_OFD_GETLK, place_of_name(name), F_WRLCK) > 0;
}

uint64_t pcap_identity(int fd)
{
    struct stat file = {};

    fstat(fd, &file);
    return (file.st_dev * 0x9e3779b97f4a7c15U ^ file.st_ino << 1) | 1;
}

static bool is_a_capture(const struct file_header *header)
{
    return header->magic == NANOSECOND_MAGIC || header->magic == MICROSECOND_MAGIC ||
           header->magic == PCAPNG_MAGIC;
}

/* Returns what is wrong, or NULL. */
static const char *prepare(int fd, bool afresh)
{
    struct file_header found = {};
    struct stat file;

    if (fstat(fd, &file))
        return strerror(errno);
    if (!S_ISREG(file.st_mode))
        return "it is not a regular file, which many processes need in order to share it";
    if (lock(fd, F_OFD_SETLKW, LOCK_OPENING, F_WRLCK))
        return strerror(errno);

    ssize_t size = pread(fd, &found, sizeof(found), 0);
    bool emptied = !size || (afresh && !lock(fd, F_OFD_GETLK, LOCK_WRITING, F_WRLCK));
    if (size &&
        (emptied ? !is_a_capture(&found) : memcmp(&found, &file_header, sizeof(found)) != 0))
        return "it holds something else; remove it, or name another file";
    /* Packets carry the keys to memory. */
    if (emptied && (fchmod(fd, S_IRUSR | S_IWUSR) || ftruncate(fd, 0) ||
                    write(fd, &file_header, sizeof(file_header)) < 0))
        return strerror(errno);
    if (lock(fd, F_OFD_SETLK, LOCK_WRITING, F_RDLCK) ||
        lock(fd, F_OFD_SETLK, LOCK_OPENING, F_UNLCK))
        return strerror(errno);
    return nullptr;
}

int pcap_open(const char *path, bool afresh)
{
    DEFER_CANCELLATION;
    int fd = open(path, O_RDWR | O_APPEND | O_CREAT | O_CLOEXEC | O_NOCTTY, S_IRUSR | S_IWUSR);
    int error = fd < 0 ? errno : EIO;
    const char *problem = fd < 0 ? strerror(error) : prepare(fd, afresh);

    if (!problem)
        return fd;
    log_line("cannot capture to %s: %s", path, problem);
    close_if_open(fd);
    return -error;
}

/* Writing there would raise SIGXFSZ, and end the program. */
static bool passes_size_limit(const struct pcap_writer *writer)
{
    struct rlimit limit;
    struct stat file;

    return !getrlimit(RLIMIT_FSIZE, &limit) && limit.rlim_cur != RLIM_INFINITY &&
           !fstat(writer->fd, &file) && (rlim_t)file.st_size + writer->used > limit.rlim_cur;
}

void pcap_flush(struct pcap_writer *writer)
{
    int saved_errno = errno;

    if (writer->used && !writer->failed) {
        errno = ENOSPC; /* for a short write */
        if (passes_size_limit(writer))
            errno = EFBIG;
        /* Not write(): that is a cancellation point. */
        writer->failed = errno == EFBIG || syscall(SYS_write, writer->fd, writer->buffer,
                                                   writer->used) != writer->used;
        if (writer->failed)
            log_line("--pcap: this process captures no more: %s", strerror(errno));
    }
    writer->used = 0;
    errno = saved_errno;
}

/* Returns where the frame goes. */
static uint8_t *add_record(struct pcap_writer *writer, uint32_t length)
{
    uint64_t now = clock_read(CLOCK_REALTIME);
    struct record_header header = {now / SECOND, now % SECOND, length, length};

    if (writer->used + sizeof(header) + length > sizeof(writer->buffer))
        pcap_flush(writer);

    uint8_t *record = writer->buffer + writer->used;
    memcpy(record, &header, sizeof(header));
    writer->used += sizeof(header) + length;
    return record + sizeof(header);
}

void pcap_add_frame(struct pcap_writer *writer, const uint8_t *frame, uint32_t length)
{
    memcpy(add_record(writer, length), frame, length);
}

/* A group's is the standard one. Others are made up, as locally administered. */
static void write_mac(const struct gid *gid, uint8_t mac[ETH_ALEN])
{
    memcpy(mac, gid->bytes + sizeof(*gid) - ETH_ALEN, ETH_ALEN);
    if (!gid_is_multicast(gid))
        memcpy(mac, (uint8_t[]){0x02, 0x00}, 2);
    else if (gid_is_ipv4(gid))
        memcpy(mac, (uint8_t[]){0x01, 0x00, 0x5e, mac[3] & 0x7f}, 4);
    else
        memcpy(mac, (uint8_t[]){0x33, 0x33}, 2);
}

/* RoCE does without, but over IPv6 Wireshark would mark every packet. */
static uint16_t udp_checksum(const struct route *route, const struct udphdr *udp,
                             const uint8_t *datagram, uint32_t length)
{
    uint64_t sum = (uint64_t)udp->len + htons(IPPROTO_UDP) + internet_sum(udp, sizeof(*udp)) +
                   internet_sum(&route->source, sizeof(route->source)) +
                   internet_sum(&route->destination, sizeof(route->destination)) +
                   internet_sum(datagram, length);

    return internet_checksum(sum) ? internet_checksum(sum) : UINT16_MAX;
}

void pcap_add_datagram(struct pcap_writer *writer, const struct route *route, uint16_t ip_id,
                       const uint8_t *datagram, uint32_t length)
{
    bool ipv4 = gid_is_ipv4(&route->destination);
    struct ether_header ethernet = {.ether_type = htons(ipv4 ? ETHERTYPE_IP : ETHERTYPE_IPV6)};
    struct udphdr udp = {.source = htons(route->udp_port),
                         .dest = htons(ROCE_PORT),
                         .len = htons(sizeof(udp) + length)};
    struct route shown = *route;
    uint8_t ip[GRH_SIZE];

    shown.hop_limit = route->hop_limit ? route->hop_limit : USUAL_HOP_LIMIT;
    write_mac(&route->source, ethernet.ether_shost);
    write_mac(&route->destination, ethernet.ether_dhost);
    udp.check = ipv4 ? 0 : udp_checksum(route, &udp, datagram, length);

    size_t ip_size = route_write_ip_header(&shown, IPPROTO_UDP, ip_id, sizeof(udp) + length, ip);
    uint8_t *to = add_record(writer, sizeof(ethernet) + ip_size + sizeof(udp) + length);
    to = mempcpy(to, &ethernet, sizeof(ethernet));
    to = mempcpy(to, ip, ip_size);
    to = mempcpy(to, &udp, sizeof(udp));
    memcpy(to, datagram, length);
}
