#include "cli/exec.h"

#include <errno.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/log.h"
#include "cli/status.h"

static bool is_on_path(const char *name)
{
    for (const char *dirs = getenv("PATH"); dirs;) {
        char path[PATH_MAX];
        int length = (int)strcspn(dirs, ":");

        (void)snprintf(path, sizeof(path), "%.*s%s%s", length, dirs, length ? "/" : "", name);
        if (!access(path, F_OK))
            return true;
        dirs = dirs[length] ? dirs + length + 1 : NULL;
    }
    return false;
}

int exec_program(char **words)
{
    const char *name = words[0];

    execvp(name, words);
    int error = errno;

    /* execvp says EACCES for a missing program too, if any directory of PATH is closed to us. */
    if (!strchr(name, '/') && !is_on_path(name)) {
        log_line("cannot run '%s': command not found", name);
        return STATUS_NOT_FOUND;
    }
    log_line("cannot run '%s': %s", name, strerror(error));
    return error == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_EXECUTE;
}
