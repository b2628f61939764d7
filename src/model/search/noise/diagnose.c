#include "model/search/noise/diagnose.h"

#include "base/util.h"
#include "gp/learn/measure.h"
#include "gp/likelihood/special.h"
#include "model/search/noise/tune.h"

#include <stdlib.h>

enum { FEWEST_UNEVEN_ROWS = 30 };
/* In a shorter or a longer series, mild outliers do too little harm to pay for a second search. */
enum { FEWEST_SEASONAL_ROWS = 150, MOST_SEASONAL_ROWS = 4095 };

/* When errors call for a search without their rows. */
struct strictness {
    double wild;        /* in deviations of the bulk */
    double few_rows;    /* measure that roughly, and get twice as many */
    double gross_share; /* of the sum of squares; wild errors that make it up have bent the fit */
};

/* A curve can hide a stray behind a shorter length scale, and is quick to search again. */
static const struct strictness USUAL = {6, 10, 0.3}, ON_A_CURVE = {4.5, 10, 0.15}, SEASONAL = {3, 30, 0.15};

static const struct strictness *strictness_of(const struct held_out *leader) {
    size_t n = leader->seen.n;
    if (is_seasonal(&leader->member) && n >= FEWEST_SEASONAL_ROWS && n <= MOST_SEASONAL_ROWS)
        return &SEASONAL;
    return leader->seen.d == 1 && !is_a_walk(&leader->member) ? &ON_A_CURVE : &USUAL;
}

/* A skewed bulk has a long tail of its own, which the mean needs. The limit on that side moves out by the
 * square of the skew, which is more than exponential and log-normal tails reach. */
bool find_error_limits(struct error_limits *limits, const struct held_out *leader, const double *errors) {
    size_t n = leader->seen.n;
    static const double SHOULDER = 0.15, CHANCE_SKEW = 1.25, FEW_ROWS = 10;
    const struct strictness *strictness = strictness_of(leader);
    struct gp_bulk bulk;
    size_t count;
    double *sorted = gp_sorted_sample(errors, n, 1, &count);
    bool ok = sorted && gp_measure_bulk(&bulk, errors, n, &(struct error){0});
    if (ok) {
        size_t shoulder = (size_t)(SHOULDER * (double)count);
        double skew = (sorted[count - 1 - shoulder] - bulk.median) / (bulk.median - sorted[shoulder]);
        double reach = strictness->wild * (1 + strictness->few_rows / (double)n) * bulk.deviation,
               chance = CHANCE_SKEW + FEW_ROWS / (double)n;
        *limits = (struct error_limits){.middle = bulk.median,
                                        .deviation = bulk.deviation,
                                        .low = bulk.median - reach * pow(fmax(1 / skew / chance, 1), 2),
                                        .high = bulk.median + reach * pow(fmax(skew / chance, 1), 2)};
    }
    free(sorted);
    return ok;
}

static double mean_square(const double *errors, size_t n) {
    double sum = 0;
    for (size_t i = 0; i < n; i++)
        sum += errors[i] * errors[i];
    return sum / (double)n;
}

static double normal_log_likelihood(const double *errors, size_t n) {
    return -(double)n * (log(2 * M_PI * mean_square(errors, n)) + 1) / 2;
}

/* The best of a few degrees of freedom, each with the scale that gives the bulk's quartiles. */
static double heavy_gain(const double *errors, size_t n, const struct error_limits *limits) {
    static const struct { double degrees, scale; } TAILS[] = {{2, 0.83}, {5, 0.93}};
    double best = -INFINITY;
    for (size_t t = 0; t < COUNT_OF(TAILS); t++) {
        double half = TAILS[t].degrees / 2,
               width = TAILS[t].degrees * pow(TAILS[t].scale * limits->deviation, 2);
        double sum = (double)n * (log_gamma(half + 0.5) - log_gamma(half) - log(M_PI * width) / 2);
        for (size_t i = 0; i < n; i++)
            sum -= (half + 0.5) * log1p((errors[i] - limits->middle) * (errors[i] - limits->middle) / width);
        best = fmax(best, sum);
    }
    return best - normal_log_likelihood(errors, n);
}

/* Of many rows it takes some, and scales their gain up. */
static bool measure_uneven_gain(const struct held_out *leader, const double *errors, double *gain) {
    static const double START_VARIANCE = 0.4, HOPELESS_IN_A_WALK = 8;
    struct gp_data all = leader->seen, some = {0};
    size_t n, *rows = rows_for_uneven_noise(all.n, &n);
    all.y = (double *)errors;
    struct gp_moments *certain = calloc(n, sizeof *certain);
    struct tuning tuning = {
        .spec = {.likelihood = GP_HETEROSCEDASTIC, .levels = leader->member.form->gp.levels},
        .data = &some,
        .cavities = certain};
    bool ok = rows && certain && gp_data_select(&some, &all, rows, n, &(struct error){0});
    if (ok) {
        double even = normal_log_likelihood(some.y, n);
        tuning.values[0] = mean_square(some.y, n);
        tuning.values[1] = START_VARIANCE;
        ok = tune_likelihood(&tuning, even + (is_a_walk(&leader->member) ? HOPELESS_IN_A_WALK : 0));
        *gain = (tuning.log_likelihood - even) * (double)all.n / (double)n;
    }
    gp_sites_close(tuning.sites);
    gp_data_clear(&some);
    free(certain);
    free(rows);
    return ok;
}

bool diagnose_errors(const struct held_out *leader, const double *errors, struct diagnosis *out) {
    size_t n = leader->seen.n;
    struct error_limits limits;
    *out = (struct diagnosis){0};
    if (!find_error_limits(&limits, leader, errors))
        return false;
    if (!(limits.deviation > 0))
        return true;
    double wild = 0;
    for (size_t i = 0; i < n; i++)
        wild += wildness(&limits, errors[i]) > 1 ? errors[i] * errors[i] : 0;
    out->gross = wild > strictness_of(leader)->gross_share * (double)n * mean_square(errors, n);
    out->heavy_gain = heavy_gain(errors, n, &limits);
    return n < FEWEST_UNEVEN_ROWS || leader->seen.d > GP_MAX_HETEROSCEDASTIC_INPUTS ||
           measure_uneven_gain(leader, errors, &out->uneven_gain);
}

static bool has_manhattan_term(const struct member *member) {
    const struct gp_kernel *kernel = &member->form->gp.kernel;
    return kernel->type == GP_SUM && kernel->terms[kernel->term_count - 1].manhattan;
}

/* Beside a smooth term, a Manhattan one with short length scales can stand in for the noise. */
bool is_noiseless(const struct held_out *leader) {
    static const double SHARE_OF_SPREAD = 1e-6, SHARE_OF_ERROR = 0.1;
    double noise = member_noise(&leader->member);
    size_t n = leader->seen.n, doubtful = 0;
    for (size_t i = 0; i < n; i++)
        doubtful += noise < SHARE_OF_ERROR * leader->answer.variance[i];
    return (2 * doubtful > n && !has_manhattan_term(&leader->member)) ||
           noise < SHARE_OF_SPREAD * learn_measure_column(leader->seen.y, n, 1).variance;
}

/* The search may have hidden such a row under a root and short length scales. */
static bool is_dominated_by_a_row(const struct gp_data *data) {
    enum { FEWEST_TO_DOMINATE = 30 };
    static const double SHARE_OF_SQUARES = 0.8;
    struct learn_column y = learn_measure_column(data->y, data->n, 1);
    double furthest = fmax(y.mean - y.low, y.low + y.range - y.mean);
    return data->n >= FEWEST_TO_DOMINATE &&
           furthest * furthest > SHARE_OF_SQUARES * (double)data->n * y.variance;
}

bool diagnose_trial(struct noise_trial *trial) {
    const struct held_out *leader = &trial->leader;
    trial->diagnosis = (struct diagnosis){0};
    if (!leader->answer.mean)
        return true;
    double *errors = new_doubles(leader->seen.n);
    for (size_t i = 0; errors && i < leader->seen.n; i++)
        errors[i] = (leader->seen.y[i] - leader->answer.mean[i]) / sqrt(leader->answer.variance[i]);
    bool ok = errors && diagnose_errors(leader, errors, &trial->diagnosis);
    trial->diagnosis.dominated = is_dominated_by_a_row(&trial->set->data);
    free(errors);
    return ok;
}
