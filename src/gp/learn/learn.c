/* Descends from several starts on the smallest subset, then carries the best minima, with their curvature, up
 * the ladder. Only a handful of evaluations are made on all the rows. */
#include "gp/learn.h"

#include "base/util.h"
#include "gp/learn/curvature.h"
#include "gp/learn/descend.h"
#include "gp/learn/measure.h"
#include "gp/learn/report.h"
#include "gp/learn/stage.h"
#include "gp/learn/starts.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    KEPT = 3,           /* minima carried up the ladder */
    CONTEST_ROWS = 600, /* past this many rows only the best is improved */
    ADAPTATIONS = 2,    /* of the neighbours, after the first descent of a stage */
};

/* A minimum this many nats behind the best is out of the contest. */
static const double HOPELESS = 12;

/* The tolerance, in nats, where the objective only stands in for the model's own. */
static const double NEAR_ENOUGH = 0.2;
/* A quicker solver's minimum is further than this from the exact one, in nats a row. */
static const double STAND_IN_TOLERANCE = 1e-4;

/* A stand-in whose likelihood is this many nats a row below the exact one, on a subset, gives variances that
 * are noticeably off. Exact evaluations then finish the descent, each slow, to this tolerance for a row. */
static const double POOR_STAND_IN = 0.06, FINISH_TOLERANCE = 5e-4;

/* Neighbours are out of date once a ratio of length scales has changed by this much in the logarithm. */
static const double STALE = 0.5;

struct landmark {
    bool known;
    double *u;
};

struct search {
    struct gp_call *call;
    struct gp_model *model;
    struct learn_ladder ladder;
    struct learn_stage stage;
    struct learn_space space;
    struct learn_objective objective;
    bool whole_ranges; /* of the inputs, voids and all */
    size_t count;
    struct learn_candidate pool[KEPT + 1]; /* best first */
    struct landmark given;                 /* the present values, or the user's complete start */
    struct landmark adapted;               /* what Vecchia's neighbours were chosen for */
    struct landmark close_up;              /* the minimum on dense patches */
    double *scratch, *memory;
};

static bool lay_out_space(struct search *search) {
    const struct gp_spec *spec = &search->model->spec;
    const struct gp_data *data = &search->model->data;
    struct dev_run *run = &search->call->run;
    struct learn_spread spread = learn_measure_spread(spec, data);
    return learn_measure_about_trend(&spread, spec, data, run, &run->error) &&
           learn_space_build(&search->space, spec, data, spread, search->whole_ranges, &run->error);
}

/* Remembers where the leader is. */
static void mark(const struct search *search, struct landmark *landmark) {
    memcpy(landmark->u, search->pool[0].u, search->space.count * sizeof(double));
    landmark->known = true;
}

static void note_given(struct search *search, bool warm) {
    for (size_t a = 0; a < search->space.count; a++) {
        const struct learn_axis *axis = &search->space.axes[a];
        if (!warm && !axis->started)
            return;
        double value = search->model->values[axis->index];
        search->given.u[a] = warm ? learn_axis_clamp(axis, log(value) - log(axis->centre)) : axis->start;
    }
    search->given.known = true;
}

static bool prepare(struct search *search, bool warm) {
    struct gp_model *model = search->model;
    struct error *err = &search->call->run.error;
    if (!learn_ladder_plan(&search->ladder, search->call->run.device, model, err) || !lay_out_space(search) ||
        !learn_objective_init(&search->objective, search->call, &model->spec, &model->data, &search->space))
        return false;
    size_t k = search->space.count;
    if (!(search->memory = new_doubles(4 * k + COUNT_OF(search->pool) * (k + k * k) + 1)))
        return fail_memory(err);
    search->scratch = search->memory;
    search->given.u = search->memory + k;
    search->adapted.u = search->memory + 2 * k;
    search->close_up.u = search->memory + 3 * k;
    for (size_t i = 0; i < COUNT_OF(search->pool); i++) {
        search->pool[i].u = search->memory + 4 * k + i * (k + k * k);
        search->pool[i].inverse = search->pool[i].u + k;
    }
    note_given(search, warm);
    return true;
}

/* The gain, in nats, that is not worth another evaluation. The parameters' own uncertainty is worth half a
 * nat each, and a subset's minimum is further than that from the next one's. Maximum likelihood is held to
 * more digits, since its users compare it with other programs'. */
static double default_tolerance(const struct search *search) {
    const struct learn_objective *objective = &search->objective;
    double rows = objective->rows;
    if (!objective->whole)
        return search->stage.weight > 1 ? search->stage.weight / 2 : NEAR_ENOUGH;
    if (search->ladder.has_stand_in) {
        bool exact = search->stage.posterior->solver->kind->method == GP_METHOD_EXACT;
        return (exact ? FINISH_TOLERANCE : STAND_IN_TOLERANCE) * rows;
    }
    double small = search->model->spec.optimize.objective == GP_OBJECTIVE_ML ? 1e-5 : 1e-4;
    return fmax(fmin(small * rows, 0.05), 1e-6 * rows);
}

static double tolerance(const struct search *search) {
    return fmax(default_tolerance(search), search->model->spec.optimize.tolerance * search->objective.rows);
}

/* Sorts the candidate in the pool's next place among the others. */
static void rank(struct search *search) {
    struct learn_candidate *pool = search->pool;
    size_t place = search->count;
    if (!isfinite(pool[place].value))
        return;
    for (; place > 0 && pool[place].value < pool[place - 1].value; place--) {
        struct learn_candidate better = pool[place];
        pool[place] = pool[place - 1];
        pool[place - 1] = better;
    }
    search->count = min_size(search->count + 1, KEPT);
}

static void admit(struct search *search) {
    struct learn_candidate *pool = search->pool;
    learn_descend(&search->objective, &pool[search->count], tolerance(search),
                  search->count ? &pool[0] : NULL);
    rank(search);
}

static void admit_fresh(struct search *search) {
    learn_curvature_guess(search->pool[search->count].inverse, &search->space,
                          (double)(search->objective.rows * search->objective.outputs));
    learn_curvature_place(search->pool[search->count].inverse, &search->space, search->pool[search->count].u);
    admit(search);
}

static void admit_point(struct search *search, const double *u) {
    memcpy(search->pool[search->count].u, u, search->space.count * sizeof(double));
    admit_fresh(search);
}

/* Descends from `u` if it is already better than the leader. */
static void challenge(struct search *search, const double *u) {
    if (learn_evaluate(&search->objective, u, NULL) < search->pool[0].value)
        admit_point(search, u);
}

static void explore(struct search *search, bool warm) {
    struct learn_objective *objective = &search->objective;
    if (warm)
        admit_point(search, search->given.u);
    for (size_t i = 0; i < learn_start_families(objective) && !learn_stopped(objective); i++) {
        if (learn_start(objective, i, search->model->data.n, search->pool[search->count].u, search->scratch))
            admit_fresh(search);
    }
}

/* Whether `u` takes for signal much that the leader takes for noise. Such a minimum has short length scales,
 * which thinning puts at a disadvantage, so it may yet win on more rows. */
static bool sees_more(const struct search *search, const double *u) {
    for (size_t a = search->space.count; a-- > 0;) {
        if (search->space.axes[a].role == GP_ROLE_NOISE)
            return u[a] < search->pool[0].u[a] - log(2);
    }
    return true;
}

/* Moves the minima from `rows` rows to the present stage. Those out of the contest cost a value at most. */
static void carry(struct search *search, size_t rows) {
    size_t count = search->count;
    double hopeless = search->pool[0].value + (rows <= CONTEST_ROWS ? HOPELESS : 0);
    search->count = 0;
    for (size_t i = 0; i < count; i++) {
        struct learn_candidate *next = &search->pool[search->count], moved = search->pool[i];
        search->pool[i] = *next;
        *next = moved;
        learn_curvature_grow(next->inverse, search->space.count, (double)search->objective.rows / rows);
        if (search->count == 0 || next->value < hopeless) {
            admit(search);
        } else if (sees_more(search, next->u)) {
            next->value = learn_evaluate(&search->objective, next->u, NULL);
            if (next->value < search->pool[0].value)
                admit(search);
            else
                rank(search);
        }
    }
}

/* How far the length scales have turned, or moved relative to one another; only that changes the neighbours.
 */
static double distortion(const struct learn_space *space, const double *from, const double *to) {
    double least = INFINITY, most = -INFINITY, turn = 0;
    for (size_t a = 0; a < space->count; a++) {
        if (space->axes[a].role == GP_ROLE_SCALE) {
            least = fmin(least, to[a] - from[a]);
            most = fmax(most, to[a] - from[a]);
        } else if (space->axes[a].role == GP_ROLE_ANGLE && space->leaves[space->axes[a].leaf].rotated) {
            turn += fabs(to[a] - from[a]);
        }
    }
    return most - least + 2 * turn;
}

/* Has Vecchia choose neighbours for the leader, unless those it has are good enough. Says whether it did. */
static bool adapt(struct search *search) {
    const double *u = search->pool[0].u;
    if (!search->stage.posterior->solver->kind->adapt || search->count == 0 ||
        learn_stopped(&search->objective) ||
        (search->adapted.known && distortion(&search->space, search->adapted.u, u) < STALE))
        return false;
    mark(search, &search->adapted);
    return learn_objective_adapt(&search->objective, u);
}

static void work_on_stage(struct search *search, size_t earlier_rows, bool warm) {
    struct learn_objective *objective = &search->objective;
    adapt(search);
    carry(search, earlier_rows);
    for (size_t round = 0; round < ADAPTATIONS && adapt(search); round++)
        carry(search, objective->rows);
    if (search->count == 0) {
        explore(search, warm);
        if (search->count == 0 && !objective->find_jitter) {
            objective->find_jitter = true;
            explore(search, warm);
        }
    } else if (objective->whole && search->given.known) {
        challenge(search,
                  search->given.u); /* Subsets must not lead away from a better point that was known. */
    }
    if (!search->close_up.known || search->count == 0 || !sees_more(search, search->close_up.u))
        return;
    if (earlier_rows > CONTEST_ROWS)
        challenge(search, search->close_up.u);
    else if (objective->whole || objective->rows > CONTEST_ROWS)
        admit_point(search, search->close_up.u);
}

static void enter_stage(struct search *search, bool whole) {
    struct learn_objective *objective = &search->objective;
    objective->posterior = search->stage.posterior;
    objective->rows = search->stage.rows;
    objective->whole = whole;
    search->adapted.known &= search->stage.thinned; /* Otherwise its solver is new. */
    objective->best_value = INFINITY;
}

/* Fine structure may have no minimum of its own on a thinned subset, so it is looked for separately,
 * and gets a descent once the ladder has enough rows, and a challenge on each rung after that. */
static void look_closely(struct search *search) {
    if (!learn_stage_close_up(&search->stage, &search->ladder, &search->call->run))
        return;
    enter_stage(search, false);
    if (learn_start(&search->objective, 0, search->model->data.n, search->pool[0].u, search->scratch))
        admit_fresh(search);
    if (search->count > 0)
        mark(search, &search->close_up);
    search->count = 0;
}

static bool stand_in_is_poor(struct search *search) {
    double values[2] = {NAN, NAN};
    struct learn_objective trial = search->objective;
    trial.whole = false;
    trial.best_value = -INFINITY; /* So that it records nothing. */
    for (size_t rung = 0; rung < COUNT_OF(values) && !learn_stopped(&trial); rung++) {
        if (!learn_stage_trial(&search->stage, &search->ladder, rung, &search->call->run))
            break;
        trial.posterior = search->stage.posterior;
        values[rung] = learn_evaluate(&trial, search->pool[0].u, NULL);
    }
    search->objective.evaluations = trial.evaluations;
    return !learn_stopped(&trial) &&
           values[1] - values[0] > POOR_STAND_IN * (double)(search->stage.rows * trial.outputs);
}

static void climb(struct search *search, bool warm) {
    struct learn_objective *objective = &search->objective;
    struct learn_stage *stage = &search->stage;
    search->call->progress.stage = "learning";
    look_closely(search);
    for (size_t rung = search->ladder.count; rung-- > 0 && !learn_stopped(objective);) {
        bool whole = search->ladder.rungs[rung].rows == search->model->data.n;
        if (rung == 0 && search->ladder.has_stand_in && search->count > 0 && !stand_in_is_poor(search))
            break;
        search->call->progress.stage = whole ? "learning" : "learning on a subset";
        if (!learn_stage_move(stage, &search->ladder, rung, &search->call->run))
            continue;
        size_t earlier_rows = objective->rows;
        enter_stage(search, whole);
        work_on_stage(search, earlier_rows, warm);
    }
    learn_stage_close(stage);
}

static bool run_search(struct search *search, bool warm, size_t earlier_evaluations) {
    if (!prepare(search, warm))
        return false;
    search->objective.evaluations = earlier_evaluations;
    if (search->space.count > 0)
        climb(search, warm);
    return dev_ok(&search->call->run);
}

static void clear_search(struct search *search) {
    free(search->memory);
    learn_objective_clear(&search->objective);
    learn_space_clear(&search->space);
    learn_ladder_clear(&search->ladder);
}

/* Where an input is nearly all voids, the function may vary within its clusters or only between them. Each
 * reading has its own priors and starts, so each gets a search. */
bool gp_learn(struct gp_call *call, struct gp_model *model, bool warm) {
    struct search within = {.call = call, .model = model},
                  between = {.call = call, .model = model, .whole_ranges = true};
    struct search *best = &within;
    struct gp_optimize asked = model->spec.optimize;
    bool ok = run_search(&within, warm, 0);
    double left = within.objective.deadline - clock_seconds();
    if (ok && within.space.closed_up && !within.objective.exhausted && left > 0) {
        model->spec.optimize.max_seconds = isfinite(left) ? left : 0;
        ok = run_search(&between, warm, within.objective.evaluations);
        model->spec.optimize = asked;
        if (between.objective.whole && between.objective.best_value < within.objective.best_value)
            best = &between;
        within.objective.evaluations = between.objective.evaluations;
    }
    if (ok) {
        model->converged = best->space.count == 0 ||
                           (!best->objective.exhausted && best->count > 0 && best->pool[0].converged);
        ok = learn_report(model, &best->objective);
    }
    clear_search(&within);
    clear_search(&between);
    return ok;
}
