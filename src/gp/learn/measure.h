/* The sizes of the data, to which priors, bounds and starts are scaled. Any thread. */
#pragma once

#include "cl/run.h"
#include "gp/spec.h"

struct learn_column {
    double low, range;
    double mean, variance;
    /* Of an input: its range, unless that is nearly all voids, as it is round a stray value or between far
     * clusters. It is then the range of the cluster with the most rows. */
    double occupied;
};

/* One column of `values`, which has n rows of `width`. */
struct learn_column learn_measure_column(const double *values, size_t n, size_t width);

/* The d inputs, on the heap; NULL is out of memory. `bounds`, if given, replace the ranges. One row has no
 * range, and takes its own size for it. */
struct learn_column *learn_measure_inputs(const struct gp_data *data, const double *bounds);

/* The extent of a geographic leaf's region, in km. */
double learn_measure_kilometres(const struct gp_kernel *leaf, const struct gp_data *data,
                                const struct learn_column *columns);

/* Variances of y, in the kernel's units. They differ only for a known mean, whose error the signal must
 * cover. */
struct learn_spread {
    double signal; /* about the model's mean */
    double noise;  /* about its own */
};

/* For a constant or known mean. Each is 0 when y does not vary in its way. */
struct learn_spread learn_measure_spread(const struct gp_spec *spec, const struct gp_data *data);

/* Narrows that to the spread about the least-squares trend, if the mean has one; 0 when that leaves only
 * rounding. Fails when the rows cannot determine the trend. `run` is for pausing, and may be NULL. */
bool learn_measure_about_trend(struct learn_spread *spread, const struct gp_spec *spec,
                               const struct gp_data *data, struct dev_run *run, struct error *err);

/* What stands in for a spread of 0. */
double learn_fallback_spread(const struct gp_spec *spec, const struct gp_data *data);
