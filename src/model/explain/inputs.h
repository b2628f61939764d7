/* What explanations take the inputs to be: independent, and each spread as in the rows. Any thread. */
#pragma once

#include "model/margin.h"
#include "model/predict.h"

/* Writes m points that fill that distribution evenly, for each of `sets` sets that are independent of one
 * another: m x d in each `points[set]`. A number is uniform within the model's `bounds` if it has them, or
 * within its own range if the rows look like a uniform design. */
void inputs_draw(const struct model *model, size_t m, size_t sets, double *const *points);

/* The median of each number, and the commonest level of each category. */
void inputs_typical(const struct model *model, double *point);

/* Whether the rows are a record in time, which is to be checked by forecasting: a date indexes them, or the
 * one input is evenly spaced. The search takes uneven curves for series too. */
bool inputs_find_time(const struct model *model, size_t *input);
