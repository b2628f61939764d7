/* The automatic model: each data set goes to the search for its kind of data. */
#pragma once

#include "model/search/search.h"

/* Any thread. */
bool automatic_prepare(struct gp_engine *engine, const struct model_spec *spec, const struct columns *columns,
                       const struct gp_data *data, struct error *err);

/* For sets that have their plain model, and a Gaussian spec. Each of those is left with members, unless none
 * that the spec allows has an answer. */
bool automatic_search(const struct search *search);
