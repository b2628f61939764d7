#include "gp/condition.h"

#include "gp/inference/evaluate.h"

#include <stdlib.h>

static struct gp_posterior *open_on(struct dev_run *run, const struct gp_model *model,
                                    const struct gp_data *data, const struct gp_posterior *older) {
    return older ? gp_posterior_extend(run, &model->spec, data, older)
                 : gp_posterior_open(run, &model->spec, data, gp_model_solver(model), model->neighbors,
                                     model->prediction_neighbors);
}

static struct gp_posterior *open_without_copies(struct dev_run *run, const struct gp_model *model,
                                                const struct gp_posterior *older) {
    if (model->copies.count == 0)
        return open_on(run, model, &model->data, older);
    struct gp_data *distinct = calloc(1, sizeof *distinct);
    struct gp_posterior *posterior = NULL;
    if (distinct ? gp_copies_remove(distinct, &model->data, &model->copies, &run->error)
                 : fail_memory(&run->error))
        posterior = open_on(run, model, distinct, older);
    if (posterior) {
        posterior->own_data = distinct;
    } else if (distinct) {
        gp_data_clear(distinct);
        free(distinct);
    }
    return posterior;
}

struct gp_posterior *gp_condition(struct gp_call *call, const struct gp_model *model,
                                  const struct gp_posterior *older, struct gp_evaluation *evaluation) {
    struct dev_run *run = &call->run;
    struct gp_posterior *posterior = dev_ok(run) ? open_without_copies(run, model, older) : NULL;
    if (posterior) {
        posterior->system.appended_rows =
            gp_likelihood_kinds[model->spec.likelihood]->conjugate ? model->appended_rows : 0;
        evaluation->values = model->values;
        evaluation->output_variance = model->output_variance;
        evaluation->find_jitter = evaluation->keep_factor = true;
        if (gp_evaluate(posterior, run, evaluation) && !evaluation->definite)
            error_set(
                &run->error, ERROR_UNCOMPUTABLE, "not_positive_definite", "kernel",
                "the covariance matrix is not positive definite, even with a jitter of 1e-6 of the prior "
                "variance. Raise noise_variance or leave it out to be learned, and check that the kernel's "
                "parameters are in the units of the data");
    }
    if (dev_ok(run))
        return posterior;
    gp_posterior_close(posterior);
    return NULL;
}

/* A model keeps its jitter. Only on a device that rounds differently can it need more. */
struct gp_posterior *gp_pin(struct gp_call *call, struct gp_model *model) {
    struct gp_posterior *posterior = gp_pin_cached(model);
    if (posterior)
        return posterior;
    call->progress.stage = "rebuilding";
    if (!(posterior = gp_condition(call, model, NULL, &(struct gp_evaluation){.jitter = model->jitter})))
        return NULL;
    gp_count_rebuild(call->engine);
    return gp_cache(call->engine, model, posterior);
}
