/* With A and B two independent sets of points, and A_j the points of A with input j taken from B, the
 * first-order index comes from f(B) (f(A_j) - f(A)), which is Saltelli's estimator, and the total from
 * (f(A_j) - f(A))^2 / 2, which is Jansen's. */
#include "model/explain/sobol.h"

#include "base/sort.h"
#include "base/util.h"
#include "model/explain/inputs.h"

#include <math.h>
#include <stdlib.h>

/* Means that are computed in all, and the fewest points in a set. A Vecchia mean costs a solve. */
enum { EXACT_BUDGET = 49152, VECCHIA_BUDGET = 8192, LEAST_POINTS = 256 };

bool quick_means(struct gp_call *call, struct model *model, size_t output, const double *x, size_t m,
                 double *means) {
    struct model_prediction prediction = {0};
    bool ok = dev_ok(&call->run) &&
              model_predict(call, model, &(struct model_query){.m = m, .x = x, .plug_in = true}, &prediction);
    for (size_t i = 0; ok && i < m; i++)
        means[i] = prediction.mean[i * model->columns.p + output];
    model_prediction_clear(&prediction);
    return ok;
}

static void swap_input(double *a, double *b, size_t m, size_t d, size_t input) {
    for (size_t at = input; at < m * d; at += d) {
        double kept = a[at];
        a[at] = b[at];
        b[at] = kept;
    }
}

/* Takes the average out of the values at A, B and A_j, whose squares could otherwise overflow or cancel. */
struct scale {
    double centre, deviation;
};

static struct scale scale_of(const double *values, size_t count) {
    struct scale scale = {0, 0};
    for (size_t i = 0; i < count; i++)
        scale.centre += (values[i] - scale.centre) / (double)(i + 1);
    for (size_t i = 0; i < count; i++)
        scale.deviation = hypot(scale.deviation, (values[i] - scale.centre) / sqrt((double)count));
    return scale;
}

static struct sobol_index estimate(const double *at_a, const double *at_b, const double *at_mixed, size_t m,
                                   struct scale scale) {
    static const double ROUNDING = 1e-13;
    struct sobol_index index = {0};
    for (size_t i = 0; scale.deviation > ROUNDING * fabs(scale.centre) && i < m; i++) {
        double change = (at_mixed[i] - at_a[i]) / scale.deviation;
        index.first_order += (at_b[i] - scale.centre) / scale.deviation * change / (double)m;
        index.total += change * change / 2 / (double)m;
    }
    index.total = fmin(index.total, 1);
    index.first_order = fmin(fmax(index.first_order, 0), index.total);
    return index;
}

static int by_total(const void *left, const void *right) {
    const struct sobol_index *a = left, *b = right;
    return a->total != b->total ? compare_doubles(&b->total, &a->total)
                                : (a->input > b->input) - (a->input < b->input);
}

bool sobol_indices(struct gp_call *call, struct model *model, size_t output, struct sobol_index *indices) {
    size_t d = model->columns.d,
           budget = model_outline(model).method == GP_METHOD_EXACT ? EXACT_BUDGET : VECCHIA_BUDGET;
    size_t m = d == 1 ? LEAST_POINTS : max_size(budget / (d + 2), LEAST_POINTS);
    double *a = dev_host_room(&call->run, m * (2 * d + 3));
    if (!a)
        return false;
    double *b = a + m * d, *at_a = b + m * d, *at_b = at_a + m, *at_mixed = at_b + m;
    inputs_draw(model, m, 2, (double *[]){a, b});
    bool ok = quick_means(call, model, output, a, 2 * m, at_a);
    struct scale scale = ok ? scale_of(at_a, 2 * m) : (struct scale){0, 0};
    for (size_t j = 0; ok && j < d; j++) {
        swap_input(a, b, m, d, j);
        if ((ok = quick_means(call, model, output, a, m, at_mixed)))
            indices[j] = estimate(at_a, at_b, at_mixed, m, scale);
        indices[j].input = j;
        swap_input(a, b, m, d, j);
    }
    if (ok && d == 1)
        indices->first_order = indices->total = indices->total > 0;
    if (ok)
        qsort(indices, d, sizeof *indices, by_total);
    free(a);
    return ok;
}
