#include "gp/likelihood/special.h"

/* The recurrence, then the asymptotic series. */
double digamma(double x) {
    static const double SERIES_FROM = 10;
    double sum = 0;
    while (x < SERIES_FROM) {
        sum -= 1 / x;
        x += 1;
    }
    double w = 1 / (x * x);
    return sum + log(x) - 0.5 / x - w * (1.0 / 12 - w * (1.0 / 120 - w * (1.0 / 252 - w / 240)));
}

/* Marsaglia and Tsang's method: the cube of a normal, with rejection. */
double random_gamma(struct random *random, double shape) {
    double boost = shape < 1 ? pow(random_uniform(random), 1 / shape) : 1;
    double d = shape + (shape < 1) - 1.0 / 3, c = 1 / sqrt(9 * d);
    for (;;) {
        double normal = random_normal(random), root = 1 + c * normal, cube = root * root * root;
        if (root > 0 && log(random_uniform(random)) < normal * normal / 2 + d * (1 - cube + log(cube)))
            return boost * d * cube;
    }
}

/* Counts arrivals until time `mean`. While much time is left, a gamma variable skips to an arrival that is
 * all but sure to come before the end; the rest is by inversion. */
double random_poisson(struct random *random, double mean) {
    static const double INVERTED_UP_TO = 64, MARGIN = 6, NO_SCATTER_FROM = 1e30;
    if (!(mean < NO_SCATTER_FROM))
        return mean;
    double count = 0;
    while (mean > INVERTED_UP_TO) {
        double arrivals = floor(mean - MARGIN * sqrt(mean));
        count += arrivals;
        mean = fmax(mean - random_gamma(random, arrivals), 0);
    }
    double term = exp(-mean), left = random_uniform(random) - term;
    for (size_t k = 1; left > 0 && term > 0; k++) {
        term *= mean / (double)k;
        left -= term;
        count++;
    }
    return count;
}
