#include "model/suggest/suggest.h"

#include "base/util.h"
#include "gp/batch.h"
#include "model/suggest/design.h"
#include "model/suggest/maximise.h"

#include <stdlib.h>
#include <string.h>

enum { LEAST_RESULTS = 2 /* for a model */, SHORTEST_START = 5, LONGEST_START = 10 };

/* Of the variance of the warped results: with less noise than this, they are taken as they stand. */
static const double NO_NOISE = 1e-5;
/* Repeats of a trial have the same mean, to within this. */
static const double ROUNDING = 1e-9;

struct advice {
    struct gp_call *call;
    const struct study *study;
    struct suggestions *out;
    struct untried untried;
    struct evidence evidence;
    struct surrogate_kernels kernels;
    struct acquisition acquisition;
};

bool suggest_prepare(struct gp_engine *engine, const struct study *study, struct error *err) {
    if (study->n < LEAST_RESULTS)
        return true;
    struct dev_device *device = gp_engine_device(engine);
    struct surrogate_kernels kernels;
    bool ok = surrogate_kernels_open(&kernels, study, err) &&
              gp_dense_batch.prepare(device, kernels.specs, study->n, study->d, err) &&
              gp_factored_prepare(device, &kernels.specs->kernel, err);
    surrogate_kernels_clear(&kernels);
    return ok;
}

static size_t model_rows(const struct study *study) {
    return min_size(study->n + study->count, ACQUISITION_ROWS);
}

double suggest_seconds(struct gp_engine *engine, const struct study *study) {
    const double evaluations = 200, points = 6000, launches = 1e-3;
    double n = (double)model_rows(study), count = (double)study->count, pair = 120 + 8 * (double)study->d;
    double flops =
        (double)(1 + study->constraint_count) * n * (n + pair) * (evaluations * n + points * count);
    return launches * (1 + count) + 3 * flops / dev_describe(gp_engine_device(engine))->flops;
}

size_t suggest_bytes(const struct study *study) {
    const size_t fixed = 8 << 20, each_trial = 64;
    size_t surrogates = 2 + study->constraint_count;
    return fixed + each_trial * study->n +
           surrogates * model_rows(study) * (SURROGATE_MEMBERS + 1) * (study->d + 4) * sizeof(double);
}

/* Whether the models know enough to choose. An emulator with more trials than they hold is better served by
 * filling the gaps among all of them. */
static bool is_informed(const struct advice *advice) {
    const struct study *study = advice->study;
    const struct warp *warp = &advice->acquisition.surrogates->warp;
    size_t start = min_size(max_size(study->d + 2, SHORTEST_START), LONGEST_START);
    size_t done = advice->evidence.done;
    return done >= LEAST_RESULTS && done + advice->evidence.failure_count >= start &&
           (warp->low < warp->high || advice->acquisition.surrogate_count > 1) &&
           (study->goal != STUDY_EXPLORE || done <= EVIDENCE_ROWS);
}

static void choose_by_worth(struct advice *advice) {
    struct dev_run *run = &advice->call->run;
    struct untried *untried = &advice->untried;
    bool ok = acquisition_begin(&advice->acquisition, run);
    for (size_t i = 0; ok; i++) {
        ok = maximise_acquisition(run, &advice->acquisition, untried) && untried->chosen_count > i &&
             i + 1 < advice->study->count &&
             acquisition_expect(&advice->acquisition, run, untried->chosen + i * advice->study->d);
    }
}

static bool is_noisy(const struct advice *advice) {
    const struct surrogate *goal = advice->acquisition.surrogates;
    double level = 0;
    for (size_t k = 0; k < goal->count; k++)
        level += goal->members[k].weight * log(goal->members[k].noise_variance / NO_NOISE);
    return level > 0 && !advice->study->deterministic;
}

/* The feasible trial with the least loss, or with noise the least that the models expect. */
static size_t find_best(const struct advice *advice) {
    const struct study *study = advice->study;
    size_t best = NO_TRIAL;
    if (study->goal == STUDY_EXPLORE)
        return best;
    for (size_t i = 0; i < study->n; i++) {
        if (study_is_feasible(study, i) &&
            (best == NO_TRIAL || study_loss(study, i) < study_loss(study, best)))
            best = i;
    }
    double least = INFINITY;
    for (size_t row = 0, rows = is_noisy(advice) ? advice->evidence.result_count : 0; row < rows; row++) {
        double fitted = acquisition_fitted(&advice->acquisition, row);
        if (study_is_feasible(study, advice->evidence.results[row]) && fitted < least - ROUNDING) {
            least = fitted;
            best = advice->evidence.results[row];
        }
    }
    return best;
}

static void predict(struct advice *advice) {
    struct suggestions *out = advice->out;
    size_t d = advice->study->d, m = out->count;
    if (out->best != NO_TRIAL)
        memcpy(out->x + m++ * d, study_point(advice->study, out->best), d * sizeof(double));
    const struct warp *warp = &advice->acquisition.surrogates->warp;
    if (!acquisition_predict(&advice->acquisition, &advice->call->run, out->x, m, out->mean, out->variance))
        return;
    for (size_t i = 0; warp->low == warp->high && i < m; i++) {
        out->mean[i] = study_result(advice->study, advice->evidence.results[0], 0);
        out->variance[i] = 0;
    }
}

static void warn(const struct advice *advice) {
    const struct study *study = advice->study;
    const struct evidence *evidence = &advice->evidence;
    struct suggestions *out = advice->out;
    if (out->count < study->count)
        warnings_add(&out->warnings, "space_exhausted",
                     "the space is used up: %zu of the %zu points asked for are left to try", out->count,
                     study->count);
    if (study->goal != STUDY_EXPLORE && evidence->done > 0 && out->best == NO_TRIAL)
        warnings_add(
            &out->warnings, "none_feasible",
            "no trial meets the constraints yet, so there is no best, and the search is for one that does");
    if (isfinite(evidence->penalty))
        warnings_add(
            &out->warnings, "penalties",
            "results of %g and worse are far from all the others, so they steer the search as failures do",
            study->goal == STUDY_MAXIMIZE ? -evidence->penalty : evidence->penalty);
    if (evidence->done > evidence->result_count)
        warnings_add(&out->warnings, "trials_thinned", "the models hold %zu of the %zu results",
                     evidence->result_count, evidence->done);
}

static void advise(struct advice *advice) {
    struct gp_call *call = advice->call;
    const struct study *study = advice->study;
    bool modelled = advice->evidence.done >= LEAST_RESULTS;
    if (modelled &&
        !(surrogate_kernels_open(&advice->kernels, study, &call->run.error) &&
          acquisition_open(&advice->acquisition, call, study, &advice->evidence, &advice->kernels)))
        return;
    if (is_informed(advice))
        choose_by_worth(advice);
    if (!design_fill(&call->run, &advice->untried, study->count))
        return;
    advice->out->count = advice->untried.chosen_count;
    advice->out->best = find_best(advice);
    if (modelled)
        predict(advice);
    warn(advice);
}

bool suggest(struct gp_call *call, const struct study *study, struct suggestions *out) {
    *out = (struct suggestions){.x = new_doubles((study->count + 1) * study->d), .best = NO_TRIAL};
    for (size_t i = 0; i < COUNT_OF(out->mean); i++)
        out->mean[i] = out->variance[i] = NAN;
    struct advice *advice = calloc(1, sizeof *advice);
    if (!advice)
        return fail_memory(&call->run.error);
    advice->call = call;
    advice->study = study;
    advice->out = out;
    gp_enter(call);
    if (out->x && untried_open(&advice->untried, study, out->x) && evidence_gather(&advice->evidence, study))
        advise(advice);
    else
        (void)fail_memory(&call->run.error);
    acquisition_close(&advice->acquisition);
    surrogate_kernels_clear(&advice->kernels);
    untried_close(&advice->untried);
    free(advice);
    return gp_leave(call);
}
