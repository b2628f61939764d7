/* What a user should know of a model's settled sites. Any thread. */
#pragma once

#include "gp/inference/sites.h"

void gp_sites_warn(const struct gp_sites *sites, struct warnings *warnings);
/* Whether a warning is one of those, which hold only for the rows that they were made for. */
bool gp_is_sites_warning(const struct warning *warning);
