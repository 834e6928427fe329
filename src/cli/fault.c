/* softhca fault: changes and shows the faults of the processes that are running. */
#include <stdio.h>
#include <stdlib.h>

#include "base/log.h"
#include "cli/command.h"
#include "cli/output.h"
#include "cli/processes.h"
#include "cli/status.h"
#include "device/device.h"
#include "device/instruments/fault_order.h"
#include "link/local/orders.h"

/* A process's contexts on one device, if they have the same faults. */
struct row {
    pid_t pid;
    bool silent;
    struct fault_order answer;
};

struct table {
    struct row *rows;
    size_t count;
    bool incomplete;
};

static bool are_alike(const struct row *a, const struct row *b)
{
    return a->pid == b->pid && a->silent == b->silent &&
           a->answer.device_index == b->answer.device_index && a->answer.seed == b->answer.seed &&
           a->answer.result.given >> FAULT_DOWN == b->answer.result.given >> FAULT_DOWN &&
           !memcmp(a->answer.result.values, b->answer.result.values, FAULT_DOWN * sizeof(uint64_t));
}

static void add_row(void *owner, pid_t pid, const void *page)
{
    struct table *table = owner;
    struct row row = {.pid = pid, .silent = !page};

    if (page)
        memcpy(&row.answer, page, sizeof(row.answer));
    if (row.answer.outcome == ORDER_FAILED) {
        log_line("process %d has no memory for the faults", pid);
        table->incomplete = true;
    }
    if (page && row.answer.outcome != ORDER_OBEYED)
        return;
    for (struct row *other = table->rows; other < table->rows + table->count; other++) {
        if (are_alike(other, &row)) {
            other->answer.losses += row.answer.losses;
            return;
        }
    }

    struct row *rows = reallocarray(table->rows, table->count + 1, sizeof(row));
    table->incomplete |= !rows;
    if (rows) {
        table->rows = rows;
        rows[table->count++] = row;
    }
}

static int compare_rows(const void *first, const void *second)
{
    const struct row *a = first;
    const struct row *b = second;

    return a->pid != b->pid ? a->pid - b->pid
                            : (int)(a->answer.device_index - b->answer.device_index);
}

static void print_program(pid_t pid)
{
    struct process_facts facts;

    process_facts(pid, &facts);
    printf("%-8d ", pid);
    output_plain(facts.name);
    printf("%*s", 17 - (int)strlen(facts.name), "");
}

static void print_row(const struct row *row)
{
    const struct fault_order *answer = &row->answer;
    struct faults_text faults = faults_text(&answer->result);
    char seed[24] = "-";

    print_program(row->pid);
    if (row->silent) {
        printf("does not answer: if it is stopped, it takes any change when it continues\n");
        return;
    }
    if (strcmp(faults.text, "none") != 0)
        (void)snprintf(seed, sizeof(seed), "%ju", (uintmax_t)answer->seed);
    printf(DEVICE_NAME_PREFIX "%-3u %-8ju %-7s %s\n", answer->device_index,
           (uintmax_t)answer->losses, seed, faults.text);
}

static bool parse_operands(struct faults *faults, char **operands)
{
    char text[1024] = "";
    size_t length = 0;

    if (!*operands || (!operands[1] && !strcmp(*operands, "show")))
        return true;
    for (; *operands && length < sizeof(text); operands++) {
        if (**operands == '-') {
            log_line("'%s' comes after the faults, and options must come before them", *operands);
            return false;
        }
        length += snprintf(text + length, sizeof(text) - length, "%s ", *operands);
    }
    if (length >= sizeof(text))
        log_line("fault: the list of faults is too long");
    return length < sizeof(text) && faults_parse(faults, text, "fault");
}

static int report_nobody(const struct faults *changes)
{
    if (faults_give(changes, FAULT_PID) || faults_give(changes, FAULT_DEVICE))
        log_line("no process of the fabric fits that pid or device (`softhca fault` lists them)");
    else if (changes->given && strcmp(faults_text(changes).text, "none") != 0)
        log_line("no process of the fabric has a QP, so nothing was changed (to start one with "
                 "faults, use softhca run --fault)");
    else {
        printf("No process of the fabric has a QP, so there are no faults.\n");
        return output_finish(EXIT_SUCCESS);
    }
    return EXIT_FAILURE;
}

static int fault(const struct options *options, char **operands)
{
    struct table table = {};
    struct fault_order order = {
        .changes = options->faults,
        .seed = options->has_seed ? options->seed : seed_draw(),
        .insists_on_seed = options->has_seed,
    };

    if (!parse_operands(&order.changes, operands))
        return STATUS_USAGE;

    struct order_round round = {
        .kind = ORDER_FAULTS,
        .order = &order,
        .size = sizeof(order),
        .pid = (pid_t)order.changes.values[FAULT_PID],
        .answered = add_row,
        .owner = &table,
    };
    bool done = orders_give(options_fabric(options), &round);
    if (!table.count)
        return done && !table.incomplete ? report_nobody(&order.changes) : STATUS_SETUP_FAILED;

    qsort(table.rows, table.count, sizeof(*table.rows), compare_rows);
    printf("%-8s %-16s %-10s %-8s %-7s %s\n", "PID", "PROGRAM", "DEVICE", "LOST", "SEED", "FAULTS");
    for (size_t i = 0; i < table.count; i++)
        print_row(&table.rows[i]);
    free(table.rows);
    return output_finish(done && !table.incomplete ? EXIT_SUCCESS : STATUS_SETUP_FAILED);
}

const struct command fault_command = {
    "fault", " [SPEC | clear]", "change, clear or show the faults of running processes", fault};
