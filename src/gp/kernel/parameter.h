/* Parameters: what a request says of one, and what its kernel or likelihood declares of it. Any thread. */
#pragma once

#include "base/error.h"

/* A positive number in the data's units. All zeros is "learned, with no steering". An angle, which has a
 * sign, is held as exp(radians), so that learning can work on the logarithm of every parameter alike. */
struct gp_parameter {
    bool fixed;
    double value;           /* when fixed */
    double start, min, max; /* steer learning; 0 when not given */
};

/* Learning centres a parameter by its role: a variance on the spread of y, a length scale on its input's
 * range, a period on its start, a shape on 1. */
enum gp_role { GP_ROLE_VARIANCE, GP_ROLE_SCALE, GP_ROLE_SHAPE, GP_ROLE_PERIOD, GP_ROLE_ANGLE, GP_ROLE_NOISE };

/* A normal prior on log(value / centre), and the default bounds. */
struct gp_prior {
    double low, high;    /* multiples of the centre */
    double below, above; /* the standard deviation on each side of it */
};

struct gp_declaration {
    const char *name;
    enum gp_role role;
    struct gp_prior prior;
    const struct gp_prior *in_a_sum; /* replaces `prior` in one term of several; may be NULL */
    double centre; /* of a parameter without units, or a noise as a share of the spread; otherwise 0 */
};

bool gp_parameter_check(const struct gp_parameter *parameter, const char *field, bool may_be_zero,
                        struct error *err);

/* A learned value, which rounding must not carry past a bound that the user gave. */
double gp_parameter_within_steering(const struct gp_parameter *parameter, double value);
