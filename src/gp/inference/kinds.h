/* The ways to choose sites. */
#pragma once

#include "gp/inference/sites.h"

extern const struct gp_site_kind gp_propagated_sites, gp_robust_sites, gp_uneven_sites;
