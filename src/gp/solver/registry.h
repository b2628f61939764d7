/* The solvers, and the choice among them. Any thread. */
#pragma once

#include "gp/solver/solver.h"

/* NULL for GP_SOLVER_AUTO. */
extern const struct gp_solver_kind *const gp_solver_kinds[GP_SOLVERS];

/* What learning uses on subsets of the rows, whatever solves the whole. */
#define GP_SUBSET_SOLVER GP_SOLVER_DENSE

struct gp_workload gp_workload_of(const struct gp_spec *spec, size_t n);

struct gp_choice {
    enum gp_solver_type solver;
    char reason[160];
};

/* The solver that the spec names; or else, of those that its method allows and that apply, the quickest exact
 * one that has room for the rows, and failing that an approximate one. `err` gets the reason why what the
 * spec names cannot be used. */
bool gp_choose_solver(const struct dev_device *device, const struct gp_workload *work,
                      struct gp_choice *choice, struct error *err);

/* A quicker solver that may stand in for `solver` while the parameters are learned; or else `solver`. */
enum gp_solver_type gp_learning_solver(const struct dev_device *device, const struct gp_workload *work,
                                       enum gp_solver_type solver);

/* Whether the solver can build on the factor of a model that had `appended_rows`, when it gains `added` rows
 * and so has n. */
bool gp_solver_inherits(const struct dev_device *device, const struct gp_solver_kind *kind,
                        const struct gp_spec *spec, size_t n, size_t appended_rows, size_t added);

/* The first solver with this method, which is not GP_METHOD_AUTO. */
enum gp_solver_type gp_solver_of_method(enum gp_method method);

/* The most rows for which any model is exact unasked. */
size_t gp_exact_limit(const struct dev_device *device);
