#include "server/format/results.h"

#include "base/util.h"
#include "table/json/schema.h"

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

/* The axis that a result has besides the points and the outputs. Only that of samples comes first. */
enum axis { AXIS_NONE, AXIS_POINTS, AXIS_SAMPLES, AXIS_INPUTS, AXIS_QUANTILES, AXIS_OUTPUTS };

struct result_kind {
    const char *name;
    size_t offset; /* in struct model_prediction */
    bool (*is_wanted)(const struct model_query *query);
    enum axis axis;
};

static bool always(const struct model_query *query) {
    (void)query;
    return true;
}

static bool with_variance(const struct model_query *query) {
    return query->variance;
}

static bool with_interval(const struct model_query *query) {
    return query->interval > 0;
}

static bool with_covariance(const struct model_query *query) {
    return query->covariance;
}

static bool with_output_covariance(const struct model_query *query) {
    return query->output_covariance;
}

static bool with_samples(const struct model_query *query) {
    return query->samples > 0;
}

static bool with_gradient(const struct model_query *query) {
    return query->gradient;
}

static bool with_variance_gradient(const struct model_query *query) {
    return query->gradient && query->variance;
}

static bool with_quantiles(const struct model_query *query) {
    return query->quantile_count > 0;
}

static bool with_exceed(const struct model_query *query) {
    return query->has_exceed;
}

#define RESULT(member) .name = #member, .offset = offsetof(struct model_prediction, member)

/* In the order of a table's columns, so a new one goes last. */
static const struct result_kind kinds[] = {
    {RESULT(mean), .is_wanted = always},
    {RESULT(variance), .is_wanted = with_variance},
    {RESULT(lower), .is_wanted = with_interval},
    {RESULT(upper), .is_wanted = with_interval},
    {RESULT(covariance), .is_wanted = with_covariance, .axis = AXIS_POINTS},
    {RESULT(samples), .is_wanted = with_samples, .axis = AXIS_SAMPLES},
    {RESULT(mean_gradient), .is_wanted = with_gradient, .axis = AXIS_INPUTS},
    {RESULT(variance_gradient), .is_wanted = with_variance_gradient, .axis = AXIS_INPUTS},
    {RESULT(quantiles), .is_wanted = with_quantiles, .axis = AXIS_QUANTILES},
    {RESULT(probability), .is_wanted = with_exceed},
    {RESULT(output_covariance), .is_wanted = with_output_covariance, .axis = AXIS_OUTPUTS},
};

_Static_assert(COUNT_OF(kinds) < MAX_RESULTS, "raise MAX_RESULTS");

static size_t axis_length(enum axis axis, const struct model_query *query, size_t points,
                          const struct gp_data *data) {
    const size_t lengths[] = {
        [AXIS_NONE] = 1,         [AXIS_POINTS] = points,   [AXIS_SAMPLES] = query->samples,
        [AXIS_INPUTS] = data->d, [AXIS_OUTPUTS] = data->p, [AXIS_QUANTILES] = query->quantile_count};
    return lengths[axis];
}

double answer_numbers(const struct model_query *query, size_t points, const struct gp_data *data) {
    double columns = 0;
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        columns += kinds[i].is_wanted(query) ? (double)axis_length(kinds[i].axis, query, points, data) : 0;
    return columns * (double)points * (double)data->p;
}

size_t results_names(const struct model_query *query, const char *names[MAX_RESULTS]) {
    size_t count = 0;
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        if (kinds[i].is_wanted(query))
            names[count++] = kinds[i].name;
    }
    return count;
}

void results_schemas(json_t **properties) {
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        json_put(properties, kinds[i].name, schema_parse(SCHEMA_NAMED("Numbers")));
}

static bool collect(struct result *result, const struct result_kind *kind,
                    const struct predict_request *request, size_t points, const double *values) {
    const bool *gaps = request->missing;
    size_t p = request->model->rows.data.p, rank = kind->axis == AXIS_NONE ? 1 : 2;
    size_t columns = axis_length(kind->axis, &request->query, points, &request->model->rows.data);
    bool points_last = kind->axis == AXIS_SAMPLES;
    struct layout layout =
        points_last ? (struct layout){columns, points, NULL, gaps}
                    : (struct layout){points, columns, gaps, kind->axis == AXIS_POINTS ? gaps : NULL};
    *result = (struct result){.name = kind->name,
                              .values = values,
                              .rank = rank + has_output_axis(&request->model->columns),
                              .shape = {layout.outer, layout.inner},
                              .columns = columns,
                              .column_step = p * (points_last ? points : 1),
                              .point_step = p * (points_last ? 1 : columns),
                              .labels = kind->axis == AXIS_QUANTILES ? request->query.quantiles : NULL,
                              .numbered = rank > 1};
    result->shape[rank] = p;
    return !gaps || (result->values = result->owned = spread(values, layout, p));
}

bool results_collect(struct results *results, const struct predict_request *request,
                     const struct model_prediction *prediction) {
    results->points = request->query.average ? 1 : request->rows;
    for (const struct result_kind *kind = kinds; kind < kinds + COUNT_OF(kinds); kind++) {
        const double *values = *(double *const *)((const char *)prediction + kind->offset);
        if (kind->is_wanted(&request->query) &&
            !collect(&results->items[results->count++], kind, request, results->points, values))
            return false;
    }
    return true;
}

void results_clear(struct results *results) {
    for (size_t i = 0; i < results->count; i++)
        free(results->items[i].owned);
    results->count = 0;
}
