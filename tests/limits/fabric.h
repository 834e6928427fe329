/* The directory of the test's own fabric. */
#pragma once

#include <stddef.h>

#define FABRIC_BLOCKS (1 << 14) /* of QP numbers */

/* These two take the shell's wildcards. */
size_t fabric_count(const char *names);
void fabric_delete(const char *names);

int fabric_open(const char *name, int flags);
/* As so many contexts would, until the descriptor is closed. */
int fabric_take_all_numbers(void);
