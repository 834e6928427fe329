/* Makes the entries of a directory tree, or only takes their digest.
 *
 * A tree is named by its digest, so all who write it write the same bytes. That needs no lock and
 * no temporary name, and a killed writer leaves no litter. */
#pragma once

#include <stdint.h>

#define PRINTF_LIKE(position) __attribute__((format(printf, position, (position) + 1)))

struct writer {
    int tree;          /* a directory; negative to make nothing */
    const char *root;  /* the absolute path by which links reach it */
    char current[256]; /* the directory that takes new entries, within the tree */
    uint64_t digest;
    int error; /* the first, after which nothing more is made */
};

/* Makes the directory current. Its parent must have been entered before. */
void writer_enter(struct writer *writer, const char *format, ...) PRINTF_LIKE(2);
/* A file of one line, or an empty one if the text is. */
void writer_file(struct writer *writer, const char *name, const char *format, ...) PRINTF_LIKE(3);
void writer_link(struct writer *writer, const char *name, const char *format, ...) PRINTF_LIKE(3);
