/* Asking units, whether their members answer or their partners help. For the device's holder. */
#pragma once

#include "model/ensemble/members.h"

/* The one subquery that stands for all the members of a unit with a partner. Its member is the plain model,
 * for that is Gaussian and on the data's scales. */
static inline struct subquery partnered_subquery(struct unit *unit, size_t m, const double *x) {
    struct subquery subquery = unit_subquery(unit, unit->mixture.count, m, x);
    subquery.index = PARTNERED;
    return subquery;
}

/* As members_ask(). */
bool units_ask(struct gp_call *call, const struct model *model, const struct gp_query *wanted,
               struct subquery *subqueries, size_t count);
