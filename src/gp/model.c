/* A model's life apart from fitting: its memory, the check of a stored one, and what work on it will cost. */
#include "base/util.h"
#include "gp/internal.h"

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
    gp_data_clear(&model->data);
    free(model->values);
    free(model->gradient);
    free(model->output_variance);
    free(model->mean_coefficients);
    free(model);
}

double gp_model_noise(const struct gp_model *model) {
    return model->values[gp_kernel_parameter_count(&model->spec.kernel)];
}

static bool is_positive(double value) {
    return value > 0 && isfinite(value);
}

bool gp_model_is_sound(const struct gp_model *model) {
    bool vecchia = model->method == GP_METHOD_VECCHIA;
    bool ok = (vecchia || model->method == GP_METHOD_EXACT) &&
              (model->jitter == 0 || is_positive(model->jitter)) &&
              isfinite(model->log_marginal_likelihood) && model->output_variance &&
              (model->neighbors > 0) == vecchia && (model->prediction_neighbors > 0) == vecchia &&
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
           (gp_model_is_sound(model) ||
            fail(err, ERROR_INVALID, "out_of_range", NULL, "the model holds a value that no fit gives"));
}

enum gp_method gp_method_for(const struct gp_engine *engine, const struct gp_spec *spec, size_t n) {
    if (spec->method != GP_METHOD_AUTO)
        return spec->method;
    return n <= gp_engine_exact_limit(engine) ? GP_METHOD_EXACT : GP_METHOD_VECCHIA;
}

bool gp_prepare(struct gp_engine *engine, const struct gp_spec *spec, size_t n, struct error *err) {
    struct dev_device *device = gp_engine_device(engine);
    const struct gp_solver_kind *kind = gp_solver_for(gp_method_for(engine, spec, n));
    /* Learning starts on exact subsets, whatever the method. */
    return kind->prepare(device, &spec->kernel, n, err) &&
           (kind == &gp_exact_solver || !gp_spec_learns(spec) ||
            gp_exact_solver.prepare(device, &spec->kernel, n, err));
}

/* Y; and for Vecchia a table of the rows, with trees of them and of their averages. */
size_t gp_cache_bytes(const struct gp_spec *spec, const struct gp_data *data, enum gp_method method,
                      size_t n) {
    size_t width = gp_mean_terms(spec->mean, data->d) + data->p;
    return n * (method == GP_METHOD_EXACT ? width : 2 * width + 4 * (data->d + 1)) * sizeof(double);
}

/* Of one covariance. */
static double element_flops(const struct gp_spec *spec) {
    return 250 + 15.0 * (double)gp_spec_parameter_count(spec);
}

static double factor_flops(const struct gp_spec *spec, enum gp_method method, double n) {
    return method == GP_METHOD_EXACT ? n * n * (n / 3 + element_flops(spec) / 2)
                                     : n * 1000 * element_flops(spec);
}

static double seconds_for(struct gp_engine *engine, double flops) {
    return 5e-5 + flops / dev_describe(gp_engine_device(engine))->flops;
}

/* The host's share of Vecchia, which on a GPU is the larger: it searches for the neighbours of each item. */
static double search_seconds(enum gp_method method, size_t items, size_t d) {
    return method == GP_METHOD_VECCHIA ? 5e-4 + 2e-7 * (double)(items * d) : 0;
}

double gp_fit_seconds(struct gp_engine *engine, const struct gp_spec *spec, const struct gp_data *data) {
    double factorisations = gp_spec_learns(spec) ? 100 : spec->gradient ? 3 : 1;
    enum gp_method method = gp_method_for(engine, spec, data->n);
    return factorisations * seconds_for(engine, factor_flops(spec, method, (double)data->n)) +
           search_seconds(method, data->n, data->d);
}

double gp_predict_seconds(struct gp_engine *engine, struct gp_model *model, size_t points, bool variance) {
    double n = (double)(model->method == GP_METHOD_EXACT ? model->data.n : model->prediction_neighbors);
    /* A solve for one point is bound by memory, and takes as long as one for 32. */
    double flops = (double)points * n * element_flops(&model->spec);
    if (variance || model->method != GP_METHOD_EXACT)
        flops += (double)max_size(points, 32) * n * n * (model->method == GP_METHOD_EXACT ? 1 : 10);
    size_t rebuilt = gp_is_cached(engine, model) ? 0 : model->data.n;
    flops += factor_flops(&model->spec, model->method, (double)rebuilt);
    return seconds_for(engine, flops) + search_seconds(model->method, 4 * points + rebuilt, model->data.d);
}
