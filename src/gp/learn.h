/* Learning the parameters that a spec leaves free. */
#pragma once

#include "gp/model.h"

/* Sets the `values` of the free parameters, and the model's `output_variance` (allocated,
 * and all 1 or as given), `evaluations` and `converged`; adds to its warnings. The model's spec, data, solver
 * and neighbours are set. With `warm`, the present values are one more start. */
bool gp_learn(struct gp_call *call, struct gp_model *model, bool warm);
