#include "model/suggest/criteria.h"

#include "gp/likelihood/special.h"

/* From this many deviations out, series take over from erfc(). */
static const double FAR = 25;

/* Of a standard normal beyond t, over its density at t: the probability, and the expected excess. */
struct tail {
    double mills, excess;
};

static struct tail far_tail(double t) {
    double w = 1 / (t * t), excess = w * (1 - 3 * w * (1 - 5 * w * (1 - 7 * w * (1 - 9 * w))));
    return (struct tail){(1 - excess) / t, excess};
}

struct criterion log_improvement(double mean, double variance) {
    double deviation = sqrt(variance), t = mean / deviation;
    if (t > FAR) {
        struct tail tail = far_tail(t);
        return (struct criterion){log_normal_density(t, 1) + log(deviation * tail.excess),
                                  -tail.mills / (deviation * tail.excess), 0.5 / (variance * tail.excess)};
    }
    double density = normal_density(t), chance = normal_above(t), gain = deviation * (density - t * chance);
    return (struct criterion){log(gain), -chance / gain, 0.5 * density / (deviation * gain)};
}

struct criterion log_probability(double mean, double variance) {
    double deviation = sqrt(variance), t = mean / deviation, value, hazard;
    if (t > FAR) {
        hazard = 1 / far_tail(t).mills;
        value = log_normal_density(t, 1) - log(hazard);
    } else {
        double chance = normal_above(t);
        hazard = normal_density(t) / chance;
        value = log(chance);
    }
    return (struct criterion){value, -hazard / deviation, 0.5 * hazard * t / variance};
}
