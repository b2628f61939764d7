/* Transforms of y. A member's GP models z = transform(y). Any thread. */
#pragma once

#include <stdbool.h>

enum transform_type {
    TRANSFORM_NONE,
    TRANSFORM_LOG,
    TRANSFORM_LOGIT,
    TRANSFORM_BOX_COX,
    TRANSFORM_ARCSINE,
    TRANSFORM_TYPES
};

extern const char *const transform_names[TRANSFORM_TYPES];

struct transform {
    enum transform_type type;
    double power; /* of Box-Cox, z = (y^power - 1) / power; above 0 */
};

bool transform_allows(struct transform transform, double y);
/* Which y it allows, to finish "y must be ...". */
const char *transform_domain(struct transform transform);

double transform_forward(struct transform transform, double y);
/* log(dz/dy), which turns a log density of z into one of y. It is finite: at a y of 0 under Box-Cox it is 0,
 * and at either end of the arcsine's range it is that a thousandth further in. */
double transform_log_slope(struct transform transform, double y);
/* A small variance about y as one about z. */
double transform_noise(struct transform transform, double y, double variance);
/* Every z beyond the range of Box-Cox or the arcsine gives the nearest y that it allows. */
double transform_inverse(struct transform transform, double z);
