/* Student's t is a normal whose precision is multiplied by a gamma variable of mean 1. So y, which adds a
 * normal f to it, is a mixture of normals over that multiplier. */
#include "gp/likelihood/student.h"

#include "gp/likelihood/gaussian.h"
#include "gp/likelihood/special.h"

/* From 2.1, so that y has a variance, to 100, which is as good as normal. */
static const struct gp_declaration DEGREES = {
    .name = "degrees_of_freedom",
    .role = GP_ROLE_SHAPE,
    .prior = {.low = 2.1 / 5, .high = 100.0 / 5, .below = 1.5, .above = 1.5},
    .centre = 5,
};

/* The trapezoidal rule in u, the logarithm of the multiplier. */
struct rule {
    double half; /* of the degrees of freedom */
    double first, step;
    size_t count;
    double log_scale; /* of every weight */
};

/* A y that is `gap` from the middle comes from multipliers near noise / gap^2, so the rule reaches past
 * those. */
static struct rule rule_for(const struct gp_outcome *outcome, double gap) {
    static const double LONGEST_STEP = 0.6, NEGLIGIBLE = 18 /* nats */, MOST_NODES = 2000;
    double half = outcome->shape / 2, width = 1 / sqrt(half), bulk = sqrt(2 * NEGLIGIBLE) * width;
    double far = 2 * log(hypot(1, gap / sqrt(outcome->shape * outcome->noise)));
    double first = -far - fmax(bulk, 1 + NEGLIGIBLE / half), last = log1p(bulk + NEGLIGIBLE / half);
    double step = fmax(fmin(0.7 * width, LONGEST_STEP), (last - first) / MOST_NODES);
    return (struct rule){.half = half,
                         .first = first,
                         .step = step,
                         .count = isfinite(step) ? (size_t)((last - first) / step) + 1 : 0,
                         .log_scale = half * log(half) - log_gamma(half) + log(step)};
}

struct node {
    double log_weight, variance;
};

static struct node node_at(const struct gp_outcome *outcome, const struct rule *rule, size_t i) {
    double u = rule->first + (double)i * rule->step, multiplier = exp(u);
    return (struct node){rule->log_scale + rule->half * (u - multiplier),
                         outcome->latent.variance + outcome->noise / multiplier};
}

static double log_density(const struct gp_outcome *outcome, double y) {
    double gap = y - outcome->latent.mean;
    struct log_sum sum = {.largest = -INFINITY};
    struct rule rule = rule_for(outcome, gap);
    for (size_t i = 0; i < rule.count; i++) {
        struct node node = node_at(outcome, &rule, i);
        log_sum_add(&sum, node.log_weight + log_normal_density(gap, node.variance));
    }
    return log_sum_total(sum);
}

static struct gp_tail tail(const struct gp_outcome *outcome, double y, double side) {
    double gap = y - outcome->latent.mean, outer = 0, density = 0;
    struct rule rule = rule_for(outcome, gap);
    for (size_t i = 0; i < rule.count; i++) {
        struct node node = node_at(outcome, &rule, i);
        double weight = exp(node.log_weight), deviation = sqrt(node.variance);
        outer += weight * normal_above(fabs(gap) / deviation);
        density += weight * normal_density(gap / deviation) / deviation;
    }
    return (struct gp_tail){gap == 0 ? 0.5 : side * gap > 0 ? outer : 1 - outer, density};
}

static double scatter(const struct gp_outcome *outcome, struct gp_moments expected) {
    (void)expected;
    return outcome->noise * outcome->shape / (outcome->shape - 2);
}

static double draw(const struct gp_outcome *outcome, double f, struct random *random) {
    double half = outcome->shape / 2, multiplier = random_gamma(random, half) / half;
    return f + sqrt(outcome->noise / multiplier) * random_normal(random);
}

const struct gp_likelihood_kind gp_student_likelihood = {
    .name = "student_t",
    .parameter_count = 2,
    .parameters = {&gp_noise_declaration, &DEGREES},
    .log_density = log_density,
    .tail = tail,
    .scatter = scatter,
    .draw = draw,
};
