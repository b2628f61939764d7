/* Tables of fields. One row gives a field's name, type, default, formats and meaning, and from it come the
 * reading of requests, the writing of descriptions, and the OpenAPI schemas. Each layer keeps its set beside
 * the struct that the set fills, and a call's set includes those. Any thread. */
#pragma once

#include "base/util.h"
#include "table/columns.h"
#include "table/json/array.h"

#include <stddef.h>

/* With the C type that the row's place holds. */
enum field_type {
    FIELD_CUSTOM,      /* whatever the row's `read` stores; with no `read`, the field is only declared */
    FIELD_FLAG,        /* bool */
    FIELD_COUNT,       /* size_t or uint64_t, from `least` to `most` */
    FIELD_NUMBER,      /* double */
    FIELD_POSITIVE,    /* double */
    FIELD_PROBABILITY, /* double, above 0 and below 1 */
    FIELD_TEXT,        /* const char *, which lives as long as the request's fields */
    FIELD_CHOICE,      /* an enum: the index among `choices` */
    FIELD_VALUE,       /* const json_t *, likewise, for reading later */
    FIELD_OBJECT,      /* the struct that `members` fills */
};

enum field_formats { IN_JSON = 1 << BODY_JSON, IN_TEXT = 1 << BODY_TEXT, IN_NPY = 1 << BODY_NPY };

/* A value on its way into a struct, with what its reader may need. */
struct field_input {
    const json_t *value;
    const char *path; /* for messages: "" or "kernel.terms[1]" */
    const struct array_source *source;
    const struct columns *columns; /* of the rows or the model; NULL before the rows are read */
    struct error *err;
};

struct field {
    const char *name; /* NULL includes the rows of `members`, whose struct is at `offset` */
    const char *meaning;
    enum field_type type;
    size_t offset;    /* of its place in the set's struct, by FIELD_AT(); left out, the place is the struct */
    size_t given;     /* by FIELD_GIVEN(), a bool that is set when the request has the field */
    double fallback;  /* the default of a flag, number or choice. A default of 0 leaves the place alone */
    unsigned formats; /* the bodies that it goes with; 0 is all */
    bool required;
    bool is_data;  /* a list may be as long as the rows, so it stays text for array_read() */
    bool is_names; /* in a query string it is text, unless it is a JSON list */

    size_t least, most; /* a `most` of 0 is no limit */
    const char *const *choices;
    size_t choice_count;
    const struct field_set *members;
    bool (*read)(const struct field_input *in, void *place); /* not called for null or a field left out */
    /* For an answer: a new reference, NULL when out of memory, or field_absent(). */
    json_t *(*write)(const void *place);
    const char *schema; /* JSON Schema with ' for ", where the type does not say enough; see schema.h */
};

#define FIELD_AT(type, member) .offset = offsetof(type, member)
#define FIELD_GIVEN(type, member) .given = (offsetof(type, member) + 1)
#define FIELD_CHOICES(names) .type = FIELD_CHOICE, .choices = (names), .choice_count = COUNT_OF(names)

struct field_set {
    const struct field *rows;
    size_t count;
    /* Runs after the rows, for what depends on several of them; or NULL. `in` is the whole object. */
    bool (*finish)(const struct field_input *in, void *target);
};

#define FIELD_ROWS(array) .rows = (array), .count = COUNT_OF(array)

/* Calls `visit` on each named row in turn, included ones too, until it returns false. */
bool field_set_each(const struct field_set *set, bool (*visit)(const struct field *row, void *context),
                    void *context);
const struct field *field_set_find(const struct field_set *set, const char *name);

/* Requires an object whose fields are all in the set, and go with one of `formats`. */
bool field_set_check(const struct field_set *set, unsigned formats, const struct field_input *in);
/* Reads the set's fields from an object, which may have others, or be NULL. */
bool field_set_read(const struct field_set *set, const struct field_input *in, void *target);
/* Both, for an object inside a field. */
bool field_object_read(const struct field_set *set, const struct field_input *in, void *target);

/* Adds what each row with a `write` gives to `*out`, in the manner of json_put(). */
void field_set_write(const struct field_set *set, const void *source, json_t **out);
json_t *field_absent(void);

/* For a row's `read`. */

/* A field of the object, or an item of the list, with its path kept in `path`. Its value is NULL for null. */
struct field_input field_member(const struct field_input *in, const char *name, struct phrase *path);
struct field_input field_item(const struct field_input *in, size_t index, struct phrase *path);

/* One value, as a row of this type and limits would read it. */
bool field_read(const struct field *row, const struct field_input *in, void *place);
