#include "gp/condition.h"

struct gp_posterior *gp_condition(struct gp_call *call, const struct gp_model *model,
                                  const struct gp_posterior *older, struct gp_evaluation *evaluation) {
    struct dev_run *run = &call->run;
    struct gp_posterior *posterior =
        dev_ok(run) ? gp_posterior_open(run, &model->spec, &model->data, gp_model_solver(model),
                                        model->neighbors, model->prediction_neighbors)
                    : NULL;
    if (posterior) {
        const struct gp_solver_kind *kind = posterior->solver->kind;
        if (older && kind->inherit && older->solver->kind == kind)
            kind->inherit(posterior->solver, older->solver);
        evaluation->values = model->values;
        evaluation->output_variance = model->output_variance;
        evaluation->find_jitter = evaluation->keep_factor = true;
        if (gp_posterior_evaluate(posterior, run, evaluation) && !evaluation->definite)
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
