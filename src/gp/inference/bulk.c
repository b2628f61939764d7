#include "gp/inference/bulk.h"

#include "base/random.h"
#include "base/sort.h"
#include "base/util.h"

#include <math.h>
#include <stdlib.h>

enum { SAMPLE_ROWS = 8192 };

/* One row at random from each stretch, since an even stride could beat with a season or a grid. */
double *gp_sorted_sample(const double *values, size_t n, size_t stride, size_t *count) {
    *count = min_size(n, SAMPLE_ROWS);
    double *sample = new_doubles(*count);
    struct random random = {0};
    for (size_t i = 0; sample && i < *count; i++) {
        size_t first = i * n / *count, length = (i + 1) * n / *count - first;
        sample[i] = values[(first + (length > 1 ? random_below(&random, length) : 0)) * stride];
    }
    if (sample)
        sort_doubles(sample, *count);
    return sample;
}

/* The median distance from the median; where over half of the values are tied, a later quantile. */
bool gp_measure_bulk(struct gp_bulk *bulk, const double *values, size_t n, struct error *err) {
    static const double SHARES[] = {0.5, 0.7, 0.9};
    size_t count;
    double *sample = gp_sorted_sample(values, n, 1, &count);
    if (!sample)
        return fail_memory(err);
    *bulk = (struct gp_bulk){.median = (sample[(count - 1) / 2] + sample[count / 2]) / 2};
    for (size_t i = 0; i < count; i++)
        sample[i] = fabs(sample[i] - bulk->median);
    sort_doubles(sample, count);
    for (size_t i = 0; i < COUNT_OF(SHARES) && bulk->deviation == 0; i++)
        bulk->deviation = sample[(size_t)(SHARES[i] * (double)count)] / normal_quantile((1 + SHARES[i]) / 2);
    free(sample);
    return true;
}

/* Of the logarithms of the rates. */
static double count_spread(const struct gp_data *data) {
    static const double HALF = 0.5, LEAST = 0.1;
    double sum = 0, squares = 0, n = (double)data->n;
    for (size_t i = 0; i < data->n; i++) {
        double log_rate = log(data->y[i] + HALF) - gp_log_exposure(data->exposure, i);
        sum += log_rate;
        squares += log_rate * log_rate;
    }
    return fmax(squares / n - sum * sum / (n * n), LEAST);
}

double gp_latent_spread(const struct gp_spec *spec, const struct gp_data *data) {
    static const double LOG_ODDS_SPREAD = 2, REACH = 10; /* the second in deviations of the bulk */
    if (gp_support_of(spec->likelihood) != GP_REALS)
        return gp_support_of(spec->likelihood) == GP_BINARY ? LOG_ODDS_SPREAD : count_spread(data);
    struct gp_bulk bulk;
    if (!gp_measure_bulk(&bulk, data->y, data->n, &(struct error){0}))
        return 0;
    double offset = spec->mean == GP_MEAN_KNOWN ? bulk.median - spec->known_mean : 0, sum = 0;
    for (size_t i = 0; i < data->n; i++)
        sum += pow(fmin(fabs(data->y[i] - bulk.median), REACH * bulk.deviation), 2);
    return sum / (double)data->n + offset * offset;
}
