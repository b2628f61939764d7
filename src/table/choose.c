#include "table/choose.h"

#include "table/json/tree.h"

size_t column_count_named(const struct column_names *columns, const char *name, size_t *out) {
    size_t found = 0;
    for (int exact = 1; columns->names && exact >= 0 && found == 0; exact--) {
        for (size_t j = 0; j < columns->count; j++) {
            if (exact ? strcmp(name, columns->names[j]) == 0 : is_same_name(name, columns->names[j])) {
                *out = j;
                found++;
            }
        }
    }
    return found;
}

static bool check_index(const struct column_names *columns, size_t index, const char *field,
                        struct error *err) {
    return index < columns->count || fail(err, ERROR_INVALID, "unknown_column", field,
                                          "%s asks for %s %zu, but they are numbered 0 to %zu", field,
                                          columns->noun, index, columns->count - 1);
}

bool column_find_name(const struct column_names *columns, const char *name, const char *field, size_t *out,
                      struct error *err) {
    size_t found = column_count_named(columns, name, out);
    if (found > 1)
        return fail(err, ERROR_INVALID, "duplicate_column", field,
                    "%zu %ss are named \"%.60s\"; rename them, or give %s an index from 0", found,
                    columns->noun, name, field);
    if (found == 1)
        return true;
    if (!columns->names)
        return fail(err, ERROR_INVALID, "unknown_column", field,
                    "%s asks for \"%.60s\", but the %ss have no names; use an index from 0 to %zu", field,
                    name, columns->noun, columns->count - 1);
    return fail(err, ERROR_INVALID, "unknown_column", field,
                "%s needs \"%.60s\", but no %s has that name%s The %ss are %s", field, name, columns->noun,
                suggest_name(name, columns->names, columns->count).text, columns->noun,
                phrase_list(columns->names, columns->count).text);
}

static bool find_text(const struct column_names *columns, const char *text, const char *field, size_t *out,
                      struct error *err) {
    if (!is_digits(text) || column_count_named(columns, text, out) > 0)
        return column_find_name(columns, text, field, out, err);
    *out = strtoull(text, NULL, 10);
    return check_index(columns, *out, field, err);
}

bool column_find(const struct column_names *columns, const json_t *wanted, const char *field, size_t *out,
                 struct error *err) {
    if (json_is_string(wanted))
        return find_text(columns, json_string_value(wanted), field, out, err);
    return read_count(wanted, out) ? check_index(columns, *out, field, err)
                                   : fail_type(wanted, field, "a name, or an index from 0", err);
}

json_t *column_list(const struct column_names *columns, const json_t *value, struct error *err) {
    size_t column;
    const char *text = json_string_value(value);
    bool split = text && column_count_named(columns, text, &column) != 1;
    char *copy = split ? strdup(text) : NULL, *rest = copy;
    json_t *list = json_is_array(value) ? json_incref((json_t *)value)
                   : !split             ? json_pack("[O]", value)
                   : copy               ? json_array()
                                        : NULL;
    for (char *item; list && (item = strsep(&rest, ","));)
        json_push(&list, json_string_nocheck(trim_spaces(item)));
    free(copy);
    if (!list)
        (void)fail_memory(err);
    if (json_array_size(list) <= MAX_INPUTS)
        return list;
    error_set(err, ERROR_TOO_LARGE, "too_many_columns", NULL,
              "a field lists %zu columns, and the limit is %d; no setting raises it", json_array_size(list),
              MAX_INPUTS);
    json_decref(list);
    return NULL;
}

bool read_input_flags(const struct field_input *in, bool **flags) {
    struct column_names inputs = {(const char *const *)in->columns->inputs, in->columns->d, "input"};
    json_t *list = column_list(&inputs, in->value, in->err);
    bool ok = list && ((*flags = calloc(inputs.count, sizeof **flags)) || fail_memory(in->err));
    for (size_t i = 0, input; ok && i < json_array_size(list); i++) {
        ok = column_find(&inputs, json_array_get(list, i), in->path, &input, in->err);
        if (ok)
            (*flags)[input] = true;
    }
    json_decref(list);
    return ok;
}
