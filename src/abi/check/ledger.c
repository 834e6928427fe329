#include "abi/check/ledger.h"

#include <stdlib.h>

#include "base/threads.h"
#include "device/names.h"
#include "device/registry.h"

/* How many destroyed views stay readable, and how many closed contexts stay usable. */
#define MOST_BURIED 65536
#define MOST_REMAINS 64

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct list living = {&living, &living};
static struct list buried = {&buried, &buried};
static uint32_t buried_count;
static uint32_t forks;

const char *name_of_view_kind(enum object_kind kind)
{
    return kind == KIND_CONTEXT ? "device context" : name_of_kind(kind);
}

struct phrase name_of_record(const struct record *record)
{
    const struct ibv_mr *mr = record->view;
    const struct ibv_qp *qp = record->view;

    if (record->kind == OBJECT_QP)
        return phrase("QP %#x", qp->qp_num);
    if (record->kind == OBJECT_MR)
        return phrase("MR (lkey %#x, %zu B at %p)", mr->lkey, mr->length, mr->addr);
    return phrase("%s", name_of_view_kind(record->kind));
}

struct record *ledger_add(enum object_kind kind, size_t size)
{
    struct record *record = calloc(1, sizeof(*record) + size);

    if (!record)
        return nullptr;
    record->kind = kind;
    record->forks = forks;
    record->created = call_in_progress();
    record->view = record + 1;
    pthread_mutex_lock(&lock);
    list_append(&living, &record->node);
    pthread_mutex_unlock(&lock);
    return record;
}

void ledger_bury(struct record *record)
{
    struct record *oldest = nullptr;

    record->destroyed = call_in_progress().site;
    pthread_mutex_lock(&lock);
    if (record->forks == forks)
        list_remove(&record->node);
    /* Any view may lead to its context's, so those are never freed. */
    if (record->kind != KIND_CONTEXT) {
        list_insert_after(&buried, &record->node);
        buried_count++;
    }
    if (buried_count > MOST_BURIED) {
        oldest = container_of(buried.previous, struct record, node);
        list_remove(&oldest->node);
        buried_count--;
    }
    pthread_mutex_unlock(&lock);
    free(oldest);
}

void check_keep_remains(struct context *context)
{
    static struct context *_Atomic remains[MOST_REMAINS];
    static atomic_uint count;
    struct context *oldest = atomic_exchange(&remains[count++ % MOST_REMAINS], context);

    if (oldest)
        context_release(oldest);
}

void ledger_report_use(const struct record *record, const char *role, struct site *site,
                       const char *how)
{
    const char *end = record->kind == KIND_CONTEXT ? "closed" : "destroyed";

    if (record->kind == OBJECT_MR)
        end = "deregistered";
    report(FAULT_DESTROYED_OBJECT,
           WITNESSES({role, site}, {end, record->destroyed}, {"created", record->created.site}),
           "%s was %s, and %s", name_of_record(record).text, end, how);
}

bool check_is_dead(const void *view)
{
    const struct record *record = view ? record_of(view) : nullptr;

    if (!record || record->view != view || !record->destroyed)
        return false;
    ledger_report_use(record, "used", call_in_progress().site,
                      record->kind == KIND_CONTEXT ? "a verb uses it or one of its objects"
                                                   : "a verb uses it");
    return true;
}

bool ledger_search(bool among_buried, bool (*visit)(struct record *record, void *argument),
                   void *argument)
{
    struct list *head = among_buried ? &buried : &living;
    bool found = false;

    pthread_mutex_lock(&lock);
    for (struct list *node = head->next; node != head && !found; node = node->next)
        found = visit(container_of(node, struct record, node), argument);
    pthread_mutex_unlock(&lock);
    return found;
}

bool ledger_is_searchable(void)
{
    for (unsigned steps = 0; steps < STEPS_OF_A_SHORT_WAIT; wait_step(&steps)) {
        if (!pthread_mutex_trylock(&lock)) {
            pthread_mutex_unlock(&lock);
            return true;
        }
    }
    return false;
}

void ledger_start_afresh(void)
{
    pthread_mutex_init(&lock, nullptr);
    list_init(&living);
    list_init(&buried);
    buried_count = 0;
    forks++;
}
