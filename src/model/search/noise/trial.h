/* One set on its way through the stage, and the steps that its parts share. Only the device's holder calls
 * these, and errors stick to the search's call. */
#pragma once

#include "model/search/search.h"
#include "model/subquery.h"

/* What a member makes of each of its rows, when the row is left out. Start it as zeros. */
struct held_out {
    struct member member;        /* with values of its own */
    struct gp_data seen;         /* the rows as its GP sees them */
    struct gp_prediction answer; /* as from subquery_gp(); no `mean` when there is none */
};

/* Of the standardised errors of a Gaussian member. Gains are in nats, over one normal distribution. */
struct diagnosis {
    double heavy_gain;  /* of Student's t */
    double uneven_gain; /* of a variance that depends on the inputs */
    bool gross;         /* a few wild errors make up much of the total */
    bool dominated;     /* one row has most of y's own sum of squares */
};

struct noise_trial {
    const struct search *search; /* with the request's spec */
    struct search_set *set;
    struct held_out leader; /* of the set's mixture */
    struct diagnosis diagnosis;
};

static inline struct dev_run *trial_run(const struct noise_trial *trial) {
    return &trial->search->call->run;
}

/* Whether the request names this likelihood. */
static inline bool trial_must_use(const struct noise_trial *trial, enum gp_likelihood_type likelihood) {
    return trial->search->spec->likelihood_given && trial->search->spec->gp.likelihood == likelihood;
}

/* Whether a fit of the set is so dear that the stage makes few: a table of many rows. */
bool is_costly(const struct search *search, const struct gp_data *data);

/* Any thread. Whether the member is of a series that wanders. */
bool is_a_walk(const struct member *member);
/* A walk with seasons. Its wild rows are holidays, storms and the like, which would bend the seasons. */
bool is_seasonal(const struct member *member);

/* Any thread. Of the members of the heaviest form, which may be draws, the one with the most middling values.
 */
const struct member *mixture_leader(const struct mixture *mixture);

/* Replaces what each of `outs` holds, for the leader of its set's mixture. They share launches. */
bool hold_out_leaders(const struct search *search, struct search_set *const *sets, struct held_out **outs,
                      size_t count);
/* The same for any one member. */
bool hold_out(const struct search *search, const struct member *member, const struct gp_data *data,
              struct held_out *out);
void held_out_clear(struct held_out *held_out);

/* Any thread. The distribution of the GP's value at each row, on the heap; NULL is out of memory. */
struct gp_moments *held_out_cavities(const struct held_out *held_out);

struct scores {
    double log_density;   /* of the rows' y, in the data's units */
    double squared_error; /* of their means, likewise */
};

/* Any thread. With `whole`, a continuous member's density is of the interval that rounds to y. */
struct scores held_out_scores(const struct held_out *held_out, const struct gp_data *data, bool whole);

/* The interval score of Gneiting and Raftery, of the rows' 95% intervals. Of many it takes some.
 */
double held_out_interval_score(struct dev_run *run, const struct held_out *held_out,
                               const struct gp_data *data);

/* Runs the Gaussian search, plain model and all, on other sets. Their y are not to be transformed unless
 * `transforms`. Either all of them have noise for each row, or none does. */
bool search_afresh(const struct search *search, struct search_set **sets, size_t count, bool transforms);
/* For a set that owns its rows. */
void search_set_clear(struct search_set *set);

/* Adds to the set's summary. */
void add_to_summary(struct search_set *set, const char *words);
