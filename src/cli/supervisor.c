#include "cli/supervisor.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/log.h"
#include "base/settings.h"
#include "base/system.h"
#include "cli/exec.h"
#include "cli/status.h"
#include "cli/summary.h"
#include "link/fabric_dir.h"

#define LOG_STEM "check-"
#define LOG_NAME "/" LOG_STEM "0123456789abcdef"

/* A run holds a lock on its log, so one without a lock is of a run that was killed. */
static void delete_if_abandoned(void *owner, const char *name)
{
    int dir = *(const int *)owner;
    const char *digits = name + strlen(LOG_STEM);

    if (strlen(name) != strlen(LOG_NAME) - strlen("/") ||
        digits[strspn(digits, "0123456789abcdef")])
        return;

    int fd = openat(dir, name, O_RDONLY | O_CLOEXEC);
    if (fd >= 0 && !flock(fd, LOCK_SH | LOCK_NB))
        unlinkat(dir, name, 0);
    close_if_open(fd);
}

/* `path` comes as the directory's. Another run may delete the file before we have locked it. */
static int create_locked(char path[PATH_MAX + sizeof(LOG_NAME)])
{
    for (char *name = path + strlen(path);;) {
        (void)snprintf(name, sizeof(LOG_NAME), "/" LOG_STEM "%016" PRIx64, random_u64());

        int fd = fabric_file_open_at(AT_FDCWD, path);
        if (fd < 0 || fchmod(fd, FABRIC_FILE_MODE))
            return -1;
        if (flock(fd, LOCK_EX | LOCK_NB) ? errno != EWOULDBLOCK : !fabric_file_is_deleted(fd))
            return fd;
        close(fd);
    }
}

/* In the fabric directory, which every process of the run can reach. */
static FILE *create_log(char path[PATH_MAX + sizeof(LOG_NAME)])
{
    int dir = fabric_dir_open(setting(SETTING_FABRIC, ""));
    int error = dir < 0 ? dir : path_of_descriptor(dir, path);

    if (!error)
        fabric_dir_visit(dir, LOG_STEM, delete_if_abandoned, &dir);
    close_if_open(dir);
    errno = -error;

    int fd = error ? -1 : create_locked(path);
    return fd < 0 ? nullptr : fdopen(fd, "r");
}

/* The terminal signals the whole group, and job control must stop us too. */
static int await_child(pid_t child, const sigset_t *signals)
{
    int status;

    while (waitpid(child, &status, WNOHANG) != child) {
        siginfo_t info;

        if (sigwaitinfo(signals, &info) > 0 && info.si_signo != SIGCHLD && info.si_pid != child &&
            (info.si_code != SI_KERNEL || (info.si_signo == SIGHUP && getsid(0) == getpid())))
            kill(child, info.si_signo);
    }
    return status;
}

/* Returns a status as waitpid() gives it, or -1. */
static int run_child(char **words, const char *log_path)
{
    pid_t parent = getpid();
    sigset_t signals;
    sigset_t saved;

    sigfillset(&signals);
    sigdelset(&signals, SIGTSTP);
    sigdelset(&signals, SIGTTIN);
    sigdelset(&signals, SIGTTOU);
    sigprocmask(SIG_BLOCK, &signals, &saved);

    sighandler_t on_child = signal(SIGCHLD, SIG_DFL);
    pid_t child = fork();
    if (child)
        return child < 0 ? -1 : await_child(child, &signals);

    /* Whoever kills us means the program. */
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    (void)signal(SIGCHLD, on_child);
    sigprocmask(SIG_SETMASK, &saved, nullptr);
    if (getppid() != parent || setenv(SETTING_CHECK_LOG, log_path, true))
        _exit(STATUS_SETUP_FAILED);
    _exit(exec_program(words));
}

static void die_of(int number)
{
    sigset_t only;

    setrlimit(RLIMIT_CORE, &(struct rlimit){});
    sigemptyset(&only);
    sigaddset(&only, number);
    (void)signal(number, SIG_DFL);
    sigprocmask(SIG_UNBLOCK, &only, nullptr);
    (void)raise(number);
}

/* An enclosing run fails too, whatever its script makes of our status. */
static void pass_on(FILE *log)
{
    int outer = open(setting(SETTING_CHECK_LOG, ""), O_WRONLY | O_APPEND | O_CLOEXEC);
    char line[PIPE_BUF + 1];

    if (outer >= 0 && !fseek(log, 0, SEEK_SET)) {
        while (fgets(line, sizeof(line), log))
            dprintf(outer, "%s", line);
    }
    close_if_open(outer);
}

int supervise_program(char **words)
{
    char path[PATH_MAX + sizeof(LOG_NAME)];
    FILE *log = create_log(path);
    int status = log ? run_child(words, path) : -1;

    if (status < 0)
        log_line("--check: cannot %s: %s",
                 log ? "start the program" : "create a file in the fabric directory",
                 strerror(errno));
    if (!log)
        return STATUS_SETUP_FAILED;
    unlink(path);

    bool failed = summary_print(log);
    pass_on(log);
    (void)fclose(log);
    if (status < 0)
        return STATUS_SETUP_FAILED;
    if (WIFSIGNALED(status)) {
        die_of(WTERMSIG(status));
        return 128 + WTERMSIG(status);
    }
    return failed && !WEXITSTATUS(status) ? STATUS_OF_FAILED_CHECK : WEXITSTATUS(status);
}
