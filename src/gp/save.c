/* Stored files hold these tags and names, and flat vectors in the order of gp_spec_parameter(). */
#include "gp/save.h"

void gp_parameter_fields(struct codec *codec, const char *tag, struct gp_parameter *parameter) {
    if (tag)
        codec_begin(codec, tag);
    else
        codec_begin_item(codec);
    codec_flag(codec, "fixed", &parameter->fixed);
    codec_double(codec, "value", &parameter->value);
    codec_double(codec, "start", &parameter->start);
    codec_double(codec, "min", &parameter->min);
    codec_double(codec, "max", &parameter->max);
    codec_end(codec);
}

static void parameter_list(struct codec *codec, const char *tag, struct gp_parameter **list, size_t *count) {
    CODEC_BEGIN_ARRAY(codec, tag, *list, *count, MAX_INPUTS);
    for (size_t i = 0; i < *count; i++)
        gp_parameter_fields(codec, NULL, &(*list)[i]);
    codec_end(codec);
}

static void leaf_fields(struct codec *codec, struct gp_kernel *leaf) {
    codec_size(codec, "input_count", &leaf->input_count, MAX_INPUTS);
    codec_sizes(codec, "inputs", &leaf->inputs, leaf->input_count, MAX_INPUTS - 1);
    codec_require(codec, leaf->inputs || leaf->input_count == 0);
    codec_flag(codec, "geographic", &leaf->geographic);
    codec_flag(codec, "variance_given", &leaf->variance_given);
    gp_parameter_fields(codec, "variance", &leaf->variance);
    gp_parameter_fields(codec, "shape", &leaf->shape);
    codec_flag(codec, "scale_list", &leaf->scale_list);
    parameter_list(codec, "scales", &leaf->scales, &leaf->scale_count);
    codec_flag(codec, "rotated", &leaf->rotated);
    codec_flag(codec, "manhattan", &leaf->manhattan);
    parameter_list(codec, "angles", &leaf->angles, &leaf->angle_count);
    codec_flag(codec, "centered", &leaf->centered);
    codec_flag(codec, "origin_given", &leaf->origin_given);
    codec_size(codec, "origin_count", &leaf->origin_count, MAX_INPUTS);
    codec_doubles(codec, "origins", &leaf->origins, leaf->origin_count);
    codec_require(codec, leaf->origins || leaf->origin_count == 0);
}

/* The codec's own limit on depth bounds the recursion. */
static void kernel_fields(struct codec *codec, struct gp_kernel *kernel) {
    const char *names[GP_KERNEL_TYPES];
    for (size_t type = 0; type < GP_KERNEL_TYPES; type++)
        names[type] = gp_kernel_kinds[type].name;
    CODEC_ENUM(codec, "type", kernel->type, names, GP_KERNEL_TYPES);
    if (gp_kernel_is_leaf(kernel)) {
        leaf_fields(codec, kernel);
        return;
    }
    CODEC_BEGIN_ARRAY(codec, "terms", kernel->terms, kernel->term_count, GP_MAX_LEAVES);
    for (size_t i = 0; i < kernel->term_count; i++) {
        codec_begin_item(codec);
        kernel_fields(codec, &kernel->terms[i]);
        codec_end(codec);
    }
    codec_end(codec);
}

static void mean_fields(struct codec *codec, struct gp_spec *spec) {
    const char *names[GP_MEANS];
    for (size_t mean = 0; mean < GP_MEANS; mean++)
        names[mean] = mean == GP_MEAN_KNOWN ? "known" : gp_mean_names[mean];
    CODEC_ENUM(codec, "mean", spec->mean, names, GP_MEANS);
    codec_double(codec, "known_mean", &spec->known_mean);
    codec_size(codec, "mean_input_count", &spec->mean_input_count, MAX_INPUTS);
    codec_sizes(codec, "mean_inputs", &spec->mean_inputs, spec->mean_input_count, MAX_INPUTS - 1);
    codec_require(codec, spec->mean_inputs || spec->mean_input_count == 0);
}

static void likelihood_fields(struct codec *codec, struct gp_spec *spec) {
    const char *names[GP_LIKELIHOODS];
    for (size_t type = 0; type < GP_LIKELIHOODS; type++)
        names[type] = gp_likelihood_kinds[type]->name;
    CODEC_ENUM(codec, "likelihood", spec->likelihood, names, GP_LIKELIHOODS);
    gp_parameter_fields(codec, "noise", &spec->noise);
    gp_parameter_fields(codec, "likelihood_shape_0", &spec->likelihood_shapes[0]);
    gp_parameter_fields(codec, "likelihood_shape_1", &spec->likelihood_shapes[1]);
}

static void optimize_fields(struct codec *codec, struct gp_optimize *optimize) {
    codec_begin(codec, "optimize");
    CODEC_ENUM(codec, "objective", optimize->objective, gp_objective_names, GP_OBJECTIVES);
    codec_size(codec, "restarts", &optimize->restarts, SIZE_MAX);
    codec_size(codec, "max_evaluations", &optimize->max_evaluations, SIZE_MAX);
    codec_double(codec, "max_seconds", &optimize->max_seconds);
    codec_u64(codec, "seed", &optimize->seed);
    codec_end(codec);
}

void gp_spec_fields(struct codec *codec, const char *tag, struct gp_spec *spec, size_t d, size_t p) {
    codec_begin(codec, tag);
    codec_begin(codec, "kernel");
    kernel_fields(codec, &spec->kernel);
    codec_end(codec);
    likelihood_fields(codec, spec);
    mean_fields(codec, spec);
    codec_doubles(codec, "output_variance", &spec->output_variance, p);
    codec_sizes(codec, "levels", &spec->levels, d, UINT32_MAX);
    codec_doubles(codec, "bounds", &spec->bounds, 2 * d);
    optimize_fields(codec, &spec->optimize);
    CODEC_ENUM(codec, "method", spec->method, gp_method_names, GP_METHODS);
    CODEC_ENUM(codec, "solver", spec->solver, gp_solver_names, GP_SOLVERS);
    codec_size(codec, "neighbors", &spec->neighbors, SIZE_MAX);
    codec_flag(codec, "gradient", &spec->gradient);
    codec_end(codec);
}

/* What the fit found. The spec is complete, so it can be asked for the lengths. */
static void result_fields(struct codec *codec, struct gp_model *model) {
    size_t count = gp_spec_parameter_count(&model->spec), d = model->data.d, p = model->data.p;
    codec_doubles(codec, "values", &model->values, count);
    codec_doubles(codec, "gradient", &model->gradient, count);
    codec_require(codec, model->values && (model->gradient || !model->spec.gradient));
    CODEC_ENUM(codec, "method", model->method, gp_method_names, GP_METHODS);
    CODEC_ENUM(codec, "solver", model->solver, gp_solver_names, GP_SOLVERS);
    codec_text(codec, "method_reason", model->method_reason, sizeof model->method_reason);
    codec_size(codec, "neighbors", &model->neighbors, SIZE_MAX);
    codec_size(codec, "prediction_neighbors", &model->prediction_neighbors, SIZE_MAX);
    codec_size(codec, "appended_rows", &model->appended_rows, SIZE_MAX);
    codec_double(codec, "jitter", &model->jitter);
    codec_double(codec, "log_marginal_likelihood", &model->log_marginal_likelihood);
    codec_doubles(codec, "output_variance", &model->output_variance, p);
    codec_doubles(codec, "mean_coefficients", &model->mean_coefficients,
                  gp_mean_terms(model->spec.mean, d) * p);
    codec_size(codec, "copy_count", &model->copies.count, model->data.n);
    codec_sizes(codec, "copies", &model->copies.rows, model->copies.count, model->data.n);
    codec_sizes(codec, "originals", &model->copies.originals, model->copies.count, model->data.n);
    codec_size(codec, "evaluations", &model->evaluations, INT64_MAX);
    codec_flag(codec, "converged", &model->converged);
    codec_warnings(codec, "warnings", &model->warnings);
}

void gp_model_save(struct codec *codec, const char *tag, const struct gp_model *model) {
    struct gp_model *unchanged = (struct gp_model *)model;
    codec_begin(codec, tag);
    gp_spec_fields(codec, "spec", &unchanged->spec, model->data.d, model->data.p);
    result_fields(codec, unchanged);
    codec_end(codec);
}

struct gp_model *gp_model_load(struct codec *codec, const char *tag, struct gp_data *data,
                               struct error *err) {
    struct gp_model *model = gp_model_new(err);
    if (!model) {
        gp_data_clear(data);
        return NULL;
    }
    model->data = *data;
    *data = (struct gp_data){0};
    codec_begin(codec, tag);
    gp_spec_fields(codec, "spec", &model->spec, model->data.d, model->data.p);
    if (codec_check(codec, err) && gp_spec_complete(&model->spec, &model->data, err)) {
        result_fields(codec, model);
        codec_end(codec);
        if (codec_check(codec, err) && gp_model_check(model, err))
            return model;
    }
    gp_model_free(model);
    return NULL;
}
