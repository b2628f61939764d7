/* Reads a JSON list of numbers, or of rows of them, straight into a matrix. Any thread. */
#pragma once

#include "table/json/fields.h"
#include "table/matrix.h"

enum array_flags {
    ARRAY_NULLS = 1,
    ARRAY_DATES = 2,
};

struct array_source {
    const struct request_body *body;
    const struct fields *fields;
    const char *date_format; /* tried before the usual spellings, or NULL */
};

/* `value` is one of the lists that the fields cut out, and `path` its name. Start `out` as zeros, and clear
 * it whether or not this succeeds. */
bool array_read(const struct array_source *source, const json_t *value, const char *path, unsigned flags,
                struct matrix *out, struct error *err);
/* The same for a short list that is in jansson's tree. */
bool array_read_tree(const struct array_source *source, const json_t *value, const char *path, unsigned flags,
                     struct matrix *out, struct error *err);
