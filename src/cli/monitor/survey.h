/* Asks every lane of a fabric for its census, round after round, and never blocks on one. */
#pragma once

#include <limits.h>
#include <signal.h>

#include "base/clock.h"
#include "cli/monitor/arrays.h"
#include "device/instruments/census.h"

/* The shortest time between rounds that gives steady rates. */
#define SURVEY_GAP (250 * MILLISECOND)

/* Each second. */
struct rate {
    double messages;
    double bytes;
};

struct activity {
    struct volume sent;
    struct volume received;
    struct troubles troubles;
    struct rate sending;
    struct rate receiving;
};

struct qp_sample {
    struct qp_census census;
    uint64_t taken_at;
    struct rate sending;
    struct rate receiving;
    bool stood_still; /* since an earlier sample */
};

/* One lane's pages, put together. */
struct sample {
    struct context_census context;
    uint64_t taken_at; /* 0 if there is none */
    struct qp_sample *qps;
    size_t count;
    /* Of the QPs that have gone since the sample before. */
    struct rate former_sending;
    struct rate former_receiving;
};

struct respondent {
    uint64_t id;
    pid_t pid; /* 0 if it is not known */
    char program[PROGRAM_NAME_SIZE];
    bool stopped;
    bool foreign; /* of another version, so it is asked no more */
    bool fresh;   /* `latest` is from this round */
    bool gone;
    struct order_call call; /* at most one, however long it stays unanswered */
    uint64_t asked_at;
    struct sample latest;
    struct sample coming;
};

struct survey {
    char fabric[PATH_MAX];
    int directory;
    int error; /* a negative errno, if this round has missed a lane through our own fault */
    struct respondent *respondents;
    size_t count;
};

/* `fabric` is empty for the default. Logs the cause if it fails. */
bool survey_open(struct survey *survey, const char *fabric);
void survey_close(struct survey *survey);

void survey_begin_round(struct survey *survey);
/* When to stop waiting for this round's answers; 0 if all have come. */
uint64_t survey_deadline(const struct survey *survey);
/* Takes the answers that come next. Waits for them, with `signals` as the mask unless it is NULL,
 * until that time or until `other` has something. Returns the poll events of `other`. */
int survey_listen(struct survey *survey, uint64_t until, int other, const sigset_t *signals);

/* Adds what was counted between two readings. */
void rate_add(struct rate *rate, struct volume before, struct volume after, uint64_t time);
