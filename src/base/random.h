/* A seeded generator (SplitMix64) that gives the same numbers everywhere. Not for secrets. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct random {
    uint64_t state; /* start it at the seed */
};

uint64_t random_bits(struct random *random);
size_t random_below(struct random *random, size_t limit);
double random_uniform(struct random *random); /* in (0, 1) */
double random_normal(struct random *random);
void random_normals(struct random *random, double *out, size_t count);

/* The z below which a standard normal falls with probability p, for 0 < p < 1. */
double normal_quantile(double p);
