#include "cli/processes.h"

#include <glob.h>
#include <string.h>

#include "base/explain.h"
#include "base/threads.h"

static bool is_stopped(const struct thread_facts *thread)
{
    return thread->state == 'T' || thread->state == 't';
}

static bool has_running_thread(pid_t pid)
{
    struct thread_facts thread;
    glob_t paths = {};
    bool found = false;

    glob(phrase("/proc/%d/task/*/stat", pid).text, GLOB_NOSORT, nullptr, &paths);
    for (size_t i = 0; i < paths.gl_pathc && !found; i++)
        found = thread_facts_read(paths.gl_pathv[i], &thread) && !is_stopped(&thread);
    globfree(&paths);
    return found;
}

bool process_facts(pid_t pid, struct process_facts *facts)
{
    struct thread_facts first = {.name = "?"};
    bool exists = thread_facts_read(phrase("/proc/%d/stat", pid).text, &first);

    facts->stopped = is_stopped(&first) && !has_running_thread(pid);
    static_assert(sizeof(facts->name) == sizeof(first.name));
    memcpy(facts->name, first.name, sizeof(first.name));
    return exists;
}
