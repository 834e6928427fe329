#include "heap.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stddef.h>
#include <sys/syscall.h>

#define SYSCALL_ARGUMENTS 6

/* By other names in C, which keeps them apart from libc's declarations. */
void *libc_malloc(size_t size) __asm__("__libc_malloc");
void *libc_calloc(size_t count, size_t size) __asm__("__libc_calloc");
void *libc_realloc(void *block, size_t size) __asm__("__libc_realloc");
void *libc_memalign(size_t alignment, size_t size) __asm__("__libc_memalign");
void libc_free(void *block) __asm__("__libc_free");
void *our_malloc(size_t size) __asm__("malloc");
void *our_calloc(size_t count, size_t size) __asm__("calloc");
void *our_realloc(void *block, size_t size) __asm__("realloc");
void *our_aligned_alloc(size_t alignment, size_t size) __asm__("aligned_alloc");
void our_free(void *block) __asm__("free");
long our_syscall(long number, ...) __asm__("syscall");

static atomic_long grants_left;
static atomic_long refusals_left;
static atomic_long blocks;

void heap_ration(long granted, long refused)
{
    refusals_left = 0;
    grants_left = granted;
    refusals_left = refused;
}

long heap_blocks_in_use(void)
{
    return blocks;
}

static bool refuses(void)
{
    if (refusals_left <= 0 || grants_left-- > 0)
        return false;
    refusals_left--;
    errno = ENOMEM;
    return true;
}

static void *counted(void *block)
{
    blocks += block != nullptr;
    return block;
}

void *our_malloc(size_t size)
{
    return refuses() ? nullptr : counted(libc_malloc(size));
}

void *our_calloc(size_t count, size_t size)
{
    return refuses() ? nullptr : counted(libc_calloc(count, size));
}

void *our_realloc(void *block, size_t size)
{
    if (!block)
        return our_malloc(size);
    return refuses() ? nullptr : libc_realloc(block, size);
}

void *our_aligned_alloc(size_t alignment, size_t size)
{
    return refuses() ? nullptr : counted(libc_memalign(alignment, size));
}

void our_free(void *block)
{
    blocks -= block != nullptr;
    libc_free(block);
}

long our_syscall(long number, ...)
{
    static typeof(&our_syscall) _Atomic next;
    long words[SYSCALL_ARGUMENTS];
    va_list arguments;

    if (number == SYS_mmap && refuses())
        return -1;
    va_start(arguments, number);
    for (int i = 0; i < SYSCALL_ARGUMENTS; i++)
        words[i] = va_arg(arguments, long);
    va_end(arguments);
    if (!next)
        next = dlsym(RTLD_NEXT, "syscall");
    return next(number, words[0], words[1], words[2], words[3], words[4], words[5]);
}
