/* The one table behind flags, variables, the file, --help and --check-config. */
#pragma once

#include "server/service/settings.h"

#include <stdio.h>

enum setting_type {
    SETTING_TEXT,
    SETTING_SWITCH,
    SETTING_COUNT,
    SETTING_SIZE,
    SETTING_SECONDS,
    SETTING_TILE_PATH
};

struct setting {
    const char *name; /* of the flag, without its dashes */
    const char *placeholder;
    enum setting_type type;
    size_t offset;        /* in struct settings */
    const char *standard; /* the default, as text; a size of "auto" is 0 until it is worked out */
    size_t most;          /* of a count */
    const char *help;
};

extern const struct setting setting_table[];
extern const size_t setting_count;

/* `source` is what a message calls it: "--max-body", "GPRD_MAX_BODY". */
bool setting_parse(const struct setting *setting, struct settings *settings, const char *text,
                   const char *source, struct error *err);
void setting_print(const struct setting *setting, const struct settings *settings, FILE *out);
void setting_clear(const struct setting *setting, struct settings *settings);
