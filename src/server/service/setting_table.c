#include "server/service/setting_table.h"

#include "base/util.h"
#include "table/text/words.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define AT(field) offsetof(struct settings, field)

const struct setting setting_table[] = {
    {.name = "listen",
     .placeholder = "HOST:PORT",
     .type = SETTING_TEXT,
     .offset = AT(listen),
     .standard = "127.0.0.1:8470",
     .help = "address to serve; port 0 picks a free one"},
    {.name = "state-dir",
     .placeholder = "DIR",
     .type = SETTING_TEXT,
     .offset = AT(state_dir),
     .standard = "auto",
     .help = "where models are stored"},
    {.name = "token-file",
     .placeholder = "FILE",
     .type = SETTING_TEXT,
     .offset = AT(token_file),
     .standard = "",
     .help = "require the bearer token in this file"},
    {.name = "allow-unauthenticated",
     .type = SETTING_SWITCH,
     .offset = AT(allow_unauthenticated),
     .standard = "false",
     .help = "with no token, answer every user, on any address"},
    {.name = "allowed-group",
     .placeholder = "GROUP",
     .type = SETTING_TEXT,
     .offset = AT(allowed_group),
     .standard = "",
     .help = "with no token, also answer this group's members"},
    {.name = "allowed-hosts",
     .placeholder = "NAME,...",
     .type = SETTING_TEXT,
     .offset = AT(allowed_hosts),
     .standard = "",
     .help = "host names that a tokenless daemon answers to"},
    {.name = "device",
     .placeholder = "auto|gpu|cpu|INDEX",
     .type = SETTING_TEXT,
     .offset = AT(device),
     .standard = "auto",
     .help = "OpenCL device"},
    {.name = "tile-path",
     .placeholder = "auto|tensor|portable|cpu",
     .type = SETTING_TILE_PATH,
     .offset = AT(tile_path),
     .standard = "auto",
     .help = "which matrix kernels to use"},
    {.name = "device-memory",
     .placeholder = "SIZE",
     .type = SETTING_SIZE,
     .offset = AT(device_memory),
     .standard = "auto",
     .help = "memory for factors and workspace"},
    {.name = "request-memory",
     .placeholder = "SIZE",
     .type = SETTING_SIZE,
     .offset = AT(request_memory),
     .standard = "auto",
     .help = "memory for all requests and jobs in flight"},
    {.name = "model-memory",
     .placeholder = "SIZE",
     .type = SETTING_SIZE,
     .offset = AT(model_memory),
     .standard = "auto",
     .help = "memory for the data of loaded models"},
    {.name = "max-body",
     .placeholder = "SIZE",
     .type = SETTING_SIZE,
     .offset = AT(max_body),
     .standard = "2G",
     .help = "largest request body"},
    {.name = "max-rows",
     .placeholder = "N",
     .type = SETTING_COUNT,
     .offset = AT(limits.max_rows),
     .standard = "50000000",
     .most = 2000000000,
     .help = "most rows in a model or a prediction"},
    {.name = "max-inputs",
     .placeholder = "N",
     .type = SETTING_COUNT,
     .offset = AT(limits.max_inputs),
     .standard = "1024",
     .most = MAX_INPUTS,
     .help = "most inputs of a model"},
    {.name = "max-joint-points",
     .placeholder = "N",
     .type = SETTING_COUNT,
     .offset = AT(limits.max_joint_points),
     .standard = "16384",
     .most = 1000000,
     .help = "most points in a covariance, or in samples of an exact model"},
    {.name = "max-answer-numbers",
     .placeholder = "N",
     .type = SETTING_COUNT,
     .offset = AT(limits.max_answer_numbers),
     .standard = "100000000",
     .most = 1000000000000,
     .help = "most numbers in a prediction's answer"},
    {.name = "max-models",
     .placeholder = "N",
     .type = SETTING_COUNT,
     .offset = AT(max_models),
     .standard = "100000",
     .most = 1000000000,
     .help = "most models, stored or not"},
    {.name = "max-connections",
     .placeholder = "N",
     .type = SETTING_COUNT,
     .offset = AT(max_connections),
     .standard = "1024",
     .most = 100000,
     .help = "most open connections"},
    {.name = "max-queue",
     .placeholder = "N",
     .type = SETTING_COUNT,
     .offset = AT(max_queue),
     .standard = "1024",
     .most = 100000,
     .help = "most fits, and most predictions, under way"},
    {.name = "idle-timeout",
     .placeholder = "SECONDS",
     .type = SETTING_SECONDS,
     .offset = AT(idle_timeout),
     .standard = "60",
     .help = "how long a client may be silent"},
    {.name = "min-rate",
     .placeholder = "SIZE",
     .type = SETTING_SIZE,
     .offset = AT(min_rate),
     .standard = "16K",
     .help = "slowest transfer, in bytes a second"},
    {.name = "step-timeout",
     .placeholder = "SECONDS",
     .type = SETTING_SECONDS,
     .offset = AT(step_timeout),
     .standard = "300",
     .help = "how long until the device counts as hung"},
    {.name = "drain-timeout",
     .placeholder = "SECONDS",
     .type = SETTING_SECONDS,
     .offset = AT(drain_timeout),
     .standard = "30",
     .help = "how long work may go on after SIGTERM"},
    {.name = "log-requests",
     .type = SETTING_SWITCH,
     .offset = AT(log_requests),
     .standard = "true",
     .help = "log a line for each request"},
};

const size_t setting_count = COUNT_OF(setting_table);

#define SIZE_UNITS "KMGT"
#define MAX_SIZE 1e18
#define MAX_SECONDS 1e6

static bool parse_switch(const char *text, bool *value) {
    *value = is_one_of(text, (const char *const[]){"true", "yes", "on", "1", NULL});
    return *value || is_one_of(text, (const char *const[]){"false", "no", "off", "0", NULL});
}

/* NaN unless it starts with a digit. */
static double leading_number(const char *text, const char **rest) {
    char *end;
    double value = strtod(text, &end);
    *rest = end;
    return isdigit((unsigned char)*text) ? value : NAN;
}

static bool parse_count(const char *text, size_t most, size_t *value) {
    double count = leading_number(text, &text);
    bool ok = !*text && count >= 1 && count <= (double)most && count == floor(count);
    *value = ok ? (size_t)count : 0;
    return ok;
}

static bool parse_size(const char *text, size_t *value) {
    double size = leading_number(text, &text);
    const char *unit = *text ? strchr(SIZE_UNITS, toupper((unsigned char)*text)) : NULL;
    if (unit)
        size = ldexp(size, 10 * (int)(unit - SIZE_UNITS + 1));
    bool ok =
        is_one_of(text + !!unit, (const char *const[]){"", "B", "iB", NULL}) && size >= 1 && size <= MAX_SIZE;
    *value = ok ? (size_t)size : 0;
    return ok;
}

static bool parse_seconds(const char *text, double *value) {
    *value = leading_number(text, &text);
    return is_one_of(text, (const char *const[]){"", "s", NULL}) && *value > 0 && *value <= MAX_SECONDS;
}

static bool parse_tile_path(const char *text, enum dev_path *value) {
    for (*value = 0; *value < DEV_PATH_COUNT; ++*value)
        if (strcmp(text, dev_path_names[*value]) == 0)
            return true;
    return false;
}

static bool refuse(const char *source, const char *expected, const char *text, struct error *err) {
    return fail(err, ERROR_INVALID, "invalid_setting", NULL, "%s takes %s, not \"%s\"", source, expected,
                text);
}

bool setting_parse(const struct setting *setting, struct settings *settings, const char *text,
                   const char *source, struct error *err) {
    void *field = (char *)settings + setting->offset;
    bool is_auto = strcmp(text, "auto") == 0 && strcmp(setting->standard, "auto") == 0;
    char range[64];
    switch (setting->type) {
    case SETTING_SWITCH:
        return parse_switch(text, field) || refuse(source, "true or false", text, err);
    case SETTING_COUNT:
        snprintf(range, sizeof range, "a whole number from 1 to %zu", setting->most);
        return parse_count(text, setting->most, field) || refuse(source, range, text, err);
    case SETTING_SIZE:
        return parse_size(text, field) || is_auto || refuse(source, "a size such as 512M or 40G", text, err);
    case SETTING_SECONDS:
        return parse_seconds(text, field) ||
               refuse(source, "seconds, above 0 and up to a million", text, err);
    case SETTING_TILE_PATH:
        return parse_tile_path(text, field) || refuse(source, setting->placeholder, text, err);
    default:
        setting_clear(setting, settings);
        return (*(char **)field = strdup(text)) || fail_memory(err);
    }
}

static void print_size(size_t size, FILE *out) {
    size_t units = 0;
    for (; size && size % 1024 == 0 && units < strlen(SIZE_UNITS); size /= 1024)
        units++;
    if (size)
        fprintf(out, "%zu%.*s", size, units > 0, &SIZE_UNITS[units - (units > 0)]);
    else
        fputs("auto", out);
}

void setting_print(const struct setting *setting, const struct settings *settings, FILE *out) {
    const void *field = (const char *)settings + setting->offset;
    switch (setting->type) {
    case SETTING_SWITCH:
        fputs(*(const bool *)field ? "true" : "false", out);
        break;
    case SETTING_COUNT:
        fprintf(out, "%zu", *(const size_t *)field);
        break;
    case SETTING_SIZE:
        print_size(*(const size_t *)field, out);
        break;
    case SETTING_SECONDS:
        fprintf(out, "%g", *(const double *)field);
        break;
    case SETTING_TILE_PATH:
        fputs(dev_path_names[*(const enum dev_path *)field], out);
        break;
    default:
        fputs(*(char *const *)field, out);
    }
}

void setting_clear(const struct setting *setting, struct settings *settings) {
    if (setting->type != SETTING_TEXT)
        return;
    char **text = (char **)((char *)settings + setting->offset);
    free(*text);
    *text = NULL;
}
