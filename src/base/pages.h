/* Memory straight from the kernel. See system.h for why not from libc. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Zeroed memory that costs nothing until it is touched. NULL on failure. */
void *pages_alloc(size_t size);
/* Moves such memory, which may be NULL, to a larger place. If that fails, it stays where it is. */
void *pages_grow(void *pages, size_t size, size_t new_size);
/* Maps a file that other processes share. A forked child does not inherit the mapping. */
void *pages_share(int fd, size_t size);
void *pages_share_at(int fd, uint64_t offset, size_t size);
/* Undoes any of them. Harmless on NULL. */
void pages_free(void *pages, size_t size);

/* Memory whose size no one can change, so that using it cannot raise SIGBUS. These return NULL
 * and set errno on failure; the caller closes `fd` either way, if it is not negative. */
void *sealed_memory_create(const char *name, size_t size, int *fd);
void *sealed_memory_map(int fd, size_t size);
