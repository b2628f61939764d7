#include "gp/likelihood/quadrature.h"

#include "base/util.h"
#include "gp/likelihood/special.h"

enum { MAX_NEWTON_STEPS = 100, MAX_HALVINGS = 60, MAX_NODES = 1000 };

/* An integrand that has fallen by this many nats counts no more. */
static const double NEGLIGIBLE = 19;
/* A smaller variance is as good as none. */
static const double LEAST_VARIANCE = 1e-16;

struct point {
    double f, height; /* the second is the log of the tilted density, less a constant */
    struct gp_density density;
};

static struct point point_at(const struct gp_observation *observation, struct gp_moments normal, double f) {
    struct point point = {.f = f, .density = observation->density(observation, f)};
    point.height = point.density.value - (f - normal.mean) * (f - normal.mean) / (2 * normal.variance);
    return point;
}

/* Newton's method, with steps halved until they gain. The mode only centres the rule, so it may be rough. */
static struct point find_mode(const struct gp_observation *observation, struct gp_moments normal) {
    static const double CLOSE = 0.05; /* squared, in deviations */
    double share = normal.variance / (normal.variance + observation->alone.variance);
    struct point best =
        point_at(observation, normal, normal.mean + share * (observation->alone.mean - normal.mean));
    for (size_t i = 0; i < MAX_NEWTON_STEPS; i++) {
        double slope = best.density.slope - (best.f - normal.mean) / normal.variance;
        double step = slope / (best.density.curvature + 1 / normal.variance);
        if (!(step * slope > CLOSE))
            break;
        struct point next = point_at(observation, normal, best.f + step);
        for (size_t halvings = 0; !(next.height >= best.height) && halvings < MAX_HALVINGS; halvings++)
            next = point_at(observation, normal, (best.f + next.f) / 2);
        best = next;
    }
    return best;
}

/* Weighted sums, of differences from the mode. */
struct sums {
    double mass, gap, square, slope, product, by_shape;
};

static void add_point(struct sums *sums, const struct point *mode, const struct point *point) {
    double weight = exp(point->height - mode->height), gap = point->f - mode->f,
           slope = point->density.slope - mode->density.slope;
    sums->mass += weight;
    sums->gap += weight * gap;
    sums->square += weight * gap * gap;
    sums->slope += weight * slope;
    sums->product += weight * gap * slope;
    sums->by_shape += weight * point->density.by_shape;
}

/* The trapezoidal rule, outwards from the mode. Its step suits the width there, and also the unit scale on
 * which these likelihoods can fall away on one side. By parts, the precision gained is minus the slope of the
 * regression of the likelihood's derivative on f, which unlike a difference of precisions does not cancel. */
struct gp_tilted gp_tilt(const struct gp_observation *observation, struct gp_moments normal) {
    static const double WIDTHS_A_STEP = 0.9, LONGEST_STEP = 0.6, MOST_STEPS_A_WIDTH = 50;
    normal.variance = fmax(normal.variance, LEAST_VARIANCE);
    struct point mode = find_mode(observation, normal);
    double width = 1 / sqrt(mode.density.curvature + 1 / normal.variance);
    double step = fmax(fmin(WIDTHS_A_STEP * width, LONGEST_STEP), width / MOST_STEPS_A_WIDTH);
    struct sums sums = {.mass = 1, .by_shape = mode.density.by_shape};
    for (int side = -1; side <= 1; side += 2) {
        for (int i = 1; i <= MAX_NODES; i++) {
            struct point point = point_at(observation, normal, mode.f + side * i * step);
            if (!(point.height > mode.height - NEGLIGIBLE))
                break;
            add_point(&sums, &mode, &point);
        }
    }
    double gap = sums.gap / sums.mass, slope = sums.slope / sums.mass;
    double variance = sums.square / sums.mass - gap * gap;
    return (struct gp_tilted){.log_mass = observation->constant + mode.height +
                                          log(sums.mass * step / sqrt(2 * M_PI * normal.variance)),
                              .moments = {mode.f + gap, variance},
                              .slope = mode.density.slope + slope,
                              .precision =
                                  variance > 0 ? (gap * slope - sums.product / sums.mass) / variance : 0,
                              .by_shape = observation->constant_by_shape + sums.by_shape / sums.mass};
}

/* Beyond this many deviations, a normal's tail is taken as 0. */
static const double NORMAL_REACH = 7;

struct contest {
    const struct gp_observation *observation;
    double mode, peak; /* of t's density, and its log there */
    double mean, deviation, side;
    double mass, passed;
};

/* Adds the panel from `from` to `from + length`, by five-point Gauss-Legendre. */
static void add_panel(struct contest *c, double from, double length) {
    static const double NODES[] = {-0.906179845938664, -0.5384693101056831, 0, 0.5384693101056831,
                                   0.906179845938664};
    static const double WEIGHTS[] = {0.2369268850561891, 0.4786286704993665, 0.5688888888888889,
                                     0.4786286704993665, 0.2369268850561891};
    for (size_t i = 0; i < COUNT_OF(NODES); i++) {
        double t = from + length * (1 + NODES[i]) / 2, score = c->side * (t - c->mean) / c->deviation;
        double mass =
            fabs(length) * WEIGHTS[i] * exp(c->observation->density(c->observation, t).value - c->peak);
        c->mass += mass;
        c->passed += fabs(score) > NORMAL_REACH ? (score < 0) * mass : normal_above(score) * mass;
    }
}

/* A panel is short enough for t's density, and for the normal's step where that lies. */
static double panel_length(const struct contest *c, double t, const struct gp_density *density, int way) {
    static const double WIDTHS = 2, NATS = 6, GROWTH = 0.25;
    double own = fmin(fmin(WIDTHS / sqrt(density->curvature), NATS / fabs(density->slope)),
                      WIDTHS + GROWTH * fabs(t - c->mode));
    double ahead = way * (c->mean - t), reach = NORMAL_REACH * c->deviation;
    return ahead < -reach ? own : fmin(own, fmax(ahead - reach, WIDTHS * c->deviation));
}

double gp_passes(const struct gp_observation *observation, double mode, struct gp_moments normal,
                 double side) {
    static const double FAR = 25; /* nats */
    struct contest c = {.observation = observation,
                        .mode = mode,
                        .peak = observation->density(observation, mode).value,
                        .mean = normal.mean,
                        .deviation = sqrt(fmax(normal.variance, LEAST_VARIANCE)),
                        .side = side};
    for (int way = -1; way <= 1; way += 2) {
        double t = mode;
        for (size_t i = 0; i < MAX_NODES; i++) {
            struct gp_density density = observation->density(observation, t);
            if (!(density.value > c.peak - FAR))
                break;
            double length = way * panel_length(&c, t, &density, way);
            add_panel(&c, t, length);
            t += length;
        }
    }
    return c.passed / c.mass;
}
