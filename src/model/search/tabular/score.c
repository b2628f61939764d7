#include "model/search/tabular/score.h"

#include "base/util.h"
#include "cl/workers.h"
#include "gp/batch.h"
#include "gp/learn/measure.h"
#include "gp/predict.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    DRAW_ROWS = 160, /* up to this many, the parameters' uncertainty is worth its members */
    DRAWS = 16,
    STRETCHED_INPUTS = 4,
};

/* Among many inputs, the effects of real tables are gentler than the plain model's prior expects. */
static const double STRETCH = 2.7;
/* Nats that are not worth a step of learning. */
static const double TOLERANCE = 0.05;
/* Far from the data, a mean on a log scale may come to this many times the largest y. */
static const double MOST_OVERSHOOT = 3;
/* Length scales past this mean that the input was constant in a subset. */
static const double LONGEST_START = 1e50;
static const double SECONDS_PER_CELL = 2e-8;

/* A candidate while it is learned and scored. */
struct trial {
    struct candidate *candidate;
    struct gp_spec spec;
    struct gp_data data; /* as its GP sees them */
    double log_jacobian;
    bool learned;
    const double *mean, *variance; /* of each row, given the others */
};

/* Where the data say nothing, the mean of y is exp(mean of z + variance / 2) under a logarithm, and under a
 * root about a sixth of the y that is sqrt(3) deviations up. Left to itself, a smooth kernel takes a variance
 * hundreds of times that of z. */
static void limit_variances(struct trial *trial) {
    struct learn_column z = learn_measure_column(trial->data.y, trial->data.n, 1);
    struct transform transform = trial->candidate->design.transform;
    double highest = MOST_OVERSHOOT * transform_inverse(transform, z.low + z.range);
    double most = transform.type == TRANSFORM_LOG
                      ? 2 * (log(highest) - z.mean)
                      : pow(transform_forward(transform, 6 * highest) - z.mean, 2) / 3;
    const struct gp_kernel *leaves[GP_MAX_LEAVES];
    size_t count = gp_kernel_leaves(&trial->spec.kernel, leaves);
    for (size_t l = 0; l < count; l++) {
        if (!leaves[l]->variance.fixed)
            gp_leaf_parameter(leaves[l], 0)->max = most / (double)trial->candidate->design.terms;
    }
}

static void start_from(struct gp_spec *spec, const double *values) {
    for (size_t i = gp_spec_parameter_count(spec); i-- > 0;) {
        struct gp_parameter *parameter = gp_spec_parameter(spec, i);
        if (!parameter->fixed && values[i] < LONGEST_START)
            parameter->start = gp_parameter_within_steering(parameter, values[i]);
    }
}

static void steer(struct trial *trial, const struct member_form *form) {
    const struct candidate *candidate = trial->candidate;
    const struct contest *contest = candidate->contest;
    struct gp_spec *spec = &trial->spec;
    for (size_t i = 0; spec->bounds && i < 2 * trial->data.d; i++)
        spec->bounds[i] = form_input(form, contest->search->columns, i / 2, spec->bounds[i]);
    if (form->transform == TRANSFORM_LOG ||
        (form->transform == TRANSFORM_BOX_COX && candidate->design.transform.power < 0.5))
        limit_variances(trial);
    if (candidate->values)
        start_from(spec, candidate->values);
    if (!contest_has_all_rows(contest) || trial->data.n <= GP_DENSE_BATCH_ROWS) {
        spec->method = GP_METHOD_AUTO;
        spec->solver = GP_SOLVER_AUTO;
        spec->neighbors = 0;
    }
}

static bool open_trial(struct trial *trial) {
    struct candidate *candidate = trial->candidate;
    const struct contest *contest = candidate->contest;
    struct member_form form;
    struct error err;
    bool ok = design_form(contest, &candidate->design, &form, &err);
    trial->spec = form.gp;
    if (!ok || !form_data(&form, candidate->design.transform.power, contest->search->columns, contest->rows,
                          &trial->data, &trial->log_jacobian, &err))
        return false;
    steer(trial, &form);
    trial->learned = candidate->held;
    if (candidate->held)
        return true;
    candidate->width = gp_spec_parameter_count(&trial->spec);
    candidate->draws = contest_has_all_rows(contest) && trial->data.n <= DRAW_ROWS ? DRAWS : 0;
    free(candidate->values);
    if (!(candidate->values = new_doubles((1 + candidate->draws) * candidate->width)))
        return false;
    /* On few rows the plain model is learned again, for its draws or to meet the others on equal terms. */
    trial->learned = candidate->yardstick && form.transform == TRANSFORM_NONE && !form.log_inputs &&
                     trial->data.n > (contest_has_all_rows(contest) ? DRAW_ROWS : GP_DENSE_BATCH_ROWS);
    if (trial->learned)
        memcpy(candidate->values, contest->set->plain, candidate->width * sizeof(double));
    return true;
}

static bool open_trials(void *context, size_t first, size_t last) {
    for (size_t i = first; i < last; i++) {
        if (!open_trial((struct trial *)context + i))
            return false;
    }
    return true;
}

/* By the three-point Gauss-Hermite rule, which is close enough to compare errors by. */
static double mean_of_y(struct transform transform, double mean, double variance) {
    if (transform.type == TRANSFORM_NONE)
        return mean;
    double reach = sqrt(3 * variance);
    return (transform_inverse(transform, mean - reach) + 4 * transform_inverse(transform, mean) +
            transform_inverse(transform, mean + reach)) /
           6;
}

/* Of y, when z is normal. For a row at an end of y's range it is a probability. */
static double log_density(const struct candidate *candidate, double y, double miss, double mean,
                          double variance) {
    const struct contest *contest = candidate->contest;
    struct transform transform = candidate->design.transform;
    if (y > contest->low_edge && y < contest->high_edge)
        return transform_log_slope(transform, y) - (miss * miss / variance + log(2 * M_PI * variance)) / 2;
    double beyond = y <= contest->low_edge ? mean - transform_forward(transform, contest->low_edge)
                                           : transform_forward(transform, contest->high_edge) - mean;
    return log(erfc(beyond / sqrt(2 * variance)) / 2 + DBL_MIN);
}

/* Learning on the rows that are then left out flatters a candidate by about a nat for each parameter. The
 * candidate keeps waiting if a row has no density. */
static bool record_left_out(struct trial *trial) {
    struct candidate *candidate = trial->candidate;
    struct transform transform = candidate->design.transform;
    size_t n = trial->data.n;
    free(candidate->log_densities);
    if (!(candidate->log_densities = new_doubles(2 * n)))
        return false;
    candidate->means = candidate->log_densities + n;
    const double *y = candidate->contest->rows->y;
    double squares = 0;
    candidate->score = -(double)candidate->width;
    for (size_t i = 0; i < n; i++) {
        double miss = trial->data.y[i] - trial->mean[i], variance = trial->variance[i];
        candidate->log_densities[i] = log_density(candidate, y[i], miss, trial->mean[i], variance);
        candidate->means[i] = mean_of_y(transform, trial->mean[i], variance);
        candidate->score += candidate->log_densities[i];
        squares += (y[i] - candidate->means[i]) * (y[i] - candidate->means[i]);
    }
    candidate->unexplained = squares / (double)n / learn_measure_column(y, n, 1).variance;
    candidate->standing = isfinite(candidate->score + squares) ? CANDIDATE_SCORED : CANDIDATE_WAITING;
    return true;
}

static bool record_each(void *context, size_t first, size_t last) {
    for (struct trial *trial = (struct trial *)context + first; first < last; first++, trial++) {
        if (trial->mean && !record_left_out(trial))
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
        bool stretched = !trial->candidate->yardstick && trial->data.d >= STRETCHED_INPUTS;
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

static void score_model(struct gp_call *call, struct trial *trial, struct gp_model *model) {
    struct candidate *candidate = trial->candidate;
    if (model->method == GP_METHOD_VECCHIA) { /* The penalty is that of BIC. */
        double count = (double)(candidate->width + gp_mean_terms(model->spec.mean, model->data.d));
        candidate->score =
            model->log_marginal_likelihood + trial->log_jacobian - count * log((double)model->data.n) / 2;
        candidate->standing = CANDIDATE_SCORED;
        return;
    }
    struct gp_loo loo;
    if (gp_leave_one_out(call, model, &loo)) {
        struct trial seen = {candidate, .data = model->data, .mean = loo.mean, .variance = loo.variance};
        if (!record_left_out(&seen))
            (void)fail_memory(&call->run.error);
    }
    gp_loo_clear(&loo);
}

/* For more rows than a batch takes, and for a matrix that needs jitter. A candidate with no answer, or too
 * large for the device, is simply out. */
static void score_alone(const struct search *search, struct trial *trial) {
    struct candidate *candidate = trial->candidate;
    struct error *err = &search->call->run.error;
    if (trial->learned)
        gp_spec_fix(&trial->spec, candidate->values);
    if (isfinite(search->deadline))
        trial->spec.optimize.max_seconds = fmax(search->deadline - clock_seconds(), DBL_MIN);
    struct gp_progress progress = search->call->progress;
    struct gp_model *model = gp_fit(search->call, &trial->spec, &trial->data);
    if (model) {
        memcpy(candidate->values, model->values, candidate->width * sizeof(double));
        candidate->draws = 0;
        progress.evaluations += model->evaluations;
        score_model(search->call, trial, model);
    }
    gp_model_free(model);
    search->call->progress = progress;
    if (err->kind == ERROR_UNCOMPUTABLE || err->kind == ERROR_TOO_LARGE)
        *err = (struct error){0};
}

struct compilation {
    struct gp_engine *engine;
    const struct trial *trial;
};

/* A failure shows again when the program is needed. */
static bool compile(void *context, size_t first, size_t last) {
    const struct compilation *compilation = context;
    const struct trial *trial = compilation->trial;
    struct error err;
    (void)first;
    (void)last;
    if (in_batch(trial))
        gp_dense_batch.prepare(gp_engine_device(compilation->engine), &trial->spec, trial->data.n,
                               trial->data.d, &err);
    else
        gp_prepare(compilation->engine, &trial->spec, trial->data.n, &err);
    return true;
}

static void score_trials(const struct search *search, struct trial *trials, size_t count) {
    struct dev_run *run = &search->call->run;
    const struct gp_data *rows = trials->candidate->contest->rows;
    /* Compiling takes a second or none, and on a thread of its own it leaves the device to other calls. */
    if (dev_spread(run, count, SECONDS_PER_CELL * (double)(rows->n * (rows->d + 2)), open_trials, trials) &&
        dev_spread(run, 1, 1, compile, &(struct compilation){search->call->engine, trials})) {
        learn_together(search, trials, count);
        leave_out_together(run, trials, count);
    }
    for (struct trial *trial = trials; trial < trials + count; trial++) {
        struct candidate *candidate = trial->candidate;
        if (candidate->standing == CANDIDATE_WAITING && dev_ok(run) &&
            (candidate->yardstick || clock_seconds() < search->deadline))
            score_alone(search, trial);
        if (candidate->standing == CANDIDATE_WAITING)
            candidate->standing = CANDIDATE_OUT;
        gp_spec_clear(&trial->spec);
        gp_data_clear(&trial->data);
    }
}

/* The waiting candidates with the same GP as the first. One with many rows goes alone, for the memory's sake.
 */
static size_t gather(struct contest *contests, size_t count, struct trial *trials) {
    size_t taken = 0;
    for (struct contest *contest = contests; contest < contests + count; contest++) {
        bool large = contest->rows->n > GP_DENSE_BATCH_ROWS;
        for (struct candidate *candidate = contest->candidates;
             candidate < contest->candidates + contest->count; candidate++) {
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

bool contests_score(const struct search *search, struct contest *contests, size_t count) {
    struct dev_run *run = &search->call->run;
    struct trial *trials = malloc(count * MOST_CANDIDATES * sizeof *trials);
    if (!trials)
        return fail_memory(&run->error);
    for (size_t taken; dev_ok(run) && (taken = gather(contests, count, trials)) > 0;)
        score_trials(search, trials, taken);
    free(trials);
    return dev_ok(run);
}
