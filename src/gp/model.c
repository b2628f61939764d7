/* A model's life apart from fitting: its memory, and the check of a stored one. */
#include "base/util.h"
#include "gp/cache.h"
#include "gp/solver/registry.h"

#include <math.h>
#include <stdlib.h>

struct gp_model *gp_model_new(struct error *err) {
    struct cached_model *cached = calloc(1, sizeof *cached);
    if (!cached) {
        (void)fail_memory(err);
        return NULL;
    }
    return &cached->model;
}

void gp_model_free(struct gp_model *model) {
    if (!model)
        return;
    gp_uncache(model);
    gp_spec_clear(&model->spec);
    gp_data_release(&model->data, &model->owners);
    gp_copies_clear(&model->copies);
    free(model->values);
    free(model->gradient);
    free(model->output_variance);
    free(model->mean_coefficients);
    free(model);
}

double gp_model_noise(const struct gp_model *model) {
    return gp_spec_noise(&model->spec, model->values);
}

enum gp_solver_type gp_model_solver(const struct gp_model *model) {
    return model->solver != GP_SOLVER_AUTO ? model->solver : gp_solver_of_method(model->method);
}

static bool is_positive(double value) {
    return value > 0 && isfinite(value);
}

bool gp_model_is_sound(const struct gp_model *model) {
    const struct gp_solver_kind *kind =
        (size_t)model->solver < GP_SOLVERS ? gp_solver_kinds[gp_model_solver(model)] : NULL;
    struct gp_workload work = gp_workload_of(&model->spec, model->data.n);
    bool ok = kind && kind->method == model->method &&
              (!kind->applies || kind->applies(&work, &(struct error){0})) &&
              (model->jitter == 0 || is_positive(model->jitter)) &&
              isfinite(model->log_marginal_likelihood) && model->output_variance &&
              (model->neighbors > 0) == kind->uses_neighbors &&
              (model->prediction_neighbors > 0) == kind->uses_neighbors &&
              max_size(model->neighbors, model->prediction_neighbors) <= GP_MAX_NEIGHBORS;
    for (size_t i = gp_spec_parameter_count(&model->spec); ok && i-- > 0;) {
        const struct gp_parameter *parameter = gp_spec_parameter(&model->spec, i);
        double value = model->values[i];
        ok = (!model->spec.gradient || isfinite(model->gradient[i])) &&
             (!parameter->fixed || value == parameter->value) &&
             (is_positive(value) || (parameter == &model->spec.noise && value == 0));
    }
    for (size_t k = 0; ok && k < model->data.p; k++)
        ok = is_positive(model->output_variance[k]);
    for (size_t i = gp_mean_terms(model->spec.mean, model->data.d) * model->data.p; ok && i-- > 0;)
        ok = model->mean_coefficients && isfinite(model->mean_coefficients[i]);
    return ok;
}

bool gp_model_check(struct gp_model *model, struct error *err) {
    return gp_spec_complete(&model->spec, &model->data, err) && gp_data_check(&model->data, err) &&
           ((gp_model_is_sound(model) && gp_copies_are_sound(&model->copies, model->data.n)) ||
            fail(err, ERROR_INVALID, "out_of_range", NULL, "the model holds a value that no fit gives"));
}
