/* Holding the members against the plain model. */
#include "base/util.h"
#include "model/search/series/members.h"
#include "model/search/tabular/tabular.h"

#include <math.h>

/* Past this many rows, the plain model of several inputs is slow to factor again. */
enum { MOST_DENSE_ROWS = 6000 };

/* In nats. The members are draws, and were weighed for forecasts, so they fall a little short of the best. */
static const double ALLOWANCE = 5, ALLOWANCE_PER_ROW = 0.002;

/* Of y itself, or NaN. */
static double log_likelihood(const struct search *search, const struct member *member,
                             const struct gp_data *data) {
    struct error *err = &search->call->run.error;
    struct gp_model *gp = member_gp(search->call, member, &search->spec->gp, search->columns, data);
    double sum = gp ? gp->log_marginal_likelihood : NAN;
    for (size_t i = 0; i < data->n; i++)
        sum += transform_log_slope(member_transform(member), data->y[i]);
    gp_model_free(gp);
    error_forgive(err);
    return sum;
}

static bool needs_facing(const struct search *search, const struct entry *entry) {
    const struct search_set *set = entry->profile.set;
    if (set->mixture.count == 0 || set->data.noise || search->spec->transform_given ||
        clock_seconds() > search->deadline)
        return false;
    /* A y that piles up at a bound has no density to compare. */
    if (entry->profile.transforms[0].type != TRANSFORM_NONE)
        return false;
    if (set->data.d > 1)
        return set->data.n <= MOST_DENSE_ROWS;
    return entry->profile.rows.n < set->data.n && series_leader(entry)->recipe.seasons == 0;
}

bool series_face_plain(const struct search *search, const struct entry *entry) {
    if (!needs_facing(search, entry))
        return true;
    struct search_set *set = entry->profile.set;
    struct member plain = {.form = search->plain_form, .values = (double *)set->plain};
    double own = log_likelihood(search, &set->mixture.members[set->mixture.count / 2], &set->data);
    double margin =
        ALLOWANCE + (set->data.d > 1 ? (double)set->data.d : 0) + ALLOWANCE_PER_ROW * (double)set->data.n;
    if (!dev_ok(&search->call->run) || !(log_likelihood(search, &plain, &set->data) > own + margin))
        return dev_ok(&search->call->run);
    mixture_clear(&set->mixture);
    set->summary[0] = '\0';
    struct search alone = *search;
    alone.count = 1;
    alone.sets = &set;
    return set->data.d == 1 || !tabular_search.applies(search->spec, search->columns, &set->data) ||
           tabular_search.run(&alone);
}
