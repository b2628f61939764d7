/* Small GPs that keep their factors on the device, and predict at the same points again and again, with
 * gradients. Each has a mean of zero, and one Matern or rbf kernel that reads all the inputs. */
#pragma once

#include "gp/engine.h"
#include "gp/spec.h"

#define GP_NO_ANCHOR SIZE_MAX

struct gp_member {
    const struct gp_spec *spec; /* completed */
    const double *values;       /* its flat parameters */
    struct gp_data data;        /* whose own noise, if any, is added to the spec's */
};

/* Those of f at m points, for one member after another. The arrays are the caller's. */
struct gp_slopes {
    double *mean, *variance;                   /* members x m */
    double *mean_gradient, *variance_gradient; /* members x m x d; or NULL */
};

struct gp_factored;

/* Any thread. Builds the program that opening will ask for. */
bool gp_factored_prepare(struct dev_device *device, const struct gp_kernel *kernel, struct error *err);

/* The members have the same inputs, and must outlive it. One that cannot be factored gets jitter. */
struct gp_factored *gp_factored_open(struct dev_run *run, const struct gp_member *members, size_t count);
void gp_factored_close(struct gp_factored *factored);

/* A member's posterior mean at one of its rows. */
double gp_factored_fitted(const struct gp_factored *factored, size_t member, size_t row);

/* Gives each member a row, or GP_NO_ANCHOR. An `anchored` prediction is then of f(x) less f at that row. */
void gp_factored_anchor(struct gp_factored *factored, struct dev_run *run, const size_t *rows);

bool gp_factored_predict(struct gp_factored *factored, struct dev_run *run, const double *x, size_t m,
                         bool anchored, const struct gp_slopes *out);
