/* Whether a spec's likelihood goes with the rest of it, and with its rows. Any thread. */
#pragma once

#include "gp/spec.h"

/* Part of gp_spec_complete(). */
bool gp_likelihood_complete(struct gp_spec *spec, const struct gp_data *data, struct error *err);

/* The index in y of the first value that the likelihood cannot give, or n x p. */
size_t gp_first_impossible(enum gp_likelihood_type likelihood, const struct gp_data *data);
/* Refuses that value, and names its row. */
bool gp_targets_check(enum gp_likelihood_type likelihood, const struct gp_data *data, struct error *err);
/* Of the exposures alone, which may be NULL. */
bool gp_exposures_check(const struct gp_data *data, struct error *err);
