/* Tag matching: buffers that a message chooses by the tag in its header. */
#pragma once

#include "base/list.h"
#include "transport/queues/completion_queue.h"

#define TAG_MAX_SGES 4
#define TAG_MAX_RENDEZVOUS_BYTES 64
/* The send requests of a QP whose queue the device uses; two for each rendezvous. */
#define TAG_SEND_DEPTH 64

/* As on the wire, so big-endian. */
struct tag_header {
    uint8_t op;
    uint8_t reserved[3];
    uint32_t context;
    uint64_t tag;
};

struct tag_entry {
    struct list node;
    uint64_t tag;
    uint64_t mask;
    uint64_t serial;
    uint32_t handle;
    bool listed;
    union {
        struct recv_request receive;
        uint8_t room[sizeof(struct recv_request) + TAG_MAX_SGES * sizeof(struct sge)];
    };
};

struct tag_list {
    struct list listed; /* oldest first */
    struct list free;
    struct tag_entry *entries;
    uint32_t capacity;

    /* Entries match only once the program has seen every unexpected message that came before. */
    uint32_t unexpected;
    uint32_t unexpected_seen;
    uint64_t added;
    uint64_t active; /* entries up to this serial number */

    struct completion_queue *completions;
    struct work_queue commands; /* only counts them, until their completions are polled */
    uint32_t unreported;
};

enum tag_outcome {
    TAG_NONE, /* the message has no tag */
    TAG_UNEXPECTED,
    TAG_MATCHED,
    TAG_MATCHED_TOO_SHORT, /* a rendezvous that the program must carry out */
};

/* Of a QP whose receive queue has a tag list. */
struct tag_matcher {
    struct tag_list *list;
    bool runs_rendezvous;     /* the send queue is ours */
    enum tag_outcome outcome; /* of the present message */
    struct tag_header header;
};

/* The values are those of verbs. */
enum tag_command_op {
    TAG_ADD,
    TAG_DELETE,
    TAG_SYNCHRONISE,
};

struct tag_command {
    uint64_t id;
    uint32_t op;
    bool signaled;
    bool reports_seen;
    uint32_t seen;
    uint32_t handle; /* given to a deletion, and set by an addition */
    uint64_t receive_id;
    uint64_t tag;
    uint64_t mask;
    const void *sges;
    uint32_t sge_count;
};

struct transport;

void tags_init(struct tag_list *list, struct tag_entry *entries, uint32_t capacity,
               uint32_t max_commands, struct completion_queue *completions);
int tags_command(struct transport *transport, struct tag_list *list, struct tag_command *command);
/* The oldest active entry that the tag matches, or NULL. */
struct tag_entry *tags_find(const struct tag_list *list, uint64_t tag);
/* If the program has seen every unexpected message. */
void tags_activate(struct tag_list *list);
void tags_remove(struct tag_list *list, struct tag_entry *entry);
