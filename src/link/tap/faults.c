#include "link/tap/faults.h"

#include <ctype.h>
#include <errno.h>
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/compiler.h"
#include "base/log.h"
#include "base/system.h"
#include "link/tap/quantities.h"

#define SPACES " \t\n"
#define SEPARATORS ",;" SPACES
#define DEVICE_PREFIX "softhca"

static const struct key {
    const char *names[3];
    const struct quantity *quantity;
} keys[FAULT_KINDS] = {
    [FAULT_LOSS] = {{"loss", "drop"}, &chances},
    [FAULT_DELAY] = {{"delay", "latency"}, &durations},
    [FAULT_JITTER] = {{"jitter"}, &durations},
    [FAULT_REORDER] = {{"reorder", "reordering"}, &chances},
    [FAULT_RATE] = {{"rate", "bandwidth", "bw"}, &rates},
    [FAULT_RNR] = {{"rnr"}, &chances},
    [FAULT_QP_ERROR] = {{"qp-error", "qp_error"}, &counts},
    [FAULT_DOWN] = {{"down", "port-down", "port_down"}, &durations},
    [FAULT_UP] = {{"up", "port-up", "port_up"}, &durations},
    [FAULT_DEVICE] = {{"device"}, &counts},
    [FAULT_PID] = {{"pid"}, &counts},
};

static const char *const nothing[] = {"none", "off", "clear"};

static const char *skip(const char *text, const char *characters)
{
    return text + strspn(text, characters);
}

static size_t name_length(const char *text)
{
    size_t length = 0;

    while (isalpha((unsigned char)text[length]) || text[length] == '_' ||
           (text[length] == '-' && isalpha((unsigned char)text[length + 1])))
        length++;
    return length;
}

static bool starts_with_one(const char *text, const char *const names[3])
{
    size_t length = name_length(text);

    for (size_t i = 0; i < 3 && names[i]; i++)
        if (strlen(names[i]) == length && !strncasecmp(text, names[i], length))
            return true;
    return false;
}

/* FAULT_KINDS if the text starts with no key. */
static enum fault_kind key_at(const char *text)
{
    enum fault_kind fault = 0;

    while (fault < FAULT_KINDS && !starts_with_one(text, keys[fault].names))
        fault++;
    return fault;
}

static bool is_moment(enum fault_kind fault)
{
    return fault == FAULT_DOWN || fault == FAULT_UP;
}

/* Whatever the program's locale says of the decimal point. */
static double read_number(const char *text, const char **end)
{
    locale_t plain = newlocale(LC_ALL_MASK, "C", nullptr);
    double number = strtod_l(text, (char **)end, plain);

    freelocale(plain);
    return number;
}

/* Returns where the value ends, or NULL. */
static const char *parse_value(struct faults *faults, enum fault_kind fault, const char *text,
                               const char *source)
{
    const struct quantity *quantity = keys[fault].quantity;
    const char *name = keys[fault].names[0];
    const char *end;
    double number = read_number(text, &end);
    const char *unit_start = skip(end, SPACES);
    char unit[16] = "";

    if (end != text && (unit_start == end || key_at(unit_start) == FAULT_KINDS)) {
        end = unit_start + strcspn(unit_start, SEPARATORS);
        (void)snprintf(unit, sizeof(unit), "%.*s", (int)(end - unit_start), unit_start);
    }

    double worth = number == 0 && !*unit ? 1 : quantity->worth(unit);
    double value = number * worth;
    int length = end == text ? (int)strcspn(text, SEPARATORS) : (int)(end - text);
    if (end == text || !(number >= 0))
        log_line("%s: %s needs a value such as %s, and has '%.*s'", source, name,
                 quantity->examples, length, text);
    else if (worth == 0)
        log_line("%s: %s=%.*s has %s unit; write it as in %s", source, name, length, text,
                 *unit ? "an unknown or ambiguous" : "no", quantity->examples);
    else if (value > (double)quantity->most)
        log_line("%s: %s=%.*s is more than %s; write it as in %s", source, name, length, text,
                 quantity->most_text, quantity->examples);
    else if ((value > 0 && value < 1) || (quantity == &counts && value != (double)(uint64_t)value))
        log_line("%s: %s=%.*s is too fine a value; write it as in %s", source, name, length, text,
                 quantity->examples);
    else {
        faults_set(faults, fault, (uint64_t)(value + 0.5)); // NOLINT(bugprone-incorrect-roundings)
        return end;
    }
    return nullptr;
}

static void turn_all_off(struct faults *faults)
{
    for (enum fault_kind fault = 0; fault < FAULT_DEVICE; fault++)
        faults_set(faults, fault, 0);
}

/* Returns where the item ends, or NULL. */
static const char *parse_item(struct faults *faults, const char *text, const char *source)
{
    enum fault_kind fault = key_at(text);
    const char *after_name = skip(text + name_length(text), SPACES);
    bool assigned = *after_name == '=' || *after_name == ':';
    const char *value = skip(after_name + assigned, SPACES);

    if (starts_with_one(text, nothing)) {
        turn_all_off(faults);
        return after_name;
    }
    if (fault == FAULT_KINDS) {
        log_line("%s: '%.*s' is not a fault; there are loss, delay, jitter, reorder, rate, rnr, "
                 "qp-error, down and up",
                 source, (int)max_u64(strcspn(text, "=:" SEPARATORS), 1), text);
        return nullptr;
    }
    if (is_moment(fault) && !assigned && !isdigit((unsigned char)*value) && *value != '.') {
        faults_set(faults, fault, 0);
        return value;
    }
    if (fault < FAULT_DOWN && starts_with_one(value, nothing)) {
        faults_set(faults, fault, 0);
        return value + name_length(value);
    }
    if (fault == FAULT_DEVICE && !strncasecmp(value, DEVICE_PREFIX, strlen(DEVICE_PREFIX)))
        value += strlen(DEVICE_PREFIX);
    return parse_value(faults, fault, value, source);
}

static bool has_empty_outage(const struct faults *faults)
{
    return faults_give(faults, FAULT_DOWN) && faults_give(faults, FAULT_UP) &&
           faults->values[FAULT_UP] <= faults->values[FAULT_DOWN];
}

bool faults_parse(struct faults *faults, const char *text, const char *source)
{
    text = skip(text, SEPARATORS);
    if (!*text) {
        log_line("%s needs faults such as loss=1%%,delay=5ms, and is empty", source);
        return false;
    }
    while (*text) {
        /* What "clear" has said of the port's return gives way to a new outage. */
        if (key_at(text) == FAULT_DOWN && !faults->values[FAULT_UP])
            faults->given &= ~(1U << FAULT_UP);
        text = parse_item(faults, text, source);
        if (!text)
            return false;
        text = skip(text, SEPARATORS);
    }
    if (has_empty_outage(faults) && faults->values[FAULT_DOWN]) {
        log_line("%s: up must be later than down; both count from the start, as in down=2s,up=3s",
                 source);
        return false;
    }
    return true;
}

bool faults_are_in_range(const struct faults *faults)
{
    for (enum fault_kind fault = 0; fault < FAULT_KINDS; fault++)
        if (faults->values[fault] > keys[fault].quantity->most)
            return false;
    return true;
}

bool seed_parse(uint64_t *seed, const char *text, const char *source)
{
    const char *digits = skip(text, SPACES);
    char *end;

    errno = 0;
    *seed = strtoull(digits, &end, strncasecmp(digits, "0x", 2) ? 10 : 16);
    if (isdigit((unsigned char)*digits) && !errno && !*skip(end, SPACES))
        return true;
    log_line("%s needs a whole number below 2^64, and has '%s'", source, text);
    return false;
}

uint64_t seed_draw(void)
{
    return random_u64() % 1000000;
}

static bool is_worth_telling(const struct faults *faults, enum fault_kind fault)
{
    if (is_moment(fault))
        return faults_give(faults, fault) && !has_empty_outage(faults);
    return fault < FAULT_DEVICE ? faults->values[fault] != 0 : faults_give(faults, fault);
}

struct faults_text faults_text(const struct faults *faults)
{
    struct faults_text made = {"none"};
    size_t length = 0;

    for (enum fault_kind fault = 0; fault < FAULT_KINDS; fault++) {
        char value[32] = "=";

        if (!is_worth_telling(faults, fault))
            continue;
        if (is_moment(fault) && !faults->values[fault])
            *value = '\0';
        else
            keys[fault].quantity->print(value + 1, sizeof(value) - 1, faults->values[fault]);
        length += snprintf(made.text + length, sizeof(made.text) - length, "%s%s%s",
                           length ? "," : "", keys[fault].names[0], value);
        length = min_u64(length, sizeof(made.text) - 1);
    }
    return made;
}
