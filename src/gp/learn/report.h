/* Writes what was learned into the model, with warnings about it. */
#pragma once

#include "gp/learn/objective.h"
#include "gp/model.h"

/* The model's `converged` is already set. */
bool learn_report(struct gp_model *model, struct learn_objective *objective);
