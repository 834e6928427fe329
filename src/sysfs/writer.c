#include "sysfs/writer.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/system.h"
#include "link/fabric_dir.h"

#define FNV_PRIME 0x100000001b3
#define DIRECTORY_MODE 0755
#define FILE_MODE 0644

#define FORMAT_ARGUMENTS(writer, text, format)                                                     \
    do {                                                                                           \
        va_list arguments;                                                                         \
        va_start(arguments, format);                                                               \
        if (vsnprintf(text, sizeof(text), format, arguments) >= (int)sizeof(text))                 \
            fail(writer, ENAMETOOLONG);                                                            \
        va_end(arguments);                                                                         \
    } while (0)

struct entry {
    char path[sizeof(((struct writer *)0)->current) + NAME_MAX + 1];
};

static void fail(struct writer *writer, int error)
{
    if (!writer->error)
        writer->error = -error;
}

static void digest(struct writer *writer, const char *text)
{
    do
        writer->digest = (writer->digest ^ (uint8_t)*text) * FNV_PRIME;
    while (*text++);
}

/* Returns whether to make the entry. */
static bool add(struct writer *writer, struct entry *entry, const char *name, const char *content)
{
    digest(writer, name);
    digest(writer, content);
    if (writer->tree < 0 || writer->error)
        return false;
    (void)snprintf(entry->path, sizeof(entry->path), "%s/%s", writer->current, name);
    return true;
}

/* An entry that was there gets the time of a new one, or a cleaner of /tmp could take it from a
 * tree that counts as fresh. */
static bool refresh(const struct writer *writer, const char *path)
{
    return errno == EEXIST && !utimensat(writer->tree, path, nullptr, AT_SYMLINK_NOFOLLOW);
}

void writer_enter(struct writer *writer, const char *format, ...)
{
    struct entry entry;

    FORMAT_ARGUMENTS(writer, writer->current, format);
    if (add(writer, &entry, "", writer->current) &&
        ((mkdirat(writer->tree, entry.path, DIRECTORY_MODE) && !refresh(writer, entry.path)) ||
         fchmodat(writer->tree, entry.path, DIRECTORY_MODE, 0)))
        fail(writer, errno);
}

/* Never truncates to less than the text, since others may be reading the finished file. */
static void write_file(struct writer *writer, const char *path, const char *text, size_t length)
{
    int fd = fabric_file_open_at(writer->tree, path);
    ssize_t written = fd < 0 ? -1 : write(fd, text, length);

    if (written >= 0 && (size_t)written < length)
        fail(writer, ENOSPC);
    else if (written < 0 || ftruncate(fd, written) || fchmod(fd, FILE_MODE))
        fail(writer, errno);
    close_if_open(fd);
}

void writer_file(struct writer *writer, const char *name, const char *format, ...)
{
    struct entry entry;
    char text[PATH_MAX];

    FORMAT_ARGUMENTS(writer, text, format);
    if (!add(writer, &entry, name, text))
        return;

    size_t length = strlen(text);
    if (length)
        text[length++] = '\n';
    write_file(writer, entry.path, text, length);
}

void writer_link(struct writer *writer, const char *name, const char *format, ...)
{
    struct entry entry;
    char target[PATH_MAX];

    FORMAT_ARGUMENTS(writer, target, format);
    if (add(writer, &entry, name, target) && symlinkat(target, writer->tree, entry.path) &&
        !refresh(writer, entry.path))
        fail(writer, errno);
}
