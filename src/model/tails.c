/* The probabilities, densities and quantiles of distribution.h. */
#include "model/distribution.h"

#include "gp/likelihood/special.h"

#include <float.h>

/* A y on the scale of a transform, and the slope of that. Beyond the transform's domain it is infinite. */
struct transformed {
    struct transform transform;
    double z, slope;
};

static struct transformed transformed_by(struct transform transform, double y) {
    if (!transform_allows(transform, y))
        return (struct transformed){transform, y > 0 ? INFINITY : -INFINITY, 0};
    return (struct transformed){transform, transform_forward(transform, y),
                                exp(transform_log_slope(transform, y))};
}

static bool is_discrete(const struct component *c) {
    return gp_support_of(c->likelihood) != GP_REALS;
}

/* The probability above y when `side` is 1, and at or below it when that is -1. */
static struct gp_tail component_tail(const struct component *c, double y, struct transformed at,
                                     double side) {
    if (is_discrete(c) || (c->likelihood != GP_GAUSSIAN && isfinite(at.z))) {
        struct gp_outcome outcome = component_outcome(c);
        struct gp_tail tail =
            gp_likelihood_kinds[c->likelihood]->tail(&outcome, is_discrete(c) ? y : at.z, side);
        tail.density *= is_discrete(c) ? 1 : at.slope;
        return tail;
    }
    double gap = at.z - c->centre, score = c->deviation > 0 ? gap / c->deviation
                                           : gap < 0        ? -INFINITY
                                                            : INFINITY;
    return (struct gp_tail){normal_above(side * score),
                            isfinite(score) ? at.slope * normal_density(score) / c->deviation : 0};
}

/* Neighbouring components mostly have one transform. */
static struct gp_tail tail_at(struct distribution distribution, double y, double side) {
    struct gp_tail tail = {0, 0};
    struct transformed at = {{TRANSFORM_NONE, 0}, y, 1};
    for (const struct component *c = distribution.components;
         c < distribution.components + distribution.count; c++) {
        if (c->transform.type != at.transform.type || c->transform.power != at.transform.power)
            at = transformed_by(c->transform, y);
        struct gp_tail own = component_tail(c, y, at, side);
        tail.probability += c->weight * own.probability;
        tail.density += c->weight * own.density;
    }
    return tail;
}

double distribution_above(struct distribution distribution, double y) {
    return fmin(tail_at(distribution, y, 1).probability, 1);
}

bool distribution_covers(struct distribution distribution, double y, double tail) {
    bool discrete = is_discrete(distribution.components);
    double above = distribution_above(distribution, y);
    return above <= 1 - tail && (discrete ? distribution_above(distribution, y - 1) : above) >= tail;
}

/* Whether the quantile is at most the whole number k. */
static bool reaches(struct distribution distribution, double k, double score) {
    double wanted = normal_above(fabs(score));
    return score < 0 ? tail_at(distribution, k, -1).probability >= wanted
                     : tail_at(distribution, k, 1).probability <= wanted;
}

/* From a guess, in steps that double, and then by bisection. */
static double search_counts(struct distribution distribution, double score, double k, double step) {
    static const double LARGEST = 1e300, RESOLUTION = 1e-12;
    double low = -1, high = INFINITY; /* the answer is above the first, and at most the second */
    for (k = fmin(k, LARGEST); high - low > fmax(1, RESOLUTION * low) && low < LARGEST;) {
        *(reaches(distribution, k, score) ? &high : &low) = k;
        step = fmax(step, ceil(RESOLUTION * k));
        k = isinf(high) ? low + step : fmax(high - step, floor(low + (high - low) / 2));
        step *= 2;
    }
    return fmin(high, LARGEST);
}

/* Each probability is an integral, so a mixture's search starts from the answer for one component with its
 * latent moments; and that one's from a log-normal. */
static double discrete_quantile(struct distribution distribution, double score) {
    static const double FIRST_STEP = 0.02; /* of the guess's spread */
    struct component one = distribution.components[0];
    if (gp_support_of(one.likelihood) == GP_BINARY)
        return !reaches(distribution, 0, score);
    double shift = 0, square = 0;
    for (size_t i = 0; i < distribution.count; i++) {
        const struct component *c = &distribution.components[i];
        shift += c->weight * (c->centre - one.centre);
        square +=
            c->weight * (c->deviation * c->deviation + (c->centre - one.centre) * (c->centre - one.centre));
    }
    one.weight = 1;
    one.centre += shift;
    one.deviation = sqrt(fmax(square - shift * shift, 0));
    double spread = sqrt(one.deviation * one.deviation + log1p(one.shape + 1 / (1 + exp(one.centre))));
    double k = round(exp(one.centre + score * spread));
    k = search_counts((struct distribution){1, &one}, score, k,
                      ceil(fmin(FIRST_STEP * spread * (k + 1), DBL_MAX)));
    return distribution.count == 1
               ? k
               : search_counts(distribution, score, k, ceil(FIRST_STEP * FIRST_STEP * (k + 1)));
}

/* The component's own quantile lies between these. With heavy tails they are those of normal noise, and of
 * Chebyshev's inequality. */
static void bracket_quantile(const struct component *c, double score, double ends[2]) {
    double near = score * c->deviation, far = near;
    if (c->likelihood != GP_GAUSSIAN && score != 0) {
        struct gp_outcome outcome = component_outcome(c);
        double scatter = gp_likelihood_kinds[c->likelihood]->scatter(&outcome, outcome.latent);
        near = score * sqrt(outcome.latent.variance + c->noise);
        far = copysign(sqrt((outcome.latent.variance + scatter) / normal_above(fabs(score))), score);
    }
    ends[0] = transform_inverse(c->transform, c->centre + near);
    ends[1] = far == near ? ends[0]
                          : fmax(fmin(transform_inverse(c->transform, c->centre + far), DBL_MAX), -DBL_MAX);
}

/* Newton's method on the logarithm of the nearer tail. The components' own quantiles bracket the answer, and
 * a step that leaves the bracket gives way to bisection. */
double distribution_quantile(struct distribution distribution, double score) {
    enum { MAX_STEPS = 200 };
    static const double TOLERANCE = 1e-6; /* of the tail; the step after it squares that */
    if (is_discrete(distribution.components))
        return discrete_quantile(distribution, score);
    double low = INFINITY, high = -INFINITY, y = 0, total = 0;
    for (size_t i = 0; i < distribution.count; i++) {
        double own[2];
        bracket_quantile(&distribution.components[i], score, own);
        low = fmin(low, fmin(own[0], own[1]));
        high = fmax(high, fmax(own[0], own[1]));
        y += distribution.components[i].weight * own[0];
        total += distribution.components[i].weight;
    }
    y = fmin(fmax(y / total, low), high);
    double side = score < 0 ? -1 : 1, wanted = low < high ? normal_above(fabs(score)) : 0;
    for (size_t step = 0; step < MAX_STEPS && low < high; step++) {
        struct gp_tail tail = tail_at(distribution, y, side);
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

double component_log_density(const struct component *c, double y) {
    struct gp_outcome outcome = component_outcome(c);
    const struct gp_likelihood_kind *kind = gp_likelihood_kinds[c->likelihood];
    if (is_discrete(c))
        return kind->log_density(&outcome, y);
    if (!transform_allows(c->transform, y) || !(c->deviation > 0 || c->noise > 0))
        return -INFINITY;
    double z = transform_forward(c->transform, y), score = (z - c->centre) / c->deviation;
    return transform_log_slope(c->transform, y) +
           (c->likelihood == GP_GAUSSIAN ? -score * score / 2 - log(sqrt(2 * M_PI) * c->deviation)
                                         : kind->log_density(&outcome, z));
}

double distribution_log_density(struct distribution distribution, double y) {
    struct log_sum sum = {.largest = -INFINITY};
    for (size_t i = 0; i < distribution.count; i++) {
        const struct component *c = &distribution.components[i];
        log_sum_add(&sum, log(c->weight) + component_log_density(c, y));
    }
    return log_sum_total(sum);
}
