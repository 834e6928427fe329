/* The list of tagged buffers, and the commands that change it. */
#include <errno.h>

#include "transport/roles.h"

/* A handle is an entry's index, below a count of its uses. */
#define HANDLE_STEP (1U << 16)

void tags_init(struct tag_list *list, struct tag_entry *entries, uint32_t capacity,
               uint32_t max_commands, struct completion_queue *completions)
{
    *list = (struct tag_list){
        .entries = entries,
        .capacity = capacity,
        .completions = completions,
        .commands = {.depth = max_commands},
    };
    list_init(&list->listed);
    list_init(&list->free);
    for (uint32_t i = 0; i < capacity; i++) {
        entries[i] = (struct tag_entry){.handle = i};
        list_append(&list->free, &entries[i].node);
    }
}

struct tag_entry *tags_find(const struct tag_list *list, uint64_t tag)
{
    list_for_each (node, &list->listed) {
        struct tag_entry *entry = container_of(node, struct tag_entry, node);

        if (entry->serial > list->active)
            break;
        if ((tag & entry->mask) == entry->tag)
            return entry;
    }
    return nullptr;
}

void tags_activate(struct tag_list *list)
{
    if (list->unexpected == list->unexpected_seen)
        list->active = list->added;
}

void tags_remove(struct tag_list *list, struct tag_entry *entry)
{
    entry->listed = false;
    list_remove(&entry->node);
    list_append(&list->free, &entry->node);
}

static int add(struct tag_list *list, struct tag_command *command)
{
    if (command->sge_count > TAG_MAX_SGES)
        return -EINVAL;
    if (list_empty(&list->free))
        return -ENOMEM;

    struct tag_entry *entry = container_of(list->free.next, struct tag_entry, node);
    list_remove(&entry->node);
    list_append(&list->listed, &entry->node);
    entry->listed = true;
    entry->tag = command->tag;
    entry->mask = command->mask;
    entry->serial = ++list->added;
    command->handle = entry->handle += HANDLE_STEP;
    recv_request_fill(&entry->receive, command->receive_id, command->sges, command->sge_count);
    return 0;
}

/* A message may have taken the entry first. */
static enum status withdraw(struct tag_list *list, uint32_t handle)
{
    struct tag_entry *entry = &list->entries[handle % HANDLE_STEP];

    if (!entry->listed || entry->handle != handle)
        return STATUS_TAG_FAILED;
    tags_remove(list, entry);
    return STATUS_SUCCESS;
}

static void report(struct transport *transport, struct tag_list *list,
                   const struct tag_command *command, enum status status)
{
    struct completion *completion =
        transport_add_completion(transport, list->completions, status != STATUS_SUCCESS);

    if (!completion)
        return;
    completion->id = command->id;
    completion->queue = &list->commands;
    completion->retires = list->unreported;
    completion->status = status;
    completion->op = COMPLETED_TAG_ADD + command->op;
    completion->flags = list->unexpected == list->unexpected_seen ? 0 : COMPLETION_OUT_OF_STEP;
    list->unreported = 0;
}

int tags_command(struct transport *transport, struct tag_list *list, struct tag_command *command)
{
    enum status status = STATUS_SUCCESS;

    if (command->op > TAG_SYNCHRONISE ||
        (command->op == TAG_DELETE && command->handle % HANDLE_STEP >= list->capacity))
        return -EINVAL;
    if (work_queue_held(&list->commands) >= list->commands.depth)
        return -ENOMEM;

    int error = command->op == TAG_ADD ? add(list, command) : 0;
    if (error)
        return error;
    if (command->op == TAG_DELETE)
        status = withdraw(list, command->handle);
    if (command->reports_seen)
        list->unexpected_seen = command->seen;
    tags_activate(list);

    list->commands.posted++;
    list->unreported++;
    if (command->signaled || status != STATUS_SUCCESS)
        report(transport, list, command, status);
    return 0;
}
