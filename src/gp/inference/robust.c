/* Student's t by a variational bound. Its density is the upper envelope of scaled normals, so each row keeps
 * its y as the target, and takes the noise whose normal gives the best bound. A row far from the others takes
 * a large one. Expectation propagation would need negative noise for such rows, which no solver takes. */
#include "gp/inference/kinds.h"
#include "gp/likelihood/special.h"

/* A row can be believed or discounted, and each may be a maximum of the bound. It takes the better during
 * this many revisions, and then stays, so that two rows that contradict each other cannot swap for ever. */
enum { FREE_REVISIONS = 6, STEPS = 6 };

struct student {
    double noise, degrees;
};

/* The part of the bound that depends on a row's noise. */
static double bound_at(struct student t, struct gp_site site, struct gp_moments cavity) {
    return log_normal_density(site.target - cavity.mean, cavity.variance + site.noise) -
           t.degrees * (log(site.noise) + t.noise / site.noise) / 2;
}

/* Each step raises the bound. */
static struct gp_site climb(struct student t, struct gp_site site, struct gp_moments cavity) {
    for (size_t i = 0; i < STEPS; i++)
        site.noise = (t.degrees * t.noise + gp_site_misfit(site, cavity)) / (t.degrees + 1);
    return site;
}

static struct gp_site best_site(struct student t, double y, struct gp_moments cavity) {
    double miss = y - cavity.mean, widest = t.noise + (miss * miss + cavity.variance) / (t.degrees + 1);
    struct gp_site believed = climb(t, (struct gp_site){y, t.noise}, cavity),
                   discounted = climb(t, (struct gp_site){y, widest}, cavity);
    bool distinct = discounted.noise > 2 * believed.noise;
    return distinct && bound_at(t, discounted, cavity) > bound_at(t, believed, cavity) ? discounted
                                                                                       : believed;
}

/* Only rows that lie far outside the bulk of y start out discounted. */
static void start(struct gp_sites *sites, const double *values) {
    static const double FAR = 50; /* deviations */
    const struct gp_data *data = sites->data;
    double limit = FAR * (sites->bulk.deviation + sqrt(values[0]));
    for (size_t i = 0; i < data->n; i++) {
        double miss = fabs(data->y[i] - sites->bulk.median);
        sites->sites[i] = (struct gp_site){data->y[i], miss > limit ? miss * miss : values[0]};
    }
}

static bool revise(struct gp_sites *sites, struct dev_run *run, const double *values) {
    static const double ROW_SECONDS = 1.5e-7;
    struct student t = {values[0], values[1]};
    double n = (double)sites->data->n, half = t.degrees / 2, log_ratios = 0, shares = 0;
    for (size_t i = 0; i < sites->data->n && dev_account_item(run, i, ROW_SECONDS); i++) {
        struct gp_site site = sites->sites[i];
        log_ratios += log(site.noise / t.noise);
        shares += t.noise / site.noise;
        sites->proposed[i] = sites->revisions < FREE_REVISIONS ? best_site(t, site.target, sites->cavities[i])
                                                               : climb(t, site, sites->cavities[i]);
    }
    double growth = log1p(1 / t.degrees);
    sites->correction =
        n * (log_gamma(half + 0.5) - log_gamma(half) - log(half) / 2 + (half + 0.5) * (1 - growth)) -
        half * (log_ratios + shares);
    sites->gradient[0] = half * (n - shares);
    sites->gradient[1] =
        half * (n * (digamma(half + 0.5) - digamma(half) - growth + 1) - log_ratios - shares);
    return gp_sites_account(run, 0);
}

const struct gp_site_kind gp_robust_sites = {.is_bound = true, .start = start, .revise = revise};
