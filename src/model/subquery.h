/* Asking a member about points or rows, on its own scale. For the device's holder. */
#pragma once

#include "gp/batch.h"
#include "gp/predict.h"
#include "model/member.h"

struct subquery {
    const struct member *member;
    const struct gp_data *data;        /* its rows, in the data's units */
    size_t m;                          /* points; for leave-one-out, rows */
    const double *x;                   /* m x d, in the data's units, with no gaps; unused by leave-one-out */
    const struct gp_batch_kind *batch; /* that is to answer it, or NULL */
    struct gp_prediction answer;

    /* The caller's own. */
    struct unit *unit;
    size_t index;
};

/* Gives means and variances to those that name a batch: at their points, or else of each row given the
 * others. One that does not factor stays unanswered. Neighbours in the list with the same rows, points and
 * form share work. */
void subquery_batches(struct dev_run *run, const struct columns *columns, bool has_points,
                      struct subquery *subqueries, size_t count);

/* Asks the member's own GP for what `wanted` does, whose points do not count. NULL is leave-one-out. */
void subquery_gp(struct gp_call *call, const struct columns *columns, const struct gp_query *wanted,
                 struct gp_model *gp, struct subquery *subquery);

void subqueries_free(struct subquery *subqueries, size_t count);
