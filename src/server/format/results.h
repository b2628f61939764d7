/* A prediction as named arrays with a row for each row that was sent, for any encoder. Any thread. */
#pragma once

#include "server/format/answer.h"
#include "table/text/buffer.h"

enum { MAX_RESULTS = 16 };

struct result {
    const char *name;
    const double *values; /* row-major, with NaN for the points that had a missing value */
    size_t rank, shape[3];
    double *owned; /* `values`, when they are a copy */
    /* In a table with a row for each point, the result takes `columns`, whose values are these steps apart.
     */
    size_t columns, column_step, point_step;
    const double *labels; /* what a table calls the columns, or NULL to number them from 0 */
    bool numbered;        /* has an axis besides the points and the outputs */
};

/* The p values of one point in one of the result's columns. */
static inline const double *result_cell(const struct result *result, size_t point, size_t column) {
    return result->values + point * result->point_step + column * result->column_step;
}

struct results {
    size_t count, points;
    struct result items[MAX_RESULTS];
};

/* The names, string literals, of the results that a query asks for. The first is "mean". Returns their count.
 */
size_t results_names(const struct model_query *query, const char *names[MAX_RESULTS]);

/* Adds each result that there is to the properties of a JSON Schema, in the manner of json_put(). */
void results_schemas(json_t **properties);

/* Lists what the request asked for. Start `results` as zeros, and clear it whether or not memory sufficed. */
bool results_collect(struct results *results, const struct predict_request *request,
                     const struct model_prediction *prediction);
void results_clear(struct results *results);

/* Takes over `bytes`, which may have failed. */
bool answer_take(struct buffer *bytes, const char *content_type, struct answer *out, struct error *err);
