/* One data set as the search sees it. Any thread. */
#pragma once

#include "gp/solver/state_space/batch.h"
#include "model/search/search.h"
#include "model/search/series/seasons.h"

enum { MOST_TRANSFORMS = GP_SCORE_OUTPUTS, MOST_COVARIATES = 12 };

/* The input that is time, and how it is read. */
struct time_axis {
    double span;
    struct spacing spacing;
};

struct profile {
    struct search_set *set;
    size_t time;
    bool dates, even_months;
    bool timed; /* the input is likelier to be a time than the argument of a curve */
    struct time_axis axis;

    /* The rows that are scored, in order of time, as the GPs see them, with an output for each transform. A
     * long series has only some stretches here. */
    struct gp_data rows;
    double *first_y; /* the first of those outputs */
    size_t *sources; /* of each among the set's rows */
    double *log_x;   /* their inputs with time on a log scale, or NULL when that is not tried */
    struct time_axis log_axis;
    double log_scale_odds; /* the logarithm of the prior odds on that */

    struct transform transforms[MOST_TRANSFORMS];
    double log_priors[MOST_TRANSFORMS], log_slopes[MOST_TRANSFORMS]; /* the second is the mean log(dz/dy) */
    double rises[MOST_TRANSFORMS]; /* of each output's least-squares line, over the span */
    double variance;               /* of the first output */
    double recency;                /* see struct gp_scoring */
    bool rounded;                  /* every y is a whole number */
    bool free_scale;               /* nothing that the request gives depends on the overall variance */

    size_t hypothesis_count;
    struct hypothesis hypotheses[MOST_HYPOTHESES];
};

/* The input that indexes the rows, or SIZE_MAX when they are no series. */
size_t series_time_input(const struct columns *columns, const struct gp_data *data);

/* Leaves `rows.n` 0 for a set that has too little to search. False means out of memory. Clear it in any case.
 */
bool series_profile_open(struct profile *profile, const struct search *search, struct search_set *set);
void series_profile_clear(struct profile *profile);

/* The least length scale that a season may have, which bounds its harmonics, and its likeliest. */
double series_season_least_scale(const struct profile *profile, const struct hypothesis *hypothesis,
                                 size_t season);
double series_season_usual_scale(const struct profile *profile, const struct hypothesis *hypothesis,
                                 size_t season);
