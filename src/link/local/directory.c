#include "link/local/directory.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/pages.h"
#include "base/system.h"
#include "link/fabric_dir.h"

#define BLOCK_PREFIX "qp-"
#define LANE_PREFIX "lane-"
#define FIRST_NAMES 512
#define LATELY (60 * SECOND)
#define SOCKET_TYPE (SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC)

struct name {
    char text[32];
};

static struct name make_name(const char *prefix, uint64_t number)
{
    struct name name;

    (void)snprintf(name.text, sizeof(name.text), "%s%" PRIx64, prefix, number);
    return name;
}

/* Returns 0 for a name of another kind. */
static uint64_t parse_name(const char *prefix, const char *name)
{
    return strncmp(name, prefix, strlen(prefix)) ? 0 : strtoull(name + strlen(prefix), nullptr, 16);
}

/* By way of our descriptor, since a socket's address has room for only a short path. */
static struct sockaddr_un socket_address(const struct directory *directory, uint64_t id)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};

    (void)snprintf(address.sun_path, sizeof(address.sun_path), "/proc/thread-self/fd/%d/%s",
                   directory->fd, make_name(LANE_PREFIX, id).text);
    return address;
}

static int lock_block(const struct directory *directory, off_t block, short type)
{
    struct flock lock = {.l_type = type, .l_start = block, .l_len = 1};

    return fcntl(directory->numbers, F_OFD_SETLK, &lock) ? -errno : 0;
}

static off_t place_of_name(uint64_t name)
{
    return (off_t)(name >> 2) + DIRECTORY_BLOCKS;
}

static int remember_name(struct held_names *names, uint64_t name)
{
    if (names->count == names->room) {
        size_t room = 2 * names->room + FIRST_NAMES;
        uint64_t *grown = pages_grow(names->all, names->room * sizeof(name), room * sizeof(name));

        if (!grown)
            return -ENOMEM;
        names->all = grown;
        names->room = room;
    }
    names->all[names->count++] = name;
    return 0;
}

static void forget_name(struct held_names *names, uint64_t name)
{
    for (size_t i = names->count; i--;)
        if (names->all[i] == name)
            names->all[i] = names->all[--names->count];
}

int directory_hold_name(struct directory *directory, uint64_t name, bool hold)
{
    int error = hold ? remember_name(&directory->names, name) : 0;

    if (!error)
        error = lock_block(directory, place_of_name(name), hold ? F_RDLCK : F_UNLCK);
    if (error || !hold)
        forget_name(&directory->names, name);
    return error;
}

static bool is_held(const struct directory *directory, off_t place)
{
    struct flock lock = {.l_type = F_WRLCK, .l_start = place, .l_len = 1};

    return !fcntl(directory->numbers, F_OFD_GETLK, &lock) && lock.l_type != F_UNLCK;
}

bool directory_name_is_held(const struct directory *directory, uint64_t name)
{
    return is_held(directory, place_of_name(name));
}

bool directory_block_is_held(const struct directory *directory, uint32_t block)
{
    return is_held(directory, block);
}

int directory_set_topics(const struct directory *directory, uint32_t block, uint64_t topics)
{
    uint64_t stamp = random_u64();

    if (pwrite(directory->numbers, &topics, sizeof(topics), block * sizeof(topics)) < 0 ||
        pwrite(directory->numbers, &stamp, sizeof(stamp), 0) < 0)
        return -errno;
    return 0;
}

uint64_t directory_find_owner(const struct directory *directory, uint32_t block)
{
    struct name target = {""};

    if (readlinkat(directory->fd, make_name(BLOCK_PREFIX, block).text, target.text,
                   sizeof(target.text) - 1) < 0)
        return 0;
    return parse_name(LANE_PREFIX, target.text);
}

static off_t place_of_departure(uint32_t block)
{
    return (off_t)((DIRECTORY_BLOCKS + block) * sizeof(uint64_t));
}

bool directory_had_owner(const struct directory *directory, uint32_t block)
{
    DEFER_CANCELLATION;
    uint64_t left_at = 0;

    return directory_find_owner(directory, block) ||
           (pread(directory->numbers, &left_at, sizeof(left_at), place_of_departure(block)) > 0 &&
            left_at && left_at <= clock_now() && left_at + LATELY > directory->joined_at);
}

/* With the block locked. The socket goes first, since only the link can lead a later lane to it. */
static void remove_names(const struct directory *directory, uint32_t block)
{
    uint64_t topics = 0;

    if (pread(directory->numbers, &topics, sizeof(topics), block * sizeof(topics)) > 0 && topics)
        directory_set_topics(directory, block, 0);

    uint64_t owner = directory_find_owner(directory, block);
    /* If this fails, only an explanation is the poorer. */
    if (owner)
        (void)!pwrite(directory->numbers, &(uint64_t){clock_now()}, sizeof(uint64_t),
                      place_of_departure(block));
    unlinkat(directory->fd, make_name(LANE_PREFIX, owner).text, 0);
    unlinkat(directory->fd, make_name(BLOCK_PREFIX, block).text, 0);
}

static void remove_if_dead(void *owner, const char *name)
{
    const struct directory *directory = owner;
    uint64_t block = parse_name(BLOCK_PREFIX, name);

    if (block && block < DIRECTORY_BLOCKS && !lock_block(directory, block, F_WRLCK)) {
        remove_names(directory, block);
        lock_block(directory, block, F_UNLCK);
    }
}

/* Takes `dir`, which may be a negative errno. Changes nothing if it fails. */
static int enter(struct directory *directory, int dir)
{
    if (dir < 0)
        return dir;

    int fd = openat(dir, ".", O_RDONLY | O_CLOEXEC);
    close_if_open(dir);
    if (fd < 0)
        return -errno;

    int numbers = fabric_file_open_at(fd, "numbers");
    if (numbers < 0) {
        close_if_open(fd);
        return numbers;
    }
    /* systemd-tmpfiles passes over a directory that has such a lock. */
    flock(fd, LOCK_SH | LOCK_NB);
    close_if_open(directory->fd);
    close_if_open(directory->numbers);
    directory->fd = fd;
    directory->numbers = numbers;
    return 0;
}

int directory_join(struct directory *directory, const char *path)
{
    *directory = (struct directory){
        .fd = -1, .numbers = -1, .listener = -1, .id = random_u64() | 1, .joined_at = clock_now()};

    int error = enter(directory, fabric_dir_open(path));
    if (error)
        return error;
    directory->listener = socket(AF_UNIX, SOCKET_TYPE, 0);
    if (directory->listener < 0)
        return -errno;
    /* Before we own any block, as our own locks would not stop us. */
    return fabric_dir_visit(directory->fd, BLOCK_PREFIX, remove_if_dead, directory);
}

void directory_leave(struct directory *directory)
{
    for (size_t i = 0; i < LANE_BLOCKS; i++)
        if (directory->blocks[i] &&
            directory_find_owner(directory, directory->blocks[i]) == directory->id)
            remove_names(directory, directory->blocks[i]);
    /* If a cleaner has taken the links. */
    if (directory->listening)
        unlinkat(directory->fd, make_name(LANE_PREFIX, directory->id).text, 0);
}

void directory_close(struct directory *directory)
{
    close_if_open(directory->listener);
    close_if_open(directory->numbers);
    close_if_open(directory->fd);
    pages_free(directory->names.all, directory->names.room * sizeof(*directory->names.all));
}

/* With the block locked. */
static int link_block(const struct directory *directory, uint32_t block)
{
    remove_names(directory, block);
    return symlinkat(make_name(LANE_PREFIX, directory->id).text, directory->fd,
                     make_name(BLOCK_PREFIX, block).text)
               ? -errno
               : 0;
}

/* Its mode is not left to the umask, since a caller needs the right to write. */
static int listen_on(const struct directory *directory, int listener)
{
    struct sockaddr_un address = socket_address(directory, directory->id);

    if (bind(listener, (struct sockaddr *)&address, sizeof(address)) ||
        chmod(address.sun_path, FABRIC_FILE_MODE) || listen(listener, SOMAXCONN))
        return -errno;
    return 0;
}

static int publish_block(struct directory *directory, uint32_t block)
{
    int error = link_block(directory, block);

    if (!error && !directory->listening && (error = listen_on(directory, directory->listener))) {
        remove_names(directory, block);
        if (error == -ENOENT && access("/proc/thread-self", F_OK))
            log_line("cannot join the fabric without /proc (is /proc mounted?)");
    }
    if (error)
        return error;
    if (!directory->listening)
        directory->first_block = block;
    directory->listening = true;
    directory->blocks[block % LANE_BLOCKS] = block;
    return 0;
}

/* Not if we merely cannot look, as a process that has given up its privileges cannot. */
static bool lacks_link(const struct directory *directory, uint32_t block)
{
    uint64_t owner = directory_find_owner(directory, block);

    return owner ? owner != directory->id : errno == ENOENT;
}

bool directory_lacks_socket(const struct directory *directory)
{
    struct stat status;

    return directory->listening &&
           fstatat(directory->fd, make_name(LANE_PREFIX, directory->id).text, &status, 0) &&
           errno == ENOENT;
}

bool directory_is_intact(const struct directory *directory)
{
    for (size_t i = 0; i < LANE_BLOCKS; i++)
        if (directory->blocks[i] && lacks_link(directory, directory->blocks[i]))
            return false;
    return !fabric_file_is_deleted(directory->numbers) && !directory_lacks_socket(directory);
}

int directory_rejoin(struct directory *directory, const char *path)
{
    int error =
        fabric_file_is_deleted(directory->numbers) ? enter(directory, fabric_dir_try(path)) : 0;

    for (size_t i = 0; i < directory->names.count && !error; i++)
        error = lock_block(directory, place_of_name(directory->names.all[i]), F_RDLCK);

    directory->contested = false;
    for (size_t i = 0; i < LANE_BLOCKS && !error; i++) {
        uint32_t block = directory->blocks[i];

        if (block && lock_block(directory, block, F_WRLCK))
            directory->contested = true;
        else if (block && lacks_link(directory, block))
            error = link_block(directory, block);
    }
    return error;
}

int directory_listen_anew(struct directory *directory)
{
    int listener = socket(AF_UNIX, SOCKET_TYPE, 0);
    int error = listener < 0 ? -errno : listen_on(directory, listener);

    close_if_open(error ? listener : directory->listener);
    if (!error)
        directory->listener = listener;
    return error;
}

int directory_claim_block(struct directory *directory, uint32_t from, uint32_t below)
{
    /* At random, so that packets for a dead lane's QPs are unlikely to find new ones. */
    uint32_t first = random_u64() % (below - from);

    for (uint32_t i = 0; i < below - from; i++) {
        uint32_t block = from + (first + i) % (below - from);

        if (directory->blocks[block % LANE_BLOCKS])
            continue;

        int error = lock_block(directory, block, F_WRLCK);
        if (error == -EAGAIN)
            continue;
        if (!error)
            error = publish_block(directory, block);
        if (!error)
            return (int)block;
        lock_block(directory, block, F_UNLCK);
        return error;
    }
    return -ERANGE;
}

uint64_t directory_lane_named(const char *name)
{
    return parse_name(LANE_PREFIX, name);
}

int directory_call(const struct directory *directory, uint64_t id)
{
    struct sockaddr_un address = socket_address(directory, id);
    int fd = socket(AF_UNIX, SOCKET_TYPE, 0);

    if (fd >= 0 && !connect(fd, (struct sockaddr *)&address, sizeof(address)))
        return fd;

    close_if_open(fd);
    return -errno;
}
