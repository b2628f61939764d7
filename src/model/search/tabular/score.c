#include "model/search/tabular/score.h"

#include "base/util.h"
#include "cl/workers.h"
#include "gp/batch.h"
#include "gp/predict.h"
#include "model/search/tabular/trial.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { STRETCHED_INPUTS = 4 };

/* Among many inputs, the effects of real tables are gentler than the plain model's prior expects. */
static const double STRETCH = 2.7;
/* Nats that are not worth a step of learning: in a batch, and for each row of a larger set. */
static const double TOLERANCE = 0.05, TOLERANCE_A_ROW = 5e-4;
static const double SECONDS_PER_CELL = 2e-8;

static bool open_trials(void *context, size_t first, size_t last) {
    for (size_t i = first; i < last; i++) {
        if (!trial_open((struct trial *)context + i))
            return false;
    }
    return true;
}

static bool record_each(void *context, size_t first, size_t last) {
    for (struct trial *trial = (struct trial *)context + first; first < last; first++, trial++) {
        if (trial->mean && !trial_record(trial))
            return false;
    }
    return true;
}

static bool in_batch(const struct trial *trial) {
    return gp_dense_batch.applies(&trial->spec, trial->data.n, trial->data.d);
}

static void learn_together(const struct search *search, struct trial *trials, size_t count) {
    struct gp_learning *tasks = calloc(count, sizeof *tasks);
    size_t taken = 0;
    for (struct trial *trial = trials; tasks && trial < trials + count; trial++) {
        bool stretched = !trial->candidate->baseline && trial->data.d >= STRETCHED_INPUTS;
        if (!trial->learned)
            tasks[taken++] = (struct gp_learning){.spec = &trial->spec,
                                                  .data = &trial->data,
                                                  .stretch = stretched ? STRETCH : 1,
                                                  .tolerance = TOLERANCE,
                                                  .draws = trial->candidate->draws,
                                                  .values = trial->candidate->values};
    }
    if ((tasks || fail_memory(&search->call->run.error)) &&
        gp_batch_learn_each(search->call, tasks, taken, search->deadline)) {
        for (size_t i = 0, t = 0; i < count; i++)
            trials[i].learned = trials[i].learned || tasks[t++].done;
    }
    free(tasks);
}

static void leave_out_together(struct dev_run *run, struct trial *trials, size_t count) {
    size_t width = trials->candidate->width, rows = 0, taken = 0;
    for (size_t i = 0; i < count; i++)
        rows += trials[i].learned && in_batch(&trials[i]) ? trials[i].data.n : 0;
    struct gp_data *sets = calloc(count, sizeof *sets);
    uint32_t *numbers = calloc(count, sizeof *numbers);
    double *values = dev_host_room(run, count * width + 2 * rows);
    if (values && rows > 0 && ((sets && numbers) || fail_memory(&run->error))) {
        struct gp_marginals out = {values + count * width, values + count * width + rows};
        const struct gp_spec *shape = NULL;
        for (size_t i = 0, row = 0; i < count; i++) {
            struct trial *trial = &trials[i];
            if (!trial->learned || !in_batch(trial))
                continue;
            shape = &trial->spec;
            trial->mean = out.mean + row;
            trial->variance = out.variance + row;
            row += trial->data.n;
            memcpy(values + taken * width, trial->candidate->values, width * sizeof *values);
            sets[taken] = trial->data;
            numbers[taken] = (uint32_t)taken;
            taken++;
        }
        struct gp_batch *batch = gp_dense_batch.open(run, shape, sets, taken);
        if (batch) {
            gp_dense_batch.leave_one_out(batch, run, &(struct gp_problems){taken, numbers, values}, &out);
            gp_dense_batch.close(batch);
        }
        dev_spread(run, count, 4 * SECONDS_PER_CELL * (double)rows / (double)count, record_each, trials);
    }
    free(sets);
    free(numbers);
    free(values);
}

/* The penalty is that of BIC. */
static void score_by_likelihood(const struct trial *trial, const struct gp_model *model) {
    struct candidate *candidate = trial->candidate;
    double count = (double)(candidate->width + gp_mean_terms(model->spec.mean, model->data.d));
    double penalty = log((double)candidate->selection->rows->n) / 2;
    candidate->score = model->log_marginal_likelihood + trial->log_jacobian - count * penalty;
    candidate->standing = CANDIDATE_SCORED;
}

static void score_by_leaving_out(struct gp_call *call, struct candidate *candidate, struct gp_model *model) {
    struct gp_loo loo;
    if (gp_leave_one_out(call, model, &loo)) {
        struct trial seen = {candidate, .data = model->data, .mean = loo.mean, .variance = loo.variance};
        if (!trial_record(&seen))
            (void)fail_memory(&call->run.error);
    }
    gp_loo_clear(&loo);
}

/* For more rows than a batch takes, and for a matrix that needs jitter. A candidate with no answer, or too
 * large for the device, is simply out. */
static void score_alone(const struct search *search, struct trial *trial) {
    struct candidate *candidate = trial->candidate;
    const struct selection *selection = candidate->selection;
    bool by_likelihood = selection->by_vecchia && selection_has_all_rows(selection);
    if (by_likelihood && candidate->baseline && trial->learned && selection->set->plain_gp) {
        score_by_likelihood(trial, selection->set->plain_gp);
        return;
    }
    if (trial->learned)
        gp_spec_fix(&trial->spec, candidate->values);
    else
        trial->spec.optimize.tolerance = TOLERANCE_A_ROW;
    /* The solver that would learn is near enough for a comparison. */
    if (!by_likelihood && trial->data.n >= HUGE_ROWS)
        trial->spec.solver = gp_quickest_solver(search->call->engine, &trial->spec, trial->data.n);
    if (isfinite(search->deadline))
        trial->spec.optimize.max_seconds = fmax(search->deadline - clock_seconds(), DBL_MIN);
    struct gp_progress progress = search->call->progress;
    struct gp_model *model = gp_fit(search->call, &trial->spec, &trial->data);
    if (model) {
        memcpy(candidate->values, model->values, candidate->width * sizeof(double));
        candidate->draws = 0;
        progress.evaluations += model->evaluations;
        if (by_likelihood)
            score_by_likelihood(trial, model);
        else
            score_by_leaving_out(search->call, candidate, model);
    }
    gp_model_free(model);
    search->call->progress = progress;
    error_forgive(&search->call->run.error);
}

struct compilation {
    struct gp_engine *engine;
    const struct trial *trial;
};

/* A failure shows again when the program is needed. */
static void compile(void *context) {
    const struct compilation *compilation = context;
    const struct trial *trial = compilation->trial;
    struct error err;
    if (in_batch(trial))
        gp_dense_batch.prepare(gp_engine_device(compilation->engine), &trial->spec, trial->data.n,
                               trial->data.d, &err);
    else
        gp_prepare(compilation->engine, &trial->spec, trial->data.n, !trial->learned, &err);
}

static void score_trials(const struct search *search, struct trial *trials, size_t count) {
    struct dev_run *run = &search->call->run;
    const struct gp_data *rows = trials->candidate->selection->rows;
    /* Compiling takes a second or none, and on a thread of its own it leaves the device to other calls. */
    if (dev_spread(run, count, SECONDS_PER_CELL * (double)(rows->n * (rows->d + 2)), open_trials, trials) &&
        dev_aside(run, compile, &(struct compilation){search->call->engine, trials})) {
        learn_together(search, trials, count);
        leave_out_together(run, trials, count);
    }
    for (struct trial *trial = trials; trial < trials + count; trial++) {
        struct candidate *candidate = trial->candidate;
        if (candidate->standing == CANDIDATE_WAITING && dev_ok(run) &&
            (candidate->baseline || clock_seconds() < search->deadline))
            score_alone(search, trial);
        if (candidate->standing == CANDIDATE_WAITING)
            candidate->standing = CANDIDATE_OUT;
        trial_close(trial);
    }
}

/* The waiting candidates with the same GP as the first. One with many rows goes alone, for the memory's sake.
 */
static size_t gather(struct selection *selections, size_t count, struct trial *trials) {
    size_t taken = 0;
    for (struct selection *selection = selections; selection < selections + count; selection++) {
        bool large = selection->rows->n > GP_DENSE_BATCH_ROWS;
        for (struct candidate *candidate = selection->candidates;
             candidate < selection->candidates + selection->count; candidate++) {
            if (candidate->standing != CANDIDATE_WAITING ||
                (taken > 0 && (large || !design_has_same_gp(&candidate->design, &trials->candidate->design))))
                continue;
            trials[taken++] = (struct trial){.candidate = candidate};
            if (large)
                return taken;
        }
    }
    return taken;
}

bool selections_score(const struct search *search, struct selection *selections, size_t count) {
    struct dev_run *run = &search->call->run;
    struct trial *trials = malloc(count * MOST_CANDIDATES * sizeof *trials);
    if (!trials)
        return fail_memory(&run->error);
    for (size_t taken; dev_ok(run) && (taken = gather(selections, count, trials)) > 0;)
        score_trials(search, trials, taken);
    free(trials);
    return dev_ok(run);
}
