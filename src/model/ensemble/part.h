/* Some points of a query, all of one group, and what one output's members say of them. */
#pragma once

#include "model/ensemble/ask.h"
#include "model/opinion.h"
#include "model/prediction.h"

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
    struct inquiry *inquiries; /* the caller's; by version, then by member */
};

/* The most inquiries that part_open() makes. */
size_t part_inquiry_limit(const struct part *part);

/* Lists an inquiry in `inquiries` for each version and each member that can answer. Close it in any case. */
bool part_open(struct part *part, struct inquiry *inquiries, struct error *err);
void part_close(struct part *part);

/* The rest need the answers, and run on any thread. */

/* The shares of the inquiries at one point, which add up to 1. */
void part_weigh(const struct part *part, size_t point, double *weights);

/* What one inquiry's GP says of one point, and what its member then does. */
struct latent part_latent(const struct part *part, const struct inquiry *inquiry, size_t point);
struct opinion part_opinion(const struct part *part, const struct inquiry *inquiry, size_t point);
