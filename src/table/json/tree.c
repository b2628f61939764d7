#include "table/json/tree.h"

#include "table/text/buffer.h"

#include <math.h>
#include <stdlib.h>

void json_put(json_t **object, const char *key, json_t *value) {
    if (json_object_set_new_nocheck(*object, key, value) != 0) {
        json_decref(*object);
        *object = NULL;
    }
}

void json_push(json_t **array, json_t *value) {
    if (json_array_append_new(*array, value) != 0) {
        json_decref(*array);
        *array = NULL;
    }
}

json_t *json_finite(double value) {
    return isfinite(value) ? json_real(value) : json_null();
}

/* The bytes in the character at `text`, or 0 when jansson does not take them for UTF-8. */
static size_t character_size(const char *text) {
    unsigned char lead = (unsigned char)*text;
    if (lead < 0x80)
        return 1;
    size_t size = strnlen(text, lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : 4);
    json_t *character = json_stringn(text, size);
    bool valid = character != NULL;
    json_decref(character);
    return valid ? size : 0;
}

json_t *json_text(const char *bytes) {
    json_t *text = json_string(bytes);
    if (text || !*bytes)
        return text;
    struct buffer repaired = {0};
    while (*bytes) {
        size_t size = character_size(bytes);
        buffer_add(&repaired, size ? bytes : "\xEF\xBF\xBD", size ? size : 3);
        bytes += size ? size : 1;
    }
    text = repaired.failed ? NULL : json_stringn(repaired.bytes, repaired.size);
    free(repaired.bytes);
    return text;
}

json_t *json_count(size_t value) {
    return json_integer((json_int_t)value);
}

json_t *json_doubles(const double *values, size_t count) {
    json_t *list = json_array();
    for (size_t i = 0; list && i < count; i++)
        json_push(&list, json_finite(values[i]));
    return list;
}

json_t *describe_error(const struct error *error) {
    json_t *out = json_pack("{ss so}", "code", error->code ? error->code : "unknown", "message",
                            json_text(error->message));
    if (*error->field)
        json_put(&out, "field", json_text(error->field));
    return out;
}
