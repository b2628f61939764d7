#include "server/format/results.h"

#include "base/util.h"

#include <math.h>
#include <stdlib.h>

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

bool results_collect(struct results *results, const struct predict_request *request,
                     const struct gp_prediction *prediction) {
    const struct gp_query *query = &request->query;
    const bool *gaps = request->missing;
    size_t m = request->rows, d = request->model->gp->data.d, p = request->model->gp->data.p;
    const struct layout point = {m, 1, gaps, NULL}, slope = {m, d, gaps, NULL};
    const struct {
        const char *name;
        bool wanted;
        const double *values;
        size_t rank;
        struct layout layout;
    } kinds[] = {
        {"mean", true, prediction->mean, 1, point},
        {"variance", query->variance, prediction->variance, 1, point},
        {"lower", query->interval > 0, prediction->lower, 1, point},
        {"upper", query->interval > 0, prediction->upper, 1, point},
        {"covariance", query->covariance, prediction->covariance, 2, {m, m, gaps, gaps}},
        {"samples", query->samples > 0, prediction->samples, 2, {query->samples, m, NULL, gaps}},
        {"mean_gradient", query->gradient, prediction->mean_gradient, 2, slope},
        {"variance_gradient", query->gradient && query->variance, prediction->variance_gradient, 2, slope},
    };
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        if (!kinds[i].wanted)
            continue;
        struct result *result = &results->items[results->count++];
        *result = (struct result){kinds[i].name,
                                  kinds[i].values,
                                  kinds[i].rank + has_output_axis(request->model),
                                  {kinds[i].layout.outer, kinds[i].layout.inner},
                                  NULL};
        result->shape[kinds[i].rank] = p;
        if (gaps && !(result->values = result->owned = spread(kinds[i].values, kinds[i].layout, p)))
            return false;
    }
    return true;
}

void results_clear(struct results *results) {
    for (size_t i = 0; i < results->count; i++)
        free(results->items[i].owned);
    results->count = 0;
}
