#include "gp/learn/stage.h"

#include "base/util.h"

/* Each rung costs about an eighth of the one above it. Under Vecchia the lowest ones are exact, since they
 * need no neighbours while the length scales are still far off. */
enum { EXACT_GROWTH = 2, VECCHIA_GROWTH = 8, EXACT_ROWS = 1024, THINNED_ROWS = 8192, CLOSE_UP_ROWS = 256 };

/* The fewest rows on which the best start is likely to be the best on all of them. */
static size_t fewest_rows(const struct gp_model *model) {
    const struct gp_kernel *leaves[GP_MAX_LEAVES];
    size_t rows = gp_kernel_leaves(&model->spec.kernel, leaves) > 1 ? 320 : 120;
    rows = max_size(rows, min_size(12 * gp_spec_parameter_count(&model->spec), EXACT_ROWS / 2));
    return rows + 4 * gp_mean_terms(model->spec.mean, model->data.d);
}

bool learn_ladder_plan(struct learn_ladder *ladder, const struct gp_model *model, struct error *err) {
    *ladder = (struct learn_ladder){.model = model};
    struct learn_rung rung = {model->data.n, model->method};
    size_t fewest = fewest_rows(model), exact_rows = max_size(EXACT_ROWS, fewest);
    do {
        ladder->rungs[ladder->count++] = rung;
        if (rung.method == GP_METHOD_EXACT)
            rung.rows /= EXACT_GROWTH;
        else if (rung.rows / VECCHIA_GROWTH >= THINNED_ROWS)
            rung.rows /= VECCHIA_GROWTH;
        else
            rung = (struct learn_rung){min_size(rung.rows, exact_rows), GP_METHOD_EXACT};
    } while (ladder->count < LEARN_MAX_STAGES &&
             (rung.rows >= fewest || ladder->rungs[ladder->count - 1].method != GP_METHOD_EXACT));
    if (ladder->rungs[ladder->count - 1].rows == model->data.n)
        return true;
    return learn_keys_draw(&ladder->keys, &model->data, model->spec.optimize.seed, err);
}

void learn_ladder_clear(struct learn_ladder *ladder) {
    learn_keys_clear(&ladder->keys);
    *ladder = (struct learn_ladder){0};
}

static bool open_exact(struct learn_stage *stage, const struct learn_ladder *ladder, const float *keys,
                       size_t rows, struct dev_run *run) {
    const struct gp_data *data = &ladder->model->data;
    if (rows < data->n) {
        if (!learn_subset(&stage->subset, data, keys, rows, &run->error))
            return false;
        data = &stage->subset;
        if (data->n < rows / 4 || data->n > 2 * rows) /* Identical rows are drawn together. */
            return false;
    }
    stage->rows = data->n;
    stage->weight = 1;
    stage->posterior = gp_posterior_open(run, &ladder->model->spec, data, GP_METHOD_EXACT, 0, 0);
    if (data == &stage->subset &&
        run->error.kind == ERROR_UNCOMPUTABLE) /* More rows may determine the mean. */
        run->error = (struct error){0};
    return stage->posterior != NULL;
}

bool learn_stage_move(struct learn_stage *stage, const struct learn_ladder *ladder, size_t rung,
                      struct dev_run *run) {
    const struct gp_model *model = ladder->model;
    struct learn_rung to = ladder->rungs[rung];
    if (stage->method != GP_METHOD_VECCHIA)
        learn_stage_close(stage);
    stage->method = to.method;
    if (to.method == GP_METHOD_EXACT)
        return open_exact(stage, ladder, ladder->keys.mixed, to.rows, run);
    if (!stage->posterior)
        stage->posterior = gp_posterior_open(run, &model->spec, &model->data, to.method, model->neighbors,
                                             model->prediction_neighbors);
    if (!stage->posterior)
        return false;
    stage->rows = model->data.n;
    stage->weight = (double)model->data.n / to.rows;
    gp_posterior_thin(stage->posterior, rung > 0 ? to.rows : 0);
    return true;
}

bool learn_stage_close_up(struct learn_stage *stage, const struct learn_ladder *ladder, struct dev_run *run) {
    size_t rows =
        min_size(max_size(CLOSE_UP_ROWS, ladder->rungs[ladder->count - 1].rows), ladder->model->data.n / 2);
    learn_stage_close(stage);
    stage->method = GP_METHOD_EXACT;
    return ladder->keys.patches && open_exact(stage, ladder, ladder->keys.patches, rows, run);
}

void learn_stage_close(struct learn_stage *stage) {
    gp_posterior_close(stage->posterior);
    gp_data_clear(&stage->subset);
    *stage = (struct learn_stage){0};
}

static double residual_variance(const struct gp_model *model, const struct gp_posterior *posterior) {
    const double *multipliers = model->spec.output_variance;
    double sum = 0;
    for (size_t k = 0; k < model->data.p; k++)
        sum += gp_posterior_residual_variance(posterior, k) / (multipliers ? multipliers[k] : 1);
    return sum / model->data.p;
}

double learn_trend_spread(const struct learn_ladder *ladder, struct dev_run *run, double spread) {
    const struct gp_model *model = ladder->model;
    double residual = spread;
    bool found = model->data.n <= gp_mean_terms(model->spec.mean, model->data.d); /* Nothing is left over. */
    for (size_t rung = ladder->count; !found && rung-- > 0 && dev_ok(run);) {
        struct learn_stage stage = {0};
        found = learn_stage_move(&stage, ladder, rung, run);
        if (found)
            residual = residual_variance(model, stage.posterior);
        learn_stage_close(&stage);
    }
    return residual > 1e-24 * spread ? residual : 0;
}
