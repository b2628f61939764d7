/* The free parameters as coordinates, u = log(value / centre), with their bounds and prior. Each centre is
 * in the data's units, so nothing else in learning depends on those. Any thread. */
#pragma once

#include "gp/learn/measure.h"

enum learn_role { LEARN_VARIANCE, LEARN_SCALE, LEARN_ALPHA, LEARN_PERIOD, LEARN_NOISE };

struct learn_axis {
    enum learn_role role;
    size_t index; /* in the flat parameters */
    size_t leaf;
    double centre;
    double low, high;
    double below, above; /* the prior's standard deviation on each side of 0 */
    bool started;        /* by the user, at `start` */
    double start;
};

struct learn_leaf {
    size_t first_scale, scales; /* its run of LEARN_SCALE axes */
    bool summed;                /* lies under a sum */
    bool ranked;                /* has length scales in the inputs' units, and no periodic factor */
    double dimensions;          /* inputs that vary */
    double cycles;              /* of a periodic leaf across the data */
};

struct learn_space {
    size_t count;
    struct learn_axis *axes;
    size_t value_count;
    double *values; /* the flat parameters, with the free ones at their centres */
    size_t leaf_count;
    struct learn_leaf leaves[GP_MAX_LEAVES];
    struct learn_spread spread; /* that the centres are scaled to */
};

/* Clear the space whether or not this succeeds. */
bool learn_space_build(struct learn_space *space, const struct gp_spec *spec, const struct gp_data *data,
                       struct learn_spread spread, struct error *err);
void learn_space_clear(struct learn_space *space);

/* The flat parameters at `u`. */
void learn_space_values(const struct learn_space *space, const double *u, double *values);

/* Minus the log prior at `u`; adds its derivatives to `gradient` unless that is NULL. */
double learn_space_penalty(const struct learn_space *space, const double *u, double *gradient);

double learn_axis_clamp(const struct learn_axis *axis, double u);
