/* Keeps a link's place in the fabric directory, which a cleaner of /tmp may delete in whole or in
 * part. It looks every second: inotify would be prompter, but a user has only 128 instances. */
#pragma once

#include <stdint.h>

struct local_link;

struct upkeep {
    int timer; /* in the link's epoll set, which names it by this struct */
    uint32_t device_index;
    uint64_t traffic_inode; /* which our mapping keeps from being used again */
    bool unfinished;
    bool reported;
    void (*also)(void *owner);
    void *owner;
};

int upkeep_start(struct local_link *local);
/* When the timer is ready. */
void upkeep_tick(struct local_link *local);
/* Restores the names and locks that are missing. Returns 0 or a negative errno. */
int upkeep_mend(struct local_link *local);
