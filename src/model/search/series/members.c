#include "model/search/series/members.h"

#include "base/random.h"
#include "base/util.h"
#include "model/search/series/sampler.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Coprime with every number of members, so that it shuffles them. */
enum { STRIDE = 13 };
/* Past this many rows, members that would repeat the few good draws are not worth their cost. */
enum { SMALL_SET = 256 };

/* The rows at which the widening, and its deviation, have halved. */
static const double SHORT_SERIES = 30, LONG_SERIES = 400;
static const double ROUNDING_VARIANCE = 1.0 / 12;

struct form_key {
    struct recipe recipe;
    int transform, log_time, even_months;
};

struct form_entry {
    struct form_key key;
    const struct member_form *form;
};

static const struct member_form *add_form(const struct search *search, const struct candidate *candidate,
                                          struct form_key key) {
    struct error *err = &search->call->run.error;
    bool logs = true;
    struct member_form form = {.transform = (enum transform_type)key.transform,
                               .log_inputs = key.log_time ? &logs : search->spec->log_inputs,
                               .even_months = key.even_months};
    const struct member_form *own =
        series_candidate_spec(candidate, search, &form.gp, err)
            ? form_list_add(search->forms, &form, &candidate->profile->set->data, err)
            : NULL;
    gp_spec_clear(&form.gp);
    return own;
}

static const struct member_form *form_for(const struct search *search, struct form_cache *cache,
                                          const struct candidate *candidate, enum transform_type transform) {
    struct form_key key = {candidate->recipe, (int)transform, candidate->log_time,
                           candidate->profile->even_months};
    for (size_t i = 0; i < cache->count; i++) {
        if (memcmp(&cache->entries[i].key, &key, sizeof key) == 0)
            return cache->entries[i].form;
    }
    struct form_entry *entries = realloc(cache->entries, (cache->count + 1) * sizeof *entries);
    if (!entries) {
        (void)fail_memory(&search->call->run.error);
        return NULL;
    }
    cache->entries = entries;
    entries[cache->count] = (struct form_entry){key, add_form(search, candidate, key)};
    return entries[cache->count++].form;
}

/* As the rows grow, the posterior narrows and each member costs more. */
static size_t member_count(size_t n) {
    static const struct {
        size_t rows, members;
    } COUNTS[] = {{SMALL_SET, PARTICLES}, {1024, 16}, {4095, 8}, {16384, 3}};
    for (size_t i = 0; i < COUNT_OF(COUNTS); i++) {
        if (n <= COUNTS[i].rows)
            return COUNTS[i].members;
    }
    return 1;
}

/* The overall variance at one quantile of its posterior, which for a series is widened: its future is less
 * like its past than the model says. */
static double spread_scale(const struct candidate *candidate, double quantile) {
    if (!candidate->profile->free_scale)
        return 1;
    bool drifts = candidate->recipe.base == BASE_DRIFT && candidate->profile->timed;
    double inverse = 1 / candidate->freedom, fading = 1 / (1 + candidate->freedom / LONG_SERIES);
    double deviation =
        sqrt(2 * inverse * (1 + inverse) +
             (drifts ? fading * SERIES_PRIORS.scale_deviation * SERIES_PRIORS.scale_deviation : 0));
    return exp(inverse + (drifts ? SERIES_PRIORS.widening / (1 + candidate->freedom / SHORT_SERIES) : 0) +
               deviation * normal_quantile(quantile));
}

/* The variance that a long series' slope gains, as far as it shows a trend beyond its wandering. */
static double latent_slope(const struct profile *profile, const double *values, size_t transform) {
    static const double CLEAR_TREND = 3; /* times the variance of a rise by chance */
    double length = fmax((double)profile->set->data.n - SMALL_SET, 0),
           square = pow(profile->rises[transform], 2);
    double trending = square / (square + CLEAR_TREND * (values[WALK] * profile->axis.span + values[SWING]));
    return SERIES_PRIORS.latent_slope * trending * length / (length + SMALL_SET) * values[WALK] /
           values[SLOPE_TIME];
}

static bool add_member(const struct search *search, struct form_cache *forms,
                       const struct candidate *candidate, const struct particle *particle, double quantile) {
    double values[MOST_VALUES];
    struct transform transform = candidate->profile->transforms[particle->transform];
    struct member member = {form_for(search, forms, candidate, transform.type), 1, transform.power, values};
    series_candidate_values(candidate, particle->u, particle->scale * spread_scale(candidate, quantile),
                            values);
    const struct profile *profile = candidate->profile;
    if (candidate->recipe.base == BASE_DRIFT && profile->timed)
        values[SLOPE] += exp(normal_quantile(quantile)) * latent_slope(profile, values, particle->transform);
    double *noise = &values[candidate->value_count - 1];
    if (profile->rounded && profile->free_scale && candidate->scaled[candidate->value_count - 1])
        *noise = fmax(*noise, ROUNDING_VARIANCE * exp(2 * profile->log_slopes[particle->transform]));
    return member.form && mixture_add(&candidate->profile->set->mixture, &member, &search->call->run.error);
}

static bool is_plain(const struct candidate *candidate, const struct particle *particle) {
    const struct profile *profile = candidate->profile;
    return candidate->recipe.base == BASE_MATERN32 && candidate->recipe.seasons == 0 &&
           profile->rows.d == 1 && !candidate->log_time &&
           profile->transforms[particle->transform].type == TRANSFORM_NONE;
}

static size_t members_for(const struct candidate *leader) {
    size_t n = leader->profile->set->data.n, members = member_count(n);
    if (n <= SMALL_SET || leader->effective_draws >= 8)
        return members;
    return min_size(members, leader->effective_draws < 4 ? 3 : 8);
}

/* Systematic resampling of all the candidates' particles. Every other draw of the plain model's own form
 * gives its weight to the plain model. */
static bool draw_members(const struct search *search, struct form_cache *forms, const struct entry *entry,
                         size_t members) {
    const struct candidate *leader = series_leader(entry), *end = entry->candidates + entry->count;
    struct search_set *set = entry->profile.set;
    struct member plain = {.form = search->plain_form, .values = (double *)set->plain};
    bool shares = !set->data.noise && !search->spec->log_inputs;
    double total = 0, passed = 0;
    size_t placed = 0;
    for (const struct candidate *candidate = entry->candidates; candidate < end; candidate++)
        total += exp(log_posterior(candidate) - log_posterior(leader));
    for (const struct candidate *candidate = entry->candidates; candidate < end; candidate++) {
        double share = exp(log_posterior(candidate) - log_posterior(leader)) / total * (double)members;
        for (; placed < members && (double)placed + 0.5 < passed + share; placed++) {
            size_t index = (size_t)(((double)placed + 0.5 - passed) / share * PARTICLES);
            const struct particle *particle = &candidate->particles[min_size(index, PARTICLES - 1)];
            double quantile = ((double)(placed * STRIDE % members) + 0.5) / (double)members;
            if (shares && placed % 2 && is_plain(candidate, particle))
                plain.weight++;
            else if (!add_member(search, forms, candidate, particle, quantile))
                return false;
        }
        passed += share;
    }
    return plain.weight == 0 || mixture_add(&set->mixture, &plain, &search->call->run.error);
}

bool series_choose_members(const struct search *search, struct form_cache *forms, const struct entry *entry) {
    const struct candidate *leader = series_leader(entry);
    struct search_set *set = entry->profile.set;
    size_t members = members_for(leader);
    series_summarise(leader, search->columns, set->summary);
    if (entry->profile.rows.n < set->data.n && is_plain(leader, &leader->best) && !set->data.noise &&
        !search->spec->log_inputs)
        return true; /* The plain model was learned from all the rows. */
    return members == 1 ? add_member(search, forms, leader, &leader->best, 0.5)
                        : draw_members(search, forms, entry, members);
}
