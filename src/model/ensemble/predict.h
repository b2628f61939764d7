/* An ensemble's predictions and leave-one-out, as estimator.h has them. */
#pragma once

#include "model/ensemble/ensemble.h"

bool ensemble_check_query(const struct model *model, const struct model_query *query, struct error *err);
bool ensemble_predict(struct gp_call *call, struct model *model, const struct model_query *query,
                      struct model_prediction *out);
bool ensemble_leave_one_out(struct gp_call *call, struct model *model, struct gp_loo *out);
