#include "gp/learn/measure.h"

#include "base/util.h"
#include "gp/inference/bulk.h"
#include "gp/trend.h"

#include <math.h>
#include <stdlib.h>

/* A range is nearly all voids when the clusters in it cover under 1 / VOID_RATIO of it. */
enum { VOID_RATIO = 30, BINS = 64, MOST_OCCUPIED_BINS = 8, LEAST_CLUSTER_ROWS = 5, MOST_NESTED_VOIDS = 6 };

static const double KM_PER_DEGREE = 111.2;

/* Sums are taken about the first value, so that an offset costs no digits and a constant gives exactly 0. */
struct learn_column learn_measure_column(const double *values, size_t n, size_t width) {
    double low = 0, high = 0, sum = 0, squares = 0;
    for (size_t i = 0; i < n; i++) {
        double gap = values[i * width] - values[0];
        low = gap < low ? gap : low;
        high = gap > high ? gap : high;
        sum += gap;
        squares += gap * gap;
    }
    double mean = sum / n;
    return (struct learn_column){.low = values[0] + low,
                                 .range = high - low,
                                 .mean = values[0] + mean,
                                 .variance = fmax(squares / n - mean * mean, 0)};
}

struct cluster {
    double low, high;
    size_t rows;
};

/* Narrows `all` to its cluster with the most rows, if it is nearly all voids. A cluster is a run of bins. */
static bool close_voids(const double *values, size_t n, size_t width, struct cluster *all) {
    struct cluster bins[BINS + 1] = {0}, run = {0}, fullest = {0};
    size_t occupied = 0;
    double scale = (BINS - 1) / (all->high - all->low), covered = 0;
    for (size_t i = 0; i < n && isfinite(scale) && occupied <= MOST_OCCUPIED_BINS; i++) {
        double value = values[i * width];
        if (value < all->low || value > all->high)
            continue;
        struct cluster *bin = &bins[(size_t)((value - all->low) * scale)];
        occupied += bin->rows == 0;
        *bin = bin->rows ? (struct cluster){fmin(bin->low, value), fmax(bin->high, value), bin->rows + 1}
                         : (struct cluster){value, value, 1};
    }
    for (size_t b = 0; b <= BINS; b++) {
        if (bins[b].rows) {
            run = (struct cluster){run.rows ? run.low : bins[b].low, bins[b].high, run.rows + bins[b].rows};
            continue;
        }
        covered += run.high - run.low;
        fullest = run.rows > fullest.rows ? run : fullest;
        run = (struct cluster){0};
    }
    bool voids = occupied <= MOST_OCCUPIED_BINS && fullest.rows >= LEAST_CLUSTER_ROWS &&
                 fullest.high > fullest.low && VOID_RATIO * covered < all->high - all->low;
    *all = voids ? fullest : *all;
    return voids;
}

static double occupied_range(const double *values, size_t n, size_t width, double range) {
    double ends[2];
    gp_column_range(values, n, width, ends);
    struct cluster cluster = {ends[0], ends[1], n};
    for (int depth = 0; depth < MOST_NESTED_VOIDS && close_voids(values, n, width, &cluster); depth++)
        range = cluster.high - cluster.low;
    return range;
}

struct learn_column *learn_measure_inputs(const struct gp_data *data, const double *bounds) {
    struct learn_column *columns = calloc(data->d, sizeof *columns);
    for (size_t j = 0; columns && j < data->d; j++) {
        columns[j] = learn_measure_column(data->x + j, data->n, data->d);
        bool bounded = bounds && bounds[2 * j + 1] > bounds[2 * j];
        if (bounded) {
            columns[j].low = bounds[2 * j];
            columns[j].range = bounds[2 * j + 1] - bounds[2 * j];
        } else if (data->n == 1) {
            columns[j].range = data->x[j] != 0 ? fabs(data->x[j]) : 1;
        }
        columns[j].occupied =
            bounded ? columns[j].range : occupied_range(data->x + j, data->n, data->d, columns[j].range);
    }
    return columns;
}

/* The span of longitudes as seen from the first, which is small for a region across the date line. */
static double longitude_span(const double *longitudes, size_t n, size_t d) {
    double west = 0, east = 0;
    for (size_t i = 0; i < n; i++) {
        double gap = remainder(longitudes[i * d] - longitudes[0], 360);
        west = fmin(west, gap);
        east = fmax(east, gap);
    }
    return east - west;
}

double learn_measure_kilometres(const struct gp_kernel *leaf, const struct gp_data *data,
                                const struct learn_column *columns) {
    size_t longitude = gp_leaf_input(leaf, 0);
    const struct learn_column *latitude = &columns[gp_leaf_input(leaf, 1)];
    double span = columns[longitude].range;
    if (span > 180) /* No chord grows past half a turn. */
        span = fmin(longitude_span(data->x + longitude, data->n, data->d), 180);
    double parallel = cos((latitude->low + latitude->range / 2) * M_PI / 180);
    return KM_PER_DEGREE * hypot(span * parallel, latitude->range);
}

/* Whether the variance of y says little about that of the function. */
static bool measures_latent(const struct gp_spec *spec) {
    return spec->likelihood == GP_STUDENT_T || gp_support_of(spec->likelihood) != GP_REALS;
}

struct learn_spread learn_measure_spread(const struct gp_spec *spec, const struct gp_data *data) {
    struct learn_spread spread = {0};
    if (measures_latent(spec)) {
        spread.signal = spread.noise = gp_latent_spread(spec, data);
        return spread;
    }
    for (size_t k = 0; k < data->p; k++) {
        struct learn_column y = learn_measure_column(data->y + k, data->n, data->p);
        double offset = spec->mean == GP_MEAN_KNOWN ? y.mean - spec->known_mean : 0;
        double divisor = (spec->output_variance ? spec->output_variance[k] : 1) * data->p;
        spread.signal += (y.variance + offset * offset) / divisor;
        spread.noise += y.variance / divisor;
    }
    return spread;
}

bool learn_measure_about_trend(struct learn_spread *spread, const struct gp_spec *spec,
                               const struct gp_data *data, struct dev_run *run, struct error *err) {
    size_t terms = gp_mean_terms(spec->mean, data->d);
    if (terms <= 1 || measures_latent(spec) || !(spread->signal > 0))
        return true;
    double residual = spread->signal;
    if (data->n > terms) { /* Otherwise nothing may be left over. */
        struct gp_trend trend = {0};
        double *columns = new_doubles(data->n * (terms + data->p) + data->p * terms);
        bool ok = (columns || fail_memory(err)) && gp_trend_open(&trend, spec, data, err) &&
                  gp_trend_columns(&trend, data, columns, columns + data->n * (terms + data->p), run, err);
        residual = 0;
        for (size_t k = 0; ok && k < data->p; k++)
            residual += gp_trend_residual_variance(&trend, data, columns, k) /
                        (spec->output_variance ? spec->output_variance[k] : 1) / data->p;
        gp_trend_close(&trend);
        free(columns);
        if (!ok)
            return false;
    }
    spread->signal = spread->noise = residual > 1e-24 * spread->signal ? residual : 0;
    return true;
}

double learn_fallback_spread(const struct gp_spec *spec, const struct gp_data *data) {
    double noise = data->noise         ? learn_measure_column(data->noise, data->n, 1).mean
                   : spec->noise.fixed ? spec->noise.value
                                       : 0;
    double square = data->y[0] * data->y[0];
    if (data->n == 1 && square > noise)
        return square;
    return noise > 0 ? noise : square > 0 ? fmin(square, 1) : 1;
}
