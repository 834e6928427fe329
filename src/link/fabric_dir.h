/* The directory in which the processes of one fabric find each other. */
#pragma once

#include <sys/stat.h>

#define FABRIC_FILE_MODE (S_IRUSR | S_IWUSR)

/* Opens the directory at `path`, or the default one if that is NULL or empty, and creates it if
 * it is missing. Returns its descriptor, or logs the cause and returns a negative errno. */
int fabric_dir_open(const char *path);
/* The same, but logs nothing. */
int fabric_dir_try(const char *path);

/* Opens a file of the directory to read and write it, and creates it if it is missing. Returns its
 * descriptor or a negative errno. The second takes what fabric_dir_open() does. */
int fabric_file_open_at(int dir, const char *name);
int fabric_file_open(const char *path, const char *name);
/* Then later processes open another in its place. */
bool fabric_file_is_deleted(int fd);

/* Calls `visit` for each name that starts with `prefix`. Returns 0 or a negative errno. */
int fabric_dir_visit(int dir, const char *prefix, void (*visit)(void *owner, const char *name),
                     void *owner);
