/* Asking members about points and rows, on their own scale: many small ones in one batch, and the others each
 * through a GP of its own. Only the device's holder calls a function that takes a gp_call. */
#pragma once

#include "model/ensemble/ensemble.h"
#include "model/subquery.h"

/* Of the member at `index`, as for unit_member(). */
static inline struct subquery unit_subquery(struct unit *unit, size_t index, size_t m, const double *x) {
    return (struct subquery){.member = unit_member(unit, index),
                             .data = &unit->data,
                             .m = m,
                             .x = x,
                             .unit = unit,
                             .index = index};
}

/* A subquery's `index` when it is not of a member; see ask.h. */
#define PARTNERED SIZE_MAX

/* Each that has no answer yet gets the results that `wanted` asks for; its points do not count. A point that
 * a member cannot read gets a finite answer with no meaning. With a NULL `wanted`, the results are for each
 * row, predicted from the others. */
bool members_ask(struct gp_call *call, const struct ensemble *ensemble, const struct columns *columns,
                 const struct gp_query *wanted, struct subquery *subqueries, size_t count);

/* Makes the GPs of the members that are not asked in batches, so that a first prediction is as quick as any.
 * Those that `older` has for the unit's leading rows, if it is not NULL, are extended. */
bool members_ready(struct gp_call *call, const struct ensemble *ensemble, const struct columns *columns,
                   struct unit *unit, const struct unit *older);

/* Any thread. */
bool members_prepare(struct gp_engine *engine, const struct ensemble *ensemble, size_t added,
                     struct error *err);
double members_seconds(struct gp_engine *engine, const struct ensemble *ensemble, size_t points);
size_t members_cache_bytes(const struct ensemble *ensemble);
