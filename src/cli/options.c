#include "cli/options.h"

#include <getopt.h>
#include <stdio.h>

#include "base/log.h"

static const struct option known_options[] = {
    {"device", required_argument, NULL, 'd'}, {"fabric", required_argument, NULL, 'f'},
    {"no-shortcut", no_argument, NULL, 's'},  {"help", no_argument, NULL, 'h'},
    {"version", no_argument, NULL, 'V'},      {0},
};

void options_print_help(void)
{
    printf("  --device MODEL  add a device: softhca0, then softhca1, ... (default: one %s)\n",
           models[0].name);
    for (size_t i = 0; i < model_count; i++)
        printf("                    %-5s %s\n", models[i].name, models[i].summary);
    printf("  --fabric DIR    meet the processes that name the same directory\n"
           "                  (default: this user's processes in this network namespace)\n"
           "  --no-shortcut   never place a small write directly in its target's memory\n"
           "  -h, --help      print this help\n"
           "  -V, --version   print the version\n");
}

static bool add_devices(struct options *options, const char *names)
{
    const struct model *added[MAX_DEVICES];
    int count = model_parse_list(names, added);

    if (options->device_count + count > MAX_DEVICES) {
        log_line("too many devices (the limit is %d)", MAX_DEVICES);
        return false;
    }
    for (int i = 0; i < count; i++)
        options->devices[options->device_count++] = added[i];
    return count > 0;
}

/* `word` is the option as it was typed. */
static bool take_option(struct options *options, int key, const char *word)
{
    switch (key) {
    case 'd':
        return add_devices(options, optarg);
    case 'f':
        options->fabric = optarg;
        if (!*optarg)
            log_line("option '--fabric' needs a directory, and its value is empty");
        return *optarg;
    case 's':
        options->no_shortcut = true;
        return true;
    case 'h':
        options->help = true;
        return true;
    case 'V':
        options->version = true;
        return true;
    case ':':
        log_line("option '%s' needs a value", word);
        return false;
    default:
        log_line("unknown option '%s' (see softhca --help)", word);
        return false;
    }
}

char **options_parse(struct options *options, char **words)
{
    int count = 0;

    while (words[count])
        count++;

    optind = 0; /* starts a new scan */
    for (int next = 1;; next = optind) {
        int key = getopt_long(count, words, "+:hV", known_options, NULL);

        if (key == -1)
            return words + optind;
        if (!take_option(options, key, words[next]))
            return NULL;
    }
}
