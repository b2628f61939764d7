#include "base/random.h"

#include <math.h>

uint64_t random_bits(struct random *random) {
    uint64_t z = random->state += 0x9e3779b97f4a7c15U;
    z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9U;
    z = (z ^ z >> 27) * 0x94d049bb133111ebU;
    return z ^ z >> 31;
}

size_t random_below(struct random *random, size_t limit) {
    return (size_t)((unsigned __int128)random_bits(random) * limit >> 64);
}

double random_uniform(struct random *random) {
    return ((double)(random_bits(random) >> 12) + 0.5) * 0x1p-52;
}

/* The Box-Muller transform, which gives two for one logarithm. */
void random_normals(struct random *random, double *out, size_t count) {
    for (size_t i = 0; i < count; i += 2) {
        double radius = sqrt(-2 * log(random_uniform(random))), sine, cosine;
        sincos(2 * M_PI * random_uniform(random), &sine, &cosine);
        out[i] = radius * cosine;
        if (i + 1 < count)
            out[i + 1] = radius * sine;
    }
}

double random_normal(struct random *random) {
    double value;
    random_normals(random, &value, 1);
    return value;
}

/* Newton's method on the logarithm of the tail, which is concave, so it converges from any start. */
double normal_quantile(double p) {
    double tail = fmin(p, 1 - p), z = sqrt(-2 * log(2 * tail));
    for (int step = 0; step < 8; step++) {
        double reached = erfc(z / M_SQRT2) / 2, density = exp(-z * z / 2) / sqrt(2 * M_PI);
        z += log(reached / tail) * reached / density;
    }
    return p < 0.5 ? -z : z;
}
