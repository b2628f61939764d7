/* Noise of variance `noise` exp(g), for a second GP g (field.h), by a variational bound with f and g
 * independent. Where g has the mean m and the variance v, a row keeps its y as the target and takes the noise
 * `noise` exp(m - v / 2). The correction is then -v / 4 for each row, less the divergence of g's distribution
 * from its prior. */
#include "base/util.h"
#include "gp/inference/field_rows.h"
#include "gp/inference/kinds.h"
#include "gp/small.h"

#include <stdlib.h>
#include <string.h>

/* For each new covariance and set of cavities. More would fit the cavities too well, and the sweeps would
 * swing. */
enum { MOST_MEAN_STEPS = 4 };

static const double ROW_SECONDS = 2e-8;

/* A normal distribution of g at the m knots. */
struct belief {
    double *mean, *covariance; /* m, and m x m */
    double log_determinant;
    struct gp_moments *rows; /* of g at each */
};

struct uneven {
    struct field field;
    struct field_rows rows;
    struct belief held, proposed;
    double most_noise;
    double *curvatures;      /* of each row, for the matrix that is being made */
    double *prior_precision; /* m x m */
    double *precision;       /* m x m: the factor of the posterior's */
    double *hessian;         /* m x m: the factor of the curvature for Newton's step */
    double *slope, *step;    /* m each: of the bound by the mean, and that step */
    double *work;            /* room for three of a term's matrices */
};

static bool belief_open(struct belief *belief, size_t m, size_t n) {
    belief->mean = new_doubles(m + m * m + 1);
    belief->covariance = belief->mean ? belief->mean + m : NULL;
    belief->rows = calloc(n, sizeof *belief->rows);
    return belief->mean && belief->rows;
}

static void close_sites(struct gp_sites *sites) {
    struct uneven *u = sites->state;
    void *arrays[] = {u->held.mean,       u->held.rows, u->proposed.mean, u->proposed.rows, u->precision,
                      u->prior_precision, u->slope,     u->work,          u->curvatures};
    for (size_t i = 0; i < COUNT_OF(arrays); i++)
        free(arrays[i]);
    field_rows_close(&u->rows);
    field_close(&u->field);
    free(u);
}

static bool open_sites(struct gp_sites *sites, struct error *err) {
    struct uneven *u = sites->state = calloc(1, sizeof *u);
    if (!u)
        return fail_memory(err);
    if (!field_open(&u->field, sites->spec, sites->data, err))
        return false;
    size_t m = u->field.knots, widest = min_size(m, FIELD_MAX_LEVELS);
    if ((u->precision = new_doubles(2 * m * m + 1)))
        u->hessian = u->precision + m * m;
    u->prior_precision = new_doubles(m * m + 1);
    if ((u->slope = new_doubles(2 * m + 1)))
        u->step = u->slope + m;
    u->curvatures = new_doubles(sites->data->n);
    u->work = new_doubles(3 * widest * widest + 1);
    return (belief_open(&u->held, m, sites->data->n) && belief_open(&u->proposed, m, sites->data->n) &&
            u->precision && u->prior_precision && u->slope && u->work && u->curvatures &&
            field_rows_open(&u->rows, &u->field, sites->data)) ||
           fail_memory(err);
}

static struct gp_site site_at(const struct gp_sites *sites, const double *values, size_t row,
                              struct gp_moments g) {
    return (struct gp_site){sites->data->y[row], values[0] * exp(g.mean - g.variance / 2)};
}

/* Minus the second derivative of the bound by a row's g. The first derivative is that less a half. */
static double curvature_of(struct gp_site site, struct gp_moments cavity) {
    return gp_site_misfit(site, cavity) / (2 * site.noise);
}

/* Even noise, and a g that is all but certain. The first revision puts that right. */
static void start(struct gp_sites *sites, const double *values) {
    static const double VARIANCE = 1e-9;
    struct uneven *u = sites->state;
    size_t m = u->field.knots;
    memset(u->held.mean, 0, (m + m * m) * sizeof(double));
    for (size_t a = 0; a < m; a++)
        u->held.covariance[a * m + a] = VARIANCE;
    u->held.log_determinant = (double)m * log(VARIANCE);
    for (size_t i = 0; i < sites->data->n; i++) {
        u->held.rows[i] = (struct gp_moments){0, 0};
        sites->sites[i] = site_at(sites, values, i, u->held.rows[i]);
    }
}

/* Sets a term's block of the prior's precision. Takes its divergence from the correction, but for the log
 * determinant of the belief, and adds the derivatives of that. */
static void weigh_term(struct gp_sites *sites, const struct field_term *term, const double *values) {
    struct uneven *u = sites->state;
    size_t m = u->field.knots, k = term->knots, corner = term->first * (m + 1);
    double *factor = u->work, *slope = factor + k * k, *inverse = slope + k * k, *product = factor;
    const double *mean = u->held.mean + term->first, *covariance = u->held.covariance + corner;
    field_covariance(&u->field, term, values[2], factor, slope);
    small_cholesky(factor, k, 0);
    double log_determinant = small_invert(factor, k, inverse) + (double)k * log(values[1]), misfit = 0;
    for (size_t a = 0; a < k; a++) {
        for (size_t b = 0; b < k; b++)
            product[a * k + b] = small_dot(inverse + a * k, slope + b * k, k);
    }
    for (size_t a = 0; a < k; a++) {
        for (size_t b = 0; b < k; b++) {
            double moment = (mean[a] * mean[b] + covariance[a * m + b]) / values[1];
            u->prior_precision[corner + a * m + b] = inverse[a * k + b] / values[1];
            misfit += moment * inverse[a * k + b];
            sites->gradient[2] += moment * small_dot(product + a * k, inverse + b * k, k) / 2;
        }
        sites->gradient[2] -= product[a * k + a] / 2;
    }
    sites->correction -= (misfit - (double)k + log_determinant) / 2;
    sites->gradient[1] += (misfit - (double)k) / 2;
}

/* The factor of the prior's precision plus the rows' `curvatures`. */
static bool factor_curvatures(const struct gp_sites *sites, struct dev_run *run, double *factor) {
    const struct uneven *u = sites->state;
    size_t m = u->field.knots;
    memcpy(factor, u->prior_precision, m * m * sizeof(double));
    field_rows_add_gram(&u->rows, run, u->curvatures, factor);
    return small_cholesky(factor, m, 0);
}

/* Adds the rows' share of the bound, and sets their curvatures with f held. */
static void weigh_rows(struct gp_sites *sites, struct dev_run *run, const double *values) {
    struct uneven *u = sites->state;
    u->most_noise = values[0];
    for (size_t i = 0; i < sites->data->n && dev_account_item(run, i, ROW_SECONDS); i++) {
        struct gp_site site = site_at(sites, values, i, u->held.rows[i]);
        double curvature = curvature_of(site, sites->cavities[i]);
        u->most_noise = fmax(u->most_noise, gp_site_misfit(site, sites->cavities[i]));
        sites->correction -= u->held.rows[i].variance / 4;
        sites->gradient[0] += curvature - 0.5;
        u->curvatures[i] = curvature;
    }
}

/* As a row's noise moves, so does its f, and the bound bends far less than with f held. This is that
 * curvature, or its expectation where that is larger, as in Fisher scoring. */
static bool factor_hessian(struct gp_sites *sites, struct dev_run *run, const double *values) {
    struct uneven *u = sites->state;
    for (size_t i = 0; i < sites->data->n && dev_account_item(run, i, ROW_SECONDS); i++) {
        struct gp_site site = site_at(sites, values, i, u->proposed.rows[i]);
        double total = sites->cavities[i].variance + site.noise, miss = site.target - sites->cavities[i].mean;
        double share = site.noise / total, square = miss * miss / total;
        u->curvatures[i] = share / 2 * fmax(share * square - (1 - share) * (square - 1), share);
    }
    return factor_curvatures(sites, run, u->hessian);
}

/* Sets the slope at the proposed mean and Newton's step, with the cavities and the curvature held. */
static void find_step(struct gp_sites *sites, struct dev_run *run, const double *values) {
    struct uneven *u = sites->state;
    size_t m = u->field.knots;
    for (size_t a = 0; a < m; a++)
        u->slope[a] = -small_dot(u->prior_precision + a * m, u->proposed.mean, m);
    for (size_t i = 0; i < sites->data->n && dev_account_item(run, i, ROW_SECONDS); i++) {
        double slope = curvature_of(site_at(sites, values, i, u->proposed.rows[i]), sites->cavities[i]) - 0.5;
        field_spread(u->slope, field_row(&u->rows, i), u->field.entries, slope);
    }
    memcpy(u->step, u->slope, m * sizeof(double));
    small_solve(u->hessian, m, u->step);
    small_solve_transposed(u->hessian, m, u->step);
}

/* Returns the most that g moved at a row. */
static double take_step(struct gp_sites *sites) {
    static const double LONGEST = 2; /* so that exp() cannot run away */
    struct uneven *u = sites->state;
    size_t n = sites->data->n;
    double longest = 0;
    for (size_t i = 0; i < n; i++) { /* The proposed sites hold the moves meanwhile. */
        sites->proposed[i].target = field_sum(u->step, field_row(&u->rows, i), u->field.entries);
        longest = fabs(sites->proposed[i].target) > longest ? fabs(sites->proposed[i].target) : longest;
    }
    double share = LONGEST / fmax(longest, LONGEST);
    for (size_t a = 0; a < u->field.knots; a++)
        u->proposed.mean[a] += u->step[a] * share;
    for (size_t i = 0; i < n; i++)
        u->proposed.rows[i].mean += sites->proposed[i].target * share;
    return longest * share;
}

static void propose_mean(struct gp_sites *sites, struct dev_run *run, const double *values) {
    static const double SETTLED = 1e-2; /* of the gain that the first step promises */
    static const double STALE = 1;      /* the move of g after which the curvature is found again */
    struct uneven *u = sites->state;
    double first_gain = 0, moved = STALE;
    for (size_t i = 0; i < MOST_MEAN_STEPS; i++) {
        if (moved >= STALE && !factor_hessian(sites, run, values))
            return;
        find_step(sites, run, values);
        double gain = small_dot(u->slope, u->step, u->field.knots);
        first_gain = i == 0 ? gain : first_gain;
        moved = (moved >= STALE ? 0 : moved) + take_step(sites);
        if (!(gain > SETTLED * first_gain))
            return;
    }
}

/* The divergence between the two beliefs, to second order, from the factor of the proposed precision. */
static double measure_proposal(const struct uneven *u) {
    size_t m = u->field.knots;
    double sum = 0, growth = u->proposed.log_determinant - u->held.log_determinant;
    for (size_t a = 0; a < m; a++) {
        double whitened = 0;
        for (size_t b = a; b < m; b++)
            whitened += u->precision[b * m + a] * (u->proposed.mean[b] - u->held.mean[b]);
        sum += whitened * whitened / 2;
    }
    return sum + growth * growth / 4;
}

static bool revise(struct gp_sites *sites, struct dev_run *run, const double *values) {
    struct uneven *u = sites->state;
    size_t m = u->field.knots, n = sites->data->n;
    sites->correction = u->held.log_determinant / 2;
    for (size_t t = 0; t < u->field.term_count; t++)
        weigh_term(sites, &u->field.terms[t], values);
    weigh_rows(sites, run, values);
    if (!factor_curvatures(sites, run, u->precision)) {
        sites->unsettled = NAN;
        return gp_sites_account(run, 0);
    }
    u->proposed.log_determinant = -small_invert(u->precision, m, u->proposed.covariance);
    memcpy(u->proposed.mean, u->held.mean, m * sizeof(double));
    field_rows_moments(&u->rows, run, u->proposed.mean, u->proposed.covariance, u->proposed.rows);
    propose_mean(sites, run, values);
    for (size_t i = 0; i < n; i++)
        sites->proposed[i] = site_at(sites, values, i, u->proposed.rows[i]);
    sites->unsettled = measure_proposal(u);
    return gp_sites_account(run, 5e-10 * (double)(m * m * m));
}

/* The covariance is taken whole: only the mean can overshoot. */
static void accept(struct gp_sites *sites, const double *values, double share) {
    struct uneven *u = sites->state;
    size_t m = u->field.knots;
    for (size_t a = 0; a < m; a++)
        u->held.mean[a] += share * (u->proposed.mean[a] - u->held.mean[a]);
    memcpy(u->held.covariance, u->proposed.covariance, m * m * sizeof(double));
    u->held.log_determinant = u->proposed.log_determinant;
    for (size_t i = 0; i < sites->data->n; i++) {
        struct gp_moments *g = &u->held.rows[i], to = u->proposed.rows[i];
        *g = (struct gp_moments){g->mean + share * (to.mean - g->mean), to.variance};
        sites->sites[i] = site_at(sites, values, i, *g);
    }
}

/* Where the rows say only that the noise is tiny, or say nothing, the far upper tail of g would be the whole
 * of the mean. Nor is the noise anywhere larger than the worst error that it has to explain. */
static double expected_noise(const struct uneven *u, const double *values, struct gp_moments g) {
    static const double MOST_VARIANCE = 2;
    return fmin(values[0] * exp(g.mean + fmin(g.variance, MOST_VARIANCE) / 2), u->most_noise);
}

static double noise_at(const struct gp_sites *sites, const double *values, const double *x) {
    const struct uneven *u = sites->state;
    uint16_t knots[FIELD_MAX_ENTRIES];
    double weights[FIELD_MAX_ENTRIES];
    struct field_point point = {knots, weights};
    field_locate(&u->field, x, point);
    return expected_noise(u, values, field_moments(&u->field, u->held.mean, u->held.covariance, point));
}

/* Takes the row's own slope and curvature back out of g. */
static double noise_without(const struct gp_sites *sites, const double *values, size_t row) {
    static const double LEAST_SHARE = 0.05; /* of g's precision, that the other rows are taken to give */
    const struct uneven *u = sites->state;
    struct gp_moments g = u->held.rows[row];
    double curvature = curvature_of(sites->sites[row], sites->cavities[row]);
    double variance = g.variance / fmax(1 - curvature * g.variance, LEAST_SHARE);
    /* The curvature grows as g falls, so a long step back is only its logarithm. */
    double pull = variance * (curvature - 0.5), back = pull > 0 ? log1p(pull) : pull;
    return expected_noise(u, values, (struct gp_moments){g.mean - back, fmin(variance, 2 * g.variance)});
}

const struct gp_site_kind gp_uneven_sites = {
    .is_bound = true,
    .open = open_sites,
    .start = start,
    .revise = revise,
    .accept = accept,
    .close = close_sites,
    .noise_at = noise_at,
    .noise_without = noise_without,
};
