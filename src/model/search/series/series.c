/* Which candidates each set gets. The sets go through in slabs, which bounds the memory. */
#include "model/search/series/series.h"

#include "base/util.h"
#include "cl/workers.h"
#include "model/search/series/members.h"
#include "model/search/series/sampler.h"

#include <math.h>
#include <stdlib.h>

enum { CPU_SLAB = 64, GPU_SLAB = 384, MOST_CURVES = 8, MOST_DENSE_ROWS = 200 };

/* With fewer rows than these beyond the mean's terms, the plain model is as good as any. */
enum { LEAST_SPARE_ROWS = 3, LEAST_SPARE_CURVE_ROWS = 7 };

static const double SECONDS_PER_ROW = 1e-6;
static const double SMOOTH_LOG_ODDS = -0.7;
/* The share of noise in a smooth curve below which a still smoother kernel may gain much. */
static const double LITTLE_NOISE = 3e-3;

static const struct hypothesis NO_SEASON = {0};

struct slab {
    const struct search *search;
    struct search_set **sets;
    struct entry *entries;
};

static bool applies(const struct model_spec *spec, const struct columns *columns,
                    const struct gp_data *data) {
    return spec_allows_batches(&spec->gp) && gp_mean_terms(spec->gp.mean, data->d) <= GP_SCORE_MEAN_TERMS &&
           series_time_input(columns, data) != SIZE_MAX;
}

static bool prepare(struct gp_engine *engine, const struct model_spec *spec, const struct columns *columns,
                    const struct gp_data *data, struct error *err) {
    (void)columns;
    return gp_state_space_batch.prepare(gp_engine_device(engine), &spec->gp, data->n, data->d, err);
}

static bool enter(struct entry *entry, const struct search *search, enum base base,
                  const struct hypothesis *hypothesis, bool log_time) {
    const struct profile *profile = &entry->profile;
    struct candidate *candidate = &entry->candidates[entry->count++];
    series_candidate_make(candidate, search, profile, base, hypothesis, log_time);
    if (base == BASE_STEADY)
        candidate->log_prior += SERIES_PRIORS.steady;
    else if (profile->timed)
        candidate->log_prior +=
            base == BASE_DRIFT ? 0 : SERIES_PRIORS.timed_curve * fmin(((double)profile->rows.n - 5) / 10, 1);
    else
        candidate->log_prior += base == BASE_DRIFT && !hypothesis->count ? SERIES_PRIORS.untimed_drift : 0;
    candidate->log_prior += base == BASE_MATERN52 || base == BASE_RBF ? SMOOTH_LOG_ODDS : 0;
    candidate->log_prior += log_time ? profile->log_scale_odds : 0;
    return series_sampler_open(candidate);
}

/* A drift has no level of its own, so it needs an estimated mean. */
static bool list_candidates(struct entry *entry, const struct search *search) {
    const struct profile *profile = &entry->profile;
    bool drifts = search->spec->gp.mean != GP_MEAN_KNOWN;
    bool ok = (entry->candidates =
                   malloc((MOST_CURVES + profile->hypothesis_count) * sizeof *entry->candidates)) != NULL;
    for (int logs = 0; ok && logs <= (profile->log_x != NULL); logs++) {
        ok = enter(entry, search, BASE_MATERN32, &NO_SEASON, logs) &&
             enter(entry, search, BASE_MATERN52, &NO_SEASON, logs) &&
             (!drifts || enter(entry, search, BASE_DRIFT, &NO_SEASON, logs));
    }
    ok = ok && enter(entry, search, BASE_STEADY, &NO_SEASON, false);
    for (size_t i = 0; ok && i < profile->hypothesis_count; i++)
        ok = enter(entry, search, drifts ? BASE_DRIFT : BASE_MATERN32, &profile->hypotheses[i], false);
    return ok;
}

static bool open_entries(void *context, size_t first, size_t last) {
    const struct slab *slab = context;
    for (size_t e = first; e < last; e++) {
        struct entry *entry = &slab->entries[e];
        const struct gp_data *rows = &entry->profile.rows;
        if (!series_profile_open(&entry->profile, slab->search, slab->sets[e]))
            return false;
        size_t spare = entry->profile.timed ? LEAST_SPARE_ROWS : LEAST_SPARE_CURVE_ROWS;
        if (rows->n >= gp_mean_terms(slab->search->spec->gp.mean, rows->d) + spare &&
            !list_candidates(entry, slab->search))
            return false;
    }
    return true;
}

/* The squared exponential has no state-space form, so it is tried only where it is likely to win. */
static bool try_smoother(const struct search *search, struct entry *entry) {
    const struct candidate *leader = series_leader(entry);
    const struct gp_data *rows = &entry->profile.rows;
    double values[MOST_VALUES];
    if (!leader || leader->recipe.base != BASE_MATERN52 || rows->d > 1 || rows->n > MOST_DENSE_ROWS ||
        search->spec->gp.solver == GP_SOLVER_STATE_SPACE || clock_seconds() > search->deadline)
        return true;
    series_candidate_values(leader, leader->best.u, leader->best.scale, values);
    double noise = values[leader->value_count - 1] + (rows->noise ? rows->noise[0] : 0);
    double variance = leader->best.transform == 0 ? entry->profile.variance : values[CURVE];
    return noise > LITTLE_NOISE * variance || enter(entry, search, BASE_RBF, &NO_SEASON, leader->log_time) ||
           fail_memory(&search->call->run.error);
}

static void clear_entry(struct entry *entry) {
    for (size_t i = 0; i < entry->count; i++)
        series_sampler_clear(&entry->candidates[i]);
    free(entry->candidates);
    series_profile_clear(&entry->profile);
}

static bool search_slab(const struct search *search, struct form_cache *forms, size_t first, size_t count) {
    struct dev_run *run = &search->call->run;
    struct slab slab = {search, search->sets + first, calloc(count, sizeof *slab.entries)};
    if (!slab.entries)
        return fail_memory(&run->error);
    bool ok =
        dev_spread(run, count, SECONDS_PER_ROW * (double)(slab.sets[0]->data.n + 50), open_entries, &slab) &&
        series_select(search, slab.entries, count);
    for (size_t e = 0; ok && e < count; e++)
        ok = try_smoother(search, &slab.entries[e]);
    ok = ok && series_select(search, slab.entries, count);
    for (struct entry *entry = slab.entries; entry < slab.entries + count; entry++) {
        ok = ok && (!series_leader(entry) ||
                    (series_choose_members(search, forms, entry) && series_face_plain(search, entry)));
        clear_entry(entry);
    }
    free(slab.entries);
    return ok;
}

static bool run(const struct search *search) {
    size_t slab = dev_describe(search->call->run.device)->is_gpu ? GPU_SLAB : CPU_SLAB;
    struct form_cache forms = {0};
    bool ok = true;
    for (size_t first = 0; ok && first < search->count && clock_seconds() < search->deadline; first += slab)
        ok = search_slab(search, &forms, first, min_size(slab, search->count - first));
    free(forms.entries);
    return ok;
}

const struct search_kind series_search = {.applies = applies, .prepare = prepare, .run = run};
