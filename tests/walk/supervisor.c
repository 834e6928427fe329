#include "supervisor.h"

#include <stdio.h>
#include <unistd.h>

#include "dice.h"
#include "failure.h"
#include "seats.h"

#define TICK_MICROSECONDS 1000
#define MAX_STEPS_BETWEEN 16000

static uint32_t calms;
/* Time is counted in our own ticks, so a machine that starves us all uses up no patience. */
static uint64_t ticks_waited;

static struct seat *any_seat(void)
{
    return &ledger->seats[roll(ledger->options.processes)];
}

static bool is_out_of_patience(void)
{
    return ticks_waited > ledger->options.patience * (1000000 / TICK_MICROSECONDS);
}

static bool tick(void)
{
    usleep(TICK_MICROSECONDS);
    ticks_waited++;
    return seats_tend();
}

static bool has_settled(const struct seat *seat, const struct desk *desk)
{
    return seat->stopped || desk->settled == ledger->calm;
}

static void report_hang(const char *awaited)
{
    if (!failure_begin("hung, waiting for %s", awaited))
        return;
    for (struct seat *seat = ledger->seats; seat < ledger->seats + ledger->options.processes;
         seat++)
        for (struct desk *desk = seat->desks; desk < seat->desks + seat->threads; desk++)
            if (!ledger->calm || !has_settled(seat, desk)) {
                failure_print_desk(desk);
                seat_abort(seat, desk);
            }
    /* Time for the stacks to be printed. */
    sleep(1);
    failure_end();
}

/* A turn of a loop that waits. Returns false when the walk has failed. */
static bool keep_waiting(const char *awaited)
{
    tick();
    if (is_out_of_patience())
        report_hang(awaited);
    return !ledger->failed;
}

static uint64_t seconds_walked(void)
{
    return (microseconds_now() - ledger->start) / 1000000;
}

/* On a slow machine, so many kills in so many seconds need fewer steps between them. */
static bool is_late(void)
{
    const struct options *goal = &ledger->options;

    return goal->seconds && count_total(KILLS) * goal->seconds < goal->kills * seconds_walked();
}

static void let_them_walk(void)
{
    uint64_t goal = count_total(STEPS) + roll_size(MAX_STEPS_BETWEEN / (is_late() ? 16 : 1));

    ticks_waited = 0;
    while (count_total(STEPS) < goal && keep_waiting("the walkers to take steps"))
        continue;
}

static bool all_have_settled(void)
{
    for (struct seat *seat = ledger->seats; seat < ledger->seats + ledger->options.processes;
         seat++)
        for (uint32_t i = 0; i < seat->threads || !i; i++)
            if (!has_settled(seat, &seat->desks[i]))
                return false;
    return true;
}

static void call_calm(void)
{
    history_add(&ledger->history, "calm");
    ledger->calm = ++calms;
    ticks_waited = 0;
    while (!all_have_settled() && keep_waiting("every request to complete"))
        continue;
    ledger->calm = 0;
    count(CALMS);
}

static void kill_process(struct seat *seat)
{
    seat_kill(seat);
    ticks_waited = 0;
    while (seat->being_killed && keep_waiting("a killed process to end"))
        continue;
    count(KILLS);
}

/* That is the one place where a stopped process may hold up others. */
static bool may_be_placing(const struct seat *seat)
{
    for (uint32_t i = 0; i < MAX_THREADS; i++)
        if (seat->desks[i].placing)
            return true;
    return false;
}

static void stop_process(struct seat *seat)
{
    ticks_waited = 0;
    do
        seat_stop(seat);
    while (keep_waiting("a process to stop") && !seat->stopped);
    count(STOPS);

    if (may_be_placing(seat)) {
        usleep(roll(20 * TICK_MICROSECONDS));
    } else {
        let_them_walk();
        if (one_in(2)) {
            call_calm();
            count(CALMS_WITH_ONE_STOPPED);
        }
    }
    if (one_in(3) && !ledger->failed)
        kill_process(seat);
    else
        seat_continue(seat);
}

/* Only the main thread forks or exits, so that no child is made in the middle of exit(). */
static void order_fork(struct seat *seat)
{
    seat->desks[0].order = FORK;
}

static void order_exit(struct seat *seat)
{
    seat->desks[0].order = one_in(2) ? EXIT : CLOSE_AND_EXIT;
}

static void order_exec(struct seat *seat)
{
    seat->desks[roll(seat->threads)].order = EXEC;
}

static const struct {
    uint32_t weight;
    void (*cause)(struct seat *seat);
} disturbances[] = {
    {6, kill_process}, {4, stop_process}, {4, order_fork}, {1, order_exit}, {1, order_exec},
};

static bool has_gone_far_enough(void)
{
    const struct options *goal = &ledger->options;

    return seconds_walked() >= goal->seconds && count_total(STEPS) >= goal->steps &&
           count_total(KILLS) >= goal->kills;
}

static void finish(void)
{
    ledger->over = true;
    ticks_waited = 0;
    while (seats_tend() && keep_waiting("the processes to exit"))
        continue;
}

static void abandon(void)
{
    ledger->over = true;
    ticks_waited = 0;
    while (!ledger->reported && !is_out_of_patience())
        tick();
    /* Again and again, since heirs take the seats. */
    ticks_waited = 0;
    do {
        for (uint32_t i = 0; i < ledger->options.processes; i++)
            seat_kill(&ledger->seats[i]);
    } while (tick() && !is_out_of_patience());
}

bool supervise(const struct options *options)
{
    seats_fill(ledger_create(options));
    dice_seed(options->seed, 0);
    count_into(&ledger->counts);

    while (!ledger->failed && !has_gone_far_enough()) {
        let_them_walk();
        if (ledger->failed)
            break;
        if (one_in(4))
            call_calm();
        else
            ROLL_ROW(disturbances)->cause(any_seat());
    }
    if (!ledger->failed)
        call_calm();
    if (!ledger->failed)
        finish();
    if (ledger->failed)
        abandon();
    return !ledger->failed;
}
