/* One lane's entries in the fabric directory.
 *
 *   numbers    a lock on byte N is the ownership of block N of QP numbers, and one far beyond
 *              holds a name; topics.c describes the first word for each block, and a second one
 *              says when its owner was last found to have left
 *   qp-N       a symbolic link, from block N to its owner's socket
 *   lane-ID    that socket
 *
 * The kernel drops a dead lane's locks, and the next lane to join removes its names. */
#pragma once

#include "link/local/local.h"

#define DIRECTORY_BLOCKS ((QPN_MASK + 1) / BLOCK_NUMBERS)

struct held_names {
    uint64_t *all;
    size_t count;
    size_t room;
};

struct directory {
    int fd;
    int numbers;
    int listener;
    bool listening;
    bool contested; /* directory_rejoin() has found a block of ours in other hands */
    uint64_t id;
    uint64_t joined_at;
    uint32_t first_block;
    uint16_t blocks[LANE_BLOCKS]; /* by block number modulo its size; 0 for none */
    struct held_names names;
};

/* Even if this fails, directory_close() must follow. */
int directory_join(struct directory *directory, const char *path);
/* Removes our names. */
void directory_leave(struct directory *directory);
void directory_close(struct directory *directory);

/* These are for when our entries may have been deleted. */
bool directory_is_intact(const struct directory *directory);
/* Restores all but the socket. */
int directory_rejoin(struct directory *directory, const char *path);
bool directory_lacks_socket(const struct directory *directory);
/* Replaces `listener`. */
int directory_listen_anew(struct directory *directory);

/* Returns a block's number or a negative errno: -ERANGE if all are taken. From the first on,
 * `listener` takes calls. */
int directory_claim_block(struct directory *directory, uint32_t from, uint32_t below);
/* The id of the lane that owns the block, or last did; or 0. */
uint64_t directory_find_owner(const struct directory *directory, uint32_t block);
/* By another lane. */
bool directory_block_is_held(const struct directory *directory, uint32_t block);
/* For a block whose owner does not answer: whether it had one, as late as about our time. */
bool directory_had_owner(const struct directory *directory, uint32_t block);
/* The id of the lane whose socket has this name, or 0. */
uint64_t directory_lane_named(const char *name);
/* Returns a connected socket or a negative errno, without waiting for the lane. */
int directory_call(const struct directory *directory, uint64_t id);

int directory_set_topics(const struct directory *directory, uint32_t block, uint64_t topics);
int directory_hold_name(struct directory *directory, uint64_t name, bool hold);
bool directory_name_is_held(const struct directory *directory, uint64_t name);
