/* Sets go through in slabs. Each is left out row by row under its leading Gaussian member, which for clean
 * data is all that this stage costs. */
#include "model/search/noise/noise.h"

#include "base/util.h"
#include "cl/workers.h"
#include "model/search/automatic.h"
#include "model/search/noise/continuous.h"
#include "model/search/noise/diagnose.h"
#include "model/search/noise/discrete.h"
#include "model/search/noise/isolate.h"
#include "model/search/noise/outliers.h"

#include <stdlib.h>

enum { FEWEST_ROWS = 8, SLAB_DOUBLES = 1 << 21 };

/* The gains, in nats, from which a likelihood is worth a fit. */
static const double WORTH_HEAVY = 6, WORTH_UNEVEN = 3;

struct slab {
    const struct search *search;
    size_t count;
    struct noise_trial *trials;
    /* Room for as many: */
    struct noise_trial **chosen;
    struct search_set **sets;
    struct held_out **leaders;
};

/* Whether the request leaves the likelihood to this stage. A noise or a mean in y's units would mean
 * something else under another. */
static bool is_open(const struct search *search, const struct search_set *set) {
    const struct gp_spec *spec = &search->spec->gp;
    return !search->spec->likelihood_given && !spec->noise.fixed && !speaks_in_units(spec, &set->data);
}

static bool may_be_discrete(const struct search *search, const struct search_set *set) {
    return is_open(search, set) && search->spec->transform == TRANSFORM_NONE;
}

/* What is known of a set's y before any search. */
static enum gp_support known_support(const struct search *search, const struct search_set *set) {
    if (search->spec->likelihood_given)
        return gp_support_of(search->spec->gp.likelihood);
    if (set->data.exposure)
        return GP_COUNTS;
    return set->support == GP_BINARY && may_be_discrete(search, set) ? GP_BINARY : GP_REALS;
}

static size_t choose(const struct slab *slab, bool (*wanted)(const struct noise_trial *trial)) {
    size_t count = 0;
    for (struct noise_trial *trial = slab->trials; trial < slab->trials + slab->count; trial++) {
        if (trial->set->plain && wanted(trial))
            slab->chosen[count++] = trial;
    }
    return count;
}

static bool is_known_binary(const struct noise_trial *trial) {
    return known_support(trial->search, trial->set) == GP_BINARY;
}

static bool is_gaussian(const struct noise_trial *trial) {
    const struct mixture *mixture = &trial->set->mixture;
    return mixture->count > 0 && mixture->members->form->gp.likelihood == GP_GAUSSIAN;
}

static bool is_examined(const struct noise_trial *trial) {
    const struct search *search = trial->search;
    if (search->spec->likelihood_given)
        return is_gaussian(trial) && search->spec->gp.likelihood != GP_GAUSSIAN;
    return is_gaussian(trial) && is_open(search, trial->set) && trial->set->data.n >= FEWEST_ROWS &&
           clock_seconds() < search->deadline;
}

/* Where most rows have one value, such as 0, the others are the signal. */
static bool is_mostly_tied(const struct gp_data *data) {
    double value = 0, lead = 0, ties = 0;
    for (size_t i = 0; i < data->n; i++) { /* The majority vote of Boyer and Moore. */
        value = lead == 0 ? data->y[i] : value;
        lead += data->y[i] == value ? 1 : -1;
    }
    for (size_t i = 0; i < data->n; i++)
        ties += data->y[i] == value;
    return 2 * ties > (double)data->n;
}

static bool has_heavy_tails(const struct noise_trial *trial) {
    const struct diagnosis *diagnosis = &trial->diagnosis;
    return diagnosis->heavy_gain > fmax(diagnosis->uneven_gain, least_gain(trial, WORTH_HEAVY)) &&
           !is_mostly_tied(&trial->set->data);
}

static bool has_strays(const struct noise_trial *trial) {
    return (trial->diagnosis.gross || trial->diagnosis.dominated) &&
           (trial->search->spec->likelihood_given ? trial_must_use(trial, GP_STUDENT_T)
                                                  : !is_mostly_tied(&trial->set->data));
}

static bool is_for_counts(const struct noise_trial *trial) {
    const struct search *search = trial->search;
    return known_support(search, trial->set) == GP_COUNTS ||
           (trial->set->support == GP_COUNTS && may_be_discrete(search, trial->set) &&
            clock_seconds() < search->deadline && may_be_counts(trial));
}

static bool diagnose_each(void *trials, size_t first, size_t last) {
    for (size_t i = first; i < last; i++) {
        if (!diagnose_trial(((struct noise_trial **)trials)[i]))
            return false;
    }
    return true;
}

static bool hold_out_chosen(const struct slab *slab, size_t count) {
    for (size_t i = 0; i < count; i++) {
        slab->sets[i] = slab->chosen[i]->set;
        slab->leaders[i] = &slab->chosen[i]->leader;
    }
    return hold_out_leaders(slab->search, slab->sets, slab->leaders, count);
}

static bool examine(const struct slab *slab) {
    static const double CELL_SECONDS = 1e-6;
    size_t count = choose(slab, is_examined);
    const struct gp_data *first = &slab->trials->set->data;
    return hold_out_chosen(slab, count) &&
           dev_spread(&slab->search->call->run, count, CELL_SECONDS * (double)(first->n * first->d),
                      diagnose_each, (void *)slab->chosen);
}

/* Counts are then compared with the members that discount the strays. */
static bool is_robust_and_for_counts(const struct noise_trial *trial) {
    return trial->set->mixture.count > 0 && !is_gaussian(trial) && is_for_counts(trial);
}

/* Student's t would shave a peak or blur a step, so it needs wild rows that are mostly strays, or none. */
static bool has_features(const struct noise_trial *trial, bool *found) {
    bool *strays = calloc(trial->set->data.n, sizeof *strays);
    struct isolation isolation = {0};
    bool ok = (strays || fail_memory(&trial_run(trial)->error)) &&
              isolate_strays(trial->search, &trial->leader, strays, &isolation);
    *found = isolation.features > isolation.strays / 2;
    free(strays);
    return ok;
}

static bool try_continuous(struct noise_trial *trial) {
    const struct model_spec *request = trial->search->spec;
    if (!is_gaussian(trial) || !trial->leader.member.form)
        return true;
    if (request->likelihood_given)
        return try_likelihood(trial, request->gp.likelihood);
    if (!trial->leader.answer.mean || clock_seconds() > trial->search->deadline ||
        is_noiseless(&trial->leader))
        return true;
    bool features = false;
    if (has_heavy_tails(trial) &&
        (!has_features(trial, &features) || (!features && !try_likelihood(trial, GP_STUDENT_T))))
        return false;
    return features || !is_gaussian(trial) ||
           !(trial->diagnosis.uneven_gain > least_gain(trial, WORTH_UNEVEN)) ||
           try_likelihood(trial, GP_HETEROSCEDASTIC);
}

static bool run_slab(const struct slab *slab) {
    bool ok = examine(slab) && discount_strays(slab->chosen, choose(slab, has_strays)) &&
              hold_out_chosen(slab, choose(slab, is_robust_and_for_counts)) &&
              search_discrete(slab->chosen, choose(slab, is_for_counts), GP_COUNTS) &&
              search_discrete(slab->chosen, choose(slab, is_known_binary), GP_BINARY);
    for (size_t i = 0; i < slab->count; i++) {
        ok = ok && try_continuous(&slab->trials[i]);
        held_out_clear(&slab->trials[i].leader);
    }
    return ok;
}

static bool search_as_gaussian(const struct search *search, struct search_set **room) {
    struct model_spec spec = *search->spec;
    spec.gp = gaussian_spec(&spec.gp);
    struct search gaussian = *search;
    gaussian.spec = &spec;
    gaussian.sets = room;
    gaussian.count = 0;
    for (size_t i = 0; i < search->count; i++) {
        if (known_support(search, search->sets[i]) == GP_REALS)
            room[gaussian.count++] = search->sets[i];
    }
    return gaussian.count == 0 || automatic_search(&gaussian);
}

bool noise_search(const struct search *search) {
    struct slab slab = {.search = search,
                        .trials = calloc(search->count, sizeof *slab.trials),
                        .chosen = calloc(search->count, sizeof(struct noise_trial *)),
                        .sets = calloc(search->count, sizeof(struct search_set *)),
                        .leaders = calloc(search->count, sizeof(struct held_out *))};
    bool ok = ((slab.trials && slab.chosen && slab.sets && slab.leaders) ||
               fail_memory(&search->call->run.error)) &&
              search_as_gaussian(search, slab.sets);
    for (size_t next = 0; ok && next < search->count;) {
        search->call->progress.stage = "choosing the likelihood";
        slab.count = 0;
        for (size_t doubles = 0; next < search->count && doubles < SLAB_DOUBLES; next++) {
            slab.trials[slab.count++] = (struct noise_trial){.search = search, .set = search->sets[next]};
            doubles += search->sets[next]->data.n * (search->sets[next]->data.d + 4);
        }
        ok = run_slab(&slab);
    }
    free(slab.trials);
    free((void *)slab.chosen);
    free((void *)slab.sets);
    free((void *)slab.leaders);
    return ok;
}
