#include "server/service/setting_table.h"

#include "base/util.h"
#include "table/text/words.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define AT(field) offsetof(struct settings, field)

const struct setting setting_table[] = {
    {"listen", "HOST:PORT", SETTING_TEXT, AT(listen), "127.0.0.1:8470", 0,
     "address to serve; port 0 picks a free one"},
    {"state-dir", "DIR", SETTING_TEXT, AT(state_dir), "auto", 0, "where models are stored"},
    {"token-file", "FILE", SETTING_TEXT, AT(token_file), "", 0, "require the bearer token in this file"},
    {"allow-unauthenticated", NULL, SETTING_SWITCH, AT(allow_unauthenticated), "false", 0,
     "listen beyond loopback with no token"},
    {"allowed-hosts", "NAME,...", SETTING_TEXT, AT(allowed_hosts), "", 0,
     "host names that a tokenless daemon answers to"},
    {"device", "auto|gpu|cpu|INDEX", SETTING_TEXT, AT(device), "auto", 0, "OpenCL device"},
    {"tile-path", "auto|tensor|portable|cpu", SETTING_TILE_PATH, AT(tile_path), "auto", 0,
     "which matrix kernels to use"},
    {"device-memory", "SIZE", SETTING_SIZE, AT(device_memory), "auto", 0, "memory for factors and workspace"},
    {"request-memory", "SIZE", SETTING_SIZE, AT(request_memory), "auto", 0,
     "memory for all requests and jobs in flight"},
    {"model-memory", "SIZE", SETTING_SIZE, AT(model_memory), "auto", 0,
     "memory for the data of loaded models"},
    {"max-body", "SIZE", SETTING_SIZE, AT(max_body), "2G", 0, "largest request body"},
    {"max-rows", "N", SETTING_COUNT, AT(limits.max_rows), "50000000", 2000000000,
     "most rows in a model or a prediction"},
    {"max-inputs", "N", SETTING_COUNT, AT(limits.max_inputs), "1024", MAX_INPUTS, "most inputs of a model"},
    {"max-joint-points", "N", SETTING_COUNT, AT(limits.max_joint_points), "16384", 1000000,
     "most points in a covariance or in samples"},
    {"max-answer-numbers", "N", SETTING_COUNT, AT(limits.max_answer_numbers), "100000000", 1000000000000,
     "most numbers in a prediction's answer"},
    {"max-models", "N", SETTING_COUNT, AT(max_models), "100000", 1000000000, "most models, stored or not"},
    {"max-connections", "N", SETTING_COUNT, AT(max_connections), "1024", 100000, "most open connections"},
    {"max-queue", "N", SETTING_COUNT, AT(max_queue), "1024", 100000,
     "most fits, and most predictions, under way"},
    {"idle-timeout", "SECONDS", SETTING_SECONDS, AT(idle_timeout), "60", 0,
     "how long a client may be silent"},
    {"min-rate", "SIZE", SETTING_SIZE, AT(min_rate), "16K", 0, "slowest transfer, in bytes a second"},
    {"step-timeout", "SECONDS", SETTING_SECONDS, AT(step_timeout), "300", 0,
     "how long until the device counts as hung"},
    {"drain-timeout", "SECONDS", SETTING_SECONDS, AT(drain_timeout), "30", 0,
     "how long work may go on after SIGTERM"},
    {"log-requests", NULL, SETTING_SWITCH, AT(log_requests), "true", 0, "log a line for each request"},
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
