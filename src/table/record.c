#include "table/record.h"

#include "table/roles.h"
#include "table/text/names.h"

#include <math.h>

enum { MAX_NAME_BYTES = 256, IGNORED_COLUMN_BYTES = 2048 };

static bool copy_name(const char *name, char **out, struct error *err) {
    if (strlen(name) > MAX_NAME_BYTES)
        return fail(
            err, ERROR_TOO_LARGE, "name_too_long", NULL,
            "the column name \"%.40s...\" is longer than %d bytes; shorten it (no setting raises this limit)",
            name, MAX_NAME_BYTES);
    return (*out = strdup(name)) || fail_memory(err);
}

static bool record_names(const struct choice *c, enum table_part part, struct columns *columns) {
    struct error *err = c->reading->err;
    char **names = (char **)((char *)columns + part_kinds[part].name);
    if (part < PART_NOISE && !(names = *(part == PART_X ? &columns->inputs : &columns->targets) =
                                   calloc(c->counts[part], sizeof *names)))
        return fail_memory(err);
    for (size_t i = 0; i < c->counts[part]; i++) {
        if (!copy_name(c->sheet->names[c->lists[part][i]], &names[i], err))
            return false;
    }
    return true;
}

static bool record_positions(const struct choice *c, struct columns *columns) {
    size_t d = columns->d, p = columns->p;
    if (!(columns->positions = calloc(d + p + 1, sizeof *columns->positions)))
        return fail_memory(c->reading->err);
    columns->width = c->sheet->width;
    memcpy(columns->positions, c->lists[PART_X], d * sizeof(size_t));
    memcpy(columns->positions + d, c->lists[PART_Y], p * sizeof(size_t));
    columns->positions[d + p] = *c->lists[c->counts[PART_NOISE] ? PART_NOISE : PART_X];
    for (enum table_part part = PART_NOISE + 1; part < PARTS; part++)
        columns->places[part] = c->counts[part] ? *c->lists[part] + 1 : 0;
    return true;
}

static bool is_ignored(const struct choice *c, size_t column) {
    return !c->uses[column].taken && c->uses[column].role != ROLE_DATA;
}

static bool record_ignored(const struct choice *c, struct ignored_columns *out) {
    struct error *err = c->reading->err;
    for (size_t j = 0; j < c->sheet->width; j++)
        out->count += is_ignored(c, j);
    if (out->count == 0)
        return true;
    if (!body_reserve(c->reading->body, out->count * IGNORED_COLUMN_BYTES, err))
        return false;
    bool ok = (out->names = calloc(out->count, sizeof(char *))) &&
              (out->reasons = calloc(out->count, sizeof(char *)));
    for (size_t j = 0, i = 0; ok && j < c->sheet->width; j++) {
        if (!is_ignored(c, j))
            continue;
        out->names[i] = strndup(c->sheet->names ? c->sheet->names[j] : phrase("%zu", j).text, MAX_NAME_BYTES);
        out->reasons[i] = strdup(role_kinds[c->uses[j].role].reason);
        ok = out->names[i] && out->reasons[i];
        i++;
    }
    return ok || fail_memory(err);
}

/* An answer has the inputs and the group anyway. Returns the count through `kept`. */
static bool find_kept(const struct choice *c, size_t *list, struct kept_columns *kept) {
    struct column_names columns = sheet_columns(c->sheet);
    json_t *wanted = column_list(&columns, c->reading->options.keep, c->reading->err);
    bool *seen = wanted ? calloc(columns.count, sizeof *seen) : NULL;
    bool ok = wanted && (seen || fail_memory(c->reading->err));
    for (size_t i = 0, j; ok && i < json_array_size(wanted); i++) {
        ok = column_find(&columns, json_array_get(wanted, i), "keep", &j, c->reading->err);
        if (ok && !seen[j] &&
            !(c->uses[j].taken && (c->uses[j].part == PART_X || c->uses[j].part == PART_GROUP))) {
            seen[j] = true;
            list[kept->count++] = j;
        }
    }
    free(seen);
    json_decref(wanted);
    return ok;
}

static void add_text(struct buffer *out, const char *text) {
    buffer_add(out, text, strlen(text) + 1);
}

static bool record_kept(const struct choice *c, struct kept_columns *kept) {
    const struct sheet *sheet = c->sheet;
    struct buffer text = {.request = c->reading->body, .err = c->reading->err};
    size_t *list = body_allocate(c->reading->body, sheet->width, sizeof *list, c->reading->err);
    bool ok = list && find_kept(c, list, kept);
    for (size_t i = 0; ok && i < kept->count; i++)
        add_text(&text,
                 *sheet_name(sheet, list[i]) ? sheet->names[list[i]] : phrase("column%zu", list[i]).text);
    for (size_t row = 0; ok && row < sheet->data.count; row++) {
        for (size_t i = 0; i < kept->count; i++)
            add_text(&text, grid_cell(&sheet->data, row, list[i]));
    }
    kept->text = text.bytes;
    kept->size = text.size;
    free(list);
    return ok && !text.failed;
}

bool record_choice(const struct choice *c, struct rows *rows) {
    struct columns *columns = &rows->columns;
    columns->d = c->counts[PART_X];
    columns->p = c->counts[PART_Y];
    for (enum table_part part = PART_X; part < PARTS; part++) {
        if (c->counts[part] == 0)
            continue;
        if (!(rows->positions[part] = duplicate(c->lists[part], c->counts[part] * sizeof(size_t))))
            return fail_memory(c->reading->err);
        if (c->sheet->names && !record_names(c, part, columns))
            return false;
    }
    if (c->reading->known)
        return !c->reading->options.keep || record_kept(c, &rows->kept);
    return (columns->p == 0 || record_positions(c, columns)) && record_ignored(c, &columns->ignored);
}

/* The only input with such a name, if its numbers are degrees up to `most`. */
static bool find_degrees(const struct rows *rows, bool (*says)(const char *name), double most,
                         size_t *input) {
    const struct matrix *x = &rows->parts[PART_X];
    size_t found = 0;
    for (size_t j = 0; rows->columns.inputs && j < x->width; j++) {
        if (says(rows->columns.inputs[j]) && !matrix_labels(x, j) && found++ == 0)
            *input = j;
    }
    for (size_t i = 0; found == 1 && i < x->rows; i++)
        found += fabs(x->values[i * x->width + *input]) > most;
    return found == 1;
}

static void record_place(struct rows *rows) {
    size_t longitude = 0, latitude = 0;
    if (find_degrees(rows, name_says_latitude, 90, &latitude) &&
        find_degrees(rows, name_says_longitude, 360, &longitude) && longitude != latitude) {
        rows->columns.geographic = true;
        rows->columns.longitude = longitude;
        rows->columns.latitude = latitude;
    }
}

static bool keep_text(char **to, const char *text, struct error *err) {
    return *to || !text || (*to = strdup(text)) || fail_memory(err);
}

bool record_values(const struct reading *r, struct rows *rows) {
    struct columns *columns = &rows->columns;
    struct matrix *x = &rows->parts[PART_X];
    columns->p = rows->parts[PART_Y].width;
    columns->y_rows = rows->parts[PART_Y].nested;
    columns->dates = x->dates;
    columns->times = x->times;
    x->dates = x->times = NULL;
    if (r->known)
        return true;
    if ((r->date_format || r->serial_dates) && !columns->dates)
        return fail(
            r->err, ERROR_INVALID, "invalid_date", "date_format",
            "no input matches date_format %s; check it against the dates, and name their column with x=",
            r->options.date_format);
    record_place(rows);
    return keep_text(&columns->date_format, r->options.date_format, r->err) &&
           keep_text(&columns->missing, r->missing, r->err);
}
