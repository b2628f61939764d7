#include "model/ensemble/pointwise.h"

#include "base/util.h"
#include "cl/workers.h"

#include <math.h>
#include <stdlib.h>

/* One point's mixture, with room for the largest part's. */
struct blend {
    double *weights;
    struct component *components;
    struct moments *moments;
};

/* The derivatives of a subquery's moments in the data's units by its GP's mean, variance and noise. */
struct sensitivity {
    struct moments by_mean, by_variance, by_noise;
};

static struct moments difference(const struct part *part, const struct member *member, struct latent at,
                                 struct latent step) {
    struct latent low = {at.mean - step.mean, fmax(at.variance - step.variance, 0), at.noise - step.noise,
                         at.log_exposure},
                  high = {at.mean + step.mean, at.variance + step.variance, at.noise + step.noise,
                          at.log_exposure};
    struct predictive below = predictive_of(member, low, part->query->include_noise),
                      above = predictive_of(member, high, part->query->include_noise);
    struct moments a = predictive_moments(&below), b = predictive_moments(&above);
    double length = (high.mean - low.mean) + (high.variance - low.variance) + (high.noise - low.noise);
    return length > 0 ? (struct moments){(b.mean - a.mean) / length, (b.variance - a.variance) / length}
                      : (struct moments){0, 0};
}

/* Under a transform the moments are smooth functions of three numbers, which central differences serve. */
static struct sensitivity sensitivity_of(const struct part *part, const struct subquery *subquery,
                                         size_t point) {
    static const double STEP = 1e-5;
    const struct member *member = subquery->member;
    struct transform transform = member_link(member);
    if (transform.type == TRANSFORM_NONE)
        return (struct sensitivity){
            .by_mean = {1, 0}, .by_variance = {0, 1}, .by_noise = {0, part->query->include_noise}};
    struct latent at = part_latent(part, subquery, point);
    double scale =
        transform.type == TRANSFORM_BOX_COX ? fabs(1 + transform.power * at.mean) + sqrt(at.variance) : 1;
    return (struct sensitivity){
        difference(part, member, at, (struct latent){.mean = STEP * scale}),
        difference(part, member, at, (struct latent){.variance = STEP * scale * scale}),
        difference(part, member, at, (struct latent){.noise = STEP * at.noise})};
}

/* A missing input has no gradient: the prediction does not depend on it. */
static void add_gradients(const struct tails *tails, const struct part *part, size_t point,
                          const struct blend *blend, double mean) {
    const struct columns *columns = &part->model->columns;
    const struct model_prediction *out = tails->out;
    size_t d = columns->d, first = part->points[point] * d;
    for (size_t i = 0; i < part->count; i++) {
        const struct subquery *subquery = &part->subqueries[i];
        struct sensitivity s = sensitivity_of(part, subquery, point);
        for (size_t j = 0; blend->weights[i] > 0 && j < d; j++) {
            if (isnan(part->query->x[first + j]))
                continue;
            size_t own = point * d + j, at = (first + j) * tails->outputs + part->output;
            double weight =
                blend->weights[i] * form_input_slope(subquery->member->form, columns, j, subquery->x[own]);
            double centre = subquery->answer.mean_gradient[own],
                   spread = subquery->answer.variance_gradient ? subquery->answer.variance_gradient[own] : 0;
            const double *noise_gradient = part->query->noise ? NULL : subquery->answer.noise_gradient;
            double noise = noise_gradient ? noise_gradient[own] : 0;
            double slope = s.by_mean.mean * centre + s.by_variance.mean * spread + s.by_noise.mean * noise;
            out->mean_gradient[at] += weight * slope;
            if (out->variance_gradient)
                out->variance_gradient[at] +=
                    weight * (s.by_mean.variance * centre + s.by_variance.variance * spread +
                              s.by_noise.variance * noise + 2 * (blend->moments[i].mean - mean) * slope);
        }
    }
}

static void record_point(const struct tails *tails, const struct part *part, size_t point,
                         const struct blend *blend) {
    const struct model_prediction *out = tails->out;
    size_t at = part->points[point] * tails->outputs + part->output, used = 0;
    part_weigh(part, point, blend->weights);
    for (size_t i = 0; i < part->count; i++) {
        blend->moments[i] = (struct moments){0, 0};
        if (blend->weights[i] > 0) {
            struct predictive predictive = part_predictive(part, &part->subqueries[i], point);
            blend->moments[i] = predictive_moments(&predictive);
            blend->components[used] = predictive.asked;
            blend->components[used++].weight = blend->weights[i];
        }
    }
    struct moments whole = mix_moments(blend->moments, blend->weights, part->count);
    out->mean[at] = whole.mean;
    if (out->variance)
        out->variance[at] = whole.variance;
    tails_record(tails, part->points[point], part->output, (struct distribution){used, blend->components});
    if (out->mean_gradient)
        add_gradients(tails, part, point, blend, whole.mean);
}

/* The points of all the parts, numbered in one run. */
struct recording {
    const struct tails *tails;
    const struct part *parts;
    size_t widest;
};

static bool record_run(void *context, size_t first, size_t last) {
    const struct recording *recording = context;
    size_t room = recording->widest + 1, start = 0;
    struct blend blend = {new_doubles(room), calloc(room, sizeof *blend.components),
                          calloc(room, sizeof *blend.moments)};
    bool ok = blend.weights && blend.components && blend.moments;
    const struct part *part = recording->parts;
    for (size_t i = first; ok && i < last; i++) {
        while (i >= start + part->m)
            start += part++->m;
        record_point(recording->tails, part, i - start, &blend);
    }
    free(blend.weights);
    free(blend.components);
    free(blend.moments);
    return ok;
}

bool record_points(struct dev_run *run, const struct tails *tails, const struct part *parts, size_t count) {
    static const double MOMENT_SECONDS = 1e-7, QUADRATURE_COST = 50;
    bool by_quadrature = false;
    struct recording recording = {tails, parts, 0};
    size_t points = 0;
    for (size_t i = 0; i < count; i++) {
        points += parts[i].m;
        by_quadrature |= parts[i].count &&
                         part_predictive(&parts[i], parts[i].subqueries, 0).asked.likelihood != GP_GAUSSIAN;
        recording.widest = max_size(recording.widest, parts[i].count);
    }
    double seconds = (double)(recording.widest + 1) *
                     (MOMENT_SECONDS + (by_quadrature ? QUADRATURE_COST : 1) * tails_seconds(tails->query));
    return dev_spread(run, points, seconds, record_run, &recording);
}
