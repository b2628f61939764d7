/* Many small GPs at once. A batch holds data sets that share a shape of model; a problem is one of those sets
 * with a vector of parameters. Each call works on any number of problems in a few launches. Only the device's
 * holder calls these, and errors stick to the call. */
#pragma once

#include "gp/engine.h"
#include "gp/spec.h"

struct gp_problems {
    size_t count;
    const uint32_t *sets; /* the data set of each */
    const double *values; /* count x gp_spec_parameter_count(): the flat parameters of each */
};

struct gp_points {
    size_t m;
    const double *x; /* m x d */
};

/* Results for one problem after another, each with an entry for every point or row of its set. The arrays are
 * the caller's. A problem whose covariance is not positive definite gets NaN. */
struct gp_marginals {
    double *mean, *variance;
};

struct gp_batch;

/* A solver's batched form. */
struct gp_batch_kind {
    /* Any thread. Whether it takes this completed spec with up to n rows of d inputs in a set. */
    bool (*applies)(const struct gp_spec *shape, size_t n, size_t d);
    /* Any thread. Builds the programs that open() will ask for. */
    bool (*prepare)(struct dev_device *device, const struct gp_spec *shape, size_t n, size_t d,
                    struct error *err);
    /* Of `shape`, only the kernel's structure and the mean count. It and the sets, which have one output and
     * the same inputs, must outlive the batch. */
    struct gp_batch *(*open)(struct dev_run *run, const struct gp_spec *shape, const struct gp_data *sets,
                             size_t set_count);
    void (*close)(struct gp_batch *batch);

    /* The restricted log likelihood of each problem, or minus infinity; and unless `gradient` is NULL, its
     * derivatives by the logarithm of each value. */
    bool (*likelihood)(struct gp_batch *batch, struct dev_run *run, const struct gp_problems *problems,
                       double *log_likelihood, double *gradient);
    /* The posterior of the function, without noise, at `points[set]`. */
    bool (*predict)(struct gp_batch *batch, struct dev_run *run, const struct gp_problems *problems,
                    const struct gp_points *points, const struct gp_marginals *out);
    /* Each row predicted from the others, noise included. */
    bool (*leave_one_out)(struct gp_batch *batch, struct dev_run *run, const struct gp_problems *problems,
                          const struct gp_marginals *out);
};

/* The first member of each kind's own struct. */
struct gp_batch {
    const struct gp_batch_kind *kind;
};

/* Any thread. The first kind that applies, or NULL. */
const struct gp_batch_kind *gp_batch_kind_for(const struct gp_spec *shape, size_t n, size_t d);

/* The dense kind takes any kernel, and sets of up to this many rows. It keeps no factor between calls. */
enum { GP_DENSE_BATCH_ROWS = 512 };
extern const struct gp_batch_kind gp_dense_batch;

/* One data set to learn a spec's free parameters on. */
struct gp_learning {
    const struct gp_spec *spec; /* completed */
    const struct gp_data *data; /* with one output */
    double stretch;             /* the length scales' prior is centred this many times longer; 0 is 1 */
    double tolerance;           /* the gain, in nats, that is not worth a step; 0 takes that of gp_fit() */
    size_t draws;               /* from a normal approximation to the posterior, in opposite pairs */

    double *values;   /* the caller's, for the most probable flat parameters, and after them each draw's */
    double objective; /* the log posterior there, up to a constant */
    size_t evaluations;
    /* False leaves the set for gp_fit(): no batch takes it, it needs more starts than a batch makes, or it
     * has no answer. */
    bool done;
};

/* Learns them all in step, with the priors of gp_fit(). Their specs may differ only in their parameters and
 * bounds. Past the `deadline`, on clock_seconds(), each takes its best point so far. */
bool gp_batch_learn_each(struct gp_call *call, struct gp_learning *each, size_t count, double deadline);

/* The caller's arrays, with an entry for each set, as in struct gp_learning. */
struct gp_learned {
    double *values;
    bool *done;
};

/* The same for sets that share one spec. */
bool gp_batch_learn(struct gp_call *call, const struct gp_spec *spec, const struct gp_data *sets,
                    size_t count, double deadline, const struct gp_learned *out);
