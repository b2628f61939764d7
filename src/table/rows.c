#include "table/rows.h"

#include "base/util.h"
#include "table/screen.h"
#include "table/table.h"
#include "table/text/buffer.h"
#include "table/text/number.h"

#include <math.h>

const char *const part_names[PARTS] = {"x", "y", "noise_variance"};

void rows_clear(struct rows *rows) {
    for (size_t part = 0; part < PARTS; part++)
        matrix_clear(&rows->parts[part]);
    columns_clear(&rows->columns);
    free(rows->lines);
    rows->lines = NULL;
}

const char *rows_name(const struct rows *rows, enum part part, size_t column) {
    char *const *names = part == PART_X ? rows->columns.inputs : rows->columns.targets;
    const char *name = part == PART_NOISE ? rows->columns.noise : names ? names[column] : NULL;
    return name && *name ? name : NULL;
}

struct phrase rows_column(const struct rows *rows, enum part part, size_t column) {
    const struct columns *c = &rows->columns;
    const char *name = rows_name(rows, part, column);
    if (name)
        return phrase("column \"%.60s\"", name);
    if (c->positions)
        return phrase("column %zu", c->positions[part_start(c, part) + column]);
    return rows->parts[part].nested ? phrase("column %zu of %s", column, part_names[part])
                                    : phrase("%s", part_names[part]);
}

struct phrase rows_place(const struct rows *rows, enum part part, size_t row, size_t column) {
    if (rows->columns.positions)
        return phrase("row %zu, %s", rows->lines ? rows->lines[row] : row,
                      rows_column(rows, part, column).text);
    return rows->parts[part].nested ? phrase("%s[%zu][%zu]", part_names[part], row, column)
                                    : phrase("%s[%zu]", part_names[part], row);
}

static bool read_codes(const char *option, struct missing_codes *codes, struct error *err) {
    codes->none = strcasecmp(option, "none") == 0;
    char *rest = memcpy(codes->storage, option, strlen(option) + 1);
    for (char *code; !codes->none && (code = strsep(&rest, ",")); codes->count++) {
        if (codes->count == MAX_CODES)
            return fail(err, ERROR_INVALID, "out_of_range", "missing", "missing may list %d codes",
                        MAX_CODES);
        code += strspn(code, " ");
        const char *end = number_read(code, '.', &codes->numbers[codes->count]);
        if (!end || *end)
            codes->numbers[codes->count] = NAN;
        codes->texts[codes->count] = code;
    }
    return true;
}

static bool check_option(const char *text, const char *name, struct error *err) {
    return !text || (*text && strlen(text) <= MAX_OPTION_BYTES) ||
           fail(err, ERROR_INVALID, "out_of_range", name, "%s must have 1 to %d bytes", name,
                MAX_OPTION_BYTES);
}

bool reading_prepare(struct reading *r) {
    if (!field_set_read(&training_fields, &(struct field_input){r->top.object, "", .err = r->err},
                        &r->options))
        return false;
    r->date_format = r->options.date_format;
    r->missing = r->options.missing;
    r->date_format_given = r->date_format != NULL;
    if (r->known) {
        r->date_format = r->date_format ? r->date_format : r->known->date_format;
        r->missing = r->missing ? r->missing : r->known->missing;
    }
    if (!check_option(r->date_format, "date_format", r->err) || !check_option(r->missing, "missing", r->err))
        return false;
    r->plain_numbers = r->date_format && strcasecmp(r->date_format, "none") == 0;
    if (r->date_format && !r->plain_numbers && !strchr(r->date_format, '%'))
        return fail(
            r->err, ERROR_INVALID, "invalid_date", "date_format",
            "date_format must be a strptime format such as %%d/%%m/%%Y, or none; in a URL, write %% as "
            "%%25 or use curl --url-query");
    if (r->plain_numbers) {
        r->date_format = NULL;
        r->date_format_given = false;
    }
    return !r->missing || read_codes(r->missing, &r->codes, r->err);
}

static bool check_width(const struct reading *r, enum part part, size_t width, size_t wanted) {
    const char *name = part_names[part];
    return width == wanted ||
           fail(r->err, ERROR_INVALID, "wrong_length", name,
                "%s has %zu column%s, but the model has %zu %s%s%s", name, width, width == 1 ? "" : "s",
                wanted, part == PART_X ? "input" : "output", wanted == 1 ? "" : "s",
                width == 1 && r->format == BODY_JSON ? "; send a list of rows, as in [[1, 2]]" : "");
}

bool reading_allows(const struct reading *r, size_t rows, size_t d, size_t p) {
    const struct request_limits *limits = r->body->limits;
    const struct columns *known = r->known;
    size_t total = rows + r->known_rows;
    if (total > limits->max_rows)
        return fail(r->err, ERROR_TOO_LARGE, "too_many_rows", "x",
                    "%zu rows are more than the limit of %zu; --max-rows raises it", total, limits->max_rows);
    if (known)
        return check_width(r, PART_X, d, known->d) &&
               (r->purpose == FOR_PREDICTION || check_width(r, PART_Y, p, known->p));
    if (d > limits->max_inputs)
        return fail(r->err, ERROR_TOO_LARGE, "too_many_columns", "x",
                    "%zu inputs are more than the limit of %zu (--max-inputs, which can be at most %d)", d,
                    limits->max_inputs, MAX_INPUTS);
    return p <= MAX_OUTPUTS ||
           fail(r->err, ERROR_TOO_LARGE, "too_many_columns", "y",
                "%zu outputs are more than the limit of %d; no setting raises it", p, MAX_OUTPUTS);
}

static bool read_list(const struct reading *r, enum part part, struct rows *rows) {
    struct array_source source = {r->body, &r->fields, r->date_format};
    const char *name = part_names[part];
    return array_read(&source, field_get(&r->top, name), name,
                      ARRAY_NULLS | (part == PART_X ? ARRAY_DATES : 0), &rows->parts[part], r->err);
}

static bool read_json(const struct reading *r, struct rows *rows) {
    return (rows->parts[PART_X].values || read_list(r, PART_X, rows)) &&
           (r->purpose == FOR_PREDICTION || read_list(r, PART_Y, rows)) &&
           reading_allows(r, rows->parts[PART_X].rows, rows->parts[PART_X].width, rows->parts[PART_Y].width);
}

/* A list, or for a model that exists one number for all the rows. A table's column has been read already. */
static bool read_noise(const struct reading *r, struct rows *rows) {
    const json_t *value = field_get(&r->top, "noise_variance");
    struct matrix *noise = &rows->parts[PART_NOISE];
    if (!value || noise->values)
        return true;
    if (json_is_array(value))
        return read_list(r, PART_NOISE, rows);
    if (json_is_string(value))
        return fail_type(value, "noise_variance", "a number or a list (only a table has named columns)",
                         r->err);
    if (r->purpose == FOR_FIT)
        return true;
    if (!json_is_number(value))
        return fail_type(value, "noise_variance", "a number, or a list with one for each row", r->err);
    *noise = (struct matrix){.rows = rows->parts[PART_X].rows, .width = 1};
    noise->values = body_allocate(r->body, noise->rows, sizeof(double), r->err);
    for (size_t i = 0; noise->values && i < noise->rows; i++)
        noise->values[i] = json_number_value(value);
    return noise->values != NULL;
}

static bool check_lengths(const struct reading *r, const struct rows *rows) {
    for (enum part part = PART_Y; part < PARTS; part++) {
        const struct matrix *matrix = &rows->parts[part];
        if (matrix->values && matrix->rows != rows->parts[PART_X].rows)
            return fail(r->err, ERROR_INVALID, "wrong_length", part_names[part],
                        "%s has %zu rows, but x has %zu; each row of x is one point", part_names[part],
                        matrix->rows, rows->parts[PART_X].rows);
    }
    return rows->parts[PART_NOISE].width <= 1 || fail(r->err, ERROR_INVALID, "wrong_length", "noise_variance",
                                                      "noise_variance needs one number for each row");
}

static bool keep_text(char **to, const char *text, struct error *err) {
    return *to || !text || (*to = strdup(text)) || fail_memory(err);
}

static bool finish_columns(const struct reading *r, struct rows *rows) {
    struct columns *columns = &rows->columns;
    columns->d = rows->parts[PART_X].width;
    columns->p = rows->parts[PART_Y].width;
    columns->y_rows = rows->parts[PART_Y].nested;
    columns->dates = rows->parts[PART_X].dates;
    rows->parts[PART_X].dates = NULL;
    return r->purpose != FOR_FIT ||
           (keep_text(&columns->date_format, r->plain_numbers ? "none" : r->date_format, r->err) &&
            keep_text(&columns->missing, r->missing, r->err));
}

bool rows_read(const struct reading *r, struct rows *rows) {
    return (r->format == BODY_JSON ? read_json(r, rows) : table_read(r, rows)) && read_noise(r, rows) &&
           check_lengths(r, rows) && rows_screen(r, rows) && finish_columns(r, rows);
}

static bool has_gap(const struct matrix *matrix, size_t row) {
    bool gap = false;
    for (size_t j = 0; j < matrix->width; j++)
        gap |= isnan(matrix->values[row * matrix->width + j]) != 0;
    return gap;
}

size_t rows_compact(struct rows *rows, bool *skipped) {
    size_t kept = 0;
    for (size_t i = 0; i < rows->parts[PART_X].rows; i++) {
        skipped[i] = false;
        for (size_t part = 0; part < PARTS; part++)
            skipped[i] |= has_gap(&rows->parts[part], i);
        for (size_t part = 0; part < PARTS && !skipped[i] && kept < i; part++) {
            struct matrix *m = &rows->parts[part];
            if (m->values)
                memcpy(m->values + kept * m->width, m->values + i * m->width, m->width * sizeof(double));
        }
        kept += !skipped[i];
    }
    return kept;
}

double *rows_take(struct rows *rows, enum part part) {
    double *values = rows->parts[part].values;
    rows->parts[part].values = NULL;
    return values;
}
