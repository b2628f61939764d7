/* Expectation propagation, for classes and counts: a row's site is the one that, with its cavity, has the
 * mean and variance that the true likelihood has with it. Their likelihoods are log-concave, so each site has
 * a positive noise. All rows are revised at once. */
#include "base/util.h"
#include "cl/workers.h"
#include "gp/inference/kinds.h"
#include "gp/likelihood/quadrature.h"
#include "gp/likelihood/special.h"

#include <stdlib.h>

enum { BLOCK_ROWS = 64 }; /* summed together, so that the totals do not depend on the number of threads */

/* A row that the others leave in no doubt says next to nothing. Its cavity is found as a difference from its
 * noise, which therefore must not be too large. */
static const double LEAST_PRECISION = 1e-7;

/* With one class only, or no count above 0, a flat prior on the level would leave it at minus infinity. */
static bool open_sites(struct gp_sites *sites, struct error *err) {
    static const double HALF = 0.5, LEVEL_VARIANCE = 4, WITH_SLOPES = 25;
    (void)err;
    const struct gp_data *data = sites->data;
    bool binary = gp_support_of(sites->spec->likelihood) == GP_BINARY;
    double events = HALF, others = binary ? HALF : 0;
    for (size_t i = 0; i < data->n; i++) {
        events += data->y[i];
        others += binary ? 1 - data->y[i] : data->exposure ? data->exposure[i] : 1;
    }
    sites->level = log(events) - log(others);
    sites->level_precision = 1 / (sites->spec->mean == GP_MEAN_CONSTANT ? LEVEL_VARIANCE : WITH_SLOPES);
    return true;
}

static struct gp_observation observe(const struct gp_sites *sites, const double *values, size_t row) {
    const struct gp_likelihood_kind *kind = gp_likelihood_kinds[sites->spec->likelihood];
    return kind->observe(sites->data->y[row], kind->parameter_count ? values[0] : 0);
}

/* The first step of a generalised linear model. */
static void start(struct gp_sites *sites, const double *values) {
    for (size_t i = 0; i < sites->data->n; i++) {
        struct gp_observation observation = observe(sites, values, i);
        double f = observation.alone.mean;
        struct gp_density density = observation.density(&observation, f);
        sites->sites[i] = (struct gp_site){f + density.slope / density.curvature -
                                               gp_log_exposure(sites->data->exposure, i),
                                           1 / density.curvature};
    }
}

struct revision {
    struct gp_sites *sites;
    const double *values;
    double *sums; /* for each block, its correction and its gradient */
};

static void revise_row(const struct revision *revision, size_t row, double sums[2]) {
    struct gp_sites *sites = revision->sites;
    struct gp_observation observation = observe(sites, revision->values, row);
    struct gp_moments cavity = sites->cavities[row];
    struct gp_site site = sites->sites[row];
    double offset = gp_log_exposure(sites->data->exposure, row);
    struct gp_tilted tilted =
        gp_tilt(&observation, (struct gp_moments){cavity.mean + offset, cavity.variance});
    double noise = 1 / fmax(tilted.precision, LEAST_PRECISION);
    sites->proposed[row] = (struct gp_site){tilted.moments.mean - offset + tilted.slope * noise, noise};
    sums[0] += tilted.log_mass - log_normal_density(site.target - cavity.mean, cavity.variance + site.noise);
    sums[1] += tilted.by_shape;
}

static bool revise_blocks(void *context, size_t first, size_t last) {
    const struct revision *revision = context;
    for (size_t i = first * BLOCK_ROWS; i < min_size(last * BLOCK_ROWS, revision->sites->data->n); i++)
        revise_row(revision, i, revision->sums + 2 * (i / BLOCK_ROWS));
    return true;
}

static bool revise(struct gp_sites *sites, struct dev_run *run, const double *values) {
    static const double ROW_SECONDS = 6e-7;
    size_t blocks = divide_up(sites->data->n, BLOCK_ROWS);
    struct revision revision = {sites, values, dev_host_doubles(run, 2 * blocks)};
    bool ok = revision.sums && dev_spread(run, blocks, BLOCK_ROWS * ROW_SECONDS, revise_blocks, &revision);
    for (size_t b = 0; ok && b < blocks; b++) {
        sites->correction += revision.sums[2 * b];
        sites->gradient[0] += revision.sums[2 * b + 1];
    }
    free(revision.sums);
    return ok;
}

const struct gp_site_kind gp_propagated_sites = {.open = open_sites, .start = start, .revise = revise};
