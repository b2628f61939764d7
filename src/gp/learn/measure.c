#include "gp/learn/measure.h"

#include <math.h>
#include <stdlib.h>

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

struct learn_column *learn_measure_inputs(const struct gp_data *data, const double *bounds) {
    struct learn_column *columns = calloc(data->d, sizeof *columns);
    for (size_t j = 0; columns && j < data->d; j++) {
        columns[j] = learn_measure_column(data->x + j, data->n, data->d);
        if (bounds && bounds[2 * j + 1] > bounds[2 * j]) {
            columns[j].low = bounds[2 * j];
            columns[j].range = bounds[2 * j + 1] - bounds[2 * j];
        } else if (data->n == 1) {
            columns[j].range = data->x[j] != 0 ? fabs(data->x[j]) : 1;
        }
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

struct learn_spread learn_measure_spread(const struct gp_spec *spec, const struct gp_data *data) {
    struct learn_spread spread = {0};
    for (size_t k = 0; k < data->p; k++) {
        struct learn_column y = learn_measure_column(data->y + k, data->n, data->p);
        double offset = spec->mean == GP_MEAN_KNOWN ? y.mean - spec->known_mean : 0;
        double divisor = (spec->output_variance ? spec->output_variance[k] : 1) * data->p;
        spread.signal += (y.variance + offset * offset) / divisor;
        spread.noise += y.variance / divisor;
    }
    return spread;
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
