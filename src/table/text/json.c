#include "table/text/json.h"

#include <stdio.h>

void write_json_string(struct buffer *out, const char *text) {
    buffer_text(out, "\"");
    for (; *text; text++) {
        char escape[8];
        if (*text == '"' || *text == '\\')
            buffer_text(out, "\\");
        if ((unsigned char)*text >= ' ')
            buffer_add(out, text, 1);
        else
            buffer_add(out, escape, (size_t)snprintf(escape, sizeof escape, "\\u%04x", (unsigned)*text));
    }
    buffer_text(out, "\"");
}

static void write_object(struct buffer *out, const json_t *object) {
    const char *key, *separator = "";
    json_t *item;
    buffer_text(out, "{");
    json_object_foreach ((json_t *)object, key, item) {
        buffer_text(out, separator);
        write_json_string(out, key);
        buffer_text(out, ":");
        write_json(out, item);
        separator = ",";
    }
    buffer_text(out, "}");
}

void write_json(struct buffer *out, const json_t *value) {
    char digits[24];
    if (json_is_object(value)) {
        write_object(out, value);
    } else if (json_is_array(value)) {
        buffer_text(out, "[");
        for (size_t i = 0; i < json_array_size(value); i++) {
            buffer_add(out, ",", i > 0);
            write_json(out, json_array_get(value, i));
        }
        buffer_text(out, "]");
    } else if (json_is_string(value)) {
        write_json_string(out, json_string_value(value));
    } else if (json_is_real(value)) {
        buffer_number(out, json_real_value(value), "null");
    } else if (json_is_integer(value)) {
        snprintf(digits, sizeof digits, "%" JSON_INTEGER_FORMAT, json_integer_value(value));
        buffer_text(out, digits);
    } else {
        buffer_text(out, json_is_true(value) ? "true" : json_is_false(value) ? "false" : "null");
    }
}

static const double *write_part(struct buffer *out, const double *values, const size_t *shape, size_t rank) {
    if (rank == 0) {
        buffer_number(out, *values, "null");
        return values + 1;
    }
    buffer_text(out, "[");
    for (size_t i = 0; i < *shape; i++) {
        if (i > 0)
            buffer_text(out, ",");
        values = write_part(out, values, shape + 1, rank - 1);
    }
    buffer_text(out, "]");
    return values;
}

void write_json_array(struct buffer *out, const double *values, const size_t *shape, size_t rank) {
    write_part(out, values, shape, rank);
}
