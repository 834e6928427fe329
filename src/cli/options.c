#include "cli/options.h"

#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/compiler.h"
#include "base/log.h"
#include "base/settings.h"
#include "link/tap/quantities.h"

#define HELP_INDENT "                  "
/* getopt_long() returns a letter, or this plus the option's index. */
#define FIRST_KEY 256

struct known_option {
    const char *name;
    char letter;       /* 0 for none */
    const char *value; /* its name in the help; NULL for a switch */
    const char *help;
    /* For an option with a value. Logs the cause if it returns false. */
    bool (*take)(struct options *options, const char *value);
    size_t flag; /* for a switch: the offset of its bool */
    void (*print_values)(void);
    bool value_is_optional; /* `take` then gets NULL without one */
};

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

static void print_models(void)
{
    for (size_t i = 0; i < model_count; i++)
        printf(HELP_INDENT "  %-5s %s%s\n", models[i].name, models[i].summary,
               i ? "" : " (default)");
}

static bool take_fabric(struct options *options, const char *path)
{
    options->fabric = path;
    if (!*path)
        log_line("option '--fabric' needs a directory, and its value is empty");
    return *path;
}

static bool take_interface(struct options *options, const char *name)
{
    options->interface = name;
    if (!*name)
        log_line("option '--net' needs a network interface, and its value is empty");
    return *name;
}

static bool take_leaks(struct options *options, const char *whose)
{
    bool known = !strcmp(whose, "own") || !strcmp(whose, "all") || !strcmp(whose, "none");

    options->leaks = whose;
    if (!known)
        log_line("option '--leaks' is '%s', and must be 'own', 'all' or 'none'", whose);
    return known;
}

static bool add_faults(struct options *options, const char *text)
{
    return faults_parse(&options->faults, text, "--fault");
}

static bool take_seed(struct options *options, const char *text)
{
    options->has_seed = true;
    return seed_parse(&options->seed, text, "--seed");
}

static bool take_capture(struct options *options, const char *path)
{
    options->capture = path;
    if (!*path)
        log_line("option '--pcap' needs a file, and its value is empty");
    return *path;
}

/* A plain number is of seconds, as for top(1) and watch(1). */
static bool take_interval(struct options *options, const char *text)
{
    char *end;
    double number = strtod(text, &end);
    char unit[16] = "s";
    bool is_clean = end != text && sscanf(end, "%15s %c", unit, &(char){}) < 2;
    double worth = is_clean ? durations.worth(unit) : 0;
    double interval = number * worth;

    if (worth == 0)
        log_line("option '--interval' is '%s', and must be a time such as 2, 0.5s or 200ms", text);
    else if (!(interval >= 100 * MILLISECOND && interval <= 3600 * SECOND))
        log_line("option '--interval' is '%s', and must be from 100ms to 1h", text);
    else
        return (options->interval = (uint64_t)interval);
    return false;
}

static bool take_trace(struct options *options, const char *path)
{
    options->trace = true;
    options->trace_file = path;
    if (path && !*path)
        log_line("option '--trace=' needs a file, and its value is empty");
    return !path || *path;
}

static const struct known_option known_options[] = {
    {"device", 0, "MODEL", "add a device: softhca0, then softhca1, ...", add_devices,
     .print_values = print_models},
    {"fabric", 0, "DIR",
     "meet the processes that name the same directory\n" HELP_INDENT
     "(default: this user's processes in this network namespace)",
     take_fabric},
    {"net", 0, "IFACE",
     "reach other hosts through this interface, by RoCEv2 on UDP port 4791\n" HELP_INDENT
     "(RoCE has no authentication: use it only on a network that you trust)",
     take_interface},
    {"fault", 0, "SPEC",
     "inject faults, any of: loss=1% delay=5ms jitter=1ms reorder=1%\n" HELP_INDENT
     "rate=1Gbit rnr=1% qp-error=1000 down=2s up=3s device=softhca1",
     add_faults},
    {"seed", 0, "N", "make the faults repeat the decisions of an earlier run", take_seed},
    {"pcap", 0, "FILE", "write the traffic to a file, as RoCEv2 packets for Wireshark",
     take_capture},
    {"no-shortcut", 0, nullptr, "never place a small write directly in its target's memory",
     .flag = offsetof(struct options, no_shortcut)},
    {"quiet", 0, nullptr, "do not explain failures on stderr",
     .flag = offsetof(struct options, quiet)},
    {"trace", 0, "FILE", "log every call with its arguments, on stderr or at the end of FILE",
     take_trace, .value_is_optional = true},
    {"check", 0, nullptr, "find misuse of verbs that hardware hides, and fail the run on it",
     .flag = offsetof(struct options, check)},
    {"leaks", 0, "WHOSE",
     "with --check, the leaks that count: own (default; not those of the\n" HELP_INDENT
     "system's packages), all or none",
     take_leaks},
    {"interval", 0, "TIME",
     "how often top looks (default: 1s), and for how long stat\n" HELP_INDENT
     "measures rates (250ms)",
     take_interval},
    {"json", 0, nullptr, "make stat print JSON", .flag = offsetof(struct options, json)},
    {"help", 'h', nullptr, "print this help", .flag = offsetof(struct options, help)},
    {"version", 'V', nullptr, "print the version", .flag = offsetof(struct options, version)},
};

const char *options_fabric(const struct options *options)
{
    return options->fabric ? options->fabric : setting(SETTING_FABRIC, "");
}

void options_print_help(void)
{
    for (size_t i = 0; i < ARRAY_SIZE(known_options); i++) {
        const struct known_option *option = &known_options[i];
        int width = option->letter ? printf("  -%c, ", option->letter) : printf("  ");

        width += printf(option->value_is_optional ? "--%s[=%s]" : "--%s %s", option->name,
                        option->value ? option->value : "");
        printf("%*s%s\n", (int)sizeof(HELP_INDENT) - 1 - width, "", option->help);
        if (option->print_values)
            option->print_values();
    }
}

/* `word` is the option as it was typed. */
static bool take_option(struct options *options, int key, const char *word)
{
    for (size_t i = 0; i < ARRAY_SIZE(known_options); i++) {
        const struct known_option *option = &known_options[i];

        if (key != option->letter && key != (int)(FIRST_KEY + i))
            continue;
        if (option->value)
            return option->take(options, optarg);
        *((bool *)options + option->flag) = true;
        return true;
    }
    if (key == ':')
        log_line("option '%s' needs a value", word);
    else
        log_line("unknown option '%s' (see softhca --help)", word);
    return false;
}

char **options_parse(struct options *options, char **words)
{
    struct option names[ARRAY_SIZE(known_options) + 1] = {};
    char letters[2 * ARRAY_SIZE(known_options) + sizeof("+:")] = "+:";
    char *letters_end = letters + strlen(letters);
    int count = 0;

    for (size_t i = 0; i < ARRAY_SIZE(known_options); i++) {
        const struct known_option *option = &known_options[i];

        names[i] = (struct option){option->name, option->value ? required_argument : no_argument,
                                   nullptr, FIRST_KEY + i};
        if (option->value_is_optional)
            names[i].has_arg = optional_argument;
        if (option->letter)
            letters_end += sprintf(letters_end, "%c%s", option->letter, option->value ? ":" : "");
    }
    while (words[count])
        count++;

    optind = 0; /* starts a new scan */
    for (int next = 1;; next = optind) {
        int key = getopt_long(count, words, letters, names, nullptr);

        if (key == -1)
            return words + optind;
        if (!take_option(options, key, words[next]))
            return nullptr;
    }
}
