#include "model/distribution.h"

#include <math.h>
#include <pthread.h>

/* Expectations over a standard normal use the trapezoidal rule, which converges geometrically for it. */
enum { NODES = 33 };
static const double NODE_SPACING = 0.5;

static double node_weights[NODES];

static double node(size_t i) {
    return NODE_SPACING * ((double)i - (NODES - 1) / 2.0);
}

static double normal_density(double score) {
    return exp(-score * score / 2) / sqrt(2 * M_PI);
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

struct moments component_moments(const struct component *c) {
    double variance = c->deviation * c->deviation;
    if (c->transform.type == TRANSFORM_NONE)
        return (struct moments){c->centre, variance};
    if (c->transform.type == TRANSFORM_LOG) {
        double mean = exp(c->centre + variance / 2);
        return (struct moments){mean, mean * mean * expm1(variance)};
    }
    double values[NODES];
    struct moments moments = {tabulate(c, values), 0};
    for (size_t i = 0; i < NODES; i++)
        moments.variance += node_weights[i] * (values[i] - moments.mean) * (values[i] - moments.mean);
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
    double y = component_moments(&(struct component){1, transform, f, sqrt(noise)}).mean;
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
        return (struct component){1, transform, log(m.mean) - variance / 2, sqrt(variance)};
    }
    return (struct component){1, transform, transform_forward(transform, m.mean),
                              sqrt(m.variance) * exp(transform_log_slope(transform, m.mean))};
}

struct expansion component_expand(const struct component *c) {
    struct expansion expansion = {.component = *c, .mean = component_moments(c).mean};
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

/* How many deviations y lies above the component's centre. */
static double score_of(const struct component *c, double y) {
    if (!transform_allows(c->transform, y))
        return y > 0 ? INFINITY : -INFINITY;
    double gap = transform_forward(c->transform, y) - c->centre;
    return c->deviation > 0 ? gap / c->deviation : gap < 0 ? -INFINITY : INFINITY;
}

struct tail {
    double probability, density;
};

/* The probability above y when `side` is 1, and below it when that is -1. */
static struct tail tail_at(struct distribution distribution, double y, double side) {
    struct tail tail = {0, 0};
    for (size_t i = 0; i < distribution.count; i++) {
        const struct component *c = &distribution.components[i];
        double score = score_of(c, y);
        tail.probability += c->weight * erfc(side * score / M_SQRT2) / 2;
        if (isfinite(score))
            tail.density += c->weight * exp(transform_log_slope(c->transform, y) - score * score / 2) /
                            (sqrt(2 * M_PI) * c->deviation);
    }
    return tail;
}

double distribution_above(struct distribution distribution, double y) {
    return fmin(tail_at(distribution, y, 1).probability, 1);
}

/* Newton's method on the logarithm of the nearer tail. The components' own quantiles bracket the answer, and
 * a step that leaves the bracket gives way to bisection. */
double distribution_quantile(struct distribution distribution, double score) {
    enum { MAX_STEPS = 200 };
    static const double TOLERANCE = 1e-7; /* of the tail; the step after it squares that */
    double low = INFINITY, high = -INFINITY, y = 0, heaviest = 0;
    for (size_t i = 0; i < distribution.count; i++) {
        double own = value_at(&distribution.components[i], score);
        low = fmin(low, own);
        high = fmax(high, own);
        if (distribution.components[i].weight > heaviest) {
            heaviest = distribution.components[i].weight;
            y = own;
        }
    }
    double side = score < 0 ? -1 : 1, wanted = low < high ? erfc(fabs(score) / M_SQRT2) / 2 : 0;
    for (size_t step = 0; step < MAX_STEPS && low < high; step++) {
        struct tail tail = tail_at(distribution, y, side);
        double excess = log(tail.probability / wanted);
        *(side * excess > 0 ? &low : &high) = y;
        double next = y + side * excess * tail.probability / tail.density;
        bool inside = next > low && next < high;
        if (fabs(excess) < TOLERANCE)
            return inside ? next : y;
        if (!inside)
            next = sinh((asinh(low) + asinh(high)) / 2); /* halves the exponent of a vast bracket */
        if (!(next > low && next < high))
            next = low + (high - low) / 2;
        if (!(next > low && next < high))
            break;
        y = next;
    }
    return y;
}

double distribution_log_density(struct distribution distribution, double y) {
    double largest = -INFINITY, sum = 0;
    for (size_t i = 0; i < distribution.count; i++) {
        const struct component *c = &distribution.components[i];
        double score = score_of(c, y);
        if (!isfinite(score) || c->weight == 0)
            continue;
        double term = log(c->weight / (sqrt(2 * M_PI) * c->deviation)) +
                      transform_log_slope(c->transform, y) - score * score / 2;
        sum = term > largest ? sum * exp(largest - term) + 1 : sum + exp(term - largest);
        largest = fmax(largest, term);
    }
    return largest + log(sum);
}
