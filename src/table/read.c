#include "table/read.h"

#include "table/csv/csv.h"
#include "table/json/cells.h"
#include "table/levels.h"
#include "table/match.h"
#include "table/npy.h"
#include "table/record.h"
#include "table/roles.h"
#include "table/screen/screen.h"
#include "table/totals.h"
#include "table/values.h"

static bool make_room(const struct reading *r, struct matrix *matrix, size_t count, size_t width,
                      bool nested) {
    *matrix = (struct matrix){.rows = count, .width = width, .nested = nested};
    return (matrix->values = body_allocate(r->body, count * width, sizeof(double), r->err)) != NULL;
}

/* Once the inputs are known, and before their values are read. */
static bool accept_inputs(const struct reading *r, struct rows *rows, size_t count, size_t d) {
    rows->columns.d = d;
    struct field_input categories = {
        .value = r->options.categories, .path = "categories", .columns = &rows->columns, .err = r->err};
    return reading_allows_points(r, count, d) &&
           (!categories.value || read_input_flags(&categories, &rows->coded));
}

static bool mark_coded(const struct choice *choice, struct rows *rows) {
    for (size_t j = 0; j < choice->counts[PART_X]; j++) {
        if (choice->uses[choice->lists[PART_X][j]].is_coded &&
            !matrix_mark(&rows->parts[PART_X], &rows->coded, j, choice->reading->err))
            return false;
    }
    return true;
}

/* Chooses the columns, records them, and makes room for their values. */
static bool prepare(const struct reading *r, const struct sheet *sheet, size_t count, struct rows *rows) {
    struct choice c = {0};
    bool ok = choice_begin(&c, r, sheet) && (r->known ? match_columns(&c) : roles_choose(&c)) &&
              reading_allows_points(r, count, c.counts[PART_X]) &&
              (!c.counts[PART_Y] || reading_allows_targets(r, c.counts[PART_Y])) && record_choice(&c, rows) &&
              accept_inputs(r, rows, count, c.counts[PART_X]);
    for (enum table_part part = PART_X; ok && part < PARTS; part++)
        ok = !c.counts[part] || make_room(r, &rows->parts[part], count, c.counts[part], c.counts[part] > 1);
    ok = ok && mark_coded(&c, rows);
    choice_clear(&c);
    return ok;
}

static bool read_npy(const struct reading *r, struct rows *rows) {
    struct packed array;
    if (!npy_open(r->body->bytes, r->body->size, &array, r->err))
        return false;
    if (array.width > MAX_COLUMNS)
        return fail(
            r->err, ERROR_TOO_LARGE, "too_many_columns", NULL,
            "the array has %zu columns, and the limit is %d; no setting raises it. Each point is a row",
            array.width, MAX_COLUMNS);
    if (!prepare(r, &(struct sheet){.width = array.width}, array.rows, rows))
        return false;
    for (enum table_part part = PART_X; part < PARTS; part++) {
        if (rows->positions[part])
            packed_read(&array, rows->positions[part], rows->parts[part].width, rows->parts[part].values);
    }
    return true;
}

static bool read_sheet(const struct reading *r, const struct sheet *sheet, struct rows *rows) {
    return prepare(r, sheet, sheet->data.count, rows) && values_read_table(sheet, r, rows);
}

static bool number_lines(const struct reading *r, const struct sheet *sheet, struct rows *rows) {
    rows->lines = body_allocate(r->body, sheet->data.count, sizeof *rows->lines, r->err);
    for (size_t row = 0; rows->lines && row < sheet->data.count; row++)
        rows->lines[row] = grid_record(&sheet->data, row)->line;
    return rows->lines != NULL;
}

static bool read_text(const struct reading *r, struct rows *rows) {
    struct sheet sheet = {0};
    bool ok = csv_open(&sheet, r) && number_lines(r, &sheet, rows) && read_sheet(r, &sheet, rows) &&
              (r->purpose == FOR_PREDICTION || check_totals(&sheet, rows, r->err));
    if (ok && sheet.one_line && r->purpose == FOR_FIT)
        ok = fail(r->err, ERROR_INVALID, "invalid_table", NULL, "the table is a single row");
    if (!ok && sheet.one_line && r->err->kind != ERROR_BUSY)
        error_set(r->err, r->err->kind, r->err->code, r->err->field,
                  "%s. The body has no line breaks: curl -d removes them, and --data-binary keeps them",
                  r->err->message);
    sheet_clear(&sheet);
    return ok;
}

static bool accept_list(const struct reading *r, struct rows *rows, enum table_part part, size_t count,
                        size_t width) {
    const char *field = part_kinds[part].field;
    size_t points = rows->parts[PART_X].rows;
    if (part == PART_X)
        return accept_inputs(r, rows, count, width);
    if (part == PART_Y && !reading_allows_targets(r, width))
        return false;
    if (count != points)
        return fail(r->err, ERROR_INVALID, "wrong_length", field,
                    "%s has %zu rows, but x has %zu; each row of x is one point", field, count, points);
    return part == PART_Y || width == 1 ||
           fail(r->err, ERROR_INVALID, "wrong_length", field, "%s needs one value for each row", field);
}

/* Lists of numbers take the quick way. Groups do not, since a double cannot hold a long code. */
static bool read_list(const struct reading *r, enum table_part part, struct rows *rows) {
    struct array_source source = {r->body, &r->fields, r->date_format};
    const json_t *value = r->options.parts[part];
    const struct list_text *list = fields_list(&r->fields, value);
    const char *field = part_kinds[part].field;
    struct matrix *matrix = &rows->parts[part];
    if (!list || (!list->has_text && part != PART_GROUP))
        return array_read(&source, value, field, ARRAY_NULLS, matrix, r->err) &&
               accept_list(r, rows, part, matrix->rows, matrix->width);
    struct sheet sheet = {0};
    bool ok = cells_read(&source, value, field, &sheet, r->err);
    if (ok && sheet.names)
        ok = part == PART_X ? read_sheet(r, &sheet, rows)
                            : fail(r->err, ERROR_INVALID, "wrong_type", field,
                                   "%s cannot be records; put its values in those of x", field);
    else if (ok)
        ok = accept_list(r, rows, part, sheet.data.count, sheet.width) &&
             make_room(r, matrix, sheet.data.count, sheet.width, sheet.nested) &&
             values_read_list(&sheet, r, rows, part);
    sheet_clear(&sheet);
    return ok;
}

static bool repeat_label(const struct reading *r, enum table_part part, struct rows *rows) {
    struct label label;
    struct label_reader reader;
    bool ok = read_label(r->options.parts[part], part_kinds[part].field, &label, r->err) &&
              labels_begin(&reader, r, rows, part, 0);
    for (size_t row = 0; ok && row < rows->parts[part].rows; row++)
        ok = labels_add(&reader, row, label.text);
    return ok && labels_end(&reader);
}

/* A part of one column that no table supplied: a list, or for a model that exists one value for all the rows.
 * In a fit, one number for the noise is a parameter. */
static bool read_single(const struct reading *r, enum table_part part, struct rows *rows) {
    const json_t *value = r->options.parts[part];
    const char *field = part_kinds[part].field;
    struct matrix *matrix = &rows->parts[part];
    bool labels = part == PART_GROUP;
    if (matrix->values)
        return accept_list(r, rows, part, matrix->rows, matrix->width);
    if (!value ||
        (part == PART_NOISE && r->purpose == FOR_FIT && !json_is_array(value) && !json_is_string(value)))
        return true;
    if (json_is_array(value) && r->top.object)
        return read_list(r, part, rows);
    if (labels ? r->purpose == FOR_FIT : !json_is_number(value))
        return fail_type(
            value, field,
            labels ? "a list with a label for each row (only a table or records have named columns)"
                   : "a number, or a list with one for each row (only a table or records have named columns)",
            r->err);
    if (!make_room(r, matrix, rows->parts[PART_X].rows, 1, false))
        return false;
    for (size_t i = 0; i < matrix->rows; i++)
        matrix->values[i] = json_number_value(value);
    return !labels || repeat_label(r, part, rows);
}

static bool read_points(const struct reading *r, struct rows *rows) {
    const struct matrix *x = &rows->parts[PART_X];
    if (x->values)
        return accept_inputs(r, rows, x->rows, x->width);
    return r->format == BODY_JSON  ? read_list(r, PART_X, rows)
           : r->format == BODY_NPY ? read_npy(r, rows)
                                   : read_text(r, rows);
}

static bool check_groups(const struct reading *r, const struct rows *rows) {
    bool given = rows->parts[PART_GROUP].values != NULL;
    if (!r->known || given == r->needs[PART_GROUP])
        return true;
    return given ? fail(r->err, ERROR_INVALID, "conflicting_fields", "group",
                        "the model has no groups; leave out group")
                 : fail(r->err, ERROR_INVALID, "missing_field", "group",
                        "the model has groups, so group is required: a label for each row, or one for all");
}

bool rows_read(const struct reading *r, struct rows *rows) {
    bool ok =
        read_points(r, rows) &&
        (r->purpose == FOR_PREDICTION || rows->parts[PART_Y].values || read_list(r, PART_Y, rows)) &&
        (!r->options.keep || rows->positions[PART_X] ||
         fail(r->err, ERROR_INVALID, "conflicting_fields", "keep", "keep needs a table, or records in x"));
    for (enum table_part part = PART_NOISE; ok && part < PARTS; part++)
        ok = read_single(r, part, rows);
    ok = ok && check_groups(r, rows);
    for (enum table_part part = PART_X; ok && part < PARTS; part++)
        ok = screen_part(r, rows, part);
    return ok && record_values(r, rows) && levels_settle(r, rows, PART_Y);
}

bool rows_read_beside(const struct reading *r, struct rows *rows) {
    for (enum table_part part = PART_NOISE; part < PARTS; part++) {
        if (part != PART_GROUP && !(read_single(r, part, rows) && screen_part(r, rows, part)))
            return false;
    }
    return true;
}
