/* What each call of the batch makes of the filter's results: generalised least squares for the mean. */
#include "gp/solver/state_space/batch.h"

#include "base/util.h"
#include "cl/workers.h"
#include "gp/small.h"
#include "gp/solver/state_space/table.h"

#include <stdlib.h>
#include <string.h>

enum {
    MOST_MEAN_TERMS = GP_SCORE_MEAN_TERMS,
    MOST_ROWS = 16384, /* past this, the solver's chunks share the work better */
    /* Of one plan, which bounds its memory and keeps its offsets within 32 bits. */
    MOST_PROBLEMS = 1 << 18,
    MOST_RESULTS = 1 << 23,
};

static const double SECONDS_PER_RESULT = 3e-8;
/* A row without which the mean is not determined keeps no more than this share of its precision. */
static const double LEAST_SHARE = 1e-11;

struct ss_batch {
    struct gp_batch base;
    struct ss_sets sets;
    struct ss_table table; /* of the rows alone; made when first needed */
};

static bool applies(const struct gp_spec *shape, size_t n, size_t d) {
    struct ss_form form;
    if (n > MOST_ROWS || gp_mean_terms(shape->mean, d) > MOST_MEAN_TERMS ||
        shape->method == GP_METHOD_VECCHIA || shape->neighbors > 0 ||
        (shape->solver != GP_SOLVER_AUTO && shape->solver != GP_SOLVER_STATE_SPACE) ||
        shape->likelihood != GP_GAUSSIAN || ss_form_of(&form, &shape->kernel, d))
        return false;
    return !form.origin_matters && !(form.drifts && shape->mean == GP_MEAN_KNOWN);
}

static bool prepare(struct dev_device *device, const struct gp_spec *shape, size_t n, size_t d,
                    struct error *err) {
    (void)shape, (void)n, (void)d;
    struct ss_launch launch = {.rows = &(struct ss_rows){.width = 2}};
    launch.place = ss_runs_together(device, &launch) ? SS_ON_DEVICE_TOGETHER : SS_ON_DEVICE;
    return ss_prepare(device, &launch, err);
}

static void close_batch(struct gp_batch *base) {
    struct ss_batch *batch = (struct ss_batch *)base;
    ss_table_close(&batch->table);
    ss_sets_close(&batch->sets);
    free(batch);
}

static struct gp_batch *open_batch(struct dev_run *run, const struct gp_spec *shape,
                                   const struct gp_data *sets, size_t set_count) {
    struct ss_batch *batch = calloc(1, sizeof *batch);
    if (!batch) {
        (void)fail_memory(&run->error);
        return NULL;
    }
    batch->base.kind = &gp_state_space_batch;
    if (ss_sets_open(&batch->sets, run, shape, sets, set_count))
        return &batch->base;
    close_batch(&batch->base);
    return NULL;
}

/* One call, or a part of one. */
struct call {
    const struct ss_sets *sets;
    struct ss_table *table;
    struct ss_plan plan;
    struct gp_problems problems;
    const struct gp_points *points;
    size_t *firsts; /* of each problem's marginals */
    struct gp_scoring scoring;
    struct gp_score *scores;
    double *log_likelihood, *gradient;
    struct gp_marginals out;
};

/* The mean of one problem. */
struct estimate {
    const struct ss_set *set;
    size_t q;
    double factor[MOST_MEAN_TERMS * MOST_MEAN_TERMS]; /* of H' K^-1 H */
    double coefficients[MOST_MEAN_TERMS];
    struct gp_score score;
};

static bool estimate_mean(const struct call *call, size_t problem, struct estimate *mean) {
    size_t job = call->plan.job_of[problem], width = call->sets->width;
    mean->set = &call->sets->each[call->problems.sets[problem]];
    size_t q = mean->q = mean->set->trend.terms;
    mean->score =
        (struct gp_score){.log_determinant = INFINITY, .freedom = (double)mean->set->data->n - (double)q};
    if (job == SIZE_MAX || !mean->set->determined)
        return false;
    const double *record = call->plan.launch.by_job + job * (1 + SS_TRIANGLE(width));
    for (size_t a = 0; a < q; a++)
        memcpy(mean->factor + a * q, record + 1 + SS_TRIANGLE(a), (a + 1) * sizeof *record);
    memset(mean->coefficients, 0, q * sizeof *mean->coefficients);
    if (!isfinite(record[0]) || !small_cholesky(mean->factor, q, 1e-15))
        return false;
    for (size_t k = 0, column = width - mean->set->data->p; column < width; k++, column++) {
        const double *with_y = record + 1 + SS_TRIANGLE(column);
        if (!isfinite(with_y[column]))
            return false;
        memcpy(mean->coefficients, with_y, q * sizeof *with_y);
        small_solve(mean->factor, q, mean->coefficients);
        mean->score.misfits[k] =
            fmax(with_y[column] - small_dot(mean->coefficients, mean->coefficients, q), 0);
    }
    small_solve_transposed(mean->factor, q, mean->coefficients);
    mean->score.log_determinant = record[0];
    for (size_t a = 0; a < q; a++)
        mean->score.log_determinant += 2 * log(mean->factor[a * q + a]);
    return true;
}

/* The columns whose squares make up the likelihood's gradient: the residuals, and the whitened basis. */
static void set_mix(const struct estimate *mean, size_t width, double *mix) {
    mix[(width - 1) * width] = 1;
    for (size_t k = 0; k < mean->q; k++) {
        double column[MOST_MEAN_TERMS] = {0};
        column[k] = 1;
        small_solve_transposed(mean->factor, mean->q, column);
        mix[k * width] = -mean->coefficients[k];
        for (size_t a = 0; a < mean->q; a++)
            mix[a * width + 1 + k] = column[a];
    }
}

/* The filter's weights start at 1, which is then about the weight of the rows that go to estimate the mean.
 */
static struct gp_score normalised(struct gp_score score, const struct gp_data *data, double recency) {
    double n = (double)data->n, total = recency > 0 ? expm1(recency) / expm1(recency / n) : n;
    double scale = score.freedom / (total - (n - score.freedom));
    score.log_determinant *= scale;
    for (size_t k = 0; k < data->p; k++)
        score.misfits[k] *= scale;
    return score;
}

static bool collect_scores(void *context, size_t first, size_t last) {
    const struct call *call = context;
    size_t width = call->sets->width;
    struct estimate mean;
    for (size_t i = first; i < last; i++) {
        bool sound = estimate_mean(call, i, &mean);
        struct gp_score score = mean.score;
        if (call->scores)
            call->scores[i] =
                call->scoring.recency
                    ? normalised(score, mean.set->data, call->scoring.recency[call->problems.sets[i]])
                    : score;
        else
            call->log_likelihood[i] =
                -(score.log_determinant + score.misfits[0] + (double)mean.set->data->n * log(2 * M_PI)) / 2;
        if (!call->gradient)
            continue;
        double *mix = call->plan.numbers + call->plan.launch.number_count + i * width * width;
        memset(mix, 0, width * width * sizeof *mix);
        if (sound)
            set_mix(&mean, width, mix);
    }
    return true;
}

static bool differentiate(struct call *call, struct dev_run *run) {
    struct ss_launch *launch = &call->plan.launch;
    size_t width = call->sets->width, size = (size_t)call->sets->form.shape.values + 1;
    launch->smooth = true;
    launch->options |= SS_GRADIENT;
    launch->rank = width;
    launch->weight = 1;
    launch->number_count += call->problems.count * width * width;
    if (!ss_plan_run(&call->plan, run))
        return false;
    for (size_t i = 0; i < call->problems.count; i++) {
        double *gradient = call->gradient + i * size, sum = call->log_likelihood[i];
        for (size_t k = 0; isfinite(sum) && k < size; k++)
            sum += gradient[k] = launch->by_job[call->plan.job_of[i] * size + k];
        if (isfinite(sum)) {
            gradient[size - 1] *= call->problems.values[(i + 1) * size - 1];
        } else {
            call->log_likelihood[i] = -INFINITY;
            memset(gradient, 0, size * sizeof *gradient);
        }
    }
    return true;
}

static bool open_table(struct ss_batch *batch, struct dev_run *run) {
    if (batch->table.spans || ss_table_open(&batch->table, run, &batch->sets, NULL, NULL))
        return dev_ok(run);
    ss_table_close(&batch->table);
    batch->table = (struct ss_table){0};
    return false;
}

static struct gp_problems part_of(const struct ss_sets *sets, const struct gp_problems *problems,
                                  size_t first, size_t count) {
    size_t size = (size_t)sets->form.shape.values + 1;
    return (struct gp_problems){count, problems->sets + first, problems->values + first * size};
}

/* Fills those of the results that `all` has. */
static bool score(struct ss_batch *batch, struct dev_run *run, const struct call *all) {
    size_t size = (size_t)batch->sets.form.shape.values + 1, count = all->problems.count;
    for (size_t first = 0; first < count && open_table(batch, run); first += MOST_PROBLEMS) {
        struct call call = {
            .sets = &batch->sets,
            .problems = part_of(&batch->sets, &all->problems, first, min_size(MOST_PROBLEMS, count - first)),
            .scoring = all->scoring,
            .scores = all->scores ? all->scores + first : NULL,
            .log_likelihood = all->scores ? NULL : all->log_likelihood + first,
            .gradient = all->gradient ? all->gradient + first * size : NULL};
        struct ss_wanted wanted = {.problems = &call.problems,
                                   .gradient = call.gradient,
                                   .tolerance = all->scoring.tolerance,
                                   .recency = all->scoring.recency};
        if (ss_plan_make(&call.plan, run, call.sets, &batch->table, &wanted) &&
            ss_plan_run(&call.plan, run) &&
            dev_spread(run, call.problems.count, SECONDS_PER_RESULT, collect_scores, &call) && call.gradient)
            differentiate(&call, run);
        ss_plan_clear(&call.plan);
    }
    return dev_ok(run);
}

bool gp_state_space_scores(struct gp_batch *batch, struct dev_run *run, const struct gp_problems *problems,
                           struct gp_scoring scoring, struct gp_score *scores) {
    return score((struct ss_batch *)batch, run,
                 &(struct call){.problems = *problems, .scoring = scoring, .scores = scores});
}

static bool likelihood(struct gp_batch *batch, struct dev_run *run, const struct gp_problems *problems,
                       double *log_likelihood, double *gradient) {
    struct call call = {.problems = *problems, .scoring = {.tolerance = SS_FULL_ACCURACY}};
    call.log_likelihood = log_likelihood;
    call.gradient = gradient;
    return score((struct ss_batch *)batch, run, &call);
}

/* `record` is that of a point; see ss_smooth_job(). */
static void finish_point(const struct estimate *estimate, const double *x, const double *record, size_t width,
                         double *mean, double *variance) {
    const struct gp_trend *trend = &estimate->set->trend;
    double basis[MOST_MEAN_TERMS] = {0};
    size_t q = estimate->q;
    gp_trend_basis(trend, x, basis);
    *mean = record[width] + (q ? small_dot(basis, estimate->set->ordinary, q) : trend->known_mean);
    for (size_t a = 0; a < q; a++)
        basis[a] -= record[1 + a];
    *mean += small_dot(basis, estimate->coefficients, q);
    small_solve(estimate->factor, q, basis);
    *variance = fmax(record[0], 0) + small_dot(basis, basis, q);
}

static void finish_row(const struct estimate *estimate, double y, const double *record, size_t width,
                       double *mean, double *variance) {
    double solved[MOST_MEAN_TERMS] = {0};
    size_t q = estimate->q;
    memcpy(solved, record + 1, q * sizeof *solved);
    double residual = record[width] - small_dot(solved, estimate->coefficients, q);
    small_solve(estimate->factor, q, solved);
    double precision = record[0] - small_dot(solved, solved, q);
    *variance = precision > LEAST_SHARE * record[0] ? 1 / precision : NAN;
    *mean = y - residual * *variance;
}

static void collect_problem(const struct call *call, size_t problem) {
    size_t set = call->problems.sets[problem], width = call->sets->width, first = call->firsts[problem];
    const struct gp_data *data = call->sets->each[set].data;
    const struct ss_span *span = &call->table->spans[set];
    double *mean = call->out.mean + first, *variance = call->out.variance + first;
    struct estimate estimate;
    if (!estimate_mean(call, problem, &estimate)) {
        for (size_t i = 0; i < call->firsts[problem + 1] - first; i++)
            mean[i] = variance[i] = NAN;
        return;
    }
    const double *record =
        call->plan.launch.by_row + call->plan.jobs[call->plan.job_of[problem]].results * (width + 1);
    for (size_t at = span->first + span->skip; at < span->first + span->count; at++, record += width + 1) {
        size_t row = call->table->sources[at], point = row - data->n;
        if (!call->points)
            finish_row(&estimate, data->y[row], record, width, mean + row, variance + row);
        else if (row >= data->n)
            finish_point(&estimate, call->table->rows.x + at * data->d, record, width, mean + point,
                         variance + point);
    }
}

static bool collect_marginals(void *context, size_t first, size_t last) {
    for (size_t problem = first; problem < last; problem++)
        collect_problem(context, problem);
    return true;
}

static bool smooth(struct ss_batch *batch, struct dev_run *run, struct ss_table *table,
                   const struct gp_problems *problems, const struct gp_points *points,
                   const struct gp_marginals *out) {
    size_t *firsts = calloc(problems->count + 1, sizeof *firsts);
    if (!firsts)
        return fail_memory(&run->error);
    for (size_t first = 0, last = 0; first < problems->count && dev_ok(run); first = last) {
        size_t results = 0;
        for (; last < problems->count && last - first < MOST_PROBLEMS && results < MOST_RESULTS; last++) {
            size_t set = problems->sets[last];
            firsts[last + 1] = firsts[last] + (points ? points[set].m : batch->sets.each[set].data->n);
            results += (table->spans[set].count - table->spans[set].skip) * (batch->sets.width + 1);
        }
        struct call call = {.sets = &batch->sets,
                            .table = table,
                            .problems = part_of(&batch->sets, problems, first, last - first),
                            .points = points,
                            .firsts = firsts + first,
                            .out = *out};
        struct ss_wanted wanted = {.problems = &call.problems, .smooth = true, .tolerance = SS_FULL_ACCURACY};
        double seconds =
            SECONDS_PER_RESULT * (1 + (double)results / (double)((last - first) * (batch->sets.width + 1)));
        if (ss_plan_make(&call.plan, run, call.sets, table, &wanted) && ss_plan_run(&call.plan, run))
            dev_spread(run, last - first, seconds, collect_marginals, &call);
        ss_plan_clear(&call.plan);
    }
    free(firsts);
    return dev_ok(run);
}

static bool predict(struct gp_batch *base, struct dev_run *run, const struct gp_problems *problems,
                    const struct gp_points *points, const struct gp_marginals *out) {
    struct ss_batch *batch = (struct ss_batch *)base;
    struct ss_table table;
    bool ok = ss_table_open(&table, run, &batch->sets, problems, points) &&
              smooth(batch, run, &table, problems, points, out);
    ss_table_close(&table);
    return ok;
}

static bool leave_one_out(struct gp_batch *base, struct dev_run *run, const struct gp_problems *problems,
                          const struct gp_marginals *out) {
    struct ss_batch *batch = (struct ss_batch *)base;
    return open_table(batch, run) && smooth(batch, run, &batch->table, problems, NULL, out);
}

const struct gp_batch_kind gp_state_space_batch = {
    .applies = applies,
    .prepare = prepare,
    .open = open_batch,
    .close = close_batch,
    .likelihood = likelihood,
    .predict = predict,
    .leave_one_out = leave_one_out,
};
