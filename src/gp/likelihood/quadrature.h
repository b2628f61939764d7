/* Integrals of a discrete likelihood against a normal f. Any thread. */
#pragma once

#include "gp/likelihood/likelihood.h"

/* Of the tilted distribution, which is p(y | f) N(f) normalised. */
struct gp_tilted {
    double log_mass; /* before normalising: the log probability of y */
    struct gp_moments moments;
    double slope;     /* the mean of the log likelihood's derivative by f */
    double precision; /* 1 / variance, less the normal's own */
    double by_shape;  /* of `log_mass`, by the logarithm of the shape */
};

struct gp_tilted gp_tilt(const struct gp_observation *observation, struct gp_moments normal);

/* Takes the observation's likelihood as the density of a variable t whose mode is `mode`, and gives the
 * probability that f lies above t when `side` is 1, and below it when that is -1. */
double gp_passes(const struct gp_observation *observation, double mode, struct gp_moments normal,
                 double side);
