/* Some points of a query, all of one group, and what one output's members say of them. */
#pragma once

#include "model/ensemble/members.h"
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

/* What one inquiry says of one point. */
struct opinion {
    struct component latent;   /* the GP's value */
    double noise;              /* a variance, on the same scale */
    struct component observed; /* a new observation */
    struct component asked;    /* that or the expected observation, as the query asks */
};

struct opinion part_opinion(const struct part *part, const struct inquiry *inquiry, size_t point);
/* The same, if the GP's mean and variance there were `latent`. */
struct opinion part_opinion_at(const struct part *part, const struct inquiry *inquiry, size_t point,
                               struct moments latent);

/* The mean is always an observation's, so that it does not depend on include_noise. */
struct moments opinion_moments(const struct opinion *opinion);
