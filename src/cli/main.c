/* The softhca command: finds the subcommand, and hands it the options. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/compiler.h"
#include "base/log.h"
#include "base/system.h"
#include "cli/command.h"
#include "cli/output.h"
#include "cli/status.h"

static const struct command *const commands[] = {&run_command,    &env_command, &demo_command,
                                                 &doctor_command, &top_command, &stat_command,
                                                 &fault_command};

static int print_help(void)
{
    for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
        printf("%-6s softhca %s [OPTION]...%s\n", i ? "" : "Usage:", commands[i]->name,
               commands[i]->operands);
    printf("\nGives unmodified verbs programs an RDMA device made of software alone.\n");
    printf("\nCommands:\n");
    for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
        printf("  %-7s %s\n", commands[i]->name, commands[i]->summary);
    printf("\nOptions (one that is not given is inherited from an enclosing softhca):\n");
    options_print_help();
    return output_finish(EXIT_SUCCESS);
}

static int print_version(void)
{
    printf("softhca %s\n", SOFTHCA_VERSION);
    return output_finish(EXIT_SUCCESS);
}

static const struct command *find_command(const char *name)
{
    for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
        if (!strcmp(commands[i]->name, name))
            return commands[i];
    return nullptr;
}

int main(int argc [[maybe_unused]], char **argv)
{
    standard_descriptors_fill();

    struct options options = {};
    char **words = options_parse(&options, argv);
    const struct command *command = words && *words ? find_command(*words) : nullptr;

    /* Options may stand on either side of the command. */
    if (command)
        words = options_parse(&options, words);
    if (!words)
        return STATUS_USAGE;

    if (options.help)
        return print_help();
    if (options.version)
        return print_version();
    if (!command) {
        if (*words)
            log_line("unknown command '%s' (see softhca --help)", *words);
        else
            log_line("no command (see softhca --help)");
        return STATUS_USAGE;
    }
    if (*words && !*command->operands) {
        log_line("unexpected argument '%s' (%s takes only options)", *words, command->name);
        return STATUS_USAGE;
    }
    if (options.json && command != &stat_command) {
        log_line("option '--json' is only for softhca stat");
        return STATUS_USAGE;
    }
    if (options.interval && command != &stat_command && command != &top_command) {
        log_line("option '--interval' is only for softhca top and softhca stat");
        return STATUS_USAGE;
    }
    return command->perform(&options, words);
}
