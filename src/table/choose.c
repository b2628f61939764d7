#include "table/choose.h"

#include "base/util.h"
#include "table/text/buffer.h"

#include <stdint.h>

/* How many columns have this name; `out` gets the last. An exact match comes before one in another case. */
static size_t count_named(const struct column_names *columns, const char *name, size_t *out) {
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

static bool find_name(const struct column_names *columns, const char *name, const char *field, size_t *out,
                      struct error *err) {
    size_t found = count_named(columns, name, out);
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

static bool is_index(const char *text) {
    return *text && !text[strspn(text, "0123456789")];
}

static bool find_text(const struct column_names *columns, const char *text, const char *field, size_t *out,
                      struct error *err) {
    if (!is_index(text) || count_named(columns, text, out) > 0)
        return find_name(columns, text, field, out, err);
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

static char *trim(char *text) {
    for (size_t length = strlen(text); length > 0 && text[length - 1] == ' ';)
        text[--length] = '\0';
    return text + strspn(text, " ");
}

bool read_input_flags(const struct field_input *in, bool **flags) {
    struct column_names inputs = {(const char *const *)in->columns->inputs, in->columns->d, "input"};
    if (!(*flags = calloc(inputs.count, sizeof **flags)))
        return fail_memory(in->err);
    size_t column;
    if (json_is_string(in->value) && count_named(&inputs, json_string_value(in->value), &column) != 1) {
        char *copy = strdup(json_string_value(in->value)), *rest = copy;
        bool ok = copy || fail_memory(in->err);
        for (char *item; ok && (item = strsep(&rest, ","));)
            ok = find_text(&inputs, trim(item), in->path, &column, in->err) && ((*flags)[column] = true);
        free(copy);
        return ok;
    }
    bool list = json_is_array(in->value);
    for (size_t i = 0; i < (list ? json_array_size(in->value) : 1); i++) {
        if (!column_find(&inputs, list ? json_array_get(in->value, i) : in->value, in->path, &column,
                         in->err))
            return false;
        (*flags)[column] = true;
    }
    return true;
}

struct phrase expected_name(const struct reading *r) {
    for (enum part part = PART_X; part <= PART_Y; part++) {
        const json_t *value = field_get(&r->top, part_names[part]);
        const char *text = json_string_value(json_is_array(value) ? json_array_get(value, 0) : value);
        struct phrase first = phrase("%.*s", text ? (int)strcspn(text, ",") : 0, text ? text : "");
        if (*first.text && !is_index(trim(first.text)))
            return phrase("%s", trim(first.text));
    }
    return phrase("%s", r->known && r->known->inputs ? r->known->inputs[0] : "");
}

struct chooser {
    const struct reading *reading;
    const struct candidates *table;
    struct error *err;
    unsigned char *owners; /* for each column, 1 + its part, or 0 */
    size_t *lists[PARTS], counts[PARTS];
};

static struct phrase column_label(const struct chooser *c, size_t column) {
    const char *const *names = c->table->columns.names;
    return names && *names[column] ? phrase("\"%.60s\"", names[column]) : phrase("%zu", column);
}

static bool add(struct chooser *c, enum part part, size_t column) {
    if (c->owners[column])
        return fail(
            c->err, ERROR_INVALID, "duplicate_column", part_names[part],
            "column %s is used by %s and again by %s; name the inputs with x= and the targets with y=",
            column_label(c, column).text, part_names[c->owners[column] - 1], part_names[part]);
    c->owners[column] = (unsigned char)(1 + part);
    c->lists[part][c->counts[part]++] = column;
    return true;
}

static bool add_listed(struct chooser *c, enum part part, const char *list) {
    const struct column_names *columns = &c->table->columns;
    size_t column;
    if (count_named(columns, list, &column) == 1)
        return add(c, part, column);
    char *copy = strdup(list), *rest = copy;
    bool ok = copy || fail_memory(c->err);
    for (char *item; ok && (item = strsep(&rest, ","));)
        ok = find_text(columns, trim(item), part_names[part], &column, c->err) && add(c, part, column);
    free(copy);
    return ok;
}

static bool add_given(struct chooser *c, enum part part) {
    const json_t *value = field_get(&c->reading->top, part_names[part]);
    if (json_is_string(value))
        return add_listed(c, part, json_string_value(value));
    for (size_t i = 0, column; i < json_array_size(value); i++) {
        if (!column_find(&c->table->columns, json_array_get(value, i), part_names[part], &column, c->err) ||
            !add(c, part, column))
            return false;
    }
    return !value || c->counts[part] > 0 ||
           fail(c->err, ERROR_INVALID, "empty", part_names[part], "%s names no column", part_names[part]);
}

static bool add_given_noise(struct chooser *c) {
    const json_t *variance = field_get(&c->reading->top, "noise_variance");
    const json_t *named = field_get(&c->reading->top, "noise_column");
    if (named && variance)
        return fail(c->err, ERROR_INVALID, "conflicting_fields", "noise_column",
                    "give noise_variance or noise_column, not both");
    size_t column;
    return (!named && !json_is_string(variance)) ||
           (column_find(&c->table->columns, named ? named : variance,
                        named ? "noise_column" : "noise_variance", &column, c->err) &&
            add(c, PART_NOISE, column));
}

static bool is_blank(const struct chooser *c, size_t column) {
    return c->table->blank && c->table->blank[column];
}

static size_t count_free(const struct chooser *c) {
    size_t count = 0;
    for (size_t j = 0; j < c->table->columns.count; j++)
        count += !c->owners[j] && !is_blank(c, j);
    return count;
}

/* The first free columns after `skip` of them. */
static void add_free(struct chooser *c, enum part part, size_t skip, size_t count) {
    for (size_t j = 0, seen = 0; j < c->table->columns.count && c->counts[part] < count; j++) {
        if (!c->owners[j] && !is_blank(c, j) && seen++ >= skip)
            add(c, part, j);
    }
}

static bool has_free_counter(const struct chooser *c) {
    return c->table->counter && !c->owners[0];
}

static bool choose_for_fit(struct chooser *c) {
    size_t last = c->table->columns.count - 1;
    while (last > 0 && (is_blank(c, last) || c->owners[last] == 1 + PART_NOISE))
        last--;
    if (c->counts[PART_Y] == 0 && !add(c, PART_Y, last))
        return false;
    if (c->counts[PART_X] > 0)
        return true;
    bool labels = has_free_counter(c) && count_free(c) > 1;
    if (labels && c->table->counter_in_doubt)
        warnings_add(
            c->reading->warnings, "row_labels",
            "column 0 was taken for row numbers and left out; if it is an input, list it in x= as 0");
    add_free(c, PART_X, labels, SIZE_MAX);
    return c->counts[PART_X] > 0 || fail(c->err, ERROR_INVALID, "too_few_columns", "x",
                                         "a fit needs an input and a target, but no column is left for x; if "
                                         "the table has more columns, "
                                         "give their separator with delimiter=");
}

/* Where the model's own table had a column, the same name there settles even a name that is empty or shared.
 */
static bool choose_by_name(struct chooser *c, const size_t wanted[PARTS]) {
    const struct columns *known = c->reading->known;
    const struct column_names *columns = &c->table->columns;
    char *const *names[PARTS] = {known->inputs, known->targets, &known->noise};
    for (enum part part = PART_X; part < PARTS; part++) {
        for (size_t i = 0; i < wanted[part] && names[part] && names[part][i]; i++) {
            size_t column = known->positions ? known->positions[part_start(known, part) + i] : SIZE_MAX;
            bool there = column < columns->count && strcmp(columns->names[column], names[part][i]) == 0;
            if (!(there || find_name(columns, names[part][i], part_names[part], &column, c->err)) ||
                !add(c, part, column))
                return false;
        }
    }
    return true;
}

static bool choose_as_fitted(struct chooser *c, const size_t wanted[PARTS]) {
    const struct columns *known = c->reading->known;
    for (enum part part = PART_X; part < PARTS; part++) {
        for (size_t i = 0; i < wanted[part]; i++) {
            if (!add(c, part, known->positions[part_start(known, part) + i]))
                return false;
        }
    }
    return true;
}

static bool choose_in_order(struct chooser *c, const size_t wanted[PARTS]) {
    size_t needed = wanted[PART_X] + wanted[PART_Y] + wanted[PART_NOISE];
    size_t skip = has_free_counter(c) && count_free(c) > 1, left = count_free(c) - skip;
    if (needed > 0 && left != needed)
        return fail(
            c->err, ERROR_INVALID, "wrong_length", "x",
            "the table has %zu column%s to match by position, but the model needs %zu (%zu for x, %zu for "
            "y, %zu for noise); choose them with x=%s",
            left, left == 1 ? "" : "s", needed, wanted[PART_X], wanted[PART_Y], wanted[PART_NOISE],
            c->reading->purpose == FOR_APPEND ? " and y=" : "");
    for (enum part part = PART_X; part < PARTS; part++)
        add_free(c, part, skip, wanted[part]);
    return true;
}

/* Whether the fit took its noise from a column: its place is then that of no other column. */
static bool had_noise_column(const struct columns *known) {
    for (size_t i = 0; i < known->d + known->p; i++) {
        if (known->positions[i] == known->positions[known->d + known->p])
            return false;
    }
    return true;
}

static bool choose_for_model(struct chooser *c) {
    const struct reading *r = c->reading;
    const struct columns *known = r->known;
    size_t wanted[PARTS] = {r->known->d, r->purpose == FOR_APPEND ? r->known->p : 0,
                            r->needs_noise && !field_get(&r->top, "noise_variance")};
    for (size_t part = 0; part < PARTS; part++)
        wanted[part] = c->counts[part] ? 0 : wanted[part];
    bool one_point_column = r->purpose == FOR_PREDICTION && wanted[PART_X] == 1;
    if (known->inputs && c->table->columns.names &&
        !(one_point_column && !*known->inputs[0] && count_free(c) == 1))
        return choose_by_name(c, wanted);
    if (one_point_column && !wanted[PART_NOISE] && c->table->may_be_decimals)
        return fail(c->err, ERROR_INVALID, "ambiguous_number", "delimiter",
                    "each row could be two columns or one number with a decimal comma; choose a column with "
                    "x=0, or add delimiter=semicolon");
    if (known->positions && known->width == c->table->columns.count && !c->counts[PART_X] &&
        !c->counts[PART_Y] && (known->inputs || !has_free_counter(c) || known->positions[0] > 0) &&
        (!wanted[PART_NOISE] || had_noise_column(known)))
        return choose_as_fitted(c, wanted);
    return choose_in_order(c, wanted);
}

bool choose_columns(const struct reading *r, const struct candidates *table, struct choice *out) {
    size_t width = table->columns.count;
    size_t *lists = out->columns = body_allocate(r->body, 2 * width + 2, sizeof *lists, r->err);
    struct chooser c = {r, table, r->err, calloc(width, 1), {0}, {0}};
    bool ok = lists && (c.owners || fail_memory(r->err));
    if (ok) {
        for (size_t part = 0; part < PARTS; part++)
            c.lists[part] = lists + part * width;
        ok = add_given(&c, PART_X) && add_given(&c, PART_Y) && add_given_noise(&c) &&
             (r->known ? choose_for_model(&c) : choose_for_fit(&c));
    }
    if (ok) {
        memmove(lists + c.counts[PART_X], c.lists[PART_Y], c.counts[PART_Y] * sizeof *lists);
        lists[c.counts[PART_X] + c.counts[PART_Y]] = c.counts[PART_NOISE] ? *c.lists[PART_NOISE] : lists[0];
        memcpy(out->counts, c.counts, sizeof c.counts);
    }
    free(c.owners);
    return ok;
}
