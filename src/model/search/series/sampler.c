#include "model/search/series/sampler.h"

#include "base/random.h"
#include "base/util.h"
#include "gp/small.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { FEW_AXES = 4, LEAST_ROUNDS = 2, MOST_ROUNDS = 24 };
/* With many rows the posterior is narrow, and it is enough to have found it. */
enum { MANY_ROWS = 300, MOST_IDLE_ROUNDS = 4 };

/* The weights that move the proposal are tempered until this share of the draws counts. */
static const double ADAPTING_SHARE = 0.2;
/* Effective draws; more do not improve the forecasts. */
static const double ENOUGH_DRAWS = 36;
/* A proposal should be a little wider than its target. */
static const double SPREAD = 1.15;
/* A round whose best draw gains less than this, in nats, has found the mode. */
static const double SETTLED = 0.7, SETTLED_PER_ROW = 1e-3;

void series_round_draw(struct round *round, uint64_t seed, size_t axes) {
    memset(round->normals, 0, (size_t)2 * MOST_AXES * sizeof(double));
    for (size_t a = 0; a < axes; a++) {
        struct random random = {seed + round->number * MOST_AXES + a};
        random.state = random_bits(&random);
        for (size_t i = 2; i < MOST_DRAWS; i += 2)
            round->normals[(i + 1) * MOST_AXES + a] =
                -(round->normals[i * MOST_AXES + a] = random_normal(&random));
    }
}

bool series_sampler_open(struct candidate *candidate) {
    size_t k = candidate->k;
    candidate->memory = new_doubles(k * (k + PARTICLES + 2));
    candidate->particles = calloc(PARTICLES, sizeof *candidate->particles);
    if (!candidate->memory || !candidate->particles)
        return false;
    candidate->mean = candidate->memory;
    candidate->root = candidate->mean + k;
    candidate->best.u = candidate->root + k * k;
    for (size_t i = 0; i < PARTICLES; i++)
        candidate->particles[i].u = candidate->best.u + (i + 1) * k;
    for (size_t a = 0; a < k; a++) {
        const struct axis *axis = &candidate->axes[a];
        candidate->mean[a] =
            fmin(fmax(axis->belief.centre + 0.8 * (axis->belief.above - axis->belief.below), axis->low),
                 axis->high);
        candidate->root[a * k + a] = SPREAD * (axis->belief.above + axis->belief.below) / 2;
    }
    candidate->log_evidence = candidate->best_density = -INFINITY;
    return true;
}

void series_sampler_clear(struct candidate *candidate) {
    free(candidate->memory);
    free(candidate->particles);
}

size_t series_sampler_draws(const struct candidate *candidate) {
    return candidate->k <= FEW_AXES ? MOST_DRAWS / 2 : MOST_DRAWS;
}

static void place(const struct candidate *candidate, const double *normals, double *u) {
    for (size_t a = 0; a < candidate->k; a++)
        u[a] = candidate->mean[a] + small_dot(candidate->root + a * candidate->k, normals, a + 1);
}

void series_sampler_ask(const struct candidate *candidate, const struct round *round, double *values) {
    double u[MOST_AXES];
    for (size_t i = 0; i < series_sampler_draws(candidate); i++) {
        place(candidate, round->normals + i * MOST_AXES, u);
        series_candidate_values(candidate, u, 1, values + i * candidate->value_count);
    }
}

/* One round's draws. */
struct draws {
    size_t count;
    double *u; /* count x k */
    double log_weights[MOST_DRAWS], weights[MOST_DRAWS];
    double shares[MOST_DRAWS][MOST_TRANSFORMS]; /* of each draw's weight */
};

static double scale_of(const struct candidate *candidate, const struct gp_score *score, size_t transform) {
    return candidate->profile->free_scale ? fmax(score->misfits[transform], 1e-24) / score->freedom : 1;
}

/* Of y itself, up to a constant. A free scale is integrated out under a prior that is flat in its logarithm.
 */
static double log_likelihood(const struct candidate *candidate, const struct gp_score *score,
                             size_t transform) {
    double misfit = candidate->profile->free_scale
                        ? score->freedom * (1 + log(scale_of(candidate, score, transform)))
                        : score->misfits[transform];
    return score->freedom * candidate->profile->log_slopes[transform] - (score->log_determinant + misfit) / 2;
}

static void weigh(struct candidate *candidate, const struct round *round, const struct gp_score *scores,
                  struct draws *draws) {
    size_t k = candidate->k, p = candidate->profile->rows.p;
    double log_volume = (double)k * log(2 * M_PI) / 2;
    for (size_t a = 0; a < k; a++)
        log_volume += log(candidate->root[a * k + a]);
    for (size_t i = 0; i < draws->count; i++) {
        const double *normals = round->normals + i * MOST_AXES;
        double *u = draws->u + i * k, *densities = draws->shares[i], highest = -INFINITY, sum = 0;
        place(candidate, normals, u);
        series_candidate_log_priors(candidate, u, densities);
        for (size_t t = 0; t < p; t++) {
            double likelihood = log_likelihood(candidate, scores + i, t);
            densities[t] += (candidate->profile->timed ? SERIES_PRIORS.sharpness : 1) * likelihood;
            highest = fmax(highest, densities[t]);
            if (densities[t] > candidate->best_density) {
                candidate->best_density = densities[t];

                candidate->best.transform = t;
                candidate->best.scale = scale_of(candidate, scores + i, t);
                memcpy(candidate->best.u, u, k * sizeof *u);
            }
        }
        for (size_t t = 0; t < p; t++)
            sum += densities[t] =
                isfinite(highest) && densities[t] > -INFINITY ? exp(densities[t] - highest) : 0;
        for (size_t t = 0; sum > 0 && t < p; t++)
            densities[t] /= sum;
        /* The centre is scored for the sake of the best, and is no draw. */
        draws->log_weights[i] = sum > 0 && i >= 2
                                    ? highest + log(sum) + log_volume + small_dot(normals, normals, k) / 2
                                    : -INFINITY;
    }
}

/* Sets the weights to a power of the true ones, adding up to 1. Returns their effective number; `log_mean`
 * gets the logarithm of their mean before that. */
static double temper(struct draws *draws, double power, double *log_mean) {
    double highest = -INFINITY, sum = 0, squares = 0;
    for (size_t i = 0; i < draws->count; i++)
        highest = fmax(highest, draws->log_weights[i]);
    if (!isfinite(highest))
        return 0;
    for (size_t i = 0; i < draws->count; i++)
        sum += draws->weights[i] = exp(power * (draws->log_weights[i] - highest));
    for (size_t i = 0; i < draws->count; i++) {
        draws->weights[i] /= sum;
        squares += draws->weights[i] * draws->weights[i];
    }
    *log_mean = highest + log(sum / (double)(draws->count - 2));
    return 1 / squares;
}

/* Gives the round's draws `share` of the particles, by systematic resampling. The others keep their spread.
 */
static void renew_particles(struct candidate *candidate, const struct gp_score *scores,
                            const struct draws *draws, double share) {
    size_t fresh = (size_t)(share * PARTICLES + 0.5), k = candidate->k, placed = 0;
    double passed = 0;
    for (size_t t = 0; t < candidate->profile->rows.p; t++) {
        for (size_t i = 0; i < draws->count; i++) {
            passed += draws->weights[i] * draws->shares[i][t] * (double)fresh;
            for (; placed < fresh && (double)placed + 0.5 < passed; placed++) {
                struct particle *particle = &candidate->particles[(2 * placed + 1) * PARTICLES / (2 * fresh)];
                particle->transform = t;
                particle->scale = scale_of(candidate, scores + i, t);
                memcpy(particle->u, draws->u + i * k, k * sizeof(double));
            }
        }
    }
}

/* The rounds' estimates are averaged by their effective draws, so one that missed the mode counts for little.
 */
static void pool(struct candidate *candidate, const struct gp_score *scores, const struct draws *draws,
                 double effective, double log_evidence) {
    double higher = fmax(log_evidence, candidate->log_evidence),
           fresh = effective * exp(log_evidence - higher);
    double total = fresh + candidate->pooled_draws * exp(candidate->log_evidence - higher),
           share = fresh / total;
    renew_particles(candidate, scores, draws, share);
    candidate->pooled_draws += effective;
    candidate->log_evidence = higher + log(total / candidate->pooled_draws);
    double kept = share < 1 ? (1 - share) * (1 - share) / candidate->effective_draws : 0;
    candidate->effective_draws = 1 / (kept + share * share / effective);
}

/* Moves the proposal to the weighted draws. With few of them for the axes, it keeps more of its old shape. */
static void adapt(struct candidate *candidate, const struct draws *draws, double effective,
                  double *covariance) {
    size_t k = candidate->k;
    double rate = effective / (effective + 1.5 * (double)k), mean[MOST_AXES] = {0}, step[MOST_AXES];
    for (size_t i = 0; i < draws->count; i++) {
        for (size_t a = 0; a < k; a++)
            mean[a] += draws->weights[i] * draws->u[i * k + a];
    }
    for (size_t a = 0; a < k; a++) {
        for (size_t b = 0; b <= a; b++) {
            double moved = (mean[a] - candidate->mean[a]) * (mean[b] - candidate->mean[b]);
            covariance[a * k + b] =
                (1 - rate) * small_dot(candidate->root + a * k, candidate->root + b * k, b + 1) +
                0.3 * rate * moved;
        }
    }
    for (size_t i = 0; i < draws->count; i++) {
        double weight = rate * SPREAD * SPREAD * draws->weights[i];
        for (size_t a = 0; weight > 1e-5 && a < k; a++) {
            step[a] = draws->u[i * k + a] - mean[a];
            for (size_t b = 0; b <= a; b++)
                covariance[a * k + b] += weight * step[a] * step[b];
        }
    }
    memcpy(candidate->mean, mean, k * sizeof *mean);
    if (small_cholesky(covariance, k, 1e-12))
        memcpy(candidate->root, covariance, k * k * sizeof *covariance);
}

bool series_sampler_tell(struct candidate *candidate, const struct round *round,
                         const struct gp_score *scores) {
    struct draws *draws = malloc(sizeof *draws);
    size_t k = candidate->k, count = series_sampler_draws(candidate);
    double *u = new_doubles((count + k) * k), before = candidate->best_density, log_evidence = 0;
    bool ok = draws && u;
    if (ok) {
        draws->count = count;
        draws->u = u;
        weigh(candidate, round, scores, draws);
        candidate->freedom = scores->freedom;

        candidate->gain = candidate->best_density - before;
        candidate->idle_rounds =
            candidate->gain < SETTLED + SETTLED_PER_ROW * candidate->freedom ? candidate->idle_rounds + 1 : 0;
        double effective = temper(draws, 1, &log_evidence), power = 1;
        if (effective > 0)
            pool(candidate, scores, draws, effective, log_evidence);
        bool settled = round->number + 1 >= LEAST_ROUNDS && candidate->gain < SETTLED + (double)k / 4;
        double enough =
            ENOUGH_DRAWS * (k <= FEW_AXES ? 0.5 : 1) / (1 + (double)candidate->profile->rows.n / MANY_ROWS);
        candidate->done =
            effective == 0 || round->number + 1 == MOST_ROUNDS ||
            (settled && candidate->effective_draws >= enough) ||
            (candidate->idle_rounds >= MOST_IDLE_ROUNDS && candidate->profile->rows.n >= MANY_ROWS);
        while (!candidate->done && effective < ADAPTING_SHARE * (double)count && power > 1e-9)
            effective = temper(draws, power *= effective < 3 ? 0.4 : 0.75, &log_evidence);
        if (!candidate->done)
            adapt(candidate, draws, effective, u + count * k);
    }
    free(draws);
    free(u);
    return ok;
}
