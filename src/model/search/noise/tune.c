#include "model/search/noise/tune.h"

#include "base/random.h"
#include "base/util.h"
#include "gp/learn/minimise.h"
#include "gp/learn/space.h"
#include "gp/likelihood/special.h"

#include <stdlib.h>
#include <string.h>

enum { MOST = GP_MAX_LIKELIHOOD_PARAMETERS, MAX_REVISIONS = 12, MAX_EVALUATIONS = 25 };

/* In nats. */
static const double LEAST_TOLERANCE = 0.1, TOLERANCE_A_ROW = 5e-4;
/* Of the tolerance, how far the sites may be from settled. */
static const double SETTLED = 0.2;

static double tolerance_of(const struct tuning *tuning) {
    return fmax(LEAST_TOLERANCE, TOLERANCE_A_ROW * (double)tuning->data->n);
}

static double evaluate(struct tuning *tuning, const double *values) {
    struct gp_sites *sites = tuning->sites;
    double before = INFINITY;
    sites->revisions = 0;
    while (gp_sites_revise(sites, NULL, values) && sites->revisions < MAX_REVISIONS &&
           (sites->unsettled > SETTLED * tolerance_of(tuning) || sites->revisions == 1)) {
        gp_sites_accept(sites, values, sites->unsettled < before ? 1 : 0.5);
        before = sites->unsettled;
    }
    double sum = isfinite(sites->unsettled) ? sites->correction : NAN;
    for (size_t i = 0; i < sites->data->n; i++)
        sum += log_normal_density(sites->sites[i].target - sites->cavities[i].mean,
                                  sites->cavities[i].variance + sites->sites[i].noise);
    return sum;
}

/* The space is that of a GP whose kernel has only its variance and one length scale, both held. */
enum { KERNEL_VALUES = 2 };

/* The sites have just been evaluated at the start. */
static void descend(struct tuning *tuning, const struct learn_space *space, const double *start) {
    double memory[MOST * (MOST + 6)], inverse[MOST * MOST] = {0}, values[KERNEL_VALUES + MOST];
    for (size_t a = 0; a < space->count; a++)
        inverse[a * space->count + a] =
            space->axes[a].role == GP_ROLE_NOISE ? 4 / (double)tuning->data->n : 0.2;
    struct minimiser minimiser;
    struct minimiser_problem problem = {space->count, space->low, space->high, tolerance_of(tuning),
                                        MAX_EVALUATIONS};
    minimiser_start(&minimiser, &problem, start, inverse, memory);
    double last = NAN;
    for (const double *u; (u = minimiser_ask(&minimiser));) {
        double gradient[MOST];
        learn_space_values(space, u, values);
        if (minimiser.evaluations > 0)
            tuning->log_likelihood = evaluate(tuning, values + KERNEL_VALUES);
        for (size_t a = 0; a < space->count; a++)
            gradient[a] = -tuning->sites->gradient[space->axes[a].index - KERNEL_VALUES];
        last = learn_space_penalty(space, u, gradient) - tuning->log_likelihood;
        minimiser_tell(&minimiser, last, gradient);
    }
    learn_space_values(space, isfinite(minimiser.value) ? minimiser.x : start, values);
    memcpy(tuning->values, values + KERNEL_VALUES, (space->value_count - KERNEL_VALUES) * sizeof(double));
    if (last != minimiser.value)
        tuning->log_likelihood = evaluate(tuning, tuning->values);
}

static void tune_in(struct tuning *tuning, const struct learn_space *space, double hopeless) {
    double start[MOST], values[KERNEL_VALUES + MOST];
    for (size_t a = 0; a < space->count; a++) {
        const struct learn_axis *axis = &space->axes[a];
        double given = tuning->values[axis->index - KERNEL_VALUES];
        start[a] = given > 0 ? learn_axis_clamp(axis, log(given / axis->centre)) : axis->start;
    }
    learn_space_values(space, start, values);
    memcpy(tuning->values, values + KERNEL_VALUES, (space->value_count - KERNEL_VALUES) * sizeof(double));
    memcpy(tuning->sites->cavities, tuning->cavities, tuning->data->n * sizeof *tuning->cavities);
    tuning->sites->kind->start(tuning->sites, tuning->values);
    tuning->log_likelihood = evaluate(tuning, tuning->values);
    if (space->count > 0 && tuning->log_likelihood > hopeless)
        descend(tuning, space, start);
}

bool tune_likelihood(struct tuning *tuning, double hopeless) {
    struct gp_parameter held = {.fixed = true, .value = 1};
    struct gp_spec spec = tuning->spec;
    spec.kernel = (struct gp_kernel){.variance = held, .scale_count = 1, .scales = &held};
    spec.mean = GP_MEAN_CONSTANT;
    spec.mean_input_count = 0;
    spec.bounds = NULL;
    struct error err;
    struct learn_space space;
    bool ok = learn_space_open(&space, &spec, tuning->data, &err) &&
              (tuning->sites = gp_sites_open(&tuning->spec, tuning->data, &err));
    if (ok)
        tune_in(tuning, &space, hopeless);
    learn_space_clear(&space);
    return ok;
}

size_t *rows_for_uneven_noise(size_t n, size_t *count) {
    *count = min_size(n, UNEVEN_ROWS);
    size_t *rows = calloc(*count, sizeof *rows);
    struct random random = {0};
    for (size_t i = 0; rows && i < *count; i++)
        rows[i] = i * n / *count + random_below(&random, n / *count);
    return rows;
}
