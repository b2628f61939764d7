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
    CONTEST_ROWS = 600, /* past this many rows only the best goes on */
    ADAPTATIONS = 3,
};

/* A minimum this many nats behind the best is given up. */
static const double HOPELESS = 12;

struct search {
    struct gp_call *call;
    struct gp_model *model;
    struct learn_ladder ladder;
    struct learn_space space;
    struct learn_objective objective;
    bool explained; /* y by its mean alone */
    size_t count;
    struct learn_candidate pool[KEPT + 1]; /* best first */
    double *given;                         /* the present values, or the user's complete start, or NULL */
    double *scratch, *memory;
};

static bool lay_out_space(struct search *search) {
    const struct gp_spec *spec = &search->model->spec;
    const struct gp_data *data = &search->model->data;
    double spread = learn_measure_spread(spec, data);
    if (spread > 0 && gp_mean_terms(spec->mean, data->d) > 1)
        spread = learn_trend_spread(&search->ladder, &search->call->run, spread);
    search->explained = !(spread > 0);
    if (search->explained)
        spread = learn_fallback_spread(spec, data);
    if (gp_spec_learns_outputs(spec, data))
        spread = 1;
    return dev_ok(&search->call->run) &&
           learn_space_build(&search->space, spec, data, spread, &search->call->run.error);
}

static void note_given(struct search *search, bool warm, double *given) {
    for (size_t a = 0; a < search->space.count; a++) {
        const struct learn_axis *axis = &search->space.axes[a];
        if (!warm && !axis->started)
            return;
        double value = gp_spec_parameter(&search->model->spec, axis->index)->value;
        given[a] = warm ? learn_axis_clamp(axis, log(value) - log(axis->centre)) : axis->start;
    }
    search->given = given;
}

static bool prepare(struct search *search, bool warm) {
    struct gp_model *model = search->model;
    struct error *err = &search->call->run.error;
    if (!learn_ladder_plan(&search->ladder, model, err) || !lay_out_space(search) ||
        !learn_objective_init(&search->objective, search->call, &model->spec, &model->data, &search->space))
        return false;
    size_t k = search->space.count;
    if (!(search->memory = new_doubles(2 * k + COUNT_OF(search->pool) * (k + k * k) + 1)))
        return fail_memory(err);
    search->scratch = search->memory + k;
    for (size_t i = 0; i < COUNT_OF(search->pool); i++) {
        search->pool[i].u = search->memory + 2 * k + i * (k + k * k);
        search->pool[i].inverse = search->pool[i].u + k;
    }
    note_given(search, warm, search->memory);
    return true;
}

/* The gain, in nats, that is not worth another evaluation. The parameters' own uncertainty is worth half a
 * nat each, and a subset's minimum is further than that from the next one's. Maximum likelihood is held to
 * more digits, since its users compare it with other programs'. */
static double tolerance(const struct search *search) {
    const struct learn_objective *objective = &search->objective;
    double rows = objective->rows;
    if (!objective->whole)
        return fmax(0.2, 1e-5 * rows);
    double small = search->model->spec.optimize.objective == GP_OBJECTIVE_ML ? 1e-6 : 1e-4;
    return fmax(fmin(small * rows, 0.05), 1e-6 * rows);
}

/* Descends from the candidate in the pool's next place, and ranks it. */
static void admit(struct search *search) {
    struct learn_candidate *pool = search->pool;
    size_t place = search->count;
    learn_descend(&search->objective, &pool[place], tolerance(search), place > 0 ? &pool[0] : NULL);
    if (!isfinite(pool[place].value))
        return;
    for (; place > 0 && pool[place].value < pool[place - 1].value; place--) {
        struct learn_candidate better = pool[place];
        pool[place] = pool[place - 1];
        pool[place - 1] = better;
    }
    search->count = min_size(search->count + 1, KEPT);
}

static void admit_fresh(struct search *search) {
    learn_curvature_guess(search->pool[search->count].inverse, &search->space,
                          (double)(search->objective.rows * search->objective.outputs));
    admit(search);
}

static void admit_given(struct search *search) {
    memcpy(search->pool[search->count].u, search->given, search->space.count * sizeof(double));
    admit_fresh(search);
}

static void explore(struct search *search, bool warm) {
    struct learn_objective *objective = &search->objective;
    if (warm)
        admit_given(search);
    for (size_t i = 0; i < learn_start_families(objective) && !learn_stopped(objective); i++) {
        if (learn_start(objective, i, search->model->data.n, search->pool[search->count].u, search->scratch))
            admit_fresh(search);
    }
}

/* Moves the minima that are still in the contest from `rows` rows to the present stage. */
static void carry(struct search *search, size_t rows) {
    size_t count = rows > CONTEST_ROWS ? 1 : search->count;
    while (count > 1 && search->pool[count - 1].value > search->pool[0].value + HOPELESS)
        count--;
    search->count = 0;
    for (size_t i = 0; i < count; i++) {
        struct learn_candidate next = search->pool[i];
        search->pool[i] = search->pool[search->count];
        search->pool[search->count] = next;
        learn_curvature_grow(next.inverse, search->space.count, (double)search->objective.rows / rows);
        admit(search);
    }
}

/* How far the length scales have moved relative to one another, which is what changes a point's neighbours.
 */
static double distortion(const struct learn_space *space, const double *from, const double *to) {
    double least = INFINITY, most = -INFINITY;
    for (size_t a = 0; a < space->count; a++) {
        if (space->axes[a].role == LEARN_SCALE) {
            least = fmin(least, to[a] - from[a]);
            most = fmax(most, to[a] - from[a]);
        }
    }
    return most - least;
}

/* Under Vecchia, descends again with new neighbours while they are out of date. */
static void carry_adapting(struct search *search, size_t rows) {
    struct learn_objective *objective = &search->objective;
    for (size_t round = 0; round < ADAPTATIONS && search->count > 0 && !learn_stopped(objective); round++) {
        if (round > 0 && distortion(&search->space, search->scratch, search->pool[0].u) < 0.5)
            break;
        memcpy(search->scratch, search->pool[0].u, search->space.count * sizeof(double));
        if (!learn_objective_adapt(objective, search->scratch))
            break;
        search->count = 1;
        carry(search, round ? objective->rows : rows);
    }
}

static void work_on_stage(struct search *search, enum gp_method method, size_t earlier_rows, bool warm) {
    struct learn_objective *objective = &search->objective;
    if (method == GP_METHOD_EXACT)
        carry(search, earlier_rows);
    else
        carry_adapting(search, earlier_rows);
    if (search->count > 0) {
        /* Subsets must not lead away from a better point that was already known. */
        if (objective->whole && search->given &&
            learn_evaluate(objective, search->given, NULL) < search->pool[0].value)
            admit_given(search);
        return;
    }
    explore(search, warm);
    if (search->count == 0 && !objective->find_jitter) {
        objective->find_jitter = true;
        explore(search, warm);
    }
}

static void climb(struct search *search, bool warm) {
    struct learn_objective *objective = &search->objective;
    for (size_t rung = search->ladder.count; rung-- > 0 && !learn_stopped(objective);) {
        struct learn_stage stage;
        search->call->progress.stage = rung > 0 ? "learning on a subset" : "learning";
        if (learn_stage_open(&stage, &search->ladder, rung, &search->call->run)) {
            size_t earlier_rows = objective->rows;
            objective->posterior = stage.posterior;
            objective->rows = stage.rows;
            objective->whole = rung == 0;
            objective->best_value = INFINITY;
            work_on_stage(search, search->ladder.rungs[rung].method, earlier_rows, warm);
            objective->posterior = NULL;
        }
        learn_stage_close(&stage);
    }
}

bool gp_learn(struct gp_call *call, struct gp_model *model, bool warm) {
    struct search search = {.call = call, .model = model};
    bool ok = prepare(&search, warm);
    if (ok) {
        if (search.space.count > 0)
            climb(&search, warm);
        model->converged = search.space.count == 0 ||
                           (!search.objective.exhausted && search.count > 0 && search.pool[0].converged);
        ok = dev_ok(&call->run) && learn_report(model, &search.objective, search.explained);
    }
    free(search.memory);
    learn_objective_clear(&search.objective);
    learn_space_clear(&search.space);
    learn_ladder_clear(&search.ladder);
    return ok;
}
