/* The correlation between a model's outputs, for samples and `output_covariance`.
 *
 * It is learned from leave-one-out, which any kind of model has. Far from the data, outputs err together as
 * their predictable parts vary together; among the data, and in their noise, as their held-out errors do. A
 * query takes a blend of the two, by how large its variances are beside those of the held-out rows. */
#pragma once

#include "model/estimator.h"

/* The device's holder only. The estimator's prediction for a query with samples or `output_covariance`. */
bool predict_correlated(struct gp_call *call, struct model *model, const struct model_query *query,
                        struct model_prediction *out);
