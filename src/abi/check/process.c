/* The start and the end of checking, and the lives of views in between. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "abi/check/parts.h"
#include "base/exit_hook.h"
#include "base/settings.h"
#include "transport/instruments/inspector.h"

bool checking;
static _Atomic pid_t unfinished; /* the process, until it has made its last report */

static bool begin_access(const struct span *span, bool storing)
{
    if (storing)
        contents_begin_store();
    return regions_still_map(span);
}

static void end_access(struct guard *guard, const struct span *span, bool storing, bool done)
{
    if (storing)
        contents_end_store(span);
    if (!done)
        regions_report(container_of(guard, struct transport, guard), span, storing, nullptr);
}

static const struct inspector our_inspector = {delay_admits, contents_before_read, begin_access,
                                               end_access};

/* A process that fails has usually left by a path that cleans nothing up. */
static int final_status(int status)
{
    pid_t self = getpid();

    /* The child of a vfork() shares the memory, and not the objects. */
    if (!atomic_compare_exchange_strong(&unfinished, &self, 0))
        return status;
    delay_await_all();
    if (status & 0xff)
        return status;
    leaks_report();
    return report_went_unheard() ? STATUS_OF_FAILED_CHECK : status;
}

static void finish(int status, void *unused)
{
    (void)unused;
    if (final_status(status) != status) {
        (void)fflush(nullptr);
        _exit(STATUS_OF_FAILED_CHECK);
    }
}

/* A handler that is added now runs after every destructor, and those may yet destroy objects. */
[[gnu::destructor]] static void finish_last(void)
{
    if (checking)
        on_exit(finish, nullptr);
}

static void start_afresh(void)
{
    unfinished = getpid();
    ledger_start_afresh();
    regions_start_afresh();
    delay_start_afresh();
}

static void start(void)
{
    if (!setting_is_on(SETTING_CHECK))
        return;

    unfinished = getpid();
    sites_start();
    report_start();
    leaks_start();
    pthread_atfork(nullptr, nullptr, start_afresh);
    /* Before the destructors, one of which takes leave of other hosts. */
    (void)atexit(delay_await_all);
    exit_hook_add(final_status);
    inspector = &our_inspector;
    checking = true;
}

bool check_start(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, start);
    return checking;
}

void *check_allocate(enum object_kind kind, size_t size)
{
    struct record *record = ledger_add(kind, size);

    if (record && kind == KIND_CONTEXT)
        list_init(&record->delayed.queues);
    return record ? record + 1 : nullptr;
}

int check_adopt_qp(struct ibv_qp *qp)
{
    struct qp *self = VIEW(qp, qp)->qp;

    capacity_adopt(self);
    if (self->batches)
        wrap_batches(&VIEW(qp, qp)->newest.ex);
    return self->kind->parts & PART_SEND_QUEUE ? delay_adopt(qp) : 0;
}

void check_bury(void *view)
{
    struct record *record = record_of(view);

    if (record->kind == OBJECT_QP)
        delay_forget(record);
    else if (record->kind == OBJECT_MR)
        regions_forget(record);
    disable_operations(record->kind, view);
    ledger_bury(record);
}

void check_close(struct ibv_context *context)
{
    delay_end_all(context);
    ledger_bury(record_of(context_view_of(context)));
}
