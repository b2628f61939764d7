#include "model/gaps.h"

#include "base/random.h"
#include "base/util.h"
#include "gp/likelihood/special.h"
#include "gp/small.h"
#include "model/margin.h"

#include <stdlib.h>
#include <string.h>

/* The correlations come from at most this many rows. */
enum { SAMPLED_ROWS = 2000 };

/* Past any real level, so that it matches only other gaps. */
static const double MISSING_LEVEL = 4e9;

/* A fit to rows with an input filled in has already taken the doubt about it for noise. So from this share of
 * such rows, draws of that input keep only this much of their spread. */
static const double OFTEN_MISSING = 0.05, LEAST_SPREAD = 0.6;

struct imputer {
    size_t d;
    struct margin *margins; /* empty for a category */
    double *values;         /* what the margins point into */
    double *precision;      /* of the normal scores: d x d */
    double *spreads;        /* of the draws of each input */
    double strata[GAP_DRAWS];

    /* For the point in hand: */
    size_t gap_count, *gaps;
    double *scores, *centre, *step; /* d each */
    double *factor;                 /* of the gaps' conditional precision */
};

bool has_gaps(const double *x, size_t count) {
    bool found = false;
    for (size_t i = 0; i < count; i++)
        found |= isnan(x[i]) != 0;
    return found;
}

/* 0 for a gap or a category, which then informs nothing. */
static double score_of(const struct margin *margin, double value) {
    if (isnan(value) || margin->count == 0)
        return 0;
    return normal_quantile(margin_share(margin, value));
}

static double value_of(const struct margin *margin, double score) {
    if (margin->count == 0)
        return margin->sorted ? 0 : MISSING_LEVEL;
    double last = (double)(margin->count - 1);
    double place = fmin(fmax(normal_above(-score) * (last + 2) - 1, 0), last);
    double below = margin->sorted[(size_t)place], above = margin->sorted[(size_t)ceil(place)];
    return below + (place - floor(place)) * (above - below);
}

/* The scores' correlation, shrunk toward the identity as if by d + 1 independent rows, and then inverted. */
static void measure_precision(struct imputer *imputer, const struct gp_data *data) {
    size_t d = data->d;
    double *sums = imputer->factor, *scores = imputer->scores, rows = 0;
    for (size_t i = 0; i < data->n; i += divide_up(data->n, SAMPLED_ROWS), rows++) {
        for (size_t a = 0; a < d; a++) {
            scores[a] = score_of(&imputer->margins[a], data->x[i * d + a]);
            for (size_t b = 0; b <= a; b++)
                sums[a * d + b] += scores[a] * scores[b];
        }
    }
    for (size_t a = 0; a < d; a++) {
        scores[a] = sums[a * d + a] > 0 ? 1 / sqrt(sums[a * d + a]) : 0;
        for (size_t b = 0; b < a; b++)
            sums[a * d + b] *= scores[a] * scores[b] * rows / (rows + (double)d + 1);
        sums[a * d + a] = 1;
    }
    small_cholesky(sums, d, 0);
    for (size_t a = 0; a < d; a++) {
        double *row = imputer->precision + a * d;
        row[a] = 1;
        small_solve(sums, d, row);
        small_solve_transposed(sums, d, row);
    }
}

static double spread_of(const struct gp_data *data, size_t input) {
    double rows = 0, gaps = 0;
    for (size_t i = 0; i < data->n; i += divide_up(data->n, SAMPLED_ROWS), rows++)
        gaps += isnan(data->x[i * data->d + input]) != 0;
    return 1 - (1 - LEAST_SPREAD) * fmin(gaps / fmax(OFTEN_MISSING * rows, 1), 1);
}

struct imputer *imputer_new(const struct gp_data *data, const size_t *levels, struct error *err) {
    size_t d = data->d, room = min_size(data->n, MARGIN_VALUES);
    struct imputer *imputer = calloc(1, sizeof *imputer);
    if (imputer)
        *imputer = (struct imputer){.d = d,
                                    .margins = calloc(d, sizeof *imputer->margins),
                                    .gaps = calloc(d, sizeof *imputer->gaps),
                                    .values = new_doubles(d * (room + 2 * d + 4))};
    if (!imputer || !imputer->margins || !imputer->gaps || !imputer->values) {
        imputer_free(imputer);
        (void)fail_memory(err);
        return NULL;
    }
    imputer->precision = imputer->values + d * room;
    imputer->factor = imputer->precision + d * d;
    imputer->scores = imputer->factor + d * d;
    imputer->centre = imputer->scores + d;
    imputer->step = imputer->centre + d;
    imputer->spreads = imputer->step + d;
    for (size_t j = 0; j < d; j++) {
        if (!levels || !levels[j])
            imputer->margins[j] = margin_measure(data, j, imputer->values + j * room);
        imputer->spreads[j] = spread_of(data, j);
    }
    measure_precision(imputer, data);
    for (size_t k = 0; k < GAP_DRAWS; k++)
        imputer->strata[k] = normal_quantile(((double)k + 0.5) / GAP_DRAWS);
    double deviation = sqrt(small_dot(imputer->strata, imputer->strata, GAP_DRAWS) / GAP_DRAWS);
    for (size_t k = 0; k < GAP_DRAWS; k++)
        imputer->strata[k] /= deviation;
    return imputer;
}

void imputer_free(struct imputer *imputer) {
    if (!imputer)
        return;
    free(imputer->margins);
    free(imputer->gaps);
    free(imputer->values);
    free(imputer);
}

/* Finds the point's gaps, and the conditional mean and precision of their scores. */
static void condition(struct imputer *imputer, const double *x) {
    size_t d = imputer->d, count = 0;
    for (size_t j = 0; j < d; j++) {
        if (isnan(x[j]))
            imputer->gaps[count++] = j;
    }
    imputer->gap_count = count;
    for (size_t j = 0; count && j < d; j++)
        imputer->scores[j] = score_of(&imputer->margins[j], x[j]);
    for (size_t a = 0; a < count; a++) {
        const double *row = imputer->precision + imputer->gaps[a] * d;
        imputer->centre[a] = -small_dot(row, imputer->scores, d);
        for (size_t b = 0; b <= a; b++)
            imputer->factor[a * count + b] = row[imputer->gaps[b]];
    }
    small_cholesky(imputer->factor, count, 0);
    small_solve(imputer->factor, count, imputer->centre);
    small_solve_transposed(imputer->factor, count, imputer->centre);
}

void imputer_fill(struct imputer *imputer, double *x, size_t m) {
    for (double *point = x; point < x + m * imputer->d; point += imputer->d) {
        condition(imputer, point);
        for (size_t a = 0; a < imputer->gap_count; a++)
            point[imputer->gaps[a]] = value_of(&imputer->margins[imputer->gaps[a]], imputer->centre[a]);
    }
}

/* A Latin hypercube: each gap takes every stratum once, in an order of its own. */
static size_t stratum_of(size_t draw, size_t gap) {
    static const size_t STRIDES[] = {1, 3, 5, 7}; /* those coprime to GAP_DRAWS */
    return (draw * STRIDES[gap % COUNT_OF(STRIDES)] + 3 * gap + gap / COUNT_OF(STRIDES)) % GAP_DRAWS;
}

void imputer_draw(struct imputer *imputer, const double *x, size_t m, double *versions) {
    size_t d = imputer->d;
    for (size_t i = 0; i < m; i++) {
        condition(imputer, x + i * d);
        for (size_t draw = 0; draw < GAP_DRAWS; draw++) {
            double *point = memcpy(versions + (draw * m + i) * d, x + i * d, d * sizeof *x);
            for (size_t a = 0; a < imputer->gap_count; a++)
                imputer->step[a] = imputer->strata[stratum_of(draw, a)];
            small_solve_transposed(imputer->factor, imputer->gap_count, imputer->step);
            for (size_t a = 0; a < imputer->gap_count; a++) {
                size_t j = imputer->gaps[a];
                point[j] = value_of(&imputer->margins[j],
                                    imputer->centre[a] + imputer->spreads[j] * imputer->step[a]);
            }
        }
    }
}
