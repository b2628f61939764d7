#include "table/choice.h"

struct phrase column_label(const struct sheet *sheet, size_t column) {
    return *sheet_name(sheet, column) ? phrase("\"%.60s\"", sheet->names[column]) : phrase("%zu", column);
}

struct phrase column_option(const struct sheet *sheet, size_t column) {
    struct column_names columns = sheet_columns(sheet);
    const char *name = sheet_name(sheet, column);
    size_t found;
    return is_plain_name(name) && column_count_named(&columns, name, &found) == 1 ? phrase("%s", name)
                                                                                  : phrase("%zu", column);
}

bool choice_add(struct choice *c, enum table_part part, size_t column) {
    struct column_use *use = &c->uses[column];
    const char *field = part_kinds[part].field;
    if (use->taken)
        return fail(
            c->reading->err, ERROR_INVALID, "duplicate_column", field,
            "column %s is used by %s and again by %s; name the inputs with x= and the targets with y=",
            column_label(c->sheet, column).text, part_kinds[use->part].field, field);
    if (part >= PART_NOISE && c->counts[part] > 0)
        return fail(c->reading->err, ERROR_INVALID, "wrong_length", field, "%s takes one column", field);
    use->taken = true;
    use->part = part;
    c->lists[part][c->counts[part]++] = column;
    return true;
}

static bool add_listed(struct choice *c, enum table_part part, const json_t *value, const char *field) {
    struct column_names columns = sheet_columns(c->sheet);
    struct error *err = c->reading->err;
    json_t *list = column_list(&columns, value, err);
    bool ok = list && (json_array_size(list) > 0 ||
                       fail(err, ERROR_INVALID, "empty", field, "%s names no column", field));
    for (size_t i = 0, column; ok && i < json_array_size(list); i++)
        ok = column_find(&columns, json_array_get(list, i), field, &column, err) &&
             choice_add(c, part, column);
    json_decref(list);
    return ok;
}

/* Whether a part's field chooses columns. It may instead hold the values, a parameter, or for a model that
 * exists the one group of all the rows. */
static bool names_columns(const struct choice *c, enum table_part part) {
    const json_t *value = c->reading->options.parts[part];
    const char *text = json_string_value(value);
    struct column_names columns = sheet_columns(c->sheet);
    size_t column;
    if (text && part == PART_GROUP && c->reading->known)
        return columns.names ? column_count_named(&columns, text, &column) > 0 : is_digits(text);
    if (part == PART_EXPOSURE && json_is_number(value))
        return c->reading->purpose == FOR_FIT && c->reading->format != BODY_JSON;
    return text || (json_is_array(value) && !reading_has_list(c->reading, part));
}

bool choice_begin(struct choice *c, const struct reading *r, const struct sheet *sheet) {
    const struct table_options *options = &r->options;
    *c = (struct choice){.reading = r, .sheet = sheet, .uses = calloc(sheet->width, sizeof *c->uses)};
    if (!c->uses)
        return fail_memory(r->err);
    for (enum table_part part = PART_X; part < PARTS; part++) {
        if (!(c->lists[part] =
                  body_allocate(r->body, part < PART_NOISE ? sheet->width : 1, sizeof(size_t), r->err)) ||
            (names_columns(c, part) && !add_listed(c, part, options->parts[part], part_kinds[part].field)))
            return false;
    }
    if (options->noise_column && options->parts[PART_NOISE])
        return fail(r->err, ERROR_INVALID, "conflicting_fields", "noise_column",
                    "give noise_variance or noise_column, not both");
    return !options->noise_column || add_listed(c, PART_NOISE, options->noise_column, "noise_column");
}

void choice_clear(struct choice *c) {
    for (enum table_part part = PART_X; part < PARTS; part++)
        free(c->lists[part]);
    free(c->uses);
    *c = (struct choice){0};
}
