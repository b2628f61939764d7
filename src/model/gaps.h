/* Missing inputs. Each is inferred from the row's other inputs through a Gaussian copula: the inputs' normal
 * scores are taken to be jointly normal. An inferred value lies within the range of those observed. A missing
 * category is a level of its own. Any thread. */
#pragma once

#include "gp/spec.h"

/* How many plausible versions of a point a prediction averages over. */
enum { GAP_DRAWS = 8 };

bool has_gaps(const double *x, size_t count);

struct imputer;

/* `levels` is as in a spec. */
struct imputer *imputer_new(const struct gp_data *data, const size_t *levels, struct error *err);
void imputer_free(struct imputer *imputer);

/* Replaces each NaN in m points by its conditional median. One thread at a time. */
void imputer_fill(struct imputer *imputer, double *x, size_t m);
/* Writes GAP_DRAWS versions of the m points, one after another, with the gaps drawn from their conditional
 * distribution. The draws depend on the point alone. One thread at a time. */
void imputer_draw(struct imputer *imputer, const double *x, size_t m, double *versions);
