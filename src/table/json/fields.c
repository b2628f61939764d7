/* Reading typed values out of loaded fields. */
#include "table/json/fields.h"

#include <math.h>
#include <string.h>

struct phrase field_path(const struct scope *scope, const char *name) {
    return phrase("%s%s%s", scope->path, *scope->path ? "." : "", name);
}

json_t *field_get(const struct scope *scope, const char *name) {
    json_t *value = json_object_get(scope->object, name);
    return json_is_null(value) ? NULL : value;
}

static struct phrase kind_of(const json_t *value) {
    if (json_is_string(value))
        return phrase("the text \"%.60s\"", json_string_value(value));
    if (json_is_number(value))
        return phrase("%.15g", json_number_value(value));
    return phrase("%s", json_is_object(value)  ? "an object"
                        : json_is_array(value) ? "a list"
                        : json_is_true(value)  ? "true"
                        : json_is_false(value) ? "false"
                                               : "null");
}

void report_type(const json_t *value, const char *path, const char *wanted, struct error *err) {
    if (value)
        error_set(err, ERROR_INVALID, "wrong_type", path, "%s must be %s, not %s", path, wanted,
                  kind_of(value).text);
    else
        error_set(err, ERROR_INVALID, "missing_field", path, "%s is required: %s", path, wanted);
}

static size_t index_of(const char *name, const char *const *names, size_t count) {
    size_t i = 0;
    while (i < count && strcmp(name, names[i]) != 0)
        i++;
    return i;
}

bool fail_unknown_field(const char *path, const char *name, const char *const *names, size_t count,
                        struct error *err) {
    return fail(err, ERROR_INVALID, "unknown_field", path, "unknown field \"%s\"%s The fields here are %s",
                path, suggest_name(name, names, count).text, phrase_list(names, count).text);
}

bool fields_known(const struct scope *scope, const char *const *names, size_t count) {
    if (!json_is_object(scope->object))
        return fail_type(scope->object, scope->path, "an object", scope->err);
    const char *key;
    json_t *value;
    json_object_foreach ((json_t *)scope->object, key, value) {
        if (index_of(key, names, count) == count)
            return fail_unknown_field(field_path(scope, key).text, key, names, count, scope->err);
    }
    return true;
}

bool field_flag(const struct scope *scope, const char *name, bool *out) {
    const json_t *value = field_get(scope, name);
    if (json_is_boolean(value))
        *out = json_is_true(value);
    else if (value)
        return fail_type(value, field_path(scope, name).text, "true or false", scope->err);
    return true;
}

bool field_text(const struct scope *scope, const char *name, const char **out) {
    const json_t *value = field_get(scope, name);
    if (json_is_string(value))
        *out = json_string_value(value);
    else if (value)
        return fail_type(value, field_path(scope, name).text, "a string", scope->err);
    return true;
}

void report_range(const json_t *value, const char *path, const char *wanted, struct error *err) {
    report_type(value, path, wanted, err);
    if (json_is_number(value))
        err->code = "out_of_range";
}

bool read_count(const json_t *value, size_t *out) {
    double number = json_number_value(value);
    if (!json_is_number(value) || number < 0 || number != floor(number))
        return false;
    *out = number < 0x1p64 ? (size_t)number : SIZE_MAX;
    return true;
}

bool read_count_within(const json_t *value, const char *path, size_t least, size_t most, size_t *out,
                       struct error *err) {
    return (read_count(value, out) && *out >= least && *out <= most) ||
           fail_range(value, path,
                      most == SIZE_MAX ? phrase("a whole number from %zu up", least).text
                                       : phrase("a whole number from %zu to %zu", least, most).text,
                      err);
}

bool field_count(const struct scope *scope, const char *name, size_t least, size_t most, size_t *out) {
    const json_t *value = field_get(scope, name);
    return !value || read_count_within(value, field_path(scope, name).text, least, most, out, scope->err);
}

bool read_choice(const json_t *value, const char *path, const char *const *choices, size_t count, size_t *out,
                 struct error *err) {
    const char *text = json_string_value(value);
    if (!text)
        return fail_type(value, path, phrase("one of %s", phrase_list(choices, count).text).text, err);
    *out = index_of(text, choices, count);
    return *out < count ||
           fail(err, ERROR_INVALID, "unknown_value", path, "%s cannot be \"%.60s\"%s The choices are %s",
                path, text, suggest_name(text, choices, count).text, phrase_list(choices, count).text);
}

const struct list_text *fields_list(const struct fields *fields, const json_t *value) {
    size_t index;
    return read_count(json_array_get(value, 0), &index) && index < fields->list_count ? &fields->lists[index]
                                                                                      : NULL;
}
