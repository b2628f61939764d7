#include "gp/batch/jobs.h"

#include "base/util.h"
#include "cl/workers.h"
#include "gp/batch/program.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    GPU_GROUPS_IN_UNIT = 2, /* that run at once */
    POINTS_IN_JOB = 512,    /* each job factors again, which then adds a third at most */
    STEP_JOBS = 1 << 15,
    STEP_DOUBLES = 1 << 21,  /* of inputs and results */
    SMALL_SIZE = 136,        /* up to which a GPU gives a job one work-group */
    TILES_IN_GROUP = 64,     /* of a larger one */
    WORKSPACES_IN_MEMORY = 8 /* they take no more than this fraction of the budget */
};

/* Against the device's rate for large matrix products. */
static const double CPU_SLOWNESS = 1.5, GPU_SLOWNESS = 8;
static const double HOST_SECONDS_PER_DOUBLE = 4e-9;

/* As in kernels/gp/batch/dense.cl. */
enum { FILL = 1, FACTOR = 2, WEIGH = 4, CONTRACT = 8 };
struct device_job {
    int64_t rows, inputs, results;
    int32_t n, terms, m, groups;
};

/* The jobs of one launch. */
struct step {
    const struct batch_sets *sets;
    const struct batch_work *work;
    size_t stride;    /* of a job's parameters */
    bool shares_jobs; /* among work-groups */

    size_t next_problem, next_point, next_result;

    size_t count, capacity;
    struct batch_job *jobs;
    struct device_job *device_jobs;
    size_t input_count, result_count, matrix_room;
    double *inputs, *results;
    double flops;
};

static double job_flops(const struct step *step, double size, double m) {
    const struct gp_covariance *covariance = &step->sets->covariance;
    enum batch_goal goal = step->work->goal;
    double pair = 120.0 * (double)covariance->leaf_count + 8.0 * (double)covariance->slots;
    double cubes = goal == BATCH_GRADIENT ? 3 : goal == BATCH_LEAVE_ONE_OUT ? 2 : 1;
    return size * size * (size * cubes / 3 + pair * (goal == BATCH_GRADIENT ? 1.5 : 0.5)) +
           m * size * (size + pair);
}

/* Takes the next problem, or its next points. */
static struct batch_job take_job(struct step *step) {
    const struct batch_work *work = step->work;
    size_t problem = step->next_problem, s = work->problems->sets[problem];
    struct batch_job job = {.set = &step->sets->each[s],
                            .values = work->problems->values + problem * (step->sets->covariance.values + 1),
                            .problem = problem,
                            .first = step->next_result};
    if (work->goal == BATCH_LEAVE_ONE_OUT)
        job.count = job.set->data->n;
    if (work->goal == BATCH_PREDICT && work->points[s].m > 0) {
        job.count = min_size(work->points[s].m - step->next_point, POINTS_IN_JOB);
        job.x = work->points[s].x + step->next_point * step->sets->covariance.d;
        step->next_point = (step->next_point + job.count) % work->points[s].m;
    }
    step->next_result += job.count;
    step->next_problem += step->next_point == 0;
    return job;
}

static void add_job(struct step *step, struct batch_job job) {
    size_t n = job.set->data->n, terms = job.set->trend.terms, m = job.x ? job.count : 0;
    size_t size = round_up(n + terms + 1, BATCH_TILE), tiles = size / BATCH_TILE;
    size_t groups =
        step->shares_jobs && size > SMALL_SIZE ? divide_up(tiles * (tiles + 1) / 2, TILES_IN_GROUP) : 1;
    step->jobs[step->count] = job;
    step->device_jobs[step->count++] = (struct device_job){.rows = (int64_t)job.set->offset,
                                                           .inputs = (int64_t)step->input_count,
                                                           .results = (int64_t)step->result_count,
                                                           .n = (int32_t)n,
                                                           .terms = (int32_t)terms,
                                                           .m = (int32_t)m,
                                                           .groups = (int32_t)groups};
    step->input_count += step->stride + batch_rows_room(step->sets, job.set, m);
    step->result_count += step->work->goal == BATCH_GRADIENT
                              ? BATCH_BY_SLOTS + groups * (step->sets->covariance.slots + 1)
                              : BATCH_BY_ROWS + 2 * round_up(job.count, BATCH_TILE);
    size_t below = step->work->goal == BATCH_GRADIENT ? BATCH_TILE : round_up(m, BATCH_TILE);
    step->matrix_room = max_size(step->matrix_room, size * (1 + size + below));
    step->flops += job_flops(step, (double)size, (double)m);
}

/* A step keeps every work-group busy, and beyond that is as long as the device's steps may be. */
static void plan(struct step *step, size_t groups, double flops) {
    step->count = step->result_count = step->matrix_room = 0;
    step->input_count = BATCH_TILE; /* The counter of jobs comes first. */
    step->flops = 0;
    while (step->next_problem < step->work->problems->count && step->count < step->capacity &&
           step->input_count + step->result_count < STEP_DOUBLES &&
           (step->flops < flops || step->count % groups != 0)) {
        struct batch_job job = take_job(step);
        if (job.count > 0 || step->work->goal != BATCH_PREDICT)
            add_job(step, job);
    }
}

static bool write_inputs(void *context, size_t first, size_t last) {
    const struct step *step = context;
    const struct gp_covariance *covariance = &step->sets->covariance;
    for (size_t j = first; j < last; j++) {
        const struct batch_job *job = &step->jobs[j];
        double *to = step->inputs + step->device_jobs[j].inputs;
        gp_covariance_pack(covariance, job->values, to);
        to[step->stride - 1] = job->values[covariance->values];
        if (job->x && !batch_lay_out_points(step->sets, job->set, job->x, job->count, to + step->stride))
            return false;
    }
    return true;
}

static void add_up_groups(double *sums, size_t count, size_t groups) {
    for (size_t group = 1; group < groups; group++) {
        for (size_t i = 0; i < count; i++)
            sums[i] += sums[group * count + i];
    }
}

static bool read_results(void *context, size_t first, size_t last) {
    const struct step *step = context;
    for (size_t j = first; j < last; j++) {
        double *results = step->results + step->device_jobs[j].results;
        if (step->work->goal == BATCH_GRADIENT)
            add_up_groups(results + BATCH_BY_SLOTS, step->sets->covariance.slots + 1,
                          (size_t)step->device_jobs[j].groups);
        bool solved = step->jobs[j].set->determined && isfinite(results[BATCH_MANTISSA]) &&
                      isfinite(results[BATCH_MISFIT]);
        step->work->collect(step->sets, &step->jobs[j], solved ? results : NULL, step->work->context);
    }
    return true;
}

/* A step on the device. */
struct launch {
    struct dev_run *run;
    struct dev_program *program;
    const struct step *step;
    size_t groups;       /* the most that a job has */
    size_t places, room; /* the workspaces, and the doubles of each */
    struct dev_buffer *jobs, *inputs, *workspaces, *results;
};

static void launch_phases(const struct launch *l, size_t first, size_t last, int phases, size_t groups) {
    const struct batch_sets *sets = l->step->sets;
    dev_launch(l->run, l->program, "solve", min_size(last - first, l->places) * groups, DEV_BUFFER(l->jobs),
               DEV_INT(first), DEV_INT(last), DEV_INT(l->step->work->goal), DEV_INT(phases), DEV_INT(groups),
               DEV_BUFFER(sets->rows), DEV_INT(sets->covariance.features), DEV_BUFFER(l->inputs),
               DEV_INT(l->step->stride), DEV_INT(sets->covariance.slots), DEV_BUFFER(l->workspaces),
               DEV_LONG(l->room), DEV_BUFFER(l->results));
}

/* There is a workspace for each of these jobs. */
static void launch_shared(const struct launch *l, size_t first, size_t last) {
    const struct step *step = l->step;
    launch_phases(l, first, last, FILL, l->groups);
    dev_launch(l->run, l->program, "factor_wide", last - first, DEV_BUFFER(l->jobs), DEV_INT(first),
               DEV_INT(last), DEV_INT(step->work->goal), DEV_BUFFER(step->sets->rows),
               DEV_INT(step->sets->covariance.features), DEV_BUFFER(l->inputs), DEV_INT(step->stride),
               DEV_BUFFER(l->workspaces), DEV_LONG(l->room), DEV_BUFFER(l->results));
    if (step->work->goal == BATCH_GRADIENT) {
        launch_phases(l, first, last, WEIGH, l->groups);
        launch_phases(l, first, last, CONTRACT, l->groups);
    }
}

/* Sends the jobs with those of one work-group first, and returns how many those are. */
static size_t send_jobs(struct launch *l) {
    const struct step *step = l->step;
    struct device_job *sorted = reallocarray(NULL, step->count, sizeof *sorted);
    size_t small = 0, large = step->count;
    for (const struct device_job *job = step->device_jobs; sorted && small < large; job++) {
        sorted[job->groups == 1 ? small++ : --large] = *job;
        l->groups = max_size(l->groups, (size_t)job->groups);
    }
    if (sorted || fail_memory(&l->run->error))
        l->jobs = dev_upload_scratch(l->run, sorted, step->count * sizeof *sorted);
    free(sorted);
    return small;
}

static void launch(struct dev_run *run, struct dev_program *program, struct step *step, size_t groups) {
    const struct dev_info *info = dev_describe(run->device);
    struct launch l = {.run = run, .program = program, .step = step};
    size_t small = send_jobs(&l),
           sums = (step->sets->covariance.slots + 1) * max_size(batch_group_size(info), BATCH_TILE);
    size_t affordable = min_size(info->memory / WORKSPACES_IN_MEMORY, info->max_buffer) / sizeof(double);
    l.room = step->matrix_room + l.groups * sums;
    l.places = min_size(min_size(groups, step->count), max_size(affordable / l.room, 1));
    l.inputs = dev_upload_scratch(run, step->inputs, step->input_count * sizeof(double));
    l.workspaces = dev_scratch(run, l.places * l.room * sizeof(double));
    l.results = dev_scratch(run, step->result_count * sizeof(double));
    launch_phases(&l, 0, small, FILL | FACTOR | WEIGH | CONTRACT, 1);
    for (size_t first = small; first < step->count; first += l.places)
        launch_shared(&l, first, min_size(first + l.places, step->count));
    dev_read(run, step->results, l.results, 0, step->result_count * sizeof(double));
    dev_free(l.jobs);
    dev_free(l.inputs);
    dev_free(l.workspaces);
    dev_free(l.results);
}

static void run_step(struct dev_run *run, struct dev_program *program, struct step *step, size_t groups) {
    double seconds =
        HOST_SECONDS_PER_DOUBLE * (double)(step->input_count + step->result_count) / (double)step->count;
    step->inputs = dev_host_doubles(run, step->input_count);
    step->results = dev_host_room(run, step->result_count);
    if (dev_spread(run, step->count, seconds, write_inputs, step)) {
        launch(run, program, step, groups);
        dev_spread(run, step->count, seconds, read_results, step);
    }
    free(step->inputs);
    free(step->results);
}

static size_t most_jobs(const struct batch_work *work) {
    size_t count = work->problems->count;
    for (size_t i = 0; work->points && i < work->problems->count && count < STEP_JOBS; i++)
        count += work->points[work->problems->sets[i]].m / POINTS_IN_JOB;
    return min_size(count, STEP_JOBS);
}

bool batch_run(struct dev_run *run, struct dev_program *program, const struct batch_sets *sets,
               const struct batch_work *work) {
    const struct dev_info *info = dev_describe(run->device);
    size_t groups = info->units * (info->is_gpu ? GPU_GROUPS_IN_UNIT : 1), capacity = most_jobs(work) + 1;
    double slowness = info->path == DEV_PATH_CPU ? CPU_SLOWNESS : GPU_SLOWNESS;
    struct step step = {.sets = sets,
                        .work = work,
                        .stride = round_up(gp_covariance_packed_count(&sets->covariance) + 1, BATCH_TILE),
                        .shares_jobs = info->path != DEV_PATH_CPU,
                        .capacity = capacity,
                        .jobs = reallocarray(NULL, capacity, sizeof *step.jobs),
                        .device_jobs = reallocarray(NULL, capacity, sizeof *step.device_jobs)};
    bool ok = dev_ok(run) && ((step.jobs && step.device_jobs) || fail_memory(&run->error));
    while (ok && step.next_problem < work->problems->count) {
        plan(&step, groups, dev_step_flops(run->device) / slowness);
        if (step.count > 0)
            run_step(run, program, &step, groups);
        ok = dev_account(run, step.flops * slowness);
    }
    free(step.jobs);
    free(step.device_jobs);
    return ok;
}
