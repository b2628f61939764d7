#include "gp/solver/state_space/launch.h"

#include "base/sort.h"
#include "base/util.h"
#include "cl/workers.h"
#include "gp/solver/state_space/host.h"
#include "gp/solver/state_space/program.h"
#include "gp/solver/state_space/wide.h"

#include <stdlib.h>

enum {
    GROUPS_PER_UNIT = 16,
    GPU_ROUND = 128,     /* jobs that keep one of its units busy */
    SMOOTHER_PASSES = 3, /* its cost, in passes of the filter */
    GRADIENT_PASSES = 6,
};

/* Of the device's nominal rate. */
static const double CPU_EFFICIENCY = 0.12, GPU_EFFICIENCY = 0.03;
static const size_t MOST_WORKSPACE = (size_t)1 << 30;

void ss_rows_forget(struct ss_rows *rows, bool x_too) {
    dev_free(rows->device_noise);
    dev_free(rows->device_columns);
    rows->device_noise = rows->device_columns = NULL;
    if (x_too) {
        dev_free(rows->device_x);
        rows->device_x = NULL;
    }
}

bool ss_order_by_time(const double *x, size_t n, size_t d, size_t time, uint32_t **order) {
    size_t in_order = 1;
    while (in_order < n && x[(in_order - 1) * d + time] <= x[in_order * d + time])
        in_order++;
    *order = NULL;
    if (in_order >= n)
        return true;
    struct keyed *times = malloc(n * sizeof *times);
    if (times && (*order = malloc(n * sizeof **order))) {
        for (size_t i = 0; i < n; i++)
            times[i] = (struct keyed){x[i * d + time], i};
        sort_keyed(times, n);
        for (size_t i = 0; i < n; i++)
            (*order)[i] = (uint32_t)times[i].index;
    }
    free(times);
    return *order != NULL;
}

/* The columns that the filter carries. */
static size_t filter_width(const struct ss_launch *launch, const struct ss_shape *shape) {
    if (launch->options & SS_GRADIENT)
        return launch->rank;
    return launch->rows->width + (launch->options & SS_TRANSFER ? (size_t)shape->states : 0);
}

size_t ss_job_record_size(const struct ss_launch *launch) {
    size_t width = filter_width(launch, launch->shapes), states = (size_t)launch->shapes->states;
    if (launch->options & SS_GRADIENT)
        return (size_t)launch->shapes->values + 1;
    return 1 + SS_TRIANGLE(width) + (launch->options & SS_KEEP_STATE ? SS_STATE_SIZE(states, width) : 0);
}

static double job_flops(const struct ss_launch *launch, const struct ss_job *job) {
    const struct ss_shape *shape = launch->shapes + job->shape;
    double passes = launch->options & SS_GRADIENT ? GRADIENT_PASSES : SMOOTHER_PASSES;
    double rows = job->count + (launch->smooth ? (passes - 1) * (job->count - job->skip) : 0);
    return rows * ss_row_flops(shape, filter_width(launch, shape));
}

/* The cells that any of some jobs needs: its workspace, then its history. */
struct room {
    size_t history_from, all;
};

static struct room room_for(const struct ss_launch *launch, size_t first, size_t last, size_t lanes) {
    size_t work = 0, history = 0;
    for (const struct ss_job *job = launch->jobs + first; job < launch->jobs + last; job += lanes) {
        const struct ss_shape *shape = launch->shapes + job->shape;
        size_t states = (size_t)shape->states, width = filter_width(launch, shape), longest = 0,
               skip = SIZE_MAX;
        work = max_size(work,
                        SS_FILTER_CELLS((size_t)shape->terms, states, width) +
                            (launch->smooth ? SS_SMOOTHER_CELLS((size_t)shape->values, states, width) : 0));
        for (size_t lane = 0; launch->smooth && lane < lanes; lane++) {
            longest = max_size(longest, job[lane].count);
            skip = min_size(skip, job[lane].skip);
        }
        if (launch->smooth)
            history = max_size(history, (longest - skip) *
                                            SS_HISTORY_CELLS(states, width, launch->options & SS_GRADIENT));
    }
    return (struct room){work, work + history};
}

static inline void run_fixed_job(const struct ss_launch *launch, int options, struct ss_arrays arrays,
                                 size_t index, cell *history) {
    cell cells[SS_FILTER_CELLS(1, SS_MAX_ORDER, SS_DEFAULT_WIDTH + SS_MAX_ORDER) +
               SS_SMOOTHER_CELLS(2, SS_MAX_ORDER, SS_DEFAULT_WIDTH)] = {{0}};
    struct ss_lanes lanes = ss_lanes_of(launch->jobs, (long)index);
    arrays.width = arrays.rank = SS_DEFAULT_WIDTH;
    arrays.options = options;
    if (options & SS_GRADIENT)
        ss_smooth_job(&SS_DEFAULT_SHAPE, &arrays, &lanes, cells, history);
    else
        ss_filter_job(&SS_DEFAULT_SHAPE, &arrays, &lanes, cells);
}

/* The default kernel, as the solver factors and differentiates it. False for any other job. */
static FLATTENED bool run_default_job(const struct ss_launch *launch, const struct ss_arrays *arrays,
                                      size_t index, cell *history) {
    if (!ss_is_default(launch->shapes, launch->rows->width))
        return false;
    if (launch->options == (SS_TRANSFER | SS_KEEP_STATE))
        run_fixed_job(launch, SS_TRANSFER | SS_KEEP_STATE, *arrays, index, history);
    else if (launch->options == SS_GRADIENT && launch->rank == SS_DEFAULT_WIDTH)
        run_fixed_job(launch, SS_GRADIENT, *arrays, index, history);
    else
        return false;
    return true;
}

static bool run_on_host(void *context, size_t first, size_t last) {
    const struct ss_launch *launch = context;
    const struct ss_arrays arrays = {.x = launch->rows->x,
                                     .noise = launch->rows->noise,
                                     .columns = launch->rows->columns,
                                     .numbers = launch->numbers,
                                     .starts = launch->starts,
                                     .adjoints = launch->adjoints,
                                     .by_job = launch->by_job,
                                     .by_row = launch->by_row,
                                     .width = (int)launch->rows->width,
                                     .options = launch->options,
                                     .rank = (int)launch->rank,
                                     .weight = launch->weight};
    struct room room = room_for(launch, first, last, 1);
    cell *cells = calloc(room.all + 1, sizeof *cells);
    if (!cells)
        return false;
    for (size_t i = first; i < last; i++) {
        cell *history = cells + room.history_from;
        if (ss_suits_wide_job(launch->shapes + launch->jobs[i].shape))
            ss_run_wide_job(launch, &arrays, i, cells, history);
        else if (!run_default_job(launch, &arrays, i, history))
            ss_run_host_job(launch, &arrays, i, cells, history);
    }
    free(cells);
    return true;
}

static struct dev_buffer *upload_doubles(struct dev_run *run, const double *from, size_t count) {
    return from ? dev_upload(run, from, count * sizeof *from) : NULL;
}

static void upload_rows(struct dev_run *run, struct ss_rows *rows) {
    if (!rows->device_x)
        rows->device_x = upload_doubles(run, rows->x, rows->n * rows->d);
    if (!rows->device_noise)
        rows->device_noise = upload_doubles(run, rows->noise, rows->n);
    if (!rows->device_columns)
        rows->device_columns = upload_doubles(run, rows->columns, rows->n * rows->width);
}

static struct dev_buffer *send_doubles(struct dev_run *run, const double *from, size_t count) {
    return from ? dev_upload_scratch(run, from, count * sizeof *from) : NULL;
}

enum { SHAPES, JOBS, NUMBERS, STARTS, ADJOINTS, BY_JOB, BY_ROW, BUFFERS };

static size_t workspace_budget(const struct dev_info *info) {
    return min_size(info->is_gpu ? MOST_WORKSPACE : MOST_WORKSPACE / 16, info->max_buffer / 4);
}

static size_t matrix_doubles(struct ss_group group) {
    return group.in_local ? 0 : group.most_states * (group.items + 1);
}

/* Of one launch. PoCL compiles a kernel again for a larger grid. */
static size_t most_jobs(const struct dev_device *device, const struct ss_launch *launch) {
    const struct dev_info *info = dev_describe(device);
    struct ss_group group = ss_group_of(device, launch);
    if (launch->place != SS_ON_DEVICE_TOGETHER)
        return SIZE_MAX;
    size_t most = max_size(workspace_budget(info) / (matrix_doubles(group) * sizeof(double) + 1), 1);
    return info->is_gpu ? most : min_size(most, UINT16_MAX / group.items);
}

/* How many work-groups do jobs [first, last), with how much workspace. */
struct grid {
    size_t groups, group_bytes;
    struct room room;
};

static struct grid grid_for(const struct dev_device *device, const struct ss_launch *launch, size_t first,
                            size_t last) {
    const struct dev_info *info = dev_describe(device);
    struct ss_group group = ss_group_of(device, launch);
    if (launch->place == SS_ON_DEVICE_TOGETHER)
        return (struct grid){
            last - first, matrix_doubles(group) * sizeof(double), {0, matrix_doubles(group)}};
    size_t lanes = ss_lane_count(device, launch->place), jobs = lanes * group.items;
    struct room room = room_for(launch, first, last, lanes);
    if (launch->place == SS_ON_DEVICE_FIXED)
        room = (struct room){0, room.all - room.history_from + 1};
    size_t bytes = room.all * jobs * sizeof(double);
    size_t groups = min_size(divide_up(last - first, jobs), GROUPS_PER_UNIT * info->units);
    return (struct grid){min_size(groups, max_size(workspace_budget(info) / bytes, info->is_gpu ? 1 : 2)),
                         bytes, room};
}

static void queue_jobs(struct dev_run *run, const struct ss_launch *launch, struct dev_program *program,
                       struct dev_buffer *const *buffers, size_t first, size_t last) {
    struct grid grid = grid_for(run->device, launch, first, last);
    struct dev_buffer *workspace = grid.group_bytes ? dev_scratch(run, grid.groups * grid.group_bytes) : NULL;
    const struct ss_rows *rows = launch->rows;
    dev_launch(run, program, "run_jobs", grid.groups, DEV_BUFFER(buffers[SHAPES]), DEV_BUFFER(buffers[JOBS]),
               DEV_LONG(first), DEV_LONG(last - first), DEV_BUFFER(rows->device_x),
               DEV_BUFFER(rows->device_noise), DEV_BUFFER(rows->device_columns), DEV_BUFFER(buffers[NUMBERS]),
               DEV_BUFFER(buffers[STARTS]), DEV_BUFFER(buffers[ADJOINTS]), DEV_BUFFER(buffers[BY_JOB]),
               DEV_BUFFER(buffers[BY_ROW]), DEV_INT(rows->width), DEV_INT(launch->options),
               DEV_INT(launch->rank), DEV_DOUBLE(launch->weight), DEV_BUFFER(workspace),
               DEV_LONG(grid.room.all), DEV_LONG(grid.room.history_from));
    dev_free(workspace);
}

/* Cuts the jobs into steps, each of whole rounds of the device's units. */
static void queue_steps(struct dev_run *run, const struct ss_launch *launch, struct dev_program *program,
                        struct dev_buffer *const *buffers) {
    const struct dev_info *info = dev_describe(run->device);
    size_t round = info->units * ss_lane_count(run->device, launch->place) * (info->is_gpu ? GPU_ROUND : 1);
    size_t most = most_jobs(run->device, launch);
    double efficiency = info->is_gpu ? GPU_EFFICIENCY : CPU_EFFICIENCY, step = dev_step_flops(run->device);
    for (size_t first = 0, last = 0; first < launch->count && dev_ok(run); first = last) {
        double flops = 0;
        for (; last < launch->count && (flops < step || (last - first) % round) && last - first < most;
             last++)
            flops += job_flops(launch, launch->jobs + last) / efficiency;
        queue_jobs(run, launch, program, buffers, first, last);
        dev_account(run, flops);
    }
}

static bool run_on_device(struct dev_run *run, const struct ss_launch *launch) {
    struct dev_program *program = ss_program(run->device, launch, &run->error);
    if (!program)
        return false;
    size_t width = launch->options & SS_GRADIENT ? launch->rank : launch->rows->width;
    size_t states = launch->count * SS_STATE_SIZE((size_t)launch->shapes->states, width);
    size_t job_bytes = launch->count * ss_job_record_size(launch) * sizeof(double);
    size_t row_bytes = launch->row_records * (width + 1) * sizeof(double);
    upload_rows(run, launch->rows);
    struct dev_buffer *buffers[BUFFERS] = {
        [SHAPES] = dev_upload_scratch(run, launch->shapes, launch->shape_count * sizeof *launch->shapes),
        [JOBS] = dev_upload_scratch(run, launch->jobs, launch->count * sizeof *launch->jobs),
        [NUMBERS] = send_doubles(run, launch->numbers, launch->number_count),
        [STARTS] = send_doubles(run, launch->starts, states),
        [ADJOINTS] = send_doubles(run, launch->adjoints, states),
        [BY_JOB] = dev_scratch(run, job_bytes),
        [BY_ROW] = launch->by_row ? dev_scratch(run, row_bytes) : NULL,
    };
    queue_steps(run, launch, program, buffers);
    if (launch->by_row)
        dev_read_later(run, launch->by_row, buffers[BY_ROW], 0, row_bytes);
    dev_read(run, launch->by_job, buffers[BY_JOB], 0, job_bytes);
    for (size_t i = 0; i < BUFFERS; i++)
        dev_free(buffers[i]);
    dev_program_release(program);
    return dev_ok(run);
}

bool ss_run(struct dev_run *run, const struct ss_launch *launch) {
    if (!dev_ok(run) || launch->count == 0)
        return dev_ok(run);
    if (launch->place != SS_ON_HOST)
        return run_on_device(run, launch);
    struct ss_launch copy = *launch;
    return dev_spread(run, launch->count, job_flops(launch, launch->jobs) / SS_HOST_FLOPS, run_on_host,
                      &copy);
}
