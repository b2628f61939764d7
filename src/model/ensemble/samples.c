/* Draws are first made as standard normals on each member's own scale, where the outputs' correlation can be
 * put in, and are then turned into the data's units. */
#include "model/ensemble/samples.h"

#include "base/util.h"
#include "cl/workers.h"

#include <stdlib.h>

static const double DRAW_SECONDS = 5e-8;

static double *cell_of(const struct part *part, double *samples, size_t sample, size_t point) {
    return &samples[(sample * part->query->m + part->points[point]) * part->model->columns.p + part->output];
}

/* From a draw of the GP's value, less its mean. Normal noise is part of it. */
static double standardise(const struct part *part, const struct predictive *predictive, double gap,
                          struct random *random) {
    bool noisy = part->query->include_noise && predictive->asked.likelihood == GP_GAUSSIAN;
    double deviation = noisy ? predictive->asked.deviation : predictive->latent.deviation;
    if (!(deviation > 0))
        return random_normal(random);
    return (gap + (noisy ? sqrt(predictive->noise) * random_normal(random) : 0)) / deviation;
}

static double finish_draw(const struct component *asked, double normal, struct random *random) {
    double value = asked->centre + normal * asked->deviation;
    struct gp_outcome outcome = component_outcome(asked);
    if (asked->likelihood != GP_GAUSSIAN)
        value = gp_likelihood_kinds[asked->likelihood]->draw(&outcome, value, random);
    return gp_support_of(asked->likelihood) == GP_REALS ? transform_inverse(asked->transform, value) : value;
}

struct drawing {
    struct gp_call *call;
    struct random *random;
    double *samples;
    double *uniforms; /* for each sample; the outputs share it, so that like ones choose like members */
    size_t *chosen;   /* the samples of the member at hand */
};

/* Lists the samples that fall to one of a part's subqueries, and returns how many there are. */
static size_t choose(const struct drawing *d, const struct part *part, const double *weights, size_t index) {
    double below = 0;
    for (size_t i = 0; i < index; i++)
        below += weights[i];
    double above = index + 1 == part->count ? INFINITY : below + weights[index];
    size_t count = 0;
    for (size_t s = 0; s < part->query->samples; s++) {
        if (d->uniforms[s] >= below && d->uniforms[s] < above)
            d->chosen[count++] = s;
    }
    return count;
}

static void draw_normals(const struct drawing *d, const struct part *part, size_t index, size_t count) {
    struct gp_query wanted = {.variance = true, .samples = count, .seed = random_bits(d->random)};
    struct subquery subquery = part->subqueries[index];
    subquery.answer = (struct gp_prediction){0};
    bool ok = units_ask(d->call, part->model, &wanted, &subquery, 1);
    for (size_t i = 0; ok && i < part->m; i++) {
        struct predictive predictive = part_predictive(part, &subquery, i);
        for (size_t s = 0; s < count; s++)
            *cell_of(part, d->samples, d->chosen[s], i) =
                standardise(part, &predictive,
                            subquery.answer.samples[s * part->m + i] - subquery.answer.mean[i], d->random);
        ok = dev_account_seconds(&d->call->run, DRAW_SECONDS * (double)count);
    }
    gp_prediction_clear(&subquery.answer);
}

static void finish_draws(const struct drawing *d, const struct part *part, size_t index, size_t count) {
    for (size_t i = 0; i < part->m && dev_account_seconds(&d->call->run, DRAW_SECONDS * (double)count); i++) {
        struct component asked = part_predictive(part, &part->subqueries[index], i).asked;
        for (size_t s = 0; s < count; s++) {
            double *cell = cell_of(part, d->samples, d->chosen[s], i);
            *cell = finish_draw(&asked, *cell, d->random);
        }
    }
}

/* The members of a joint part have the same weights at every point. */
static void for_each_member(const struct drawing *d, const struct part *parts,
                            void (*step)(const struct drawing *d, const struct part *part, size_t index,
                                         size_t count)) {
    struct dev_run *run = &d->call->run;
    for (const struct part *part = parts; part < parts + parts->model->columns.p; part++) {
        double *weights = dev_host_doubles(run, part->count + 1);
        if (weights)
            part_weigh(part, 0, weights);
        for (size_t index = 0; weights && index < part->count && dev_ok(run); index++) {
            size_t count = choose(d, part, weights, index);
            if (count > 0)
                step(d, part, index, count);
        }
        free(weights);
    }
}

/* An output that was not fitted has drawn 0, and ends as NaN. */
static void correlate(const struct drawing *d, const struct part *parts) {
    const struct model_query *query = parts->query;
    size_t p = parts->model->columns.p;
    for (size_t s = 0;
         s < query->samples && dev_account_seconds(&d->call->run, 1e-9 * (double)(parts->m * p * p)); s++) {
        for (size_t i = 0; i < parts->m; i++) {
            double *cells = cell_of(parts, d->samples, s, i);
            if (query->output_factors)
                correlate_outputs(query->output_factors + parts->group * p * p, p, cells);
            for (size_t k = 0; k < p; k++)
                cells[k] = parts[k].count ? cells[k] : NAN;
        }
    }
}

bool record_samples(struct gp_call *call, const struct part *parts, struct random *random, double *samples) {
    size_t count = parts->query->samples;
    struct drawing d = {call, random, NULL, new_doubles(count), calloc(count, sizeof *d.chosen)};
    d.samples = samples;
    if ((d.uniforms && d.chosen) || fail_memory(&call->run.error)) {
        for (size_t s = 0; s < count; s++)
            d.uniforms[s] = random_uniform(random);
        for_each_member(&d, parts, draw_normals);
        correlate(&d, parts);
        for_each_member(&d, parts, finish_draws);
    }
    free(d.uniforms);
    free(d.chosen);
    return dev_ok(&call->run);
}
