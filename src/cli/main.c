/* The softhca command and its subcommands. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/compiler.h"
#include "base/log.h"
#include "cli/environment.h"
#include "cli/exec.h"
#include "cli/options.h"
#include "cli/product.h"
#include "cli/status.h"

struct command {
    const char *name;
    const char *operands;
    const char *summary;
    int (*perform)(const struct options *options, char **operands);
};

static int finish_output(void)
{
    if (!fflush(stdout) && !ferror(stdout))
        return EXIT_SUCCESS;
    log_line("cannot write the output: %s", strerror(errno));
    return STATUS_SETUP_FAILED;
}

static int run(const struct options *options, char **operands)
{
    if (!*operands) {
        log_line("no program to run (softhca run [OPTION]... -- PROGRAM [ARGUMENT]...)");
        return STATUS_USAGE;
    }
    return environment_apply(options) ? exec_program(operands) : STATUS_SETUP_FAILED;
}

static int env(const struct options *options, char **operands __attribute__((unused)))
{
    if (!environment_apply(options))
        return STATUS_SETUP_FAILED;
    environment_print();
    return finish_output();
}

static int demo(const struct options *options, char **operands __attribute__((unused)))
{
    char path[PATH_MAX];

    if (!product_find_file("softhca-demo", path))
        return STATUS_SETUP_FAILED;
    return run(options, (char *[]){path, NULL});
}

static const struct command commands[] = {
    {"run", " -- PROGRAM [ARGUMENT]...", "run a program, and its children, with the device", run},
    {"env", "", "print the exports that give a shell the device: eval \"$(softhca env)\"", env},
    {"demo", "", "exchange data between two processes, and print latency and bandwidth", demo},
};

static int print_help(void)
{
    for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
        printf("%-6s softhca %s [OPTION]...%s\n", i ? "" : "Usage:", commands[i].name,
               commands[i].operands);
    printf("\nGives unmodified verbs programs an RDMA device made of software alone.\n");
    printf("\nCommands:\n");
    for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
        printf("  %-5s %s\n", commands[i].name, commands[i].summary);
    printf("\nOptions (one that is not given is inherited from an enclosing softhca):\n");
    options_print_help();
    return finish_output();
}

static int print_version(void)
{
    printf("softhca %s\n", SOFTHCA_VERSION);
    return finish_output();
}

static const struct command *find_command(const char *name)
{
    for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
        if (!strcmp(commands[i].name, name))
            return &commands[i];
    return NULL;
}

int main(int argc __attribute__((unused)), char **argv)
{
    struct options options = {0};
    char **words = options_parse(&options, argv);
    const struct command *command = words && *words ? find_command(*words) : NULL;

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
    return command->perform(&options, words);
}
