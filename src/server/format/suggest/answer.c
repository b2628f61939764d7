#include "server/format/suggest/request.h"

#include "server/format/suggest/trials.h"
#include "server/format/write_csv.h"
#include "table/text/json.h"

#include <math.h>

/* A whole number is written without a point, so that a program reads it as an integer. */
static json_t *describe_number(double value) {
    return value == floor(value) && fabs(value) < 0x1p53 ? json_integer((json_int_t)value)
                                                         : json_finite(value);
}

static json_t *describe_coordinate(const struct suggest_request *request, size_t j, double unit) {
    const struct dimension *dimension = &request->study.dimensions[j];
    double value = dimension_value(dimension, unit);
    if (!dimension->levels)
        return dimension->integer ? describe_number(value) : json_real(value);
    json_t *level = json_array_get(request->levels[j], (size_t)value);
    return json_is_number(level) ? describe_number(json_number_value(level)) : json_copy(level);
}

static json_t *describe_point(const struct suggest_request *request, const double *x) {
    json_t *record = json_object();
    for (size_t j = 0; j < request->study.d; j++)
        json_put(&record, request->names[j], describe_coordinate(request, j, x[j]));
    return record;
}

static json_t *describe_cell(const struct sheet *sheet, const char *cell) {
    double number;
    if (trials_number(sheet, cell, &number))
        return strpbrk(cell, ".,eE") ? json_finite(number) : describe_number(number);
    return strcmp(cell, "true") == 0    ? json_true()
           : strcmp(cell, "false") == 0 ? json_false()
                                        : json_text(cell);
}

/* As it was sent, with all its fields. */
static json_t *describe_trial(const struct suggest_request *request, size_t trial) {
    const struct sheet *sheet = &request->sheet;
    const double *x = study_point(&request->study, trial);
    json_t *record = json_object();
    for (size_t c = 0; c < sheet->width; c++) {
        const char *cell = grid_cell(&sheet->data, request->rows[trial], c);
        size_t j = 0;
        while (j < request->study.d && request->columns[j] != c)
            j++;
        if (j == request->study.d && !(*cell && *sheet->names[c]))
            continue;
        bool listed = j < request->study.d && request->levels[j] && x[j] <= request->study.dimensions[j].max;
        json_put(&record, j < request->study.d ? request->names[j] : sheet->names[c],
                 listed ? describe_coordinate(request, j, x[j]) : describe_cell(sheet, cell));
    }
    return record;
}

static json_t *describe_prediction(const struct suggestions *suggestions, size_t i) {
    return json_pack("{so so}", "mean", json_finite(suggestions->mean[i]), "variance",
                     json_finite(suggestions->variance[i]));
}

static json_t *describe_suggestions(const struct suggest_request *request,
                                    const struct suggestions *suggestions) {
    json_t *points = json_array(), *predicted = json_array(), *warnings = json_array();
    for (size_t i = 0; i < suggestions->count; i++) {
        json_push(&points, describe_point(request, suggestions->x + i * request->study.d));
        json_push(&predicted, describe_prediction(suggestions, i));
    }
    push_warnings(&warnings, &suggestions->warnings);
    push_warnings(&warnings, &request->warnings);
    bool any = suggestions->best != NO_TRIAL;
    return json_pack("{so so so so so so}", "suggestions", points, "predicted", predicted, "best",
                     any ? describe_trial(request, suggestions->best) : json_null(), "best_index",
                     any ? json_count(suggestions->best) : json_null(), "best_predicted",
                     any ? describe_prediction(suggestions, suggestions->count) : json_null(), "warnings",
                     warnings);
}

/* Takes over `value`. */
static void write_cell(struct buffer *out, json_t *value) {
    out->failed |= !value;
    if (json_is_string(value))
        csv_write_text(out, json_string_value(value));
    else if (value && !json_is_null(value))
        write_json(out, value);
    json_decref(value);
}

static void write_table(struct buffer *out, const struct suggest_request *request,
                        const struct suggestions *suggestions) {
    size_t d = request->study.d;
    for (size_t j = 0; j < d; j++) {
        csv_write_text(out, request->names[j]);
        buffer_text(out, j + 1 < d ? "," : "\n");
    }
    for (size_t i = 0; i < suggestions->count * d; i++) {
        write_cell(out, describe_coordinate(request, i % d, suggestions->x[i]));
        buffer_text(out, i % d + 1 < d ? "," : "\n");
    }
}

bool encode_suggestions(const struct suggest_request *request, const struct suggestions *suggestions,
                        struct answer *out, struct error *err) {
    if (request->format == ANSWER_JSON)
        return encode_json(describe_suggestions(request, suggestions), out, err);
    struct buffer table = {0};
    write_table(&table, request, suggestions);
    if (table.failed) {
        free(table.bytes);
        return fail_memory(err);
    }
    *out =
        (struct answer){.bytes = table.bytes, .size = table.size, .content_type = "text/csv; charset=utf-8"};
    return true;
}
