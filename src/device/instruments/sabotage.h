/* A context's injected faults: those that its process starts with, and later orders. */
#pragma once

#include "device/events.h"
#include "link/tap/saboteur.h"

/* Faults as they stand. A port is down from one of these times until the other. */
struct fault_plan {
    struct faults faults; /* of which FAULT_DOWN and all later ones mean nothing here */
    uint64_t seed;
    bool has_seed;
    bool seed_in_use; /* the saboteur and the injector have been given it */
    uint64_t down_at;
    uint64_t up_at;
};

struct sabotage {
    struct fault_plan plan;
    struct saboteur *saboteur;                /* NULL unless the lane has had faults */
    const struct link_shortcut_ops *shortcut; /* the link's own, while faults have turned it off */
    bool down;
    struct timer timer;
    struct object port; /* only for the events to be about */
    struct event port_events[2];
};

/* Reads the settings. Logs the cause and returns -EINVAL if they are wrong. */
int sabotage_read_settings(void);

void sabotage_init(struct context *context);
/* Whether the process has started with faults by which this port goes down or up later. */
bool sabotage_is_scheduled(const struct context *context);

/* The rest need the lane's lock. */

/* The lane has just started. */
int sabotage_start(struct context *context);
/* The lane or the process is ending: sends what is being delayed. */
void sabotage_finish(struct context *context);
/* It sends nothing, so a forked child may call it. */
void sabotage_stop(struct context *context);

bool sabotage_port_is_down(struct context *context);
/* For a request that got no answer: in a few words, the fault that explains it; or NULL. */
const char *sabotage_cause_of_silence(const struct context *context, const struct finding *finding);
bool sabotage_slows_packets(const struct context *context);
