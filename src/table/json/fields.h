/* The fields of a request, from its JSON body and its query string. Any thread.
 *
 * Lists of data never enter jansson's tree, which would cost 400 ns and up to 168 bytes a number. Each is cut
 * out of the text, leaves [its index] behind, and is read by array.h when it is asked for. */
#pragma once

#include "table/body.h"
#include "table/text/words.h"

#include <jansson.h>

enum { MAX_LISTS = 32, MAX_FIELDS_BYTES = 1 << 20 };

/* From `[` to its `]`, or to the end of the text if it has none. */
struct list_text {
    const char *start, *end;
    bool has_text; /* strings, booleans or objects */
};

struct fields {
    json_t *object;
    struct list_text lists[MAX_LISTS];
    size_t list_count;
    size_t tree_bytes; /* of the text that jansson has read */
};

/* The text of a list that was cut out, or NULL when `value` is anything else. */
const struct list_text *fields_list(const struct fields *fields, const json_t *value);

/* An object being read, and what messages call it: "" or "kernel.terms[1]". */
struct scope {
    const json_t *object;
    const char *path;
    struct error *err;
};

struct phrase field_path(const struct scope *scope, const char *name);

/* NULL when the field is left out or null. */
json_t *field_get(const struct scope *scope, const char *name);

/* Requires an object that has no fields but `names`. */
bool fields_known(const struct scope *scope, const char *const *names, size_t count);

/* Each leaves `out` alone when the field is left out. */
bool field_flag(const struct scope *scope, const char *name, bool *out);
bool field_text(const struct scope *scope, const char *name, const char **out);
bool field_count(const struct scope *scope, const char *name, size_t least, size_t most, size_t *out);

/* The index of the string `value` among `choices`. */
bool read_choice(const json_t *value, const char *path, const char *const *choices, size_t count, size_t *out,
                 struct error *err);
/* Whether `value` is a whole number from 0 up; a larger one than fits is SIZE_MAX. */
bool read_count(const json_t *value, size_t *out);
bool read_count_within(const json_t *value, const char *path, size_t least, size_t most, size_t *out,
                       struct error *err);

/* "PATH must be WANTED, not a string". */
void report_type(const json_t *value, const char *path, const char *wanted, struct error *err);
#define fail_type(...) (report_type(__VA_ARGS__), false)
/* The same, but a number is out of range, not of the wrong type. */
void report_range(const json_t *value, const char *path, const char *wanted, struct error *err);
#define fail_range(...) (report_range(__VA_ARGS__), false)

/* Suggests the nearest of the known `names`. */
bool fail_unknown_field(const char *path, const char *name, const char *const *names, size_t count,
                        struct error *err);
