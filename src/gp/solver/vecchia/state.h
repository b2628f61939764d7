/* What the parts of the Vecchia solver share. For the device's holder. */
#pragma once

#include "gp/growing.h"
#include "gp/solver/vecchia/inducing.h"
#include "gp/solver/vecchia/plan.h"
#include "gp/solver/vecchia/sparse.h"

extern const struct gp_solver_kind gp_vecchia_solver;

/* Weights A on the rows of the tree, and what they leave of Y, for the leading `rows` rows. */
struct vecchia_refinement {
    size_t rows;
    double *weights, *residual; /* rows x width each, in one allocation; NULL when there are none */
    bool converged;             /* they leave little */
};

/* What predictions condition on: the training rows, or averages of them. */
struct vecchia_sites {
    struct vecchia_rows rows; /* it owns a share of both buffers */
    struct vecchia_tree tree; /* the tail follows its rows */
    const double *bins;       /* the averages, as the device has them; or NULL */
    struct gp_growing *bins_owner;
    struct dev_buffer *summary; /* of the inducing points */
    /* Weights on all the training rows, as a solver that gives means alone; or NULL. With them, the sites' Y
     * is what those means leave. */
    struct gp_solver *weights;
    struct vecchia_refinement refinement;
};

/* With inducing points or many columns of Y, the conditionals are kept and applied to all columns at once. */
struct vecchia_stored {
    struct vecchia_inducing inducing;
    struct vecchia_array array;  /* the basis V, then Y */
    bool has_basis;              /* for the present parameters */
    struct dev_buffer *blocks;   /* U, of the residual covariance R */
    double log_determinant;      /* of R */
    double *gram;                /* of U times the array */
    struct dev_factor precision; /* of the inducing values: I + V' R^-1 V */
    double *lower;               /* that factor on the host */
    double *tree_lower;          /* and as it would be without the tail, if there is one */
    double *means;               /* of the inducing values: width x rank */
};

struct vecchia {
    struct gp_solver solver;
    const struct gp_system *system;
    struct vecchia_context context;

    size_t stride; /* numbers in a row */
    double *table; /* the training rows, as the device has them */
    struct gp_growing *table_owner;
    double *bounds; /* of the features of those in the tree */
    struct vecchia_rows rows;
    struct vecchia_space space;
    struct vecchia_tree tree;

    size_t tail;                 /* the last rows, which are not in the tree */
    double *tail_places;         /* in the space */
    const struct vecchia *older; /* to inherit from, until the first factor() */
    size_t summed_sets;          /* whose conditionals it has from that one */
    struct vecchia_refinement inherited;
    double *totals;    /* of the plain passes: log|K| and the Gram matrix */
    double *precision; /* the diagonal of K^-1 and then K^-1 Y, if factor() found them; else NULL */

    size_t sample, planned_sample; /* the thinning asked for, and that of the pattern */
    struct vecchia_pattern pattern;
    double *values; /* of the last factor() */

    size_t rank; /* inducing points when the rows are not thinned */
    bool is_stored;
    struct vecchia_stored stored;

    struct vecchia_sites *sites; /* NULL until the first prediction after factor() */
};

static inline enum vecchia_program_type vecchia_krige_program(const struct vecchia *vecchia) {
    return vecchia->rank ? VECCHIA_INDUCING : VECCHIA_PLAIN;
}

/* The two ways to go through the conditionals. `differentiate` adds the covariance's slots, and then the
 * derivative by the nugget, to `sums`. */
struct vecchia_passes {
    bool (*factor)(struct vecchia *vecchia, struct dev_run *run, bool new_rows, struct gp_factored *out);
    bool (*differentiate)(const struct vecchia *vecchia, struct dev_run *run,
                          const struct gp_derivatives *wanted, double *sums);
    bool (*precision)(const struct vecchia *vecchia, struct dev_run *run, double *diagonal, double *solved);
};

/* order.c */
bool vecchia_send_rows(struct vecchia *vecchia, struct dev_run *run);
/* Chooses the space for these parameters, and if it is new, the tree and the plan. */
bool vecchia_order(struct vecchia *vecchia, struct dev_run *run, const double *values);
bool vecchia_make_plan(struct vecchia *vecchia, struct dev_run *run);
void vecchia_forget_plan(struct vecchia *vecchia);
void vecchia_forget_sites(struct vecchia *vecchia);
/* Whether only a longer tail sets it apart from `older`; and if so, taking over the rest. */
bool vecchia_continues(const struct vecchia *vecchia, const struct vecchia *older);
bool vecchia_continue(struct vecchia *vecchia, struct dev_run *run, const struct vecchia *older);

/* tail.c */
size_t vecchia_tail_rows(size_t n, size_t appended);
/* Adds the tail's sets to the pattern. */
void vecchia_tail_plan(struct vecchia *vecchia, struct dev_run *run);
/* With the table on the host complete. */
bool vecchia_tail_inherit(struct vecchia *vecchia, struct dev_run *run, const struct vecchia *older,
                          bool in_place);
/* `bins` has `count` averages and `first` rows of the tail. Returns those and the rest of it, from `table`.
 */
struct dev_buffer *vecchia_tail_after_bins(const struct vecchia *vecchia, struct dev_run *run,
                                           const double *table, struct dev_buffer *bins, size_t count,
                                           size_t first, bool in_place);
/* Writes the numbers, as sites, of its rows within a squared distance of a query's probes. Any thread. */
size_t vecchia_tail_within(const struct vecchia *vecchia, const double *probes, size_t probe_count,
                           double reach, int32_t *rows);

/* likelihood.c */
extern const struct vecchia_passes vecchia_plain_passes;

/* stored.c */
extern const struct vecchia_passes vecchia_stored_passes;
void vecchia_stored_clear(struct vecchia_stored *stored);
/* Takes over the older solver's conditionals, and adds the new rows to its array. */
bool vecchia_stored_inherit(struct vecchia *vecchia, struct dev_run *run, const struct vecchia *older,
                            bool in_place);
/* The approximation's K^-1 times `columns`, n x width, and the inducing values' `means` given those. Without
 * the tail, it is that of the other rows, bordered by zeros. */
bool vecchia_stored_solve(const struct vecchia *vecchia, struct dev_run *run, bool with_tail,
                          const double *columns, double *solved, double *means);

/* refine.c: gives the sites `weights` and a `refinement`, if they are worth having. It then sets `means` to
 * the inducing values' given the residual. */
bool vecchia_refine(struct vecchia_sites *sites, const struct vecchia *vecchia, struct dev_run *run,
                    double *means);
bool vecchia_inherit_refinement(struct vecchia *vecchia, struct dev_run *run, const struct vecchia *older);

/* bins.c: averages of the rows in `table`, with all their noise, on the heap; NULL if there are none. */
double *vecchia_average_rows(const struct vecchia *vecchia, struct dev_run *run, const double *table,
                             size_t *count);

/* sites.c */
bool vecchia_choose_sites(struct vecchia *vecchia, struct dev_run *run);
/* Takes over those of an older solver, if it has any that need no pass over the rows. After factor(), they
 * then need their summary. */
void vecchia_inherit_sites(struct vecchia *vecchia, struct dev_run *run, const struct vecchia *older,
                           bool in_place);
void vecchia_summarise_sites(struct vecchia_sites *sites, const struct vecchia *vecchia, struct dev_run *run,
                             const double *means);
void vecchia_sites_free(struct vecchia_sites *sites);

/* The most sites that a point is conditioned on, not counting the tail. */
size_t vecchia_sites_in_set(const struct vecchia *vecchia);
/* Fills a set with up to `size` for a place and the tail among them, and returns the squared radius of its
 * dense part. Any thread. */
double vecchia_find_sites(const struct vecchia *vecchia, size_t size, struct vecchia_searcher *searcher,
                          const double *middle, int32_t *set);

/* joint.c: the covariance and the draws, after the kriging's variances if it needs them. */
bool vecchia_joint_needs_variance(const struct gp_kriging *kriging);
bool vecchia_krige_jointly(const struct vecchia *vecchia, struct dev_run *run,
                           const struct gp_kriging *kriging);

/* cells.c: means, variances and their gradients, each point from that many `sites`. */
bool vecchia_krige_points(const struct vecchia *vecchia, struct dev_run *run,
                          const struct gp_kriging *kriging, size_t sites);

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

/* few.c. The same by the dense solver. False leaves the cells to the other, unless the run has failed. */
bool vecchia_krige_few(const struct vecchia *vecchia, struct dev_run *run, const struct gp_kriging *kriging,
                       const struct vecchia_cells *cells);
