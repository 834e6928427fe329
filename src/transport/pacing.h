/* A network tells a sender nothing of the room at the other end. So a requester sends in turns
 * that a congestion window grants, and the last packet of each turn asks to be acknowledged. */
#pragma once

#include "transport/queue_pair.h"

/* A requester's share of a congestion window. */
struct pacing {
    struct link_waiter waiter;
    struct queue_pair *qp;
    uint32_t missing_psn; /* the first that is not delivered, when we last looked */
    uint32_t next_psn;    /* the one to transmit */
    uint32_t unsent_psn;  /* the first that has never been */
    uint32_t silent_psn;  /* the one that was next when the silences began */
    uint32_t charge;      /* our part of what is in flight */
    uint32_t turn;        /* packets left in it */

    uint32_t timed_psn;
    uint64_t timed_from; /* NEVER unless a round trip is being measured */
    uint64_t waiting;    /* what the timer was started for */
    uint64_t waited;     /* since the latest progress or retry */
    uint32_t silences;   /* since the latest progress */
    bool probing;        /* one packet at a time, outside the window */
    bool went_back;      /* since the latest progress */

    uint32_t fetches_sent;
    uint32_t fetch_ends[MAX_FETCHES]; /* the PSN after each of the latest */
};

/* With nothing in progress. These two do nothing to a QP that is not paced. */
void pacing_start(struct queue_pair *qp);
void pacing_stop(struct queue_pair *qp);
/* Takes in what has been delivered, which may move the requester on. */
void pacing_settle(struct queue_pair *qp);
/* Whether the next request may send a packet now. If not, it will be resumed. */
bool pacing_admits(struct queue_pair *qp, const struct send_request *request);
/* Whether that packet must be acknowledged for more to follow. */
bool pacing_needs_answer(const struct queue_pair *qp);
void pacing_note_sent(struct queue_pair *qp, const struct send_request *request, uint32_t packets);
void pacing_go_back(struct queue_pair *qp, uint32_t psn);
