#include "gp/learn/stage.h"

#include "base/util.h"
#include "gp/solver/registry.h"

/* A dense rung costs about an eighth of the one above it, and so does a thinned one. On a solver that thins,
 * the lowest rungs are dense subsets, since they need no neighbours while the length scales are still far
 * off. Thinning keeps close pairs, which many inputs do not have, so there its other rungs are subsets too.
 */
enum {
    DENSE_GROWTH = 2,
    SPARSE_GROWTH = 4,
    THINNED_GROWTH = 8,
    SUBSET_ROWS = 1024,
    SPARSE_ROWS = 1500,
    THINNED_ROWS = 8192,
    THINNED_INPUTS = 3,
    CLOSE_UP_ROWS = 256,
    TRIAL_ROWS = 4096
};

/* The fewest rows on which the best start is likely to be the best on all of them. */
static size_t fewest_rows(const struct gp_model *model) {
    const struct gp_kernel *leaves[GP_MAX_LEAVES];
    size_t rows = gp_kernel_leaves(&model->spec.kernel, leaves) > 1 ? 320 : 120;
    rows = max_size(rows, min_size(12 * gp_spec_parameter_count(&model->spec), SUBSET_ROWS / 2));
    return rows + 4 * gp_mean_terms(model->spec.mean, model->data.d);
}

static struct learn_rung rung_below(struct learn_rung rung, size_t fewest) {
    if (!gp_solver_kinds[rung.solver]->thin)
        return (struct learn_rung){.rows = rung.rows / DENSE_GROWTH, .solver = GP_SUBSET_SOLVER};
    size_t rows = rung.rows / (rung.thinned ? THINNED_GROWTH : SPARSE_GROWTH);
    if (rows >= max_size(rung.thinned ? THINNED_ROWS : SPARSE_ROWS, fewest))
        return (struct learn_rung){.rows = rows, .solver = rung.solver, .thinned = rung.thinned};
    return (struct learn_rung){.rows = min_size(rung.rows, max_size(SUBSET_ROWS, fewest)),
                               .solver = GP_SUBSET_SOLVER};
}

bool learn_ladder_plan(struct learn_ladder *ladder, const struct dev_device *device,
                       const struct gp_model *model, struct error *err) {
    *ladder = (struct learn_ladder){.model = model};
    struct gp_workload work = gp_workload_of(&model->spec, model->data.n);
    struct learn_rung rung = {.rows = model->data.n, .solver = model->solver};
    enum gp_solver_type quicker = gp_learning_solver(device, &work, model->solver);
    if ((ladder->has_stand_in = quicker != model->solver)) {
        ladder->rungs[ladder->count++] = rung;
        rung.solver = quicker;
    }
    rung.thinned = gp_solver_kinds[rung.solver]->thin && model->data.d <= THINNED_INPUTS;
    size_t fewest = fewest_rows(model);
    do {
        ladder->rungs[ladder->count++] = rung;
        rung = rung_below(rung, fewest);
    } while (!gp_solver_kinds[model->solver]->learns_whole && ladder->count < LEARN_MAX_STAGES &&
             (rung.rows >= fewest || gp_solver_kinds[ladder->rungs[ladder->count - 1].solver]->thin));
    if (ladder->rungs[ladder->count - 1].rows == model->data.n)
        return true;
    return learn_keys_draw(&ladder->keys, &model->data, model->spec.optimize.seed, err);
}

void learn_ladder_clear(struct learn_ladder *ladder) {
    learn_keys_clear(&ladder->keys);
    *ladder = (struct learn_ladder){0};
}

static bool open_rows(struct learn_stage *stage, const struct learn_ladder *ladder, const float *keys,
                      struct learn_rung rung, struct dev_run *run) {
    const struct gp_data *data = &ladder->model->data;
    size_t rows = rung.rows;
    if (rows < data->n) {
        if (!learn_subset(&stage->subset, data, keys, rows, &run->error))
            return false;
        data = &stage->subset;
        if (data->n < rows / 4 || data->n > 2 * rows) /* Identical rows are drawn together. */
            return false;
    }
    stage->rows = data->n;
    stage->weight = 1;
    stage->posterior = gp_posterior_open(run, &ladder->model->spec, data, rung.solver,
                                         ladder->model->neighbors, ladder->model->prediction_neighbors);
    if (data == &stage->subset &&
        run->error.kind == ERROR_UNCOMPUTABLE) /* More rows may determine the mean. */
        run->error = (struct error){0};
    return stage->posterior != NULL;
}

bool learn_stage_move(struct learn_stage *stage, const struct learn_ladder *ladder, size_t rung,
                      struct dev_run *run) {
    const struct gp_model *model = ladder->model;
    struct learn_rung to = ladder->rungs[rung];
    if (!stage->thinned || !to.thinned)
        learn_stage_close(stage);
    /* Sites are revised from every row's conditional, so they need a subset in place of thinning. */
    stage->thinned = to.thinned && (rung == 0 || gp_likelihood_kinds[model->spec.likelihood]->conjugate);
    if (!stage->thinned)
        return open_rows(stage, ladder, ladder->keys.mixed, to, run);
    if (!stage->posterior)
        stage->posterior = gp_posterior_open(run, &model->spec, &model->data, to.solver, model->neighbors,
                                             model->prediction_neighbors);
    if (!stage->posterior)
        return false;
    stage->rows = model->data.n;
    stage->weight = (double)model->data.n / to.rows;
    gp_posterior_thin(stage->posterior, to.rows);
    return true;
}

bool learn_stage_close_up(struct learn_stage *stage, const struct learn_ladder *ladder, struct dev_run *run) {
    size_t rows =
        min_size(max_size(CLOSE_UP_ROWS, ladder->rungs[ladder->count - 1].rows), ladder->model->data.n / 2);
    learn_stage_close(stage);
    return ladder->keys.patches &&
           open_rows(stage, ladder, ladder->keys.patches,
                     (struct learn_rung){.rows = rows, .solver = GP_SUBSET_SOLVER}, run);
}

bool learn_stage_trial(struct learn_stage *stage, const struct learn_ladder *ladder, size_t rung,
                       struct dev_run *run) {
    learn_stage_close(stage);
    return open_rows(stage, ladder, ladder->keys.mixed,
                     (struct learn_rung){.rows = TRIAL_ROWS, .solver = ladder->rungs[rung].solver}, run);
}

void learn_stage_close(struct learn_stage *stage) {
    gp_posterior_close(stage->posterior);
    gp_data_clear(&stage->subset);
    *stage = (struct learn_stage){0};
}
