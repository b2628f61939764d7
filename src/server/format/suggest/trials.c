#include "server/format/suggest/trials.h"

#include "table/cell.h"
#include "table/csv/csv.h"
#include "table/json/cells.h"
#include "table/text/dictionary.h"
#include "table/text/number.h"

#include <math.h>
#include <stdio.h>

#define NO_COLUMN SIZE_MAX

struct reader {
    struct suggest_request *request;
    struct reading reading;
    size_t result_columns[1 + STUDY_MAX_CONSTRAINTS];
    struct dictionary levels[STUDY_MAX_DIMENSIONS]; /* the space's, then others that the trials have */
    struct error *err;
};

bool trials_number(const struct sheet *sheet, const char *cell, double *value) {
    return cell_number(cell, '.', value) ||
           (sheet->delimiter && sheet->delimiter != ',' && cell_number(cell, ',', value));
}

/* The same for every spelling of a name or level, with or without the apostrophes that a CSV answer puts
 * before signs. */
static struct label key_of(const struct sheet *sheet, const char *text) {
    char plain[2 * MAX_CHOICE_BYTES + 2] = "";
    double number;
    if (trials_number(sheet, text, &number) && isfinite(number)) {
        number_write(number + 0.0, plain);
    } else {
        for (size_t length = 0; *text && length + 1 < sizeof plain; text++) {
            if (*text != '\'' || !text[1] || !strchr("=+-@", text[1]))
                plain[length++] = *text;
        }
    }
    return label_key(plain, false);
}

static struct label level_key(const struct sheet *sheet, const json_t *level) {
    char number[NUMBER_TEXT_SIZE + 1] = "";
    if (json_is_number(level) || json_is_boolean(level))
        number_write(json_is_true(level) ? 1 : json_number_value(level), number);
    return key_of(sheet, json_is_string(level) ? json_string_value(level) : number);
}

static bool list_levels(struct reader *r, size_t j) {
    const struct suggest_request *request = r->request;
    for (size_t i = 0; i < json_array_size(request->levels[j]); i++) {
        size_t entry = dictionary_add(&r->levels[j],
                                      level_key(&request->sheet, json_array_get(request->levels[j], i)).text);
        if (entry == NO_ENTRY)
            return false;
        struct phrase path = phrase("space.%s[%zu]", request->names[j], i);
        if (entry != i)
            return fail(r->err, ERROR_INVALID, "duplicate_field", path.text,
                        "%s is the same choice as item %zu; list each once", path.text, entry);
    }
    return true;
}

/* No trials at all are not an error here. */
static bool open_sheet(struct reader *r, const struct request_body *body) {
    struct suggest_request *request = r->request;
    const json_t *records = field_get(&(struct scope){.object = request->fields.object}, "trials");
    const struct list_text *list = fields_list(&request->fields, records);
    struct array_source source = {.body = body, .fields = &request->fields};
    bool is_text = body_format(body) == BODY_TEXT;
    if (records && !list)
        return fail_type(records, "trials", "a list of records", r->err);
    if (!is_text && !list)
        return true;
    if (is_text ? csv_open(&request->sheet, &r->reading)
                : cells_read(&source, records, "trials", &request->sheet, r->err))
        return request->sheet.names ||
               fail(r->err, ERROR_INVALID, "wrong_type", "trials",
                    "trials must be a list of records, each with the space's dimensions and its results");
    if (strcmp(r->err->code, "empty") != 0 || (list && list->has_text))
        return false;
    *r->err = (struct error){0};
    sheet_clear(&request->sheet);
    return true;
}

/* Names that differ only in their spelling count if none is exactly right. */
static bool find_column(const struct reader *r, const char *name, size_t *column) {
    const struct sheet *sheet = &r->request->sheet;
    struct label key = key_of(sheet, name);
    *column = NO_COLUMN;
    for (int exact = 1; exact >= 0 && *column == NO_COLUMN; exact--) {
        for (size_t c = 0; c < sheet->width; c++) {
            if (exact ? strcmp(sheet->names[c], name) != 0
                      : strcmp(key_of(sheet, sheet->names[c]).text, key.text) != 0)
                continue;
            if (*column != NO_COLUMN)
                return fail(r->err, ERROR_INVALID, "duplicate_field", "trials",
                            "the trials have two columns named \"%.60s\"", name);
            *column = c;
        }
    }
    return true;
}

static bool is_used(const struct reader *r, size_t column) {
    bool used = false;
    for (size_t j = 0; j < r->request->study.d; j++)
        used |= r->request->columns[j] == column;
    for (size_t k = 0; k <= r->request->study.constraint_count; k++)
        used |= r->result_columns[k] == column;
    return used;
}

/* Ends a sentence about a name that no column has. It is empty if every column is used. */
static struct phrase other_columns(const struct reader *r, const char *name) {
    const char *unused[64];
    size_t count = 0;
    for (size_t c = 0; c < r->request->sheet.width && count < COUNT_OF(unused); c++) {
        if (!is_used(r, c) && *r->request->sheet.names[c])
            unused[count++] = r->request->sheet.names[c];
    }
    return count > 0 ? suggest_name(name, unused, count) : phrase("%s", "");
}

static bool fail_no_column(const struct reader *r, const char *name) {
    return fail(r->err, ERROR_INVALID, "missing_field", phrase("trials.%s", name).text,
                "no trial has \"%.60s\"%s", name, other_columns(r, name).text);
}

/* With no column for the goal every trial is pending, unless another column looks like a slip for it. */
static bool find_columns(struct reader *r) {
    struct suggest_request *request = r->request;
    for (size_t k = 0; k <= request->study.constraint_count; k++) {
        if (!find_column(r, request->result_names[k], &r->result_columns[k]))
            return false;
    }
    for (size_t j = 0; j < request->study.d; j++) {
        if (!find_column(r, request->names[j], &request->columns[j]))
            return false;
    }
    for (size_t j = 0; j < request->study.d; j++) {
        if (request->columns[j] == NO_COLUMN)
            return fail_no_column(r, request->names[j]);
    }
    struct phrase others = other_columns(r, request->result_names[0]);
    if (r->result_columns[0] != NO_COLUMN || !*others.text)
        return true;
    warnings_add(&request->warnings, "no_results", "no trial has \"%.60s\", so all are taken as pending",
                 request->result_names[0]);
    return *others.text == '.' || fail_no_column(r, request->result_names[0]);
}

static struct phrase trial_name(const struct sheet *sheet, size_t row) {
    return sheet->delimiter ? phrase("row %u", grid_record(&sheet->data, row)->line)
                            : phrase("trials[%zu]", row);
}

static bool fail_cell(const struct reader *r, size_t row, size_t column, const char *wanted) {
    const struct sheet *sheet = &r->request->sheet;
    const char *cell = grid_cell(&sheet->data, row, column), *name = sheet->names[column];
    struct phrase field = phrase("trials[%zu].%s", r->request->study.n, name);
    return fail(r->err, ERROR_INVALID, *cell ? "wrong_type" : "missing_field", field.text,
                "%s has %s for \"%.60s\", which takes %s", trial_name(sheet, row).text,
                *cell ? phrase("\"%.60s\"", cell).text : "nothing", name, wanted);
}

static bool read_coordinate(struct reader *r, size_t row, size_t j, double *unit) {
    const struct sheet *sheet = &r->request->sheet;
    const struct dimension *dimension = &r->request->study.dimensions[j];
    size_t column = r->request->columns[j];
    const char *cell = grid_cell(&sheet->data, row, column);
    double value;
    if (dimension->levels) {
        size_t level = dictionary_add(&r->levels[j], key_of(sheet, cell).text);
        *unit = (double)level;
        return level != NO_ENTRY &&
               (*cell || level < dimension->levels || fail_cell(r, row, column, "a choice"));
    }
    if (!trials_number(sheet, cell, &value) || !(fabs(value) <= MAX_MAGNITUDE))
        return fail_cell(r, row, column, "a number");
    if (dimension->integer && value != floor(value))
        return fail_cell(r, row, column, "a whole number");
    if (dimension->log && value <= 0)
        return fail_cell(r, row, column, "a number above 0, being on a log scale");
    *unit = dimension_unit(dimension, value);
    return true;
}

static bool read_result(const struct reader *r, size_t row, size_t column, double *value,
                        enum trial_state *state) {
    static const char *const failures[] = {"failed", "NaN", "-NaN", NULL};
    const struct sheet *sheet = &r->request->sheet;
    const char *cell = column == NO_COLUMN ? "" : grid_cell(&sheet->data, row, column);
    *state = is_one_of(cell, failures) || cell_is_infinity(cell) ? TRIAL_FAILED
             : cell_is_missing(&r->reading, cell)                ? TRIAL_PENDING
                                                                 : TRIAL_DONE;
    *value = NAN;
    if (*state != TRIAL_DONE)
        return true;
    if (!trials_number(sheet, cell, value))
        return fail_cell(r, row, column, "a number, \"failed\", or nothing while the trial is pending");
    *value = fmin(fmax(*value, -MAX_MAGNITUDE), MAX_MAGNITUDE);
    return true;
}

static bool read_trial(struct reader *r, size_t row) {
    struct study *study = &r->request->study;
    for (size_t j = 0; j < study->d; j++) {
        if (!read_coordinate(r, row, j, &study->x[study->n * study->d + j]))
            return false;
    }
    for (size_t k = 0, width = 1 + study->constraint_count; k < width; k++) {
        enum trial_state state;
        if (!read_result(r, row, r->result_columns[k], &study->results[study->n * width + k], &state))
            return false;
        if (k == 0 || state == TRIAL_FAILED)
            study->states[study->n] = state;
    }
    r->request->rows[study->n++] = row;
    return true;
}

static bool check_constraint(const struct reader *r, size_t k) {
    struct suggest_request *request = r->request;
    const struct study *study = &request->study;
    size_t lacking = 0, first = 0;
    for (size_t i = study->n; i-- > 0;) {
        if (study->states[i] == TRIAL_DONE && isnan(study_result(study, i, k)))
            lacking++, first = i;
    }
    if (lacking == 0)
        return true;
    warnings_add(
        &request->warnings, "constraint_missing",
        "trials with a result but no \"%.60s\" do not count as feasible: %zu, of which the first is %s",
        request->result_names[k], lacking, trial_name(&request->sheet, request->rows[first]).text);
    return r->result_columns[k] != NO_COLUMN || fail_no_column(r, request->result_names[k]);
}

static void warn_outside(struct suggest_request *request) {
    const struct study *study = &request->study;
    size_t outside = 0, first = 0;
    for (size_t i = study->n; i-- > 0;) {
        if (!study_contains(study, study_point(study, i)))
            outside++, first = i;
    }
    if (outside > 0)
        warnings_add(&request->warnings, "outside_space",
                     "trials outside the space are still learned from: %zu, of which the first is %s",
                     outside, trial_name(&request->sheet, request->rows[first]).text);
}

static bool read_trials(struct reader *r, const struct request_body *body) {
    struct suggest_request *request = r->request;
    struct study *study = &request->study;
    size_t n = request->sheet.data.count, most = min_size(STUDY_MAX_TRIALS, body->limits->max_rows);
    if (n > most)
        return fail(r->err, ERROR_TOO_LARGE, "too_many_rows", "trials",
                    "%zu trials are more than the limit of %zu", n, most);
    bool ok =
        find_columns(r) && (study->x = body_allocate(body, n * study->d, sizeof(double), r->err)) &&
        (study->results = body_allocate(body, n * (1 + study->constraint_count), sizeof(double), r->err)) &&
        (study->states = body_allocate(body, n, sizeof *study->states, r->err)) &&
        (request->rows = body_allocate(body, n, sizeof *request->rows, r->err));
    for (size_t row = 0; ok && row < n; row++)
        ok = (request->sheet.delimiter && grid_filled(&request->sheet.data, row) == 0) || read_trial(r, row);
    for (size_t k = 1; ok && k <= study->constraint_count; k++)
        ok = check_constraint(r, k);
    if (ok)
        warn_outside(request);
    return ok;
}

bool trials_read(const struct request_body *body, struct suggest_request *request, struct error *err) {
    struct reader r = {.request = request,
                       .reading = {.body = body,
                                   .format = BODY_TEXT,
                                   .options = {.header = true, .header_given = true},
                                   .warnings = &request->warnings,
                                   .err = err},
                       .err = err};
    bool ok = open_sheet(&r, body);
    for (size_t j = 0; ok && j < request->study.d; j++) {
        r.levels[j] = dictionary_for(body, err);
        ok = list_levels(&r, j);
    }
    ok = ok && (request->sheet.data.count == 0 || read_trials(&r, body));
    for (size_t j = 0; j < request->study.d; j++)
        dictionary_clear(&r.levels[j]);
    return ok;
}
