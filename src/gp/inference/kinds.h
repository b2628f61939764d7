/* The ways to choose sites. */
#pragma once

#include "cl/workers.h"
#include "gp/inference/sites.h"

extern const struct gp_site_kind gp_propagated_sites, gp_robust_sites, gp_uneven_sites;

static inline bool gp_sites_account(struct dev_run *run, double seconds) {
    return !run || dev_account_seconds(run, seconds);
}
