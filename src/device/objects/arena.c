#include "device/objects/arena.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#include "base/system.h"
#include "device/context.h"

static int extend(struct context *context, struct arena_block *block)
{
    struct arena *arena = &context->arena;
    HOLD_LANE(&context->lane);

    if (arena->fd < 0) {
        arena->fd = memfd_create("softhca-arena", MFD_CLOEXEC | MFD_ALLOW_SEALING);
        if (arena->fd < 0 || fcntl(arena->fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_SEAL))
            return -errno;
    }
    if (ftruncate(arena->fd, (off_t)(arena->size + block->size)))
        return -ENOMEM;
    block->offset = arena->size;
    block->generation = arena->generation;
    arena->size += block->size;
    return 0;
}

/* The kernel refuses such a size for private memory, and would not for a file. */
static bool exceeds_the_machine(size_t size)
{
    struct sysinfo machine;

    return !sysinfo(&machine) && size / machine.mem_unit > machine.totalram + machine.totalswap;
}

int arena_alloc(struct context *context, size_t size, struct arena_block *block)
{
    if (!size)
        return -EINVAL;
    if (exceeds_the_machine(size))
        return -ENOMEM;
    block->size = align_up(size, getpagesize());

    int error = extend(context, block);
    if (error)
        return error;
    /* By libc, so that a registration cache that hooks it sees this memory come and go. */
    block->start = mmap(nullptr, block->size, PROT_READ | PROT_WRITE, MAP_SHARED, context->arena.fd,
                        (off_t)block->offset);
    return block->start == MAP_FAILED ? -errno : 0;
}

void arena_free(struct context *context, const struct arena_block *block)
{
    DEFER_CANCELLATION;

    munmap(block->start, block->size);
    if (block->generation == context->arena.generation)
        fallocate(context->arena.fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
                  (off_t)block->offset, (off_t)block->size);
}

void arena_close(struct arena *arena)
{
    close_if_open(arena->fd);
    *arena = (struct arena){.fd = -1, .generation = arena->generation + 1};
}

uint64_t arena_offset_of(const struct arena *arena, const struct arena_block *block,
                         const void *part)
{
    return block && block->generation == arena->generation
               ? block->offset + ((const uint8_t *)part - block->start)
               : NOT_IN_ARENA;
}
