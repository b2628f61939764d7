/* A likelihood that is not Gaussian is replaced, row by row, by a site: a Gaussian observation of f with a
 * target and a noise variance of its own. A solver takes those like any rows. In return, leaving each row out
 * gives its cavity, the normal distribution that the other rows have for its f, and from the cavities the
 * sites are revised. This file is that second half, which needs no solver.
 *
 * The log marginal likelihood is taken as that of the sites plus a correction. Once the sites have settled it
 * is stationary in them, so its gradient is found with the sites held. */
#pragma once

#include "cl/run.h"
#include "gp/inference/bulk.h"
#include "gp/spec.h"

struct gp_site {
    double target, noise;
};

struct gp_sites;

/* A way to choose the sites. `values` are the likelihood's own flat parameters. */
struct gp_site_kind {
    bool is_bound; /* a variational one, which settles slowly */
    /* May set `level` and `level_precision`, and make `state`. May be NULL. */
    bool (*open)(struct gp_sites *sites, struct error *err);
    /* Sets `sites`, knowing nothing of f. */
    void (*start)(struct gp_sites *sites, const double *values);
    /* From `sites` and their `cavities`, sets `proposed`, and adds to `correction` and `gradient`. */
    bool (*revise)(struct gp_sites *sites, struct dev_run *run, const double *values);

    /* The rest are for a kind with a state, and otherwise NULL. */

    /* Moves the state and `sites` a share of the way to what was proposed. */
    void (*accept)(struct gp_sites *sites, const double *values, double share);
    void (*close)(struct gp_sites *sites);
    /* The noise variance at a point; and at a row, had that row been left out. */
    double (*noise_at)(const struct gp_sites *sites, const double *values, const double *x);
    double (*noise_without)(const struct gp_sites *sites, const double *values, size_t row);
};

struct gp_sites {
    const struct gp_site_kind *kind;
    const struct gp_spec *spec;
    const struct gp_data *data; /* with one output */
    void *state;
    struct gp_bulk bulk; /* of y */

    /* A normal prior for the constant of an estimated mean; a precision of 0 is flat. */
    double level, level_precision;

    struct gp_site *sites, *proposed;
    struct gp_moments *cavities; /* the caller's to set */
    size_t revisions;            /* since the parameters last changed */

    /* As of the last revision: */
    double correction;
    double gradient[GP_MAX_LIKELIHOOD_PARAMETERS]; /* by the logarithm of each of the likelihood's values */
    double unsettled;                              /* about how many nats the proposal is from the sites */
};

/* Any thread. `spec` (completed) and `data` must outlive them. */
struct gp_sites *gp_sites_open(const struct gp_spec *spec, const struct gp_data *data, struct error *err);
/* Any thread; NULL is fine. */
void gp_sites_close(struct gp_sites *sites);

/* `run` is for pausing. Unless the likelihood is discrete it may be NULL, and then any thread may call. */
bool gp_sites_revise(struct gp_sites *sites, struct dev_run *run, const double *values);
/* Any thread. Moves the sites a share of the way to the proposed ones. */
void gp_sites_accept(struct gp_sites *sites, const double *values, double share);

/* Any thread. The distribution of a row's y, as predicted by the other rows. */
struct gp_outcome gp_sites_held_out(const struct gp_sites *sites, const double *values, size_t row);

/* The moments of f at a row, given its own site too. */
static inline struct gp_moments gp_site_joined(struct gp_site site, struct gp_moments cavity) {
    double gain = cavity.variance / (cavity.variance + site.noise);
    return (struct gp_moments){cavity.mean + gain * (site.target - cavity.mean), gain * site.noise};
}

/* The expected square of a site's target less f. */
static inline double gp_site_misfit(struct gp_site site, struct gp_moments cavity) {
    double kept = site.noise / (cavity.variance + site.noise), miss = kept * (site.target - cavity.mean);
    return miss * miss + kept * cavity.variance;
}
