#include "gp/solver/registry.h"

#include "base/util.h"

#include <math.h>
#include <stdio.h>

extern const struct gp_solver_kind gp_dense_solver, gp_vecchia_solver, gp_state_space_solver;

const struct gp_solver_kind *const gp_solver_kinds[GP_SOLVERS] = {
    [GP_SOLVER_DENSE] = &gp_dense_solver,
    [GP_SOLVER_VECCHIA] = &gp_vecchia_solver,
    [GP_SOLVER_STATE_SPACE] = &gp_state_space_solver,
};

/* Past this many rows, a dense gradient takes several times as long as a Vecchia one, and seconds. */
enum { CPU_DENSE_LEARNING_ROWS = 6000, GPU_DENSE_LEARNING_ROWS = 32768 };

struct gp_workload gp_workload_of(const struct gp_spec *spec, size_t n) {
    return (struct gp_workload){
        .spec = spec, .n = n, .d = spec->d, .width = gp_mean_terms(spec->mean, spec->d) + spec->p};
}

enum gp_solver_type gp_solver_of_method(enum gp_method method) {
    enum gp_solver_type type = GP_SOLVER_AUTO + 1;
    while (type + 1 < GP_SOLVERS && (!gp_solver_kinds[type] || gp_solver_kinds[type]->method != method))
        type++;
    return type;
}

static size_t row_limit(const struct gp_solver_kind *kind, const struct dev_device *device) {
    return kind->row_limit ? kind->row_limit(device) : SIZE_MAX;
}

size_t gp_exact_limit(const struct dev_device *device) {
    size_t limit = 0;
    for (size_t type = 0; type < GP_SOLVERS; type++) {
        const struct gp_solver_kind *kind = gp_solver_kinds[type];
        if (kind && kind->method == GP_METHOD_EXACT && !kind->applies)
            limit = max_size(limit, row_limit(kind, device));
    }
    return limit;
}

static bool allows(const struct gp_workload *work, const struct gp_solver_kind *kind, struct error *why) {
    const struct gp_spec *spec = work->spec;
    if (!kind)
        return fail(why, ERROR_INVALID, "out_of_range", "solver", "there is no such solver");
    if (spec->method != GP_METHOD_AUTO && spec->method != kind->method)
        return fail(why, ERROR_INVALID, "conflicting_fields", "solver",
                    "the %s solver's method is %s, not %s; leave method out", kind->name,
                    gp_method_names[kind->method], gp_method_names[spec->method]);
    if (spec->solver != GP_SOLVER_AUTO && spec->neighbors > 0 && !kind->uses_neighbors)
        return fail(why, ERROR_INVALID, "conflicting_fields", "neighbors", "the %s solver takes no neighbors",
                    kind->name);
    return !kind->applies || kind->applies(work, why);
}

/* Lower is better. One past its limit is taken only when the method leaves no other. */
static int standing(const struct gp_solver_kind *kind, const struct dev_device *device, size_t n) {
    return n > row_limit(kind, device) ? 2 : kind->method != GP_METHOD_EXACT;
}

static bool is_better(const struct dev_device *device, const struct gp_workload *work,
                      const struct gp_solver_kind *kind, const struct gp_solver_kind *than) {
    int lead = standing(than, device, work->n) - standing(kind, device, work->n);
    return lead != 0 ? lead > 0 : kind->factor_seconds(device, work) < than->factor_seconds(device, work);
}

static void explain(const struct dev_device *device, const struct gp_workload *work,
                    struct gp_choice *choice) {
    const struct gp_solver_kind *kind = gp_solver_kinds[choice->solver];
    if (work->spec->method != GP_METHOD_AUTO || work->spec->solver != GP_SOLVER_AUTO)
        snprintf(choice->reason, sizeof choice->reason, "the request asked for it");
    else if (kind->method == GP_METHOD_EXACT && !kind->row_limit)
        snprintf(choice->reason, sizeof choice->reason, "the %s solver is exact for this model at any size",
                 kind->name);
    else
        snprintf(choice->reason, sizeof choice->reason, "%zu rows are %s this device's exact_limit of %zu",
                 work->n, kind->method == GP_METHOD_EXACT ? "within" : "more than", gp_exact_limit(device));
}

bool gp_choose_solver(const struct dev_device *device, const struct gp_workload *work,
                      struct gp_choice *choice, struct error *err) {
    choice->solver = work->spec->solver;
    if (choice->solver != GP_SOLVER_AUTO && !allows(work, gp_solver_kinds[choice->solver], err))
        return false;
    struct error why = {0};
    for (enum gp_solver_type type = 0; work->spec->solver == GP_SOLVER_AUTO && type < GP_SOLVERS; type++) {
        const struct gp_solver_kind *kind = gp_solver_kinds[type], *best = gp_solver_kinds[choice->solver];
        if (kind && allows(work, kind, &why) && (!best || is_better(device, work, kind, best)))
            choice->solver = type;
    }
    if (choice->solver == GP_SOLVER_AUTO) {
        *err = why;
        return false;
    }
    explain(device, work, choice);
    return true;
}

/* A request that names the method, or that looks at the likelihood itself, gets the exact minimum. */
enum gp_solver_type gp_learning_solver(const struct dev_device *device, const struct gp_workload *work,
                                       enum gp_solver_type solver) {
    const struct gp_spec *spec = work->spec;
    size_t most = dev_describe(device)->is_gpu ? GPU_DENSE_LEARNING_ROWS : CPU_DENSE_LEARNING_ROWS;
    bool particular = spec->method != GP_METHOD_AUTO || spec->solver != GP_SOLVER_AUTO || spec->gradient ||
                      spec->optimize.objective != GP_OBJECTIVE_MAP;
    return solver == GP_SOLVER_DENSE && work->n > most && !particular ? GP_SOLVER_VECCHIA : solver;
}

bool gp_solver_inherits(const struct dev_device *device, const struct gp_solver_kind *kind,
                        const struct gp_spec *spec, size_t n, size_t appended_rows, size_t added) {
    struct gp_workload work = gp_workload_of(spec, n);
    work.appended_rows = appended_rows + added;
    return kind->inherit && (!kind->inherits || kind->inherits(device, &work, added));
}
