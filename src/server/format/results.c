#include "server/format/results.h"

#include "base/util.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* `outer` and `inner` are the first two axes, with their gaps if they run over the points. */
struct layout {
    size_t outer, inner;
    const bool *outer_gaps, *inner_gaps;
};

static double *spread(const double *values, struct layout layout, size_t p) {
    double *all = new_doubles(layout.outer * layout.inner * p), *to = all;
    for (size_t i = 0; all && i < layout.outer; i++) {
        for (size_t j = 0; j < layout.inner; j++) {
            bool gap =
                (layout.outer_gaps && layout.outer_gaps[i]) || (layout.inner_gaps && layout.inner_gaps[j]);
            for (size_t k = 0; k < p; k++)
                *to++ = gap ? NAN : *values++;
        }
    }
    return all;
}

static const char *const NAMES[MAX_RESULTS] = {
    "mean", "variance", "lower", "upper", "covariance", "samples", "mean_gradient", "variance_gradient"};

static bool is_wanted(const struct model_query *q, size_t index) {
    const bool wanted[MAX_RESULTS] = {
        true,          q->variance,    q->interval > 0, q->interval > 0,
        q->covariance, q->samples > 0, q->gradient,     q->gradient && q->variance};
    return wanted[index];
}

size_t results_names(const struct model_query *query, const char *names[MAX_RESULTS]) {
    size_t count = 0;
    for (size_t i = 0; i < MAX_RESULTS; i++) {
        if (is_wanted(query, i))
            names[count++] = NAMES[i];
    }
    return count;
}

bool results_collect(struct results *results, const struct predict_request *request,
                     const struct model_prediction *prediction) {
    const bool *gaps = request->missing;
    size_t m = request->rows, d = request->model->rows.data.d, p = request->model->rows.data.p;
    const struct layout point = {m, 1, gaps, NULL}, slope = {m, d, gaps, NULL};
    const struct {
        const double *values;
        size_t rank;
        struct layout layout;
    } kinds[MAX_RESULTS] = {
        {prediction->mean, 1, point},
        {prediction->variance, 1, point},
        {prediction->lower, 1, point},
        {prediction->upper, 1, point},
        {prediction->covariance, 2, {m, m, gaps, gaps}},
        {prediction->samples, 2, {request->query.samples, m, NULL, gaps}},
        {prediction->mean_gradient, 2, slope},
        {prediction->variance_gradient, 2, slope},
    };
    for (size_t i = 0; i < MAX_RESULTS; i++) {
        if (!is_wanted(&request->query, i))
            continue;
        struct result *result = &results->items[results->count++];
        struct layout layout = kinds[i].layout;
        bool points_last = strcmp(NAMES[i], "samples") == 0;
        *result = (struct result){.name = NAMES[i],
                                  .values = kinds[i].values,
                                  .rank = kinds[i].rank + has_output_axis(&request->model->columns),
                                  .shape = {layout.outer, layout.inner},
                                  .columns = points_last ? layout.outer : layout.inner,
                                  .column_step = p * (points_last ? layout.inner : 1),
                                  .point_step = p * (points_last ? 1 : layout.inner),
                                  .numbered = kinds[i].rank > 1};
        result->shape[kinds[i].rank] = p;
        if (gaps && !(result->values = result->owned = spread(kinds[i].values, layout, p)))
            return false;
    }
    return true;
}

void results_clear(struct results *results) {
    for (size_t i = 0; i < results->count; i++)
        free(results->items[i].owned);
    results->count = 0;
}
