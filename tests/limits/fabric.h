/* The directory of the test's own fabric. These take the shell's wildcards, for names in it. */
#pragma once

#include <stddef.h>

const char *fabric_path(void);
size_t fabric_count(const char *names);
void fabric_delete(const char *names);
