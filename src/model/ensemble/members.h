/* Asking members about points and rows, on their own scale: many small ones in one batch, and the others each
 * through a GP of its own. Only the device's holder calls a function that takes a gp_call. */
#pragma once

#include "model/ensemble/ensemble.h"

/* One member of a unit at some points. */
struct inquiry {
    struct unit *unit;
    size_t index; /* for unit_member() */
    size_t m;
    const double *x; /* m x d, in the data's units, with no gaps; unused by leave-one-out */
    struct gp_prediction answer;
};

static inline const struct member *inquiry_member(const struct inquiry *inquiry) {
    return unit_member(inquiry->unit, inquiry->index);
}

/* Each answer gets the results that `wanted` asks for; its points do not count. A point that a member cannot
 * read gets a finite answer with no meaning. Neighbours in the list with the same unit, points and form share
 * work. */
bool members_predict(struct gp_call *call, const struct model *model, const struct gp_query *wanted,
                     struct inquiry *inquiries, size_t count);
/* Each answer gets the mean and variance of each row, predicted from the others. */
bool members_leave_one_out(struct gp_call *call, const struct model *model, struct inquiry *inquiries,
                           size_t count);
void inquiries_free(struct inquiry *inquiries, size_t count);

/* Makes the GPs of the members that are not asked in batches, so that a first prediction is as quick as any.
 * Those that `older` has for the unit's leading rows, if it is not NULL, are extended. */
bool members_ready(struct gp_call *call, const struct ensemble *ensemble, const struct columns *columns,
                   struct unit *unit, const struct unit *older);

/* Any thread. */
bool members_prepare(struct gp_engine *engine, const struct ensemble *ensemble, size_t added,
                     struct error *err);
double members_seconds(struct gp_engine *engine, const struct ensemble *ensemble, size_t points);
size_t members_cache_bytes(const struct ensemble *ensemble);
