/* What the files of the solver share. The rows are cut into chunks, and a factor is the filter's state at the
 * start of each, with what each does to a state. docs/state-space.md has the method. */
#pragma once

#include "gp/solver/solver.h"
#include "gp/solver/state_space/launch.h"

extern const struct gp_solver_kind gp_state_space_solver;

enum ss_array { SS_ORDER, SS_INPUTS, SS_NOISE, SS_COLUMNS, SS_ARRAYS };

struct ss_solver {
    struct gp_solver base;
    const struct gp_system *system;
    struct ss_form form;
    struct ss_shape shape; /* at the last factor's values */

    uint32_t *order;                      /* of the rows by time; NULL when they came so */
    struct gp_growing *owners[SS_ARRAYS]; /* then, of that and of the arrays of `rows` */
    struct ss_rows rows;                  /* in that order, from the first factor() on */
    bool arranged;
    double origin; /* the time at which the filter starts */

    enum ss_place place;
    size_t chunk_rows, chunks;
    size_t job_count; /* the chunks, padded to fill the device's lanes */
    struct ss_job *jobs;
    double *numbers; /* the values, the noise, then the origins */

    double *starts;   /* the filter's state before each job, and after the last chunk */
    double *records;  /* of each job, with SS_TRANSFER and SS_KEEP_STATE */
    double *adjoints; /* the smoother's state likewise; NULL until ss_find_adjoints() */
    struct ss_solver *older;
};

static inline size_t ss_row_at(const struct ss_solver *solver, size_t place) {
    return solver->order ? solver->order[place] : place;
}

static inline double ss_time_at(const struct ss_solver *solver, size_t place) {
    return solver->rows.x[place * solver->rows.d + (size_t)solver->form.shape.time];
}

static inline size_t ss_state_size(const struct ss_solver *solver) {
    return SS_STATE_SIZE((size_t)solver->shape.states, solver->rows.width);
}

static inline size_t ss_record_size(const struct ss_solver *solver) {
    size_t states = (size_t)solver->shape.states, width = solver->rows.width + states;
    return 1 + SS_TRIANGLE(width) + SS_STATE_SIZE(states, width);
}

/* The transpose of the matrix by which a chunk multiplies the filter's mean. */
static inline const double *ss_transfer_of(const struct ss_solver *solver, size_t chunk) {
    size_t states = (size_t)solver->shape.states;
    return solver->records + (chunk + 1) * ss_record_size(solver) - states * states;
}

/* What filtering and smoothing have in common: a job for each chunk. */
static inline struct ss_launch ss_launch_over_chunks(struct ss_solver *solver) {
    return (struct ss_launch){.place = solver->place,
                              .rows = &solver->rows,
                              .shapes = &solver->shape,
                              .shape_count = 1,
                              .jobs = solver->jobs,
                              .count = solver->job_count,
                              .numbers = solver->numbers,
                              .number_count = solver->jobs->mix};
}

/* In order.c; false is out of memory. The first sets `order` and `rows`, and `kept` to how many of those lead
 * the rows of `older` too, which may be NULL. The second takes the system's noise and columns again. */
bool ss_arrange_rows(struct ss_solver *solver, const struct ss_solver *older, size_t *kept);
bool ss_renew_observations(struct ss_solver *solver);

/* In chunks.c. Given the start of chunk `first`, fills the records and starts from there on. */
bool ss_filter_chunks(struct ss_solver *solver, struct dev_run *run, size_t first);
/* It does not pause. */
bool ss_find_adjoints(struct ss_solver *solver, struct dev_run *run);

/* In krige.c. */
bool ss_krige(struct gp_solver *base, struct dev_run *run, const struct gp_kriging *kriging);
