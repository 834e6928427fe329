#include "scarcity.h"

#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <malloc.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include "fabric.h"
#include "harness/harness.h"
#include "heap.h"

#define MOST_DESCRIPTORS 64
#define STACK_BYTES (256 * KIB)
/* A failed call may keep what it has set up for the next, such as a context's thread. */
#define MOST_GROWTHS 24
/* Names a file system that the test may fill, and that holds the fabric. */
#define SMALL_DISK "TEST_SMALL_DISK"

static int limited_resource;
static struct rlimit original_limit;
static int ballast[MOST_DESCRIPTORS];
static unsigned ballast_count;
static int disk;
static unsigned failures;

size_t count_matches(const char *pattern)
{
    glob_t matches;
    size_t count = glob(pattern, GLOB_NOSORT, nullptr, &matches) ? 0 : matches.gl_pathc;

    globfree(&matches);
    return count;
}

static size_t mapped_pages(void)
{
    char text[128] = "";
    int file = open("/proc/self/statm", O_RDONLY | O_CLOEXEC);

    assert_true(read(file, text, sizeof(text) - 1) > 0);
    assert_ok(close(file));
    return strtoul(text, nullptr, 10);
}

struct footprint footprint(void)
{
    return (struct footprint){count_matches("/proc/self/fd/*"), mapped_pages(),
                              heap_blocks_in_use()};
}

static void limit(int resource, rlim_t value)
{
    limited_resource = resource;
    assert_ok(getrlimit(resource, &original_limit));
    assert_ok(setrlimit(resource, &(struct rlimit){value, original_limit.rlim_max}));
}

static void lift_limit(void)
{
    assert_ok(setrlimit(limited_resource, &original_limit));
}

static void release_descriptors(unsigned count)
{
    assert_true(count <= ballast_count);
    while (count--)
        assert_ok(close(ballast[--ballast_count]));
}

static void ration_descriptors(unsigned amount)
{
    limit(RLIMIT_NOFILE, MOST_DESCRIPTORS);
    for (int copy; (copy = dup(STDERR_FILENO)) >= 0;)
        ballast[ballast_count++] = copy;
    release_descriptors(amount);
}

static void lift_descriptors(void)
{
    release_descriptors(ballast_count);
    lift_limit();
}

static void ration_pages(unsigned amount)
{
    limit(RLIMIT_AS, (mapped_pages() + amount) * getpagesize());
}

static void ration_threads(unsigned amount)
{
    limit(RLIMIT_NPROC, amount);
}

static void ration_allocations(unsigned amount)
{
    heap_ration(amount, LONG_MAX);
}

static void fail_one_allocation(unsigned amount)
{
    heap_ration(amount, 1);
}

static void lift_allocations(void)
{
    heap_ration(0, 0);
}

static struct statvfs room_on_disk(unsigned amount)
{
    struct statvfs room;

    assert_ok(fstatvfs(disk, &room));
    assert_true(amount < room.f_bavail && amount < room.f_favail);
    return room;
}

static int disk_ballast[1024];
static unsigned disk_ballast_count;

/* Without a name, so that it goes when it is closed. False if the disk is full: the other process
 * may take some of it at any time. */
static bool add_ballast_file(void)
{
    int file = openat(disk, ".", O_TMPFILE | O_WRONLY | O_CLOEXEC, S_IRWXU);

    if (file < 0 && errno == ENOSPC)
        return false;
    assert_return_code(file, errno);
    disk_ballast[disk_ballast_count++] = file;
    return true;
}

static void ration_blocks(unsigned amount)
{
    assert_true(add_ballast_file());
    for (;;) {
        struct statvfs room = room_on_disk(amount);

        if (!fallocate(disk_ballast[0], 0, 0, (off_t)((room.f_bavail - amount) * room.f_bsize)))
            return;
        assert_int_equal(errno, ENOSPC);
    }
}

static void ration_inodes(unsigned amount)
{
    size_t count = room_on_disk(amount).f_favail - amount;

    assert_true(count <= ARRAY_SIZE(disk_ballast));
    while (disk_ballast_count < count && add_ballast_file())
        continue;
}

static void lift_disk(void)
{
    while (disk_ballast_count)
        assert_ok(close(disk_ballast[--disk_ballast_count]));
}

const struct scarcity scarcities[] = {
    {"descriptors", ration_descriptors, lift_descriptors, EMFILE, EMFILE},
    {"address space", ration_pages, lift_limit, ENOMEM, EAGAIN},
    {"allocations", ration_allocations, lift_allocations, ENOMEM, EAGAIN},
    {"one allocation", fail_one_allocation, lift_allocations, ENOMEM, EAGAIN},
    {"threads", ration_threads, lift_limit, EAGAIN, EAGAIN},
    {"disk blocks", ration_blocks, lift_disk, ENOSPC, ENOSPC},
    {"inodes", ration_inodes, lift_disk, ENOSPC, ENOSPC},
};

static const struct scarcity *scarcity(void)
{
    return test_row();
}

/* The stack cannot grow once the address space is short. */
[[gnu::noinline]] static void grow_stack(void)
{
    char room[STACK_BYTES];

    explicit_bzero(room, sizeof(room));
}

void scarcity_prepare(void)
{
    pthread_attr_t attributes;

    if (!getenv(SMALL_DISK))
        skip_because("needs the sandbox of test_programs.py");
    disk = open(getenv(SMALL_DISK), O_RDONLY | O_CLOEXEC);
    fabric_delete("*");
    grow_stack();

    /* Fewer pages to go through, and none that come and go with the heap. */
    assert_ok(pthread_attr_init(&attributes));
    assert_ok(pthread_attr_setstacksize(&attributes, STACK_BYTES));
    assert_ok(pthread_setattr_default_np(&attributes));
    assert_true(mallopt(M_ARENA_MAX, 1) && mallopt(M_TRIM_THRESHOLD, -1));
    /* What is used after it was freed shows. */
    assert_true(mallopt(M_PERTURB, 0x5a));
}

unsigned scarcity_failures(void)
{
    return failures;
}

struct sweep sweep_begin(const char *name)
{
    return (struct sweep){.name = name, .largest = footprint()};
}

void sweep_impose(const struct sweep *sweep)
{
    note("%u for %s", sweep->amount, sweep->name);
    scarcity()->impose(sweep->amount);
}

void sweep_lift(void)
{
    scarcity()->lift();
}

void sweep_expect_error(int error)
{
    if (error != scarcity()->error_of_thread)
        assert_int_equal(error, scarcity()->error);
}

#define RAISE(largest, now) ((now) > (largest) ? ((largest) = (now), true) : false)

/* What a failure has kept brings later steps nearer, so the sweep starts again. A leak would make
 * it do so for ever. */
void sweep_advance(struct sweep *sweep)
{
    struct footprint now = footprint();
    bool grown = RAISE(sweep->largest.descriptors, now.descriptors);

    grown |= RAISE(sweep->largest.pages, now.pages);
    grown |= RAISE(sweep->largest.blocks, now.blocks);
    failures++;
    sweep->amount = grown ? 0 : sweep->amount + 1;
    sweep->growths += grown;
    if (sweep->growths > MOST_GROWTHS)
        fail_msg("failures leak: %zu descriptors, %zu pages and %ld blocks by now", now.descriptors,
                 now.pages, now.blocks);
}

bool sweep_goes_on(struct sweep *sweep, int error)
{
    sweep_lift();
    if (error) {
        sweep_expect_error(error);
        sweep_advance(sweep);
    }
    return error;
}
