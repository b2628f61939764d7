#include "server/format/answer.h"

#include "base/util.h"
#include "server/format/points.h"
#include "server/format/results.h"
#include "server/format/write_csv.h"
#include "table/npy.h"
#include "table/text/json.h"
#include "table/text/number.h"
#include "table/text/words.h"

#include <stdlib.h>

void format_init(void) {
    json_object_seed(0);
    number_init();
    dictionary_init();
}

bool answer_take(struct buffer *bytes, const char *content_type, struct answer *out, struct error *err) {
    char *end = buffer_room(bytes, 1);
    if (!end || bytes->failed) {
        free(bytes->bytes);
        return fail_memory(err);
    }
    *end = '\0';
    *out = (struct answer){bytes->bytes, bytes->size, content_type};
    return true;
}

bool encode_json(json_t *value, struct answer *out, struct error *err) {
    if (!value)
        return fail_memory(err);
    struct buffer text = {0};
    write_json(&text, value);
    json_decref(value);
    buffer_text(&text, "\n");
    return answer_take(&text, "application/json", out, err);
}

/* Opens an object that holds the model's name, which needs no escapes, and the results. */
static void write_results(struct buffer *out, const struct model *model, const struct results *results) {
    buffer_text(out, "{\"model\":\"");
    buffer_text(out, model->name);
    buffer_text(out, "\"");
    for (size_t i = 0; i < results->count; i++) {
        const struct result *result = &results->items[i];
        buffer_text(out, ",\"");
        buffer_text(out, result->name);
        buffer_text(out, "\":");
        write_json_array(out, result->values, result->shape, result->rank);
    }
}

static void write_value(struct buffer *out, struct point_value value) {
    if (value.label || *value.date)
        write_json_string(out, value.label ? value.label : value.date);
    else
        buffer_number(out, value.number, "null");
}

/* As a request would send them: a flat list for one input. */
static void write_points(struct buffer *out, const struct predict_request *request) {
    size_t d = request->model->columns.d;
    buffer_text(out, ",\"x\":[");
    for (size_t i = 0; i < request->rows; i++) {
        buffer_add(out, ",", i > 0);
        buffer_add(out, "[", d > 1);
        for (size_t j = 0; j < d; j++) {
            buffer_add(out, ",", j > 0);
            write_value(out, point_input(request, i, j));
        }
        buffer_add(out, "]", d > 1);
    }
    buffer_text(out, request->groups ? "],\"group\":[" : "");
    for (size_t i = 0; request->groups && i < request->rows; i++) {
        buffer_add(out, ",", i > 0);
        write_value(out, point_group(request, i));
    }
    buffer_text(out, "]");
}

static void write_warnings(struct buffer *out, const struct warnings *warnings) {
    json_t *list = json_array();
    push_warnings(&list, warnings);
    buffer_text(out, ",\"warnings\":");
    if (list)
        write_json(out, list);
    out->failed |= !list;
    json_decref(list);
}

static void write_json_answer(struct buffer *out, const struct predict_request *request,
                              const struct results *results) {
    write_results(out, request->model, results);
    if (request->horizon)
        write_points(out, request);
    if (request->warnings.count > 0)
        write_warnings(out, &request->warnings);
    buffer_text(out,
                request->query.include_noise ? ",\"include_noise\":true}\n" : ",\"include_noise\":false}\n");
}

/* An array has no other place for a horizon's points than further columns: the inputs, then any group's
 * index. */
static bool add_points(struct results *results, const struct predict_request *request) {
    size_t d = request->model->columns.d, p = request->model->columns.p,
           width = d + (request->groups != NULL);
    double *values = new_doubles(request->rows * width * p);
    results->items[results->count++] = (struct result){
        .values = values, .owned = values, .columns = width, .column_step = p, .point_step = width * p};
    for (size_t cell = 0; values && cell < request->rows * width * p; cell++) {
        size_t row = cell / p / width, j = cell / p % width;
        values[cell] = j < d || !request->groups ? request->x[row * d + j] : request->groups[row];
    }
    return values != NULL;
}

static void copy_strided(char *to, size_t to_step, const double *from, size_t from_step, size_t count) {
    for (size_t i = 0; i < count; i++)
        memcpy(to + i * to_step, from + i * from_step, sizeof *from);
}

/* Copies a result's cells for `count` points from `first` on, to rows that lie `row_bytes` apart. */
static void copy_band(char *to, size_t row_bytes, const struct result *result, size_t p, size_t first,
                      size_t count) {
    if (result->numbered && result->column_step == p) {
        for (size_t i = 0; i < count; i++)
            memcpy(to + i * row_bytes, result_cell(result, first + i, 0),
                   result->columns * p * sizeof(double));
        return;
    }
    for (size_t column = 0; column < result->columns; column++) {
        for (size_t k = 0; k < p; k++, to += sizeof(double))
            copy_strided(to, row_bytes, result_cell(result, first, column) + k, result->point_step, count);
    }
}

/* Points x columns x outputs. */
static void write_npy(struct buffer *out, const struct predict_request *request,
                      const struct results *results) {
    enum { BAND = 32 }; /* rows at a time: few enough for the cache, however far apart they are */
    size_t p = request->model->rows.data.p, shape[] = {results->points, 0, p};
    for (size_t r = 0; r < results->count; r++)
        shape[1] += results->items[r].columns;
    npy_write_header(out, shape, 2 + has_output_axis(&request->model->columns));
    size_t bytes = results->points * shape[1] * p * sizeof(double);
    char *to = buffer_room(out, bytes + 1);
    if (!to)
        return;
    out->size += bytes;
    for (size_t first = 0; first < results->points; first += BAND) {
        size_t count = min_size(BAND, results->points - first), row_bytes = shape[1] * p * sizeof(double);
        char *corner = to + first * row_bytes;
        for (const struct result *result = results->items; result < results->items + results->count;
             result++) {
            copy_band(corner, row_bytes, result, p, first, count);
            corner += result->columns * p * sizeof(double);
        }
    }
}

bool encode_prediction(const struct predict_request *request, const struct model_prediction *prediction,
                       struct answer *out, struct error *err) {
    static const char *const types[] = {"application/json", "text/csv; charset=utf-8", "application/x-npy"};
    struct results results = {0};
    struct buffer bytes = {0};
    if (!results_collect(&results, request, prediction)) {
        bytes.failed = true;
    } else if (request->format == ANSWER_CSV) {
        csv_write_results(&bytes, request, &results);
    } else if (request->format == ANSWER_NPY) {
        bytes.failed = request->horizon && !request->query.average && !add_points(&results, request);
        if (!bytes.failed)
            write_npy(&bytes, request, &results);
    } else {
        write_json_answer(&bytes, request, &results);
    }
    results_clear(&results);
    return answer_take(&bytes, types[request->format], out, err);
}

bool encode_loo(const struct model *model, const struct gp_loo *loo, struct answer *out, struct error *err) {
    size_t n = model->rows.data.n, p = model->rows.data.p, axis = has_output_axis(&model->columns);
    struct results results = {
        .count = 5,
        .items = {{.name = "rmse", .values = loo->rmse, .rank = axis, .shape = {p}},
                  {.name = "nlpd", .values = loo->nlpd, .rank = axis, .shape = {p}},
                  {.name = "coverage95", .values = loo->coverage95, .rank = axis, .shape = {p}},
                  {.name = "mean", .values = loo->mean, .rank = 1 + axis, .shape = {n, p}},
                  {.name = "variance", .values = loo->variance, .rank = 1 + axis, .shape = {n, p}}}};
    struct buffer text = {0};
    write_results(&text, model, &results);
    for (size_t i = 0; i < n; i++) {
        buffer_text(&text, i ? "," : ",\"rows\":[");
        buffer_count(&text, gp_row_number(&model->rows.data, i));
    }
    buffer_text(&text, "]}\n");
    return answer_take(&text, "application/json", out, err);
}
