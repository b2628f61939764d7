#include "gp/inference/sites.h"

#include "gp/inference/kinds.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const struct gp_site_kind *const KINDS[GP_LIKELIHOODS] = {
    [GP_HETEROSCEDASTIC] = &gp_uneven_sites,       [GP_STUDENT_T] = &gp_robust_sites,
    [GP_BERNOULLI] = &gp_propagated_sites,         [GP_POISSON] = &gp_propagated_sites,
    [GP_NEGATIVE_BINOMIAL] = &gp_propagated_sites,
};

struct gp_sites *gp_sites_open(const struct gp_spec *spec, const struct gp_data *data, struct error *err) {
    struct gp_sites *sites = malloc(sizeof *sites);
    if (!sites) {
        (void)fail_memory(err);
        return NULL;
    }
    *sites = (struct gp_sites){.kind = KINDS[spec->likelihood],
                               .spec = spec,
                               .data = data,
                               .sites = calloc(data->n, sizeof *sites->sites),
                               .proposed = calloc(data->n, sizeof *sites->proposed),
                               .cavities = calloc(data->n, sizeof *sites->cavities)};
    bool ok = ((sites->sites && sites->proposed && sites->cavities) || fail_memory(err)) &&
              gp_measure_bulk(&sites->bulk, data->y, data->n, err);
    sites->level = sites->bulk.median;
    if (ok && (!sites->kind->open || sites->kind->open(sites, err)))
        return sites;
    gp_sites_close(sites);
    return NULL;
}

void gp_sites_close(struct gp_sites *sites) {
    if (!sites)
        return;
    if (sites->state)
        sites->kind->close(sites);
    free(sites->sites);
    free(sites->proposed);
    free(sites->cavities);
    free(sites);
}

/* To second order, the divergence between the posteriors under the two sets of sites. Rows that move together
 * move f further than each would alone, but by no more than their sites' own noise allows. */
static double measure_proposal(const struct gp_sites *sites) {
    size_t n = sites->data->n;
    double typical = 0, sum = 0; /* the first is a precision */
    for (size_t i = 0; sites->level_precision > 0 && i < n; i++)
        typical += 1 / (sites->sites[i].noise * (double)n);
    for (size_t i = 0; i < n; i++) {
        struct gp_site from = sites->sites[i], to = sites->proposed[i];
        struct gp_moments f = gp_site_joined(from, sites->cavities[i]);
        double stiffer = 1 / to.noise - 1 / from.noise;
        double pull = (to.target - f.mean) / to.noise - (from.target - f.mean) / from.noise;
        double reach = 1 / (1 / from.noise + 1 / to.noise + typical);
        sum += (pull * pull + stiffer * f.variance * stiffer / 2) * fmax(reach, f.variance / 2);
    }
    return sum;
}

bool gp_sites_revise(struct gp_sites *sites, struct dev_run *run, const double *values) {
    sites->correction = sites->unsettled = 0;
    memset(sites->gradient, 0, sizeof sites->gradient);
    if (!sites->kind->revise(sites, run, values))
        return false;
    sites->unsettled += measure_proposal(sites);
    sites->revisions++;
    return true;
}

/* In the natural parameters. */
void gp_sites_accept(struct gp_sites *sites, const double *values, double share) {
    if (sites->kind->accept) {
        sites->kind->accept(sites, values, share);
        return;
    }
    for (size_t i = 0; i < sites->data->n; i++) {
        struct gp_site *site = &sites->sites[i], to = sites->proposed[i];
        double kept = (1 - share) / site->noise, noise = 1 / (kept + share / to.noise);
        *site = (struct gp_site){to.target + kept * noise * (site->target - to.target), noise};
    }
}

struct gp_outcome gp_sites_held_out(const struct gp_sites *sites, const double *values, size_t row) {
    struct gp_moments latent = sites->cavities[row];
    latent.mean += gp_log_exposure(sites->data->exposure, row);
    struct gp_outcome outcome = gp_outcome_at(gp_likelihood_kinds[sites->spec->likelihood], values, latent);
    if (sites->kind->noise_without)
        outcome.noise = sites->kind->noise_without(sites, values, row);
    return outcome;
}
