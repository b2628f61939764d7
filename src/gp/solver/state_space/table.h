/* The data sets of a batch, laid end to end in order of time, and the jobs for problems on them. For the
 * device's holder. */
#pragma once

#include "gp/batch.h"
#include "gp/solver/state_space/launch.h"
#include "gp/trend.h"

struct ss_set {
    const struct gp_data *data;
    uint32_t *order; /* by time, or NULL */
    struct gp_trend trend;
    bool determined;  /* the rows determine the mean's terms */
    double *ordinary; /* the least-squares trend that was taken out of y */
    double *columns;  /* the mean's basis and y, for each row as it came */
};

struct ss_sets {
    const struct gp_spec *spec;
    struct ss_form form;
    size_t count, width; /* the width of the widest; y is always the last columns */
    struct ss_set *each;
    double *origins; /* for each set; see struct ss_job */
};

/* Close it whether or not this succeeds. */
bool ss_sets_open(struct ss_sets *sets, struct dev_run *run, const struct gp_spec *spec,
                  const struct gp_data *data, size_t count);
void ss_sets_close(struct ss_sets *sets);

/* Where a set lies in a table. */
struct ss_span {
    size_t first, count;
    size_t skip;  /* rows before its first point */
    double start; /* the time at which its filter starts */
    double step;  /* of a grid that holds all its times, or 0 */
    double slack;
};

struct ss_table {
    struct ss_rows rows;
    struct ss_span *spans;
    /* For each row of the table, its place in its set; the set's points come after its rows. */
    uint32_t *sources;
    double *memory;
};

/* The rows of all sets; or with `points`, the rows and points of the sets that `problems` name. Close it
 * whether or not this succeeds. */
bool ss_table_open(struct ss_table *table, struct dev_run *run, const struct ss_sets *sets,
                   const struct gp_problems *problems, const struct gp_points *points);
void ss_table_close(struct ss_table *table);

/* The launches for some problems, and afterwards their results. Start it as zeros. */
struct ss_plan {
    struct ss_launch launch;
    size_t *job_of; /* for each problem; SIZE_MAX for one that needs too many states */
    struct ss_job *jobs;
    struct ss_shape *shapes;
    double *numbers; /* ends with room for a mix for each problem */
};

struct ss_wanted {
    const struct gp_problems *problems;
    bool smooth, gradient;
    double tolerance;      /* see ss_copies_for() */
    const double *recency; /* see struct gp_scoring */
};

bool ss_plan_make(struct ss_plan *plan, struct dev_run *run, const struct ss_sets *sets,
                  struct ss_table *table, const struct ss_wanted *wanted);
/* Runs `launch`, and leaves its results in arrays of the plan's own. */
bool ss_plan_run(struct ss_plan *plan, struct dev_run *run);
void ss_plan_clear(struct ss_plan *plan);
