#include "cli/monitor/survey.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/log.h"
#include "base/system.h"
#include "cli/processes.h"
#include "link/fabric_dir.h"

constexpr uint64_t PATIENCE = 2 * SECOND;

void rate_add(struct rate *rate, struct volume before, struct volume after, uint64_t time)
{
    double seconds = (double)max_u64(time, 1) / SECOND;

    rate->messages += (double)(after.messages - min_u64(before.messages, after.messages)) / seconds;
    rate->bytes += (double)(after.bytes - min_u64(before.bytes, after.bytes)) / seconds;
}

bool survey_open(struct survey *survey, const char *fabric)
{
    struct rlimit files;

    /* Each lane takes a socket. */
    if (!getrlimit(RLIMIT_NOFILE, &files))
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
    *survey = (struct survey){.directory = fabric_dir_open(fabric)};
    if (survey->directory < 0)
        return false;

    int error = path_of_descriptor(survey->directory, survey->fabric);
    if (error)
        log_line("cannot find the fabric directory's path: %s", strerror(-error));
    return !error;
}

static void release(struct respondent *respondent)
{
    order_hang_up(&respondent->call);
    free(respondent->latest.qps);
    free(respondent->coming.qps);
}

void survey_close(struct survey *survey)
{
    for (size_t i = 0; i < survey->count; i++)
        release(&survey->respondents[i]);
    free(survey->respondents);
    close_if_open(survey->directory);
}

static void drop_call_on(int error, struct survey *survey, struct respondent *respondent)
{
    if (!error)
        return;
    order_hang_up(&respondent->call);
    respondent->gone = order_found_nobody(error);
    /* The last is a full backlog. */
    if (!respondent->gone && error != -EAGAIN)
        survey->error = error;
}

static void dial(struct survey *survey, struct respondent *respondent)
{
    int error = order_dial(&respondent->call, survey->directory, respondent->id);

    if (!error)
        respondent->pid = respondent->call.pid;
    drop_call_on(error, survey, respondent);
}

/* If dial() has got through, and nothing is asked yet. */
static void ask(struct survey *survey, struct respondent *respondent, uint32_t cursor)
{
    struct census order = {.cursor = cursor};

    if (respondent->call.socket < 0 || respondent->call.page)
        return;
    respondent->asked_at = clock_now();
    if (!cursor)
        respondent->coming.count = 0;
    drop_call_on(order_send(&respondent->call, ORDER_CENSUS, &order, sizeof(order)), survey,
                 respondent);
}

static void check_presence(const struct survey *survey, struct respondent *respondent)
{
    respondent->gone =
        order_found_nobody(order_dial(&respondent->call, survey->directory, respondent->id));
    order_hang_up(&respondent->call);
}

static void note_lane(void *owner, uint64_t id)
{
    struct survey *survey = owner;

    for (size_t i = 0; i < survey->count; i++)
        if (survey->respondents[i].id == id)
            return;
    survey->respondents =
        array_resize(survey->respondents, survey->count + 1, sizeof(*survey->respondents));
    survey->respondents[survey->count++] = (struct respondent){.id = id, .call.socket = -1};
}

/* A script may remove the directory between its jobs. */
static void follow_directory(struct survey *survey)
{
    struct stat ours;
    struct stat named;

    if (fstat(survey->directory, &ours) || stat(survey->fabric, &named) ||
        (ours.st_dev == named.st_dev && ours.st_ino == named.st_ino))
        return;

    int directory = fabric_dir_open(survey->fabric);
    if (directory < 0) {
        survey->error = directory;
        return;
    }
    close(survey->directory);
    survey->directory = directory;
}

static void forget_the_gone(struct survey *survey)
{
    size_t kept = 0;

    for (size_t i = 0; i < survey->count; i++) {
        if (survey->respondents[i].gone)
            release(&survey->respondents[i]);
        else
            survey->respondents[kept++] = survey->respondents[i];
    }
    survey->count = kept;
}

void survey_begin_round(struct survey *survey)
{
    survey->error = 0;
    forget_the_gone(survey);
    follow_directory(survey);

    int error = orders_find_lanes(survey->directory, note_lane, survey);
    if (error && error != -ENOENT)
        survey->error = error;
    for (size_t i = 0; i < survey->count; i++) {
        struct respondent *respondent = &survey->respondents[i];
        struct process_facts facts;

        respondent->fresh = false;
        if (respondent->foreign)
            check_presence(survey, respondent);
        else if (respondent->call.socket < 0)
            dial(survey, respondent);
        if (process_facts(respondent->pid, &facts))
            memcpy(respondent->program, facts.name, sizeof(respondent->program));
        respondent->stopped = facts.stopped;
        /* An order's file would stay in flight even after we have ended, and the kernel limits
         * such files for all of a user's programs together. */
        if (!respondent->stopped)
            ask(survey, respondent, 0);
    }
}

uint64_t survey_deadline(const struct survey *survey)
{
    uint64_t deadline = 0;

    for (size_t i = 0; i < survey->count; i++) {
        const struct respondent *respondent = &survey->respondents[i];

        if (respondent->call.page && !respondent->stopped)
            deadline = max_u64(deadline, respondent->asked_at + PATIENCE);
    }
    return deadline;
}

static_assert(offsetof(struct qp_sample, census.identity) == 0, "for compare_keys()");

static bool was_reset(const struct qp_census *before, const struct qp_census *after)
{
    return after->sent.messages < before->sent.messages ||
           after->received.messages < before->received.messages;
}

static void find_rates(struct sample *sample, const struct sample *before)
{
    uint64_t time = sample->taken_at - before->taken_at;
    /* These end as what the QPs that have gone had been seen to do. */
    struct volume sent = before->context.former_sent;
    struct volume received = before->context.former_received;

    for (const struct qp_sample *old = before->qps; old < before->qps + before->count; old++) {
        volume_add(&sent, old->census.sent.messages, old->census.sent.bytes);
        volume_add(&received, old->census.received.messages, old->census.received.bytes);
    }
    for (struct qp_sample *qp = sample->qps; qp < sample->qps + sample->count; qp++) {
        const struct qp_sample unborn = {.taken_at = before->taken_at};
        const struct qp_sample *old =
            bsearch(qp, before->qps, before->count, sizeof(*qp), compare_keys);

        if (!old || was_reset(&old->census, &qp->census))
            old = &unborn;
        rate_add(&qp->sending, old->census.sent, qp->census.sent, qp->taken_at - old->taken_at);
        rate_add(&qp->receiving, old->census.received, qp->census.received,
                 qp->taken_at - old->taken_at);
        qp->stood_still = old != &unborn && old->census.sent.messages == qp->census.sent.messages &&
                          old->census.received.messages == qp->census.received.messages;
        volume_add(&sent, -old->census.sent.messages, -old->census.sent.bytes);
        volume_add(&received, -old->census.received.messages, -old->census.received.bytes);
    }
    sample->former_sending = sample->former_receiving = (struct rate){};
    rate_add(&sample->former_sending, sent, sample->context.former_sent, time);
    rate_add(&sample->former_receiving, received, sample->context.former_received, time);
}

static void finish_sample(struct respondent *respondent)
{
    struct sample sample = respondent->coming;

    qsort(sample.qps, sample.count, sizeof(*sample.qps), compare_keys);
    if (respondent->latest.taken_at)
        find_rates(&sample, &respondent->latest);
    respondent->coming = respondent->latest;
    respondent->latest = sample;
    respondent->fresh = true;
    if (!*respondent->program)
        memcpy(respondent->program, sample.context.program, sizeof(respondent->program) - 1);
}

static void add_page(struct sample *sample, const struct census *page)
{
    size_t count = min_u64(page->count, CENSUS_QPS);

    if (!sample->count) {
        sample->context = page->context;
        sample->taken_at = page->taken_at;
    }
    sample->qps = array_resize(sample->qps, sample->count + count, sizeof(*sample->qps));
    for (size_t i = 0; i < count; i++)
        sample->qps[sample->count++] = (struct qp_sample){page->qps[i], page->taken_at};
}

static void take_answer(struct survey *survey, struct respondent *respondent)
{
    const struct census *page = respondent->call.page;
    bool answered = page && page->taken_at;
    uint32_t cursor = answered ? page->cursor : 0;

    if (answered)
        add_page(&respondent->coming, page);
    respondent->foreign = order_was_refused(&respondent->call);
    order_hang_up(&respondent->call);
    if (cursor) {
        dial(survey, respondent);
        ask(survey, respondent, cursor);
    } else if (answered) {
        finish_sample(respondent);
    } else {
        /* It has died, or has no descriptor to spare. */
        check_presence(survey, respondent);
    }
}

int survey_listen(struct survey *survey, uint64_t until, int other, const sigset_t *signals)
{
    struct pollfd *fds = array_resize(nullptr, survey->count + 1, sizeof(*fds));
    struct timespec left = clock_timespec(until - min_u64(until, clock_now()));

    for (size_t i = 0; i < survey->count; i++)
        fds[i] = (struct pollfd){survey->respondents[i].call.socket, POLLRDHUP};
    fds[survey->count] = (struct pollfd){other, POLLIN};
    ppoll(fds, survey->count + 1, &left, signals);
    for (size_t i = 0; i < survey->count; i++)
        if (fds[i].revents)
            take_answer(survey, &survey->respondents[i]);

    int events = fds[survey->count].revents;
    free(fds);
    return events;
}
