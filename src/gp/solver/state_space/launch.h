/* Running jobs of the filter or the smoother, on the device or on the host. For the device's holder. */
#pragma once

#include "gp/solver/state_space/shape.h"

/* Rows in order of time. The host's arrays are the caller's; a launch uploads those that the device lacks. */
struct ss_rows {
    size_t n, d, width;
    const double *x, *noise, *columns; /* `noise` may be NULL */
    struct dev_buffer *device_x, *device_noise, *device_columns;
};

/* Frees the device's copies. Any thread. */
void ss_rows_forget(struct ss_rows *rows, bool x_too);

/* The rows of `x`, which has n of d inputs, in order of the input `time`, ties as they came. `*order` is on
 * the heap, or NULL if they are in order already. False means out of memory. Any thread. */
bool ss_order_by_time(const double *x, size_t n, size_t d, size_t time, uint32_t **order);

enum ss_place {
    SS_ON_HOST,
    SS_ON_DEVICE,
    SS_ON_DEVICE_TOGETHER, /* a work-group for each job; see ss_runs_together() */
    SS_ON_DEVICE_FIXED, /* with a program of its own for the one shape, which is quicker but must be compiled
                         */
};

/* See struct ss_arrays in jobs.cl. The arrays are the host's. */
struct ss_launch {
    enum ss_place place;
    bool smooth;
    int options;
    struct ss_rows *rows;
    const struct ss_shape *shapes;
    size_t shape_count;
    const struct ss_job *jobs;
    size_t count; /* a multiple of ss_lane_count(); each such run of jobs has one shape */
    const double *numbers;
    size_t number_count;
    const double *starts, *adjoints;
    size_t rank;
    double weight;
    double *by_job, *by_row;
    size_t row_records;
};

/* Whether the device should give each job a work-group, which it can to filter from the prior alone. */
bool ss_runs_together(const struct dev_device *device, const struct ss_launch *launch);
size_t ss_lane_count(const struct dev_device *device, enum ss_place place);
/* Doubles in each record of `by_job`. */
size_t ss_job_record_size(const struct ss_launch *launch);

bool ss_run(struct dev_run *run, const struct ss_launch *launch);

/* Any thread. Builds the program of a launch, of which only the place, `smooth`, and for a fixed shape the
 * shape, options, rank and width count. */
bool ss_prepare(struct dev_device *device, const struct ss_launch *launch, struct error *err);
