/* What a model has learned, and how far to trust it. */
#pragma once

#include "model/predict.h"

/* For one output of a model without groups: `inputs` and `checks`. A new reference. */
json_t *model_explain(struct gp_call *call, struct model *model, size_t output);

/* Any thread. Of any of this folder's work. */
struct model_cost model_explain_cost(struct gp_engine *engine, struct model *model);
