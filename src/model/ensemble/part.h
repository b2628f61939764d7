/* Some points of a query, all of one group, and what one output's members say of them. */
#pragma once

#include "model/ensemble/ask.h"
#include "model/prediction.h"
#include "model/predictive.h"

struct part {
    const struct model *model;
    const struct model_query *query;
    size_t group, output;
    size_t m;
    const size_t *points; /* their places in the query */
    bool joint;           /* the points are predicted together, so a member must read them all */

    /* From part_open(): */
    size_t versions; /* of the points: GAP_DRAWS if they have gaps, else 1 */
    double *x;       /* versions x m x d */
    size_t count;
    struct subquery *subqueries; /* the caller's; by version, then by member */
};

/* The most subqueries that part_open() makes. */
size_t part_subquery_limit(const struct part *part);

/* Lists a subquery in `subqueries` for each version and each member that can answer. Close it in any case. */
bool part_open(struct part *part, struct subquery *subqueries, struct error *err);
void part_close(struct part *part);

/* The rest need the answers, and run on any thread. */

/* The shares of the subqueries at one point, which add up to 1. */
void part_weigh(const struct part *part, size_t point, double *weights);

/* What one subquery's GP says of one point, and what its member then does. */
struct latent part_latent(const struct part *part, const struct subquery *subquery, size_t point);
struct predictive part_predictive(const struct part *part, const struct subquery *subquery, size_t point);
