/* What the parts of the Vecchia solver share. Device thread only. */
#pragma once

#include "base/util.h"
#include "gp/solver/solver.h"
#include "gp/solver/vecchia/plan.h"

/* The rows of a device matrix come in strips of this many: see kernels/gp/solver/vecchia/strips.cl. */
enum { VECCHIA_STRIP = 8 };

/* Doubles of a set's diagonal tile, and of the least that its pivots may be. */
enum { VECCHIA_CORNER = VECCHIA_STRIP * (VECCHIA_STRIP + 1) };

extern const struct gp_solver_kind gp_vecchia_solver;

/* Rows on the device, each its features, its own noise and its values of Y, and a tree to find them by. */
struct vecchia_rows {
    struct dev_buffer *buffer;
    struct vecchia_tree tree;
};

struct vecchia {
    struct gp_solver solver;
    const struct gp_system *system;
    struct dev_program *program;
    size_t team, lanes; /* items in a work-group, and rows that each handles at once */

    size_t stride;  /* numbers in a row */
    double *table;  /* the training rows, as the device has them */
    double *bounds; /* of their features */
    struct vecchia_space space;
    struct vecchia_rows training;

    size_t sample, planned_sample; /* the thinning asked for, and that of the plan */
    struct vecchia_plan plan;      /* its arrays are on the device instead: */
    struct dev_buffer *sets, *weights;

    struct dev_buffer *packed; /* the parameters of the last factor() */
    double *values, nugget;

    /* What predictions condition on: `training` or `binned`. NULL until the first after factor(). */
    const struct vecchia_rows *sites;
    struct vecchia_rows binned; /* their own noise includes the nugget */
};

/* The arguments that start the kernels which factor. */
#define VECCHIA_SYSTEM(vecchia, rows)                                                                        \
    DEV_BUFFER((rows)->buffer), DEV_BUFFER((vecchia)->packed),                                               \
        DEV_INT((vecchia)->system->covariance->features), DEV_INT((vecchia)->system->width),                 \
        DEV_DOUBLE((rows) == &(vecchia)->binned ? 0 : (vecchia)->nugget)

/* Where row `i` starts in a device matrix; its columns lie VECCHIA_STRIP apart. */
static inline size_t vecchia_row_offset(size_t i, size_t columns) {
    return i / VECCHIA_STRIP * VECCHIA_STRIP * columns + i % VECCHIA_STRIP;
}

/* device.c */

struct dev_program *vecchia_program(struct dev_device *device, const struct gp_kernel *kernel,
                                    struct error *err);
void vecchia_choose_team(const struct dev_device *device, size_t *team, size_t *lanes);
/* Doubles of workspace for a set of `size` rows with `sides` right-hand sides, and its cost in flops. */
size_t vecchia_set_room(const struct vecchia *vecchia, size_t size, size_t sides);
double vecchia_set_flops(const struct dev_device *device, size_t features, size_t size, size_t sides);
/* How many work-groups fill the device, if each needs `room` doubles and there is work for `most`. */
size_t vecchia_groups(const struct dev_device *device, size_t room, size_t most);
/* dev_upload() in steps. */
struct dev_buffer *vecchia_upload(struct dev_run *run, const void *from, size_t bytes);
void vecchia_rows_clear(struct vecchia_rows *rows);

/* likelihood.c */

bool vecchia_sum_values(struct vecchia *vecchia, struct dev_run *run, struct gp_factored *out);
bool vecchia_differentiate(struct gp_solver *solver, struct dev_run *run,
                           const struct gp_derivatives *wanted);
bool vecchia_precision(struct gp_solver *solver, struct dev_run *run, double *diagonal, double *solved);

/* bins.c: sets `sites`. */
bool vecchia_choose_sites(struct vecchia *vecchia, struct dev_run *run);

/* cells.c */
bool vecchia_krige(struct gp_solver *solver, struct dev_run *run, const struct gp_kriging *kriging);

/* krige.c */

/* Points of a kriging, in runs that each have a set of `sites` of their own. */
struct vecchia_cells {
    size_t count;
    size_t size;      /* the most rows in a set */
    int32_t *sets;    /* as in a plan, with no targets */
    size_t *starts;   /* count + 1 places in `points` */
    uint64_t *points; /* the low half is the point's number */
};

bool vecchia_krige_cells(const struct vecchia *vecchia, struct dev_run *run, const struct gp_kriging *kriging,
                         const struct vecchia_cells *cells);
