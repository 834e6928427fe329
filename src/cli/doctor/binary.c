#include "cli/doctor/binary.h"

#include <byteswap.h>
#include <elf.h>
#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/compiler.h"
#include "base/names.h"
#include "base/system.h"

#define OUR_BYTE_ORDER (BYTE_ORDER == LITTLE_ENDIAN ? ELFDATA2LSB : ELFDATA2MSB)
#define SCRIPT_LINE_BYTES 256 /* the kernel reads no more */

struct bytes {
    const char *start;
    size_t size;
};

static bool starts_with(struct bytes file, const char *text)
{
    return file.size >= strlen(text) && !memcmp(file.start, text, strlen(text));
}

/* libibverbs starts its warnings so. The two parts keep the text out of our own file. */
static bool holds_rdma_core(struct bytes file)
{
    static const char library[] = "libibverbs: ";
    const char *end = file.start + file.size;

    for (const char *at = file.start; (at = memmem(at, end - at, library, strlen(library)));) {
        at += strlen(library);
        if (starts_with((struct bytes){at, end - at}, "Warning: "))
            return true;
    }
    return false;
}

static void copy_interpreter(struct binary *binary, const char *text, size_t size)
{
    (void)snprintf(binary->interpreter, PATH_MAX, "%.*s", (int)min_u64(size, PATH_MAX - 1), text);
}

static enum binary_kind read_elf(struct bytes file, struct binary *binary)
{
    Elf64_Ehdr header;
    Elf64_Phdr segment;

    if (file.size < sizeof(header))
        return BINARY_DAMAGED;
    memcpy(&header, file.start, sizeof(header));

    bool our_order = header.e_ident[EI_DATA] == OUR_BYTE_ORDER;
    binary->machine = our_order ? header.e_machine : bswap_16(header.e_machine);
    binary->native_words = our_order && header.e_ident[EI_CLASS] == ELFCLASS64;
    if (!binary->native_words)
        return BINARY_ELF;
    if (!header.e_phnum || header.e_phentsize != sizeof(segment) ||
        !range_contains(0, file.size, header.e_phoff, header.e_phnum * sizeof(segment)))
        return BINARY_DAMAGED;

    for (size_t i = 0; i < header.e_phnum; i++) {
        memcpy(&segment, file.start + header.e_phoff + i * sizeof(segment), sizeof(segment));
        if (segment.p_filesz && !range_contains(0, file.size, segment.p_offset, segment.p_filesz))
            return BINARY_DAMAGED;
        if (segment.p_type == PT_INTERP && segment.p_filesz)
            copy_interpreter(binary, file.start + segment.p_offset, segment.p_filesz);
    }
    binary->holds_rdma_core = holds_rdma_core(file);
    return BINARY_ELF;
}

static void read_bytes(struct bytes file, struct binary *binary)
{
    if (starts_with(file, ELFMAG)) {
        binary->kind = read_elf(file, binary);
    } else if (starts_with(file, "#!")) {
        binary->kind = BINARY_SCRIPT;
        copy_interpreter(binary, file.start + 2, min_u64(file.size, SCRIPT_LINE_BYTES) - 2);
        binary->interpreter[strcspn(binary->interpreter, "\n")] = '\0';
    }
}

int binary_read(const char *path, struct binary *binary)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    struct stat status;
    void *start = MAP_FAILED;

    *binary = (struct binary){BINARY_TEXT};
    if (fd >= 0 && !fstat(fd, &status))
        start =
            status.st_size ? mmap(nullptr, status.st_size, PROT_READ, MAP_PRIVATE, fd, 0) : nullptr;
    close_if_open(fd);
    if (start == MAP_FAILED)
        return -errno;
    if (start) {
        read_bytes((struct bytes){start, status.st_size}, binary);
        munmap(start, status.st_size);
    }
    return 0;
}

const char *binary_machine_name(const struct binary *binary)
{
    static const char *const names[] = {
        [EM_386] = "32-bit x86",  [EM_X86_64] = "x86-64", [EM_ARM] = "32-bit Arm",
        [EM_AARCH64] = "AArch64", [EM_PPC64] = "POWER",   [EM_RISCV] = "RISC-V",
        [EM_S390] = "IBM Z",
    };

    if (binary->machine == EM_X86_64 && !binary->native_words)
        return "x32";
    return NAME_IN(names, binary->machine, "an unknown processor");
}
