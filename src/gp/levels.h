/* Levels of a category that arrive after a fit. Any thread. */
#pragma once

#include "gp/spec.h"

/* Before a refit: counts the new levels in `data`, and has the next completion give them places in each
 * learned correlation. Returns whether that changes the flat parameters. */
bool gp_admit_levels(struct gp_spec *spec, const struct gp_data *data);
