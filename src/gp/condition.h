/* Conditioning a model on its rows: the posterior at its own parameters. For the device's holder. */
#pragma once

#include "gp/cache.h"

/* Opens a posterior for the model and evaluates it, from the leading rows in `older`, on the same solver, if
 * that is not NULL. The caller sets the evaluation's options. */
struct gp_posterior *gp_condition(struct gp_call *call, const struct gp_model *model,
                                  const struct gp_posterior *older, struct gp_evaluation *evaluation);

/* The model's posterior, rebuilt if need be, and safe from eviction until gp_unpin(). */
struct gp_posterior *gp_pin(struct gp_call *call, struct gp_model *model);
