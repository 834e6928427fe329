/* Becoming the user's program. */
#pragma once

/* Replaces this process with `words[0]`, found as a shell would find it. On failure, logs the
 * cause and returns the exit status that a shell would give. */
int exec_program(char **words);
