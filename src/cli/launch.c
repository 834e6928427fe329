/* The commands that give the device to a program. */
#include <stdlib.h>
#include <string.h>

#include "base/log.h"
#include "base/settings.h"
#include "cli/command.h"
#include "cli/environment.h"
#include "cli/exec.h"
#include "cli/output.h"
#include "cli/product.h"
#include "cli/status.h"
#include "cli/supervisor.h"
#include "sysfs/lease.h"

static int run(const struct options *options, char **operands)
{
    if (!*operands) {
        log_line("no program to run (softhca run [OPTION]... -- PROGRAM [ARGUMENT]...)");
        return STATUS_USAGE;
    }
    if (!environment_apply(options))
        return STATUS_SETUP_FAILED;
    /* Inside another run, that one hears of the findings. */
    if (options->check || (setting_is_on(SETTING_CHECK) && !setting(SETTING_CHECK_LOG, nullptr)))
        return supervise_program(operands);
    return exec_program(operands);
}

static int env(const struct options *options, char **operands [[maybe_unused]])
{
    if (!environment_apply(options))
        return STATUS_SETUP_FAILED;

    /* The shell that gets it has no shim to hold it. */
    int error = lease_pin(setting(SETTING_SYSFS, ""));
    if (error) {
        log_line("cannot pin the sysfs tree: %s", strerror(-error));
        return STATUS_SETUP_FAILED;
    }
    environment_print();
    return output_finish(EXIT_SUCCESS);
}

static int demo(const struct options *options, char **operands [[maybe_unused]])
{
    char path[PATH_MAX];

    if (!product_find_file("softhca-demo", path))
        return STATUS_SETUP_FAILED;
    return run(options, (char *[]){path, nullptr});
}

const struct command run_command = {"run", " -- PROGRAM [ARGUMENT]...",
                                    "run a program, and its children, with the device", run};
const struct command env_command = {
    "env", "", "print the exports that give a shell the device: eval \"$(softhca env)\"", env};
const struct command demo_command = {
    "demo", "", "exchange data between two processes, and print latency and bandwidth", demo};
