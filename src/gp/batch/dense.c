/* The dense batch: what each of its calls makes of the results of kernels/gp/batch/factor.cl. */
#include "gp/batch/jobs.h"
#include "gp/batch/program.h"

#include <math.h>
#include <stdlib.h>

extern const char embedded_kernels_gp_batch_dense_cl[];

/* Keeps the product of the pivots' mantissas, each below 2, within the range of a double. */
enum { MOST_TERMS = 128 };

struct dense_batch {
    struct gp_batch batch;
    struct dev_program *program;
    struct batch_sets sets;
};

static bool applies(const struct gp_spec *shape, size_t n, size_t d) {
    return n <= GP_DENSE_BATCH_ROWS && gp_mean_terms(shape->mean, d) <= MOST_TERMS &&
           shape->likelihood == GP_GAUSSIAN && shape->method != GP_METHOD_VECCHIA &&
           (shape->solver == GP_SOLVER_AUTO || shape->solver == GP_SOLVER_DENSE);
}

static bool prepare(struct dev_device *device, const struct gp_spec *shape, size_t n, size_t d,
                    struct error *err) {
    (void)n;
    (void)d;
    struct dev_program *program =
        batch_program(device, &shape->kernel, embedded_kernels_gp_batch_dense_cl, err);
    dev_program_release(program);
    return program != NULL;
}

static void close_dense(struct gp_batch *batch) {
    struct dense_batch *dense = (struct dense_batch *)batch;
    batch_sets_close(&dense->sets);
    dev_program_release(dense->program);
    free(dense);
}

static struct gp_batch *open_dense(struct dev_run *run, const struct gp_spec *shape,
                                   const struct gp_data *sets, size_t set_count) {
    struct dense_batch *dense = malloc(sizeof *dense);
    if (!dense) {
        (void)fail_memory(&run->error);
        return NULL;
    }
    *dense = (struct dense_batch){.batch = {&gp_dense_batch}};
    if (dev_ok(run) &&
        (dense->program =
             batch_program(run->device, &shape->kernel, embedded_kernels_gp_batch_dense_cl, &run->error)) &&
        batch_sets_open(&dense->sets, run, shape, sets, set_count))
        return &dense->batch;
    close_dense(&dense->batch);
    return NULL;
}

static bool run_work(struct gp_batch *batch, struct dev_run *run, const struct batch_work *work) {
    struct dense_batch *dense = (struct dense_batch *)batch;
    return batch_run(run, dense->program, &dense->sets, work);
}

struct likelihoods {
    double *values, *gradients;
};

static void collect_likelihood(const struct batch_sets *sets, const struct batch_job *job,
                               const double *results, const void *context) {
    const struct likelihoods *out = context;
    size_t noise = sets->covariance.values;
    double *gradient = out->gradients ? out->gradients + job->problem * (noise + 1) : NULL;
    bool sound = results != NULL;
    if (sound && gradient) {
        gp_covariance_fold_slots(&sets->covariance, results + BATCH_BY_SLOTS, gradient);
        gp_covariance_fold_angles(&sets->covariance, job->values, results + BATCH_BY_SLOTS, gradient);
        gradient[noise] = results[BATCH_BY_SLOTS + sets->covariance.slots] * job->values[noise];
        for (size_t i = 0; i <= noise; i++)
            sound &= isfinite(gradient[i]) != 0;
    }
    if (!sound) {
        out->values[job->problem] = -INFINITY;
        for (size_t i = 0; gradient && i <= noise; i++)
            gradient[i] = 0;
        return;
    }
    double log_determinant = log(results[BATCH_MANTISSA]) + results[BATCH_EXPONENT] * M_LN2;
    out->values[job->problem] =
        -(fmax(results[BATCH_MISFIT], 0) + log_determinant + (double)job->set->data->n * log(2 * M_PI)) / 2;
}

static bool likelihood(struct gp_batch *batch, struct dev_run *run, const struct gp_problems *problems,
                       double *log_likelihood, double *gradient) {
    struct likelihoods out;
    out.values = log_likelihood;
    out.gradients = gradient;
    return run_work(batch, run,
                    &(struct batch_work){.goal = gradient ? BATCH_GRADIENT : BATCH_LIKELIHOOD,
                                         .problems = problems,
                                         .collect = collect_likelihood,
                                         .context = &out});
}

struct row_result {
    double entry, squares;
};

static struct row_result row_result(const double *results, size_t i) {
    if (!results)
        return (struct row_result){NAN, NAN};
    const double *row = results + BATCH_BY_ROWS + batch_row_offset(i, 2);
    return (struct row_result){row[0], row[BATCH_TILE]};
}

static void collect_predictions(const struct batch_sets *sets, const struct batch_job *job,
                                const double *results, const void *context) {
    const struct gp_marginals *out = context;
    double *mean = out->mean + job->first, *variance = out->variance + job->first;
    batch_priors(sets, job->set, job->values, job->x, job->count, variance);
    for (size_t i = 0; i < job->count; i++) {
        struct row_result row = row_result(results, i);
        mean[i] = row.entry;
        variance[i] = row.squares > variance[i] ? 0 : variance[i] - row.squares;
    }
}

static bool predict(struct gp_batch *batch, struct dev_run *run, const struct gp_problems *problems,
                    const struct gp_points *points, const struct gp_marginals *out) {
    return run_work(batch, run,
                    &(struct batch_work){.goal = BATCH_PREDICT,
                                         .problems = problems,
                                         .points = points,
                                         .collect = collect_predictions,
                                         .context = out});
}

/* Row i's error is (P y)[i] / P[i][i] and its variance 1 / P[i][i]. A row without which the mean is not
 * determined has P[i][i] = 0, to rounding, and gets NaN. */
static void collect_left_out(const struct batch_sets *sets, const struct batch_job *job,
                             const double *results, const void *context) {
    const double least_share = 1e-11;
    const struct gp_marginals *out = context;
    const struct gp_data *data = job->set->data;
    double *mean = out->mean + job->first, *variance = out->variance + job->first;
    batch_priors(sets, job->set, job->values, data->x, data->n, variance);
    for (size_t i = 0; i < data->n; i++) {
        struct row_result row = row_result(results, i);
        double prior =
            variance[i] + job->values[sets->covariance.values] + (data->noise ? data->noise[i] : 0);
        variance[i] = row.squares * prior > least_share ? 1 / row.squares : NAN;
        mean[i] = data->y[i] - row.entry * variance[i];
    }
}

static bool leave_one_out(struct gp_batch *batch, struct dev_run *run, const struct gp_problems *problems,
                          const struct gp_marginals *out) {
    return run_work(
        batch, run,
        &(struct batch_work){
            .goal = BATCH_LEAVE_ONE_OUT, .problems = problems, .collect = collect_left_out, .context = out});
}

const struct gp_batch_kind gp_dense_batch = {
    .applies = applies,
    .prepare = prepare,
    .open = open_dense,
    .close = close_dense,
    .likelihood = likelihood,
    .predict = predict,
    .leave_one_out = leave_one_out,
};
