/* Learning the free parameters of one member that a request spells out. */
#pragma once

#include "gp/model.h"
#include "model/search/search.h"

/* On one data set, which may have several outputs. Returns the member's GP, and fills `out`, whose values are
 * the GP's own. */
struct gp_model *learn_member(const struct search *search, const struct model_spec *spec,
                              const struct gp_data *data, struct member *out);

/* On each of the search's sets. `out` starts as zeros, and its values are for free(). A set that has no
 * answer keeps NULL there and fails no other; `refusal` gets the first such reason. */
bool learn_members(const struct search *search, const struct model_spec *spec, struct member *out,
                   struct error *refusal);

/* The same, added to each set's mixture with this weight. There may be no sets. */
bool add_learned_members(const struct search *search, const struct model_spec *spec, double weight,
                         struct error *refusal);
