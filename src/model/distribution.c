#include "model/distribution.h"

#include "gp/likelihood/special.h"

#include <pthread.h>

/* Expectations over a standard normal use the trapezoidal rule, which converges geometrically for it. */
enum { NODES = 33 };
static const double NODE_SPACING = 0.5;
static const double LOGIT_SPACING = 1; /* the most, in log odds */

static double node_weights[NODES];

static double node(size_t i) {
    return NODE_SPACING * ((double)i - (NODES - 1) / 2.0);
}

static void weigh_nodes(void) {
    for (size_t i = 0; i < NODES; i++)
        node_weights[i] = NODE_SPACING * normal_density(node(i));
}

static double value_at(const struct component *c, double score) {
    return transform_inverse(c->transform, c->centre + score * c->deviation);
}

/* y at each node. Returns its mean. */
static double tabulate(const struct component *c, double values[NODES]) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, weigh_nodes);
    double middle = value_at(c, 0), shift = 0;
    for (size_t i = 0; i < NODES; i++) {
        values[i] = value_at(c, node(i));
        shift += node_weights[i] * (values[i] - middle);
    }
    return middle + shift;
}

/* Where the logistic curve is steep between the nodes, they have to be closer. */
static struct moments steep_logit_moments(const struct component *c) {
    static const double MOST_HALF_NODES = 400;
    double reach = node(NODES - 1), spacing = fmax(LOGIT_SPACING / c->deviation, reach / MOST_HALF_NODES);
    double mean = 0, square = 0,
           sign = c->centre > 0 ? -1 : 1; /* Those of the rarer class keep their digits. */
    for (int half = (int)(reach / spacing), i = -half; i <= half; i++) {
        double weight = spacing * normal_density(i * spacing);
        double p = transform_inverse(c->transform, sign * c->centre + i * spacing * c->deviation);
        mean += weight * p;
        square += weight * p * p;
    }
    return (struct moments){sign > 0 ? mean : 1 - mean, fmax(square - mean * mean, 0)};
}

static double deviation_in_moments(const struct component *c) {
    return c->is_rate ? fmin(c->deviation, MOST_RATE_DEVIATION) : c->deviation;
}

/* As if the component had no likelihood. */
static struct moments normal_moments(const struct component *c) {
    double variance = deviation_in_moments(c) * deviation_in_moments(c);
    if (c->transform.type == TRANSFORM_NONE)
        return (struct moments){c->centre, variance};
    if (c->transform.type == TRANSFORM_LOG) {
        double mean = exp(c->centre + variance / 2);
        return (struct moments){mean, mean * mean * expm1(variance)};
    }
    if (c->transform.type == TRANSFORM_LOGIT && c->deviation * NODE_SPACING > LOGIT_SPACING)
        return steep_logit_moments(c);
    double values[NODES];
    struct moments moments = {tabulate(c, values), 0};
    for (size_t i = 0; i < NODES; i++)
        moments.variance += node_weights[i] * (values[i] - moments.mean) * (values[i] - moments.mean);
    return moments;
}

/* This is the variance of Student's t to first order in 1 / degrees, and at most three times its scale. */
double component_core_noise(const struct component *c) {
    return c->likelihood == GP_STUDENT_T ? c->noise * (c->shape + 1) / (c->shape - 1) : 0;
}

struct moments component_moments(const struct component *c) {
    if (c->likelihood == GP_GAUSSIAN)
        return normal_moments(c);
    if (c->likelihood == GP_STUDENT_T && c->transform.type != TRANSFORM_NONE) {
        struct component core = *c;
        core.deviation = sqrt(c->deviation * c->deviation + component_core_noise(c));
        return normal_moments(&core);
    }
    struct gp_outcome outcome = component_outcome(c);
    struct moments moments = normal_moments(c);
    moments.variance += gp_likelihood_kinds[c->likelihood]->scatter(
        &outcome, (struct gp_moments){moments.mean, moments.variance});
    return moments;
}

struct moments mix_moments(const struct moments *parts, const double *weights, size_t count) {
    if (count == 0)
        return (struct moments){NAN, NAN};
    size_t first = 0;
    while (first + 1 < count && weights[first] == 0)
        first++;
    struct moments whole = {parts[first].mean, 0}; /* Parts that agree then give that very number. */
    for (size_t i = 0; i < count; i++)
        whole.mean += weights[i] * (parts[i].mean - parts[first].mean);
    for (size_t i = 0; i < count; i++)
        whole.variance +=
            weights[i] * (parts[i].variance + (parts[i].mean - whole.mean) * (parts[i].mean - whole.mean));
    return whole;
}

/* The z whose y is the expected observation when the GP's value is `f`. */
static double expected_z(struct transform transform, double f, double noise) {
    double y =
        component_moments(&(struct component){.transform = transform, .centre = f, .deviation = sqrt(noise)})
            .mean;
    return transform_allows(transform, y) ? transform_forward(transform, y) : f;
}

struct component component_of_expectation(struct component c, double noise) {
    if (c.transform.type == TRANSFORM_LOG) {
        c.centre += noise / 2;
    } else if (c.transform.type != TRANSFORM_NONE && noise > 0) {
        double low = expected_z(c.transform, c.centre - c.deviation, noise),
               high = expected_z(c.transform, c.centre + c.deviation, noise);
        c.centre = (low + high) / 2;
        c.deviation = fabs(high - low) / 2;
    }
    return c;
}

struct component component_with_moments(struct transform transform, struct moments m) {
    if (!transform_allows(transform, m.mean))
        transform.type = TRANSFORM_NONE;
    if (transform.type == TRANSFORM_LOG) {
        double variance = log1p(m.variance / m.mean / m.mean);
        return (struct component){.weight = 1,
                                  .transform = transform,
                                  .centre = log(m.mean) - variance / 2,
                                  .deviation = sqrt(variance)};
    }
    return (struct component){.weight = 1,
                              .transform = transform,
                              .centre = transform_forward(transform, m.mean),
                              .deviation = sqrt(m.variance) * exp(transform_log_slope(transform, m.mean))};
}

struct expansion component_expand(const struct component *c) {
    struct expansion expansion = {.component = *c, .mean = component_moments(c).mean};
    expansion.component.deviation = deviation_in_moments(c);
    if (c->transform.type == TRANSFORM_NONE || c->transform.type == TRANSFORM_LOG)
        return expansion;
    double values[NODES];
    tabulate(c, values);
    for (size_t i = 0; i < NODES; i++) {
        double lower = 1, polynomial = node(i);
        for (size_t k = 1; k <= EXPANSION_TERMS; k++) {
            expansion.hermite[k - 1] += node_weights[i] * (values[i] - expansion.mean) * polynomial;
            double next = (node(i) * polynomial - sqrt((double)k) * lower) / sqrt((double)k + 1);
            lower = polynomial;
            polynomial = next;
        }
    }
    return expansion;
}

/* Mehler's formula, where there is no closed form. */
double expansion_covariance(const struct expansion *a, const struct expansion *b, double correlation) {
    double covariance = correlation * (a->component.deviation * b->component.deviation), sum = 0;
    if (a->component.transform.type == TRANSFORM_NONE)
        return covariance;
    if (a->component.transform.type == TRANSFORM_LOG)
        return a->mean * b->mean * expm1(covariance);
    for (size_t k = EXPANSION_TERMS; k-- > 0;)
        sum = (sum + a->hermite[k] * b->hermite[k]) * correlation;
    return sum;
}
