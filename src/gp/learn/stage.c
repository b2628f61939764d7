#include "gp/learn/stage.h"

#include "base/util.h"
#include "gp/learn/measure.h"
#include "gp/learn/subset.h"

#include <math.h>
#include <stdlib.h>

/* Each rung costs about an eighth of the one above it. Under Vecchia the lowest ones are exact, since they
 * need no neighbours while the length scales are still far off. */
enum { EXACT_GROWTH = 2, VECCHIA_GROWTH = 8, EXACT_ROWS = 1024 };

/* The fewest rows on which the best start is likely to be the best on all of them. */
static size_t fewest_rows(const struct gp_model *model) {
    const struct gp_kernel *leaves[GP_MAX_LEAVES];
    size_t rows = gp_kernel_leaves(&model->spec.kernel, leaves) > 1 ? 320 : 160;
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
        else if (rung.rows / VECCHIA_GROWTH > 2 * exact_rows)
            rung.rows /= VECCHIA_GROWTH;
        else
            rung = (struct learn_rung){min_size(rung.rows, exact_rows), GP_METHOD_EXACT};
    } while (ladder->count < LEARN_MAX_STAGES &&
             (rung.rows >= fewest || ladder->rungs[ladder->count - 1].method != GP_METHOD_EXACT));
    if (ladder->rungs[ladder->count - 1].rows == model->data.n)
        return true;
    ladder->keys = learn_subset_keys(&model->data, model->spec.optimize.seed);
    return ladder->keys || fail_memory(err);
}

void learn_ladder_clear(struct learn_ladder *ladder) {
    free(ladder->keys);
    *ladder = (struct learn_ladder){0};
}

bool learn_stage_open(struct learn_stage *stage, const struct learn_ladder *ladder, size_t rung,
                      struct dev_run *run) {
    const struct gp_model *model = ladder->model;
    const struct gp_data *data = &model->data;
    size_t rows = ladder->rungs[rung].rows;
    bool exact = ladder->rungs[rung].method == GP_METHOD_EXACT;
    *stage = (struct learn_stage){0};
    if (rows < data->n) {
        if (!learn_subset(&stage->subset, data, ladder->keys, rows, &run->error))
            return false;
        data = &stage->subset;
        if (data->n < rows / 4 || data->n > 2 * rows) /* Identical rows are drawn together. */
            return false;
    }
    stage->rows = data->n;
    stage->posterior =
        gp_posterior_open(run, &model->spec, data, ladder->rungs[rung].method, exact ? 0 : model->neighbors,
                          exact ? 0 : model->prediction_neighbors);
    if (rung > 0 && run->error.kind == ERROR_UNCOMPUTABLE) /* More rows may determine the mean. */
        run->error = (struct error){0};
    return stage->posterior != NULL;
}

void learn_stage_close(struct learn_stage *stage) {
    gp_posterior_close(stage->posterior);
    gp_data_clear(&stage->subset);
    *stage = (struct learn_stage){0};
}

/* With no signal and white noise that swamps the data's own, the outputs' best multipliers are their residual
 * variances in units of that noise. */
static double residual_variance(const struct gp_model *model, struct gp_posterior *posterior,
                                struct dev_run *run, double spread) {
    const struct gp_data *data = &model->data;
    const struct gp_kernel *leaves[GP_MAX_LEAVES];
    size_t count = gp_spec_parameter_count(&model->spec),
           leaf_count = gp_kernel_leaves(&model->spec.kernel, leaves);
    double *values = new_doubles(count + data->p), residual = 0;
    if (!values)
        return fail_memory(&run->error);
    for (size_t l = 0, i = 0; l < leaf_count; l++) {
        for (size_t j = 0; j < gp_leaf_parameter_count(leaves[l]); j++)
            values[i++] = j == 0 ? 1e-200 : 1;
    }
    double noise = spread + (data->noise ? 1e3 * learn_measure_column(data->noise, data->n, 1).range : 0);
    values[count - 1] = noise;
    noise += data->noise ? data->noise[0] : 0;
    struct gp_evaluation evaluation = {
        .values = values, .restricted = true, .profile_outputs = true, .output_variance = values + count};
    bool known = gp_posterior_evaluate(posterior, run, &evaluation) && evaluation.definite;
    for (size_t k = 0; k < data->p; k++)
        residual +=
            noise * values[count + k] / (model->spec.output_variance ? model->spec.output_variance[k] : 1);
    free(values);
    return known && isfinite(residual) ? residual / data->p : spread;
}

double learn_trend_spread(const struct learn_ladder *ladder, struct dev_run *run, double spread) {
    const struct gp_model *model = ladder->model;
    double residual = spread;
    bool found = model->data.n <= gp_mean_terms(model->spec.mean, model->data.d); /* Nothing is left over. */
    for (size_t rung = ladder->count; !found && rung-- > 0 && dev_ok(run);) {
        struct learn_stage stage;
        found = learn_stage_open(&stage, ladder, rung, run);
        if (found)
            residual = residual_variance(model, stage.posterior, run, spread);
        learn_stage_close(&stage);
    }
    return residual > 1e-24 * spread ? residual : 0;
}
