#include "seats.h"

#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "failure.h"
#include "life.h"

static int ledger_descriptor;
static pid_t processes[MAX_PROCESSES]; /* 0 for an empty seat */

static pid_t *process_on(const struct seat *seat)
{
    return &processes[seat - ledger->seats];
}

static void send_signal(const struct seat *seat, int signal_number)
{
    if (*process_on(seat))
        assert_ok(kill(*process_on(seat), signal_number));
}

static void log_seat(const struct seat *seat, const char *what)
{
    history_add(&ledger->history, "life " LIFE_FORMAT " %s", LIFE_ARGUMENTS(life_on(seat)), what);
}

/* An heir's parent is dead by now, so it has become our child. */
static void fill_seat(struct seat *seat)
{
    pid_t *process = process_on(seat);

    *process = atomic_exchange(&seat->heir, 0);
    if (*process) {
        send_signal(seat, SUCCESSION);
    } else if (!ledger->over) {
        *process = fork();
        assert_return_code(*process, errno);
        if (!*process)
            life_exec(ledger_descriptor, seat);
    }
}

void seats_fill(int descriptor)
{
    sigset_t signals;

    sigemptyset(&signals);
    sigaddset(&signals, SUCCESSION);
    assert_ok(sigprocmask(SIG_BLOCK, &signals, nullptr));
    assert_ok(prctl(PR_SET_CHILD_SUBREAPER, 1));
    ledger_descriptor = descriptor;
    for (uint32_t i = 0; i < ledger->options.processes; i++)
        fill_seat(&ledger->seats[i]);
}

/* `seat` is NULL for a forked child that has outlived its parent. */
static void check_ending(const struct seat *seat, pid_t process, int status)
{
    if (status ? seat && seat->being_killed && status == SIGKILL : !seat || seat->leaving)
        return;
    if (!failure_begin("process %d ended unasked, with %s %d", process,
                       WIFEXITED(status) ? "status" : "signal",
                       WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status)))
        return;
    for (uint32_t i = 0; seat && i < seat->threads; i++)
        failure_print_desk(&seat->desks[i]);
    failure_end();
}

static struct seat *seat_with(pid_t process)
{
    for (uint32_t i = 0; i < ledger->options.processes; i++)
        if (processes[i] == process)
            return &ledger->seats[i];
    return nullptr;
}

bool seats_tend(void)
{
    pid_t process;
    int status;

    while ((process = waitpid(-1, &status, WNOHANG | WUNTRACED)) > 0) {
        struct seat *seat = seat_with(process);

        if (!WIFSTOPPED(status))
            check_ending(seat, process, status);
        if (!seat)
            continue;
        seat->stopped = WIFSTOPPED(status);
        if (!seat->stopped) {
            seat->lives++;
            seat->being_killed = seat->leaving = false;
            fill_seat(seat);
        }
    }
    return !process;
}

void seat_kill(struct seat *seat)
{
    if (!ledger->failed)
        log_seat(seat, "is killed");
    seat->being_killed = true;
    send_signal(seat, SIGKILL);
}

void seat_stop(struct seat *seat)
{
    log_seat(seat, "is told to stop");
    send_signal(seat, SIGSTOP);
}

void seat_continue(struct seat *seat)
{
    log_seat(seat, "continues");
    seat->stopped = false;
    send_signal(seat, SIGCONT);
}

void seat_abort(const struct seat *seat, const struct desk *desk)
{
    tgkill(*process_on(seat), desk->thread, SIGABRT);
}
