#include "model/search/tabular/trial.h"

#include "base/util.h"
#include "gp/batch.h"
#include "gp/learn/measure.h"
#include "gp/likelihood/special.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    DRAW_ROWS = 160, /* up to this many, the parameters' uncertainty is worth its members */
    DRAWS = 16,
};

/* A limit on the kernel's variance leaves it this many times that of the transformed y. */
static const double LEAST_VARIANCE_LIMIT = 2;
/* Length scales past this mean that the input was constant in a subset. */
static const double LONGEST_START = 1e50;

/* Where the data say nothing, the mean of y is exp(mean of z + variance / 2) under a logarithm, and under a
 * root about a sixth of the y that is sqrt(3) deviations up. Left to itself, a smooth kernel takes a variance
 * hundreds of times that of z, so it is limited to keep that mean below the largest y. */
static void limit_variances(struct trial *trial) {
    struct learn_column z = learn_measure_column(trial->data.y, trial->data.n, 1);
    struct transform transform = trial->candidate->design.transform;
    double highest = transform_inverse(transform, z.low + z.range);
    double most = transform.type == TRANSFORM_LOG
                      ? 2 * (log(highest) - z.mean)
                      : pow(transform_forward(transform, 6 * highest) - z.mean, 2) / 3;
    most = fmax(most, LEAST_VARIANCE_LIMIT * z.variance);
    const struct gp_kernel *leaves[GP_MAX_LEAVES];
    size_t count = gp_kernel_leaves(&trial->spec.kernel, leaves);
    for (size_t l = 0; l < count; l++) {
        if (!leaves[l]->variance.fixed)
            gp_leaf_parameter(leaves[l], 0)->max =
                most / (double)(trial->spec.kernel.type == GP_SUM ? trial->spec.kernel.term_count : 1);
    }
}

static void start_from(struct gp_spec *spec, const double *values) {
    for (size_t i = gp_spec_parameter_count(spec); i-- > 0;) {
        struct gp_parameter *parameter = gp_spec_parameter(spec, i);
        if (!parameter->fixed && values[i] < LONGEST_START)
            parameter->start = gp_parameter_within_steering(parameter, values[i]);
    }
}

static void steer(struct trial *trial, const struct member_form *form) {
    const struct candidate *candidate = trial->candidate;
    const struct selection *selection = candidate->selection;
    struct gp_spec *spec = &trial->spec;
    for (size_t i = 0; spec->bounds && i < 2 * trial->data.d; i++)
        spec->bounds[i] = form_input(form, selection->search->columns, i / 2, spec->bounds[i]);
    if (form->transform == TRANSFORM_LOG ||
        (form->transform == TRANSFORM_BOX_COX && candidate->design.transform.power < 0.5))
        limit_variances(trial);
    if (candidate->values)
        start_from(spec, candidate->values);
    if (!selection_has_all_rows(selection) || trial->data.n <= GP_DENSE_BATCH_ROWS) {
        spec->method = GP_METHOD_AUTO;
        spec->solver = GP_SOLVER_AUTO;
        spec->neighbors = 0;
    }
}

bool trial_open(struct trial *trial) {
    struct candidate *candidate = trial->candidate;
    const struct selection *selection = candidate->selection;
    struct member_form form;
    struct error err;
    bool ok = design_form(selection, &candidate->design, &form, &err);
    trial->spec = form.gp;
    if (!ok || !form_data(&form, candidate->design.transform.power, selection->search->columns,
                          selection->rows, &trial->data, &trial->log_jacobian, &err))
        return false;
    steer(trial, &form);
    trial->learned = candidate->held;
    if (candidate->held)
        return true;
    candidate->width = gp_spec_parameter_count(&trial->spec);
    candidate->draws = selection_has_all_rows(selection) && trial->data.n <= DRAW_ROWS ? DRAWS : 0;
    free(candidate->values);
    if (!(candidate->values = new_doubles((1 + candidate->draws) * candidate->width)))
        return false;
    /* On few rows the plain model is learned again, for its draws or to meet the others on equal terms. */
    trial->learned = candidate->baseline && form.transform == TRANSFORM_NONE && !form.log_inputs &&
                     trial->data.n > (selection_has_all_rows(selection) ? DRAW_ROWS : GP_DENSE_BATCH_ROWS);
    if (trial->learned)
        memcpy(candidate->values, selection->set->plain, candidate->width * sizeof(double));
    return true;
}

/* By the three-point Gauss-Hermite rule, which is close enough to compare errors by. */
static double mean_of_y(struct transform transform, double mean, double variance) {
    if (transform.type == TRANSFORM_NONE)
        return mean;
    double reach = sqrt(3 * variance);
    return (transform_inverse(transform, mean - reach) + 4 * transform_inverse(transform, mean) +
            transform_inverse(transform, mean + reach)) /
           6;
}

/* Of y, when z is normal. For a row at an end of y's range it is a probability. */
static double log_density(const struct candidate *candidate, double y, double miss, double mean,
                          double variance) {
    const struct selection *selection = candidate->selection;
    struct transform transform = candidate->design.transform;
    if (y > selection->low_edge && y < selection->high_edge)
        return transform_log_slope(transform, y) + log_normal_density(miss, variance);
    double beyond = y <= selection->low_edge ? mean - transform_forward(transform, selection->low_edge)
                                             : transform_forward(transform, selection->high_edge) - mean;
    return log(normal_above(beyond / sqrt(variance)) + DBL_MIN);
}

/* Learning on the rows that are then left out flatters a candidate by about a nat for each parameter. */
bool trial_record(struct trial *trial) {
    struct candidate *candidate = trial->candidate;
    struct transform transform = candidate->design.transform;
    size_t n = trial->data.n;
    free(candidate->log_densities);
    if (!(candidate->log_densities = new_doubles(2 * n)))
        return false;
    candidate->means = candidate->log_densities + n;
    const double *y = candidate->selection->rows->y;
    double squares = 0, own_squares = 0;
    candidate->score = -(double)candidate->width;
    for (size_t i = 0; i < n; i++) {
        double miss = trial->data.y[i] - trial->mean[i], variance = trial->variance[i];
        candidate->log_densities[i] = log_density(candidate, y[i], miss, trial->mean[i], variance);
        candidate->means[i] = mean_of_y(transform, trial->mean[i], variance);
        own_squares += miss * miss;
        candidate->score += candidate->log_densities[i];
        squares += (y[i] - candidate->means[i]) * (y[i] - candidate->means[i]);
    }
    candidate->unexplained = squares / (double)n / learn_measure_column(y, n, 1).variance;
    candidate->own_unexplained = own_squares / (double)n / learn_measure_column(trial->data.y, n, 1).variance;
    candidate->standing = isfinite(candidate->score + squares) ? CANDIDATE_SCORED : CANDIDATE_WAITING;
    return true;
}

void trial_close(struct trial *trial) {
    gp_spec_clear(&trial->spec);
    gp_data_clear(&trial->data);
}
