/* softhca stat and softhca top. Another executable does their work, so that the one which starts
 * programs needs only libc. */
#include <inttypes.h>

#include "base/explain.h"
#include "cli/command.h"
#include "cli/exec.h"
#include "cli/product.h"
#include "cli/status.h"

/* See main.c. */
static int exec_monitor(const struct options *options, char *view)
{
    const char *fabric = options_fabric(options);
    struct phrase interval = phrase("%" PRIu64, options->interval);
    char path[PATH_MAX];

    if (!product_find_file("softhca-monitor", path))
        return STATUS_SETUP_FAILED;
    return exec_program((char *[]){path, view, (char *)fabric, interval.text, nullptr});
}

static int show_once(const struct options *options, char **operands [[maybe_unused]])
{
    return exec_monitor(options, options->json ? "json" : "text");
}

static int show_live(const struct options *options, char **operands [[maybe_unused]])
{
    return exec_monitor(options, "live");
}

const struct command top_command = {
    "top", "", "watch the fabric's devices, processes, DCA pools and QPs", show_live};
const struct command stat_command = {"stat", "", "print the same once, as text or JSON", show_once};
