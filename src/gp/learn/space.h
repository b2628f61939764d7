/* The free parameters as coordinates, u = log(value / centre), with their bounds and prior. Each centre is
 * in the data's units, so nothing else in learning depends on those. Any thread. */
#pragma once

#include "gp/learn/measure.h"

struct learn_axis {
    enum gp_role role;
    size_t index;     /* in the flat parameters */
    size_t leaf;      /* 0 for a likelihood's parameter */
    const char *name; /* as declared */
    double centre;
    double low, high;
    double below, above; /* the prior's standard deviation on each side of 0 */
    bool started;        /* by the user, at `start` */
    double start;
};

enum { LEARN_PERIODS = 12 };

struct learn_leaf {
    size_t first_scale, scales; /* its run of GP_ROLE_SCALE axes */
    size_t first_angle, angles; /* and of GP_ROLE_ANGLE axes */
    bool rotated;
    bool summed;         /* lies under a sum */
    bool ranked;         /* has length scales in the inputs' units, and no periodic factor */
    double dimensions;   /* inputs that vary */
    double cycles;       /* of a periodic leaf across the data, at its centre */
    size_t period_count; /* those that the data suggest for it, the likeliest first */
    double periods[LEARN_PERIODS];
};

struct learn_space {
    size_t count;
    struct learn_axis *axes;
    double *low, *high; /* the axes' bounds again, as the minimiser takes them */
    size_t value_count;
    double *values; /* the flat parameters, with the free ones at their centres */
    size_t leaf_count;
    struct learn_leaf leaves[GP_MAX_LEAVES];
    struct learn_spread spread; /* that the centres are scaled to */
    bool explained;             /* the mean alone gives y exactly */
    double jitter;              /* the least for an evaluation to use */
    bool find_jitter;           /* rather than reject a matrix that does not factor */
    bool closed_up; /* the length scales are centred as if some input had no voids (see measure.h) */
};

/* For a completed spec and its data. Clear the space whether or not these succeed. */
bool learn_space_open(struct learn_space *space, const struct gp_spec *spec, const struct gp_data *data,
                      struct error *err);
/* The same with the `spread` of y about its mean, which may be 0, already measured. With `whole_ranges`,
 * voids count towards the inputs' ranges. */
bool learn_space_build(struct learn_space *space, const struct gp_spec *spec, const struct gp_data *data,
                       struct learn_spread spread, bool whole_ranges, struct error *err);
void learn_space_clear(struct learn_space *space);

/* The flat parameters at `u`. */
void learn_space_values(const struct learn_space *space, const double *u, double *values);

/* Minus the log prior at `u`; adds its derivatives to `gradient` unless that is NULL. */
double learn_space_penalty(const struct learn_space *space, const double *u, double *gradient);

double learn_axis_clamp(const struct learn_axis *axis, double u);

/* How many cycles there are across the data when the period on axis `a` is at `u`. */
double learn_cycles(const struct learn_space *space, size_t a, double u);

/* Whether the user gave every axis a start. */
bool learn_space_all_started(const struct learn_space *space);
