/* L-BFGS-B runs in coordinates z, u = origin + M z, where M M' is the candidate's inverse Hessian, so that
 * its first step is already Newton's. The bounds are no box in z. So a step that leaves them, or is too long
 * to trust, is cut short and ends the run, and the next run holds the coordinates that press on a bound.
 * Being given no box also keeps the library from the warnings that it prints whatever `iprint` says. */
#include "gp/learn/descend.h"

#include "base/util.h"
#include "gp/learn/curvature.h"
#include "gp/small.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MEMORY = 20, TASK = 60 };

/* Limits on the change of any one logarithm in a step. */
static const double FIRST_REACH = 1, LONGEST_REACH = 3, SHORTEST_REACH = 1e-7;

/* The library has no header. The last two are the lengths of Fortran's strings. */
void setulb_(const int *n, const int *m, double *x, const double *lower, const double *upper,
             const int *bounded, double *f, double *g, const double *factr, const double *pgtol, double *work,
             int *integers, char *task, const int *iprint, char *csave, int *lsave, int *isave, double *dsave,
             size_t task_length, size_t csave_length);

struct descent {
    struct learn_objective *objective;
    struct learn_candidate *at;
    const struct learn_candidate *rival;
    size_t k, evaluations_left;
    double tolerance, reach;
    double last_gain; /* of the latest step that made one */
    bool done;
    bool *held;
    int *integers;
    double *gradient, *trial, *trial_gradient, *step, *change, *scratch;
    double *origin, *z, *z_gradient, *root, *work;
};

static bool allocate(struct descent *descent) {
    size_t k = descent->k, work = (2 * MEMORY + 5) * k + (11 * MEMORY + 8) * MEMORY;
    descent->held = calloc(k, sizeof *descent->held);
    descent->integers = calloc(4 * k, sizeof *descent->integers);
    descent->root = new_doubles(k * k + 9 * k + work);
    if (!descent->held || !descent->integers || !descent->root)
        return fail_memory(&descent->objective->call->run.error);
    descent->gradient = descent->root + k * k;
    descent->trial = descent->gradient + k;
    descent->trial_gradient = descent->trial + k;
    descent->step = descent->trial_gradient + k;
    descent->change = descent->step + k;
    descent->scratch = descent->change + k;
    descent->origin = descent->scratch + k;
    descent->z = descent->origin + k;
    descent->z_gradient = descent->z + k;
    descent->work = descent->z_gradient + k;
    return true;
}

static bool presses_on_bound(const struct descent *descent, size_t a) {
    const struct learn_axis *axis = &descent->objective->space->axes[a];
    double u = descent->at->u[a], slope = descent->gradient[a];
    return (u <= axis->low && slope >= 0) || (u >= axis->high && slope <= 0);
}

/* Leaves minus Newton's step in `step`, and returns the gain that it promises. */
static double promised_gain(struct descent *descent) {
    for (size_t a = 0; a < descent->k; a++)
        descent->scratch[a] = presses_on_bound(descent, a) ? 0 : descent->gradient[a];
    return learn_curvature_apply(descent->at->inverse, descent->k, descent->scratch, descent->step) / 2;
}

static double longest(const double *step, size_t k) {
    double length = 0;
    for (size_t a = 0; a < k; a++)
        length = fmax(length, fabs(step[a]));
    return length;
}

static bool meets_rival(struct descent *descent) {
    const struct learn_candidate *rival = descent->rival;
    if (!rival || descent->at->value < rival->value)
        return false;
    const struct learn_space *space = descent->objective->space;
    for (size_t a = 0; a < descent->k; a++) {
        const struct learn_axis *axis = &space->axes[a];
        double near = axis->role == LEARN_PERIOD ? 0.1 / space->leaves[axis->leaf].cycles : 0.7;
        if (fabs(descent->at->u[a] - rival->u[a]) > near)
            return false;
    }
    return true;
}

/* The promise alone can mislead while the curvature is still being learned, so the last gain must be small
 * too. */
static void check_progress(struct descent *descent) {
    double promise = promised_gain(descent);
    bool stuck = descent->reach < SHORTEST_REACH; /* Rounding hides any further gain. */
    descent->at->converged = promise < 1e-3 * descent->tolerance || (stuck && promise < 1) ||
                             (promise < descent->tolerance && descent->last_gain < 4 * descent->tolerance);
    descent->done = descent->at->converged || stuck || descent->evaluations_left == 0 ||
                    learn_stopped(descent->objective);
    if (meets_rival(descent)) {
        descent->at->value = INFINITY;
        descent->done = true;
    }
}

/* Evaluates `trial`, learns from it, and moves there if it is better. */
static double try_step(struct descent *descent) {
    struct learn_candidate *at = descent->at;
    size_t k = descent->k;
    double value = learn_evaluate(descent->objective, descent->trial, descent->trial_gradient);
    descent->evaluations_left--;
    for (size_t a = 0; a < k; a++) {
        descent->step[a] = descent->trial[a] - at->u[a];
        descent->change[a] = descent->held[a] ? 0 : descent->trial_gradient[a] - descent->gradient[a];
    }
    double length = longest(descent->step, k);
    if (isfinite(value))
        learn_curvature_update(at->inverse, k, descent->step, descent->change, descent->scratch);
    if (value < at->value) {
        descent->last_gain = at->value - value;
        descent->reach = fmin(fmax(descent->reach, 2 * length), LONGEST_REACH);
        at->value = value;
        memcpy(at->u, descent->trial, k * sizeof(double));
        memcpy(descent->gradient, descent->trial_gradient, k * sizeof(double));
    } else {
        descent->last_gain = fmin(descent->last_gain, value - at->value);
        descent->reach = length / 2;
    }
    check_progress(descent);
    return value;
}

/* Sets `trial` to the point at z, and says whether that had to be cut short. */
static bool place_trial(struct descent *descent) {
    size_t k = descent->k;
    const double *u = descent->at->u;
    for (size_t a = 0; a < k; a++) {
        descent->step[a] = descent->origin[a] - u[a];
        for (size_t b = 0; b <= a; b++)
            descent->step[a] += descent->root[a * k + b] * descent->z[b];
    }
    double share = fmin(1, descent->reach / longest(descent->step, k));
    bool cut = share < 1 - 1e-9;
    for (size_t a = 0; a < k; a++) {
        double wanted = u[a] + share * descent->step[a];
        descent->trial[a] = learn_axis_clamp(&descent->objective->space->axes[a], wanted);
        cut |= descent->trial[a] != wanted;
    }
    return cut;
}

static void pull_back(struct descent *descent, const double *gradient) {
    size_t k = descent->k;
    for (size_t b = 0; b < k; b++) {
        descent->z_gradient[b] = 0;
        for (size_t a = b; a < k; a++)
            descent->z_gradient[b] += descent->root[a * k + b] * gradient[a];
    }
}

/* Chooses M, scaled so that the library's first step, of length 1 in z, is Newton's or as far as the reach.
 */
static void choose_coordinates(struct descent *descent) {
    size_t k = descent->k;
    struct learn_candidate *at = descent->at;
    for (size_t a = 0; a < k; a++) {
        const struct learn_axis *axis = &descent->objective->space->axes[a];
        descent->held[a] = presses_on_bound(descent, a);
        if (at->u[a] <= axis->low || at->u[a] >= axis->high)
            learn_curvature_detach(at->inverse, k, a);
    }
    while (!small_cholesky(memcpy(descent->root, at->inverse, k * k * sizeof(double)), k, 0))
        learn_curvature_guess(at->inverse, descent->objective->space, descent->objective->rows);
    double length = sqrt(2 * promised_gain(descent));
    length *= fmin(1, descent->reach / longest(descent->step, k));
    for (size_t a = 0; a < k; a++) {
        for (size_t b = 0; b <= a; b++)
            descent->root[a * k + b] *= descent->held[a] ? 0 : length;
        descent->origin[a] = at->u[a];
        descent->z[a] = 0;
    }
}

static bool wants_release(const struct descent *descent) {
    for (size_t a = 0; a < descent->k; a++) {
        if (descent->held[a] && !presses_on_bound(descent, a))
            return true;
    }
    return false;
}

/* One run of the library, from the candidate's point. */
static void run(struct descent *descent) {
    const int k = (int)descent->k, memory = MEMORY, silent = -1;
    const double never = 0;
    char task[TASK], csave[TASK];
    int lsave[4] = {0}, isave[44] = {0};
    double dsave[29] = {0}, value = 0, base = descent->at->value;
    memset(task, ' ', TASK);
    memcpy(task, "START", 5); // NOLINT(bugprone-not-null-terminated-result): Fortran pads with spaces
    pull_back(descent, descent->gradient);
    while (!descent->done) {
        setulb_(&k, &memory, descent->z, descent->origin, descent->origin, descent->integers, &value,
                descent->z_gradient, &never, &never, descent->work, descent->integers + k, task, &silent,
                csave, lsave, isave, dsave, TASK, TASK);
        if (memcmp(task, "FG_ST", 5) == 0 || memcmp(task, "NEW_X", 5) == 0)
            continue;
        if (memcmp(task, "FG", 2) != 0) { /* Its line search failed. */
            descent->reach /= 100;
            check_progress(descent);
            return;
        }
        bool cut = place_trial(descent);
        value = try_step(descent) - base;
        if (cut || !isfinite(value) || wants_release(descent))
            return;
        pull_back(descent, descent->trial_gradient);
    }
}

void learn_descend(struct learn_objective *objective, struct learn_candidate *candidate, double tolerance,
                   const struct learn_candidate *rival) {
    struct descent descent = {.objective = objective,
                              .at = candidate,
                              .rival = rival,
                              .k = objective->space->count,
                              .evaluations_left = 200 + 5 * objective->space->count,
                              .tolerance = tolerance,
                              .reach = FIRST_REACH,
                              .last_gain = INFINITY};
    candidate->converged = false;
    candidate->value = INFINITY;
    if (allocate(&descent) &&
        isfinite(candidate->value = learn_evaluate(objective, candidate->u, descent.gradient))) {
        for (check_progress(&descent); !descent.done;) {
            choose_coordinates(&descent);
            run(&descent);
        }
    }
    free(descent.held);
    free(descent.integers);
    free(descent.root);
}
