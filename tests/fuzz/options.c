/* Text from the user. The input is words that end in null bytes or newlines. They are tried as a
 * command line, and each as a fault specification and, in the form NAME=VALUE, as a setting. */
#include "cli/options.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/settings.h"
#include "device/device.h"
#include "input.h"
#include "targets.h"
#include "world.h"

#define MOST_WORDS 32

static const char *const settings[] = {SETTING_DEVICES, SETTING_FABRIC, SETTING_SHORTCUT,
                                       SETTING_NET,     SETTING_FAULT,  SETTING_SEED,
                                       SETTING_PCAP,    SETTING_CHECK};

/* A refusal says why in one line, and a success says nothing. */
static bool judge(bool accepted)
{
    require(world.lines_logged == !accepted);
    world.lines_logged = 0;
    return accepted;
}

/* `softhca run` passes them on as text, which has nine digits. */
static void check_round_trip(const struct faults *faults)
{
    struct faults_text text = faults_text(faults);
    struct faults again = {};

    require(judge(faults_parse(&again, text.text, "again")));
    for (enum fault_kind fault = 0; fault < FAULT_DOWN; fault++) {
        uint64_t value = faults->values[fault];

        require(max_u64(again.values[fault], value) - min_u64(again.values[fault], value) <=
                value / 100000000);
    }
}

static void try_command_line(char **words)
{
    struct options options = {};

    if (!judge(options_parse(&options, words)))
        return;
    require(options.device_count >= 0 && options.device_count <= MAX_DEVICES);
    for (int i = 0; i < options.device_count; i++)
        require(options.devices[i]);
    require(!options.interval ||
            (options.interval >= 100 * MILLISECOND && options.interval <= 3600 * SECOND));
    check_round_trip(&options.faults);
    world.successes += options.faults.given != 0;
}

static void try_settings(char **words)
{
    const struct device *devices;

    for (size_t i = 0; i < ARRAY_SIZE(settings); i++) {
        size_t length = strlen(settings[i]);

        require(!unsetenv(settings[i]));
        /* Not setenv(), which keeps every value for ever. */
        for (char **word = words; *word; word++)
            if (!strncmp(*word, settings[i], length) && (*word)[length] == '=')
                require(!putenv(*word));
    }
    world.forgets_once = true;

    int count = devices_list(&devices);
    world.forgets_once = false;
    judge(count > 0);
    require(count <= MAX_DEVICES);
    for (size_t i = 0; i < ARRAY_SIZE(settings); i++)
        require(!unsetenv(settings[i]));
}

void fuzz_options(void)
{
    size_t size = input_left();
    char *text = calloc(size + 1, 1);
    char *words[MOST_WORDS + 1] = {"softhca"};
    size_t count = 1;

    require(text);
    take_bytes(text, size);
    /* Each is a copy, so that AddressSanitizer sees a read past its end. */
    for (size_t start = 0, length; start < size && count < MOST_WORDS; start += length + 1) {
        length = strcspn(text + start, "\n");
        require(words[count++] = strndup(text + start, length));
    }
    free(text);
    try_command_line(words);
    try_settings(words);
    for (char **word = words + 1; *word; word++) {
        struct faults faults = {};

        if (judge(faults_parse(&faults, *word, "word")))
            check_round_trip(&faults);
        free(*word);
    }
}
