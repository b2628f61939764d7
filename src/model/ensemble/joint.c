#include "model/ensemble/joint.h"

#include "base/util.h"
#include "cl/workers.h"

#include <math.h>
#include <stdlib.h>

/* One member's covariance in the data's units. */
struct member_covariance {
    const struct part *part;
    struct subquery subquery;
    struct expansion *expansions; /* of the expected observation at each point */
    struct moments *moments;      /* as the query asks */
};

static bool covariance_open(struct member_covariance *c, struct gp_call *call, const struct part *part,
                            size_t index) {
    *c = (struct member_covariance){part, part->subqueries[index],
                                    calloc(max_size(part->m, 1), sizeof *c->expansions),
                                    calloc(max_size(part->m, 1), sizeof *c->moments)};
    c->subquery.answer = (struct gp_prediction){0};
    if (!c->expansions || !c->moments)
        return fail_memory(&call->run.error);
    if (!units_ask(call, part->model, &(struct gp_query){.variance = true, .covariance = true}, &c->subquery,
                   1))
        return false;
    for (size_t i = 0; i < part->m; i++) {
        struct predictive predictive = part_predictive(part, &c->subquery, i);
        struct component expected = component_of_expectation(predictive.latent, predictive.noise);
        c->expansions[i] = component_expand(&expected);
        c->moments[i] = predictive_moments(&predictive);
    }
    return true;
}

static void covariance_close(struct member_covariance *c) {
    gp_prediction_clear(&c->subquery.answer);
    free(c->expansions);
    free(c->moments);
}

/* Noise is independent from point to point, so it counts on the diagonal alone. */
static double covariance_at(const struct member_covariance *c, size_t i, size_t j) {
    const struct gp_prediction *latent = &c->subquery.answer;
    if (i == j)
        return c->moments[i].variance;
    double scale = sqrt(latent->variance[i]) * sqrt(latent->variance[j]);
    double correlation = scale > 0 ? fmax(fmin(latent->covariance[i * c->part->m + j] / scale, 1), -1) : 0;
    return expansion_covariance(&c->expansions[i], &c->expansions[j], correlation);
}

static bool account_row(struct dev_run *run, const struct part *part) {
    static const double ELEMENT_SECONDS = 2e-8;
    return dev_account_seconds(run, ELEMENT_SECONDS * (double)part->m);
}

/* The members of a joint part have the same weights at every point. */
static double *joint_weights(struct dev_run *run, const struct part *part) {
    double *weights = dev_host_doubles(run, part->count + 1);
    if (weights)
        part_weigh(part, 0, weights);
    return weights;
}

/* The law of total covariance. */
static void add_covariance(struct dev_run *run, const struct member_covariance *c, double weight,
                           const struct model_prediction *out) {
    const struct part *part = c->part;
    size_t m = part->query->m, p = part->model->columns.p, k = part->output;
    for (size_t i = 0; i < part->m && account_row(run, part); i++) {
        size_t row = part->points[i];
        double shift = c->moments[i].mean - out->mean[row * p + k];
        for (size_t j = 0; j < part->m; j++) {
            size_t column = part->points[j];
            out->covariance[(row * m + column) * p + k] +=
                weight * (covariance_at(c, i, j) + shift * (c->moments[j].mean - out->mean[column * p + k]));
        }
    }
}

bool record_covariance(struct gp_call *call, const struct part *part, const struct model_prediction *out) {
    double *weights = joint_weights(&call->run, part);
    for (size_t index = 0; dev_ok(&call->run) && index < part->count; index++) {
        struct member_covariance c;
        if (covariance_open(&c, call, part, index))
            add_covariance(&call->run, &c, weights[index], out);
        covariance_close(&c);
    }
    size_t m = part->query->m, p = part->model->columns.p;
    for (size_t i = 0; i < part->m; i++) {
        size_t at = part->points[i] * p + part->output;
        if (out->variance || part->count == 0)
            out->covariance[part->points[i] * m * p + at] = part->count ? out->variance[at] : NAN;
    }
    free(weights);
    return dev_ok(&call->run);
}

static struct moments average_of(struct gp_call *call, const struct part *part, size_t index,
                                 bool with_variance) {
    struct moments average = {0, 0};
    double m = (double)part->m;
    for (size_t i = 0; i < part->m; i++) {
        struct predictive predictive = part_predictive(part, &part->subqueries[index], i);
        average.mean += component_moments(&predictive.observed).mean / m;
    }
    struct member_covariance c = {0};
    bool ok = with_variance && covariance_open(&c, call, part, index);
    for (size_t i = 0; ok && i < part->m && account_row(&call->run, part); i++) {
        for (size_t j = 0; j < part->m; j++)
            average.variance += covariance_at(&c, i, j) / (m * m);
    }
    covariance_close(&c);
    average.variance = fmax(average.variance, 0);
    return average;
}

/* The moments are exact. For the tails, each member's average keeps the member's transform. */
bool record_average(struct gp_call *call, const struct part *part, const struct tails *tails) {
    const struct model_prediction *out = tails->out;
    double *weights = joint_weights(&call->run, part);
    struct moments *moments = calloc(part->count + 1, sizeof *moments);
    struct component *components = calloc(part->count + 1, sizeof *components);
    bool ok = weights && ((moments && components) || fail_memory(&call->run.error));
    for (size_t i = 0; ok && i < part->count; i++) {
        moments[i] = average_of(call, part, i, out->variance || query_wants_tails(part->query));
        components[i] = component_with_moments(member_link(part->subqueries[i].member), moments[i]);
        components[i].weight = weights[i];
        ok = dev_ok(&call->run);
    }
    if (ok) {
        struct moments whole = mix_moments(moments, weights, part->count);
        out->mean[part->output] = whole.mean;
        if (out->variance)
            out->variance[part->output] = whole.variance;
        tails_record(tails, 0, part->output, (struct distribution){part->count, components});
    }
    free(weights);
    free(moments);
    free(components);
    return ok;
}
