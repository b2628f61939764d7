#include "gp/spec.h"

#include "base/util.h"
#include "gp/likelihood/check.h"

#include <math.h>
#include <stdlib.h>

const char *const gp_mean_names[GP_MEAN_KNOWN] = {"constant", "linear", "quadratic"};
const char *const gp_method_names[GP_METHODS] = {"auto", "exact", "vecchia"};
const char *const gp_solver_names[GP_SOLVERS] = {"auto", "dense", "vecchia", "state_space"};
const char *const gp_objective_names[GP_OBJECTIVES] = {"map", "ml"};

size_t gp_mean_terms(enum gp_mean mean, size_t d) {
    return mean == GP_MEAN_KNOWN      ? 0
           : mean == GP_MEAN_CONSTANT ? 1
           : mean == GP_MEAN_LINEAR   ? 1 + d
                                      : (d + 1) * (d + 2) / 2;
}

static bool check_values(const double *values, size_t count, const char *field, struct error *err) {
    for (size_t i = 0; i < count; i++) {
        if (!(fabs(values[i]) <= MAX_MAGNITUDE))
            return fail(err, ERROR_INVALID, "out_of_range", field,
                        "%s holds %g, but numbers must be within %g of 0; use larger units", field, values[i],
                        MAX_MAGNITUDE);
    }
    return true;
}

static bool check_noise(const double *noise, size_t count, struct error *err) {
    for (size_t i = 0; noise && i < count; i++) {
        if (!(noise[i] >= 0 && noise[i] <= MAX_MAGNITUDE * MAX_MAGNITUDE))
            return fail(err, ERROR_INVALID, "out_of_range", "noise_variance",
                        "noise_variance holds %g, but variances run from 0 to %g", noise[i],
                        MAX_MAGNITUDE * MAX_MAGNITUDE);
    }
    return true;
}

static bool check_shape(const struct gp_data *data, struct error *err) {
    if (data->n == 0 || data->d == 0 || data->p == 0)
        return fail(err, ERROR_INVALID, "empty", data->n && data->d ? "y" : "x",
                    "a fit needs at least one complete row, with an input and a target");
    if (data->d > MAX_INPUTS || data->p > MAX_OUTPUTS)
        return fail(err, ERROR_TOO_LARGE, "too_many_columns", data->d > MAX_INPUTS ? "x" : "y",
                    "a model may have %d inputs and %d outputs; no setting raises these limits", MAX_INPUTS,
                    MAX_OUTPUTS);
    return true;
}

bool gp_data_check(const struct gp_data *data, struct error *err) {
    return check_values(data->x, data->n * data->d, "x", err) &&
           check_values(data->y, data->n * data->p, "y", err) && check_noise(data->noise, data->n, err) &&
           gp_exposures_check(data, err);
}

bool gp_latitudes_check(const struct gp_kernel *kernel, const double *x, size_t n, size_t d,
                        struct error *err) {
    const struct gp_kernel *leaves[GP_MAX_LEAVES];
    for (size_t l = gp_kernel_leaves(kernel, leaves); l-- > 0;) {
        for (size_t i = 0; leaves[l]->geographic && i < n; i++) {
            size_t input = gp_leaf_input(leaves[l], 1);
            if (fabs(x[i * d + input]) > 90)
                return fail(
                    err, ERROR_INVALID, "out_of_range", "x",
                    "input %zu holds %g, which is no latitude; geographic distance reads longitude, then "
                    "latitude, in degrees",
                    input, x[i * d + input]);
        }
    }
    return true;
}

static bool check_mean(const struct gp_spec *spec, size_t d, struct error *err) {
    size_t terms = gp_mean_terms(spec->mean, d);
    if (terms > GP_MAX_TREND_TERMS)
        return fail(err, ERROR_TOO_LARGE, "mean_too_large", "mean",
                    "a quadratic mean of %zu inputs has %zu terms, and the limit is %d; use \"linear\"", d,
                    terms, GP_MAX_TREND_TERMS);
    if (spec->mean_input_count > 0 && terms <= 1)
        return fail(err, ERROR_INVALID, "conflicting_fields", "mean.inputs",
                    "only a linear or quadratic mean has inputs");
    for (size_t i = 0; i < spec->mean_input_count; i++) {
        size_t input = spec->mean_inputs[i];
        if (input >= d)
            return fail(err, ERROR_INVALID, "out_of_range", "mean.inputs",
                        "mean.inputs[%zu] is %zu, but the inputs are numbered 0 to %zu", i, input, d - 1);
        if (spec->levels && spec->levels[input])
            return fail(
                err, ERROR_INVALID, "conflicting_fields", "mean.inputs",
                "mean.inputs[%zu] is a category, and a mean reads only numbers; give each level its own "
                "offset with a linear kernel on that input",
                i);
    }
    return check_values(&spec->known_mean, 1, "mean", err);
}

static bool check_lists(const struct gp_spec *spec, const struct gp_data *data, struct error *err) {
    for (size_t j = 0; spec->bounds && j < data->d; j++) {
        if (!check_values(spec->bounds + 2 * j, 2, "bounds", err))
            return false;
        if (spec->bounds[2 * j] > spec->bounds[2 * j + 1])
            return fail(err, ERROR_INVALID, "out_of_range", "bounds", "bounds[%zu] must be [low, high]", j);
    }
    for (size_t k = 0; spec->output_variance && k < data->p; k++) {
        struct gp_parameter multiplier = {.fixed = true, .value = spec->output_variance[k]};
        if (!gp_parameter_check(&multiplier, "output_variance", false, err))
            return false;
    }
    return true;
}

static bool check_choices(const struct gp_spec *spec, struct error *err) {
    if ((size_t)spec->mean >= GP_MEANS || (size_t)spec->method >= GP_METHODS ||
        (size_t)spec->solver >= GP_SOLVERS || (size_t)spec->likelihood >= GP_LIKELIHOODS ||
        (size_t)spec->optimize.objective >= GP_OBJECTIVES)
        return fail(err, ERROR_INVALID, "out_of_range", NULL,
                    "unknown mean, method, solver, likelihood or objective");
    if (!(spec->optimize.max_seconds >= 0))
        return fail(err, ERROR_INVALID, "out_of_range", "optimize.max_seconds",
                    "optimize.max_seconds must be positive");
    if (spec->neighbors > GP_MAX_NEIGHBORS)
        return fail(err, ERROR_TOO_LARGE, "too_many_neighbors", "neighbors",
                    "neighbors is %zu, and the limit is %d; no setting raises it", spec->neighbors,
                    GP_MAX_NEIGHBORS);
    return spec->neighbors == 0 || spec->method != GP_METHOD_EXACT ||
           fail(err, ERROR_INVALID, "conflicting_fields", "neighbors", "the exact method takes no neighbors");
}

bool gp_spec_complete(struct gp_spec *spec, const struct gp_data *data, struct error *err) {
    if (data->noise)
        spec->noise = (struct gp_parameter){.fixed = true};
    spec->d = data->d;
    spec->p = data->p;
    struct gp_inputs inputs = {.n = data->n, .d = data->d, .x = data->x, .levels = spec->levels};
    return check_shape(data, err) && check_choices(spec, err) &&
           gp_kernel_complete(&spec->kernel, &inputs, err) &&
           gp_latitudes_check(&spec->kernel, data->x, data->n, data->d, err) &&
           gp_likelihood_complete(spec, data, err) && check_mean(spec, data->d, err) &&
           check_lists(spec, data, err);
}

size_t gp_spec_parameter_count(const struct gp_spec *spec) {
    return gp_kernel_parameter_count(&spec->kernel) + gp_likelihood_kinds[spec->likelihood]->parameter_count;
}

struct gp_parameter *gp_spec_parameter(const struct gp_spec *spec, size_t index) {
    size_t first = gp_kernel_parameter_count(&spec->kernel);
    if (index < first)
        return gp_kernel_parameter(&spec->kernel, index);
    size_t first_shape = first + gp_likelihood_has_noise(gp_likelihood_kinds[spec->likelihood]);
    return (struct gp_parameter *)(index < first_shape ? &spec->noise
                                                       : &spec->likelihood_shapes[index - first_shape]);
}

double gp_spec_noise(const struct gp_spec *spec, const double *values) {
    return gp_likelihood_has_noise(gp_likelihood_kinds[spec->likelihood])
               ? values[gp_kernel_parameter_count(&spec->kernel)]
               : 0;
}

void gp_spec_fix(struct gp_spec *spec, const double *values) {
    for (size_t i = gp_spec_parameter_count(spec); i-- > 0;)
        *gp_spec_parameter(spec, i) = (struct gp_parameter){.fixed = true, .value = values[i]};
}

bool gp_spec_learns(const struct gp_spec *spec) {
    for (size_t i = gp_spec_parameter_count(spec); i-- > 0;) {
        if (!gp_spec_parameter(spec, i)->fixed)
            return true;
    }
    return false;
}

bool gp_spec_learns_outputs(const struct gp_spec *spec, const struct gp_data *data) {
    if (data->p == 1 || spec->output_variance || data->noise || (spec->noise.fixed && spec->noise.value > 0))
        return false;
    const struct gp_kernel *leaves[GP_MAX_LEAVES];
    bool free_variance = false;
    for (size_t l = gp_kernel_leaves(&spec->kernel, leaves); l-- > 0;) {
        if (leaves[l]->variance.fixed && leaves[l]->variance_given)
            return false;
        free_variance |= !leaves[l]->variance.fixed;
    }
    return free_variance;
}

bool gp_spec_copy(struct gp_spec *to, const struct gp_spec *from, const struct gp_data *data,
                  struct error *err) {
    *to = *from;
    if (from->output_variance)
        to->output_variance = duplicate(from->output_variance, data->p * sizeof(double));
    if (from->bounds)
        to->bounds = duplicate(from->bounds, 2 * data->d * sizeof(double));
    if (from->levels)
        to->levels = duplicate(from->levels, data->d * sizeof(size_t));
    if (from->mean_inputs)
        to->mean_inputs = duplicate(from->mean_inputs, from->mean_input_count * sizeof(size_t));
    if (!gp_kernel_copy(&to->kernel, &from->kernel, err))
        return false;
    return (!to->output_variance == !from->output_variance && !to->bounds == !from->bounds &&
            !to->levels == !from->levels && !to->mean_inputs == !from->mean_inputs) ||
           fail_memory(err);
}

void gp_spec_clear(struct gp_spec *spec) {
    gp_kernel_clear(&spec->kernel);
    free(spec->output_variance);
    free(spec->bounds);
    free(spec->levels);
    free(spec->mean_inputs);
    *spec = (struct gp_spec){0};
}
