/* Runs a program under a seccomp filter that refuses what Docker's default profile does, of the
 * calls that a library could have a use for.
 *
 *   confine new|old PROGRAM [ARGUMENT]...
 *
 * An old profile also refuses the calls that are younger than itself. */
#include <err.h>
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

static const int refused[] = {
    SYS_bpf,
    SYS_fanotify_init,
    SYS_get_mempolicy,
    SYS_io_uring_setup,
    SYS_kcmp,
    SYS_keyctl,
    SYS_mbind,
    SYS_migrate_pages,
    SYS_mount,
    SYS_move_pages,
    SYS_perf_event_open,
    SYS_open_by_handle_at,
    SYS_pidfd_getfd,
    SYS_set_mempolicy,
    SYS_process_madvise,
    SYS_setns,
    SYS_unshare,
    SYS_userfaultfd,
    0,
};

static const int refused_by_old[] = {
    SYS_close_range,
    SYS_epoll_pwait2,
    SYS_membarrier,
    SYS_openat2,
    SYS_pidfd_open,
    SYS_ptrace,
    SYS_rseq,
    SYS_statx,
    SYS_process_vm_readv,
    SYS_process_vm_writev,
    0,
};

static struct sock_filter steps[128] = {
    BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr))};
static unsigned short step_count = 1;

static void refuse(const int *calls, int error)
{
    for (; *calls; calls++) {
        steps[step_count++] = (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ, *calls, 0, 1);
        steps[step_count++] = (struct sock_filter)BPF_STMT(BPF_RET, SECCOMP_RET_ERRNO | error);
    }
}

int main(int argc, char **argv)
{
    if (argc < 3)
        errx(EXIT_FAILURE, "usage: confine new|old PROGRAM [ARGUMENT]...");
    refuse(refused, EPERM);
    refuse((const int[]){SYS_clone3, 0}, ENOSYS);
    if (!strcmp(argv[1], "old"))
        refuse(refused_by_old, EPERM);
    steps[step_count++] = (struct sock_filter)BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW);

    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){step_count, steps}))
        err(EXIT_FAILURE, "seccomp");
    execvp(argv[2], argv + 2);
    err(EXIT_FAILURE, "%s", argv[2]);
}
