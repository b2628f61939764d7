#include "model/gp_describe.h"

#include "gp/kernel/angles.h"
#include "model/likelihood_json.h"

#include <math.h>

/* A gradient has the shape of the values alone. A form serves many data sets, so it leaves out the origins
 * that come from the data. */
enum detail { VALUES_ALONE, WITH_SETTINGS, WITH_ORIGINS };

static json_t *counts_to_json(const size_t *counts, size_t count) {
    json_t *out = json_array();
    for (size_t i = 0; i < count; i++)
        json_push(&out, json_count(counts[i]));
    return out;
}

/* In degrees. An axis has no sense, so the one angle of a plane is brought between -90 and 90. */
static json_t *rotation_to_json(const double *angles, size_t count, enum detail detail) {
    double shown[GP_MAX_ROTATED_INPUTS];
    for (size_t i = 0; i < count; i++)
        shown[i] = detail != VALUES_ALONE ? remainder(log(angles[i]) * 180 / M_PI, count == 1 ? 180 : 360)
                                          : angles[i] * M_PI / 180;
    return count == 1 ? json_finite(shown[0]) : json_doubles(shown, count);
}

static json_t *correlation_to_json(const double *angles, size_t count) {
    double matrix[GP_MAX_CORRELATED_LEVELS * GP_MAX_CORRELATED_LEVELS];
    size_t side = gp_angle_side(count);
    json_t *rows = json_array();
    gp_correlation(angles, side, matrix);
    for (size_t i = 0; i < side; i++)
        json_push(&rows, json_doubles(matrix + i * side, side));
    return rows;
}

static void put_settings(json_t **out, const struct gp_kernel *leaf, enum detail detail) {
    if (leaf->input_count > 0)
        json_put(out, "inputs", counts_to_json(leaf->inputs, leaf->input_count));
    if (leaf->geographic || leaf->rotated || leaf->manhattan)
        json_put(out, "distance",
                 json_string(leaf->geographic ? "geographic"
                             : leaf->rotated  ? "rotated"
                                              : "manhattan"));
    if (leaf->centered)
        json_put(out, "centered", json_true());
    if (leaf->origin_count > 0 && (leaf->origin_given || detail == WITH_ORIGINS))
        json_put(out, "origin",
                 leaf->origin_count == 1 ? json_finite(leaf->origins[0])
                                         : json_doubles(leaf->origins, leaf->origin_count));
}

static json_t *leaf_to_json(const struct gp_kernel *leaf, const double *values, enum detail detail) {
    const struct gp_kernel_kind *kind = &gp_kernel_kinds[leaf->type];
    const double *angles = values + gp_leaf_parameter_count(leaf) - leaf->angle_count;
    json_t *out = json_pack("{ss so}", "type", kind->name, "variance", json_finite(values[0]));
    if (leaf->scale_count > 0)
        json_put(&out, "length_scale",
                 leaf->scale_list ? json_doubles(values + 1, leaf->scale_count) : json_finite(values[1]));
    if (kind->shape)
        json_put(&out, kind->shape, json_finite(values[1 + leaf->scale_count]));
    if (leaf->rotated)
        json_put(&out, "angle", rotation_to_json(angles, leaf->angle_count, detail));
    else if (leaf->angle_count > 0)
        json_put(&out, "correlation",
                 detail != VALUES_ALONE ? correlation_to_json(angles, leaf->angle_count)
                                        : json_doubles(angles, leaf->angle_count));
    if (detail != VALUES_ALONE)
        put_settings(&out, leaf, detail);
    return out;
}

static json_t *kernel_to_json(const struct gp_kernel *kernel, const double *values, enum detail detail) {
    if (gp_kernel_is_leaf(kernel))
        return leaf_to_json(kernel, values, detail);
    json_t *terms = json_array();
    for (size_t i = 0; i < kernel->term_count; i++) {
        json_push(&terms, kernel_to_json(&kernel->terms[i], values, detail));
        values += gp_kernel_parameter_count(&kernel->terms[i]);
    }
    return json_pack("{ss so}", "type", gp_kernel_kinds[kernel->type].name, "terms", terms);
}

static json_t *mean_to_json(const struct gp_spec *spec) {
    if (spec->mean == GP_MEAN_KNOWN)
        return json_finite(spec->known_mean);
    if (spec->mean_input_count == 0)
        return json_string(gp_mean_names[spec->mean]);
    return json_pack("{ss so}", "type", gp_mean_names[spec->mean], "inputs",
                     counts_to_json(spec->mean_inputs, spec->mean_input_count));
}

static bool has_noise(const struct gp_spec *spec) {
    return gp_likelihood_has_noise(gp_likelihood_kinds[spec->likelihood]);
}

void gp_spec_describe(json_t **out, const struct gp_spec *spec, const double *values) {
    json_put(out, "kernel", kernel_to_json(&spec->kernel, values, WITH_SETTINGS));
    if (has_noise(spec))
        json_put(out, "noise_variance", json_finite(gp_spec_noise(spec, values)));
    json_put(out, "likelihood", likelihood_to_json(spec, values));
    json_put(out, "mean", mean_to_json(spec));
}

static void put_mean(json_t **out, const struct gp_model *gp, const struct columns *columns) {
    json_put(out, "mean", mean_to_json(&gp->spec));
    if (gp->spec.mean == GP_MEAN_KNOWN)
        return;
    json_t *terms = json_array();
    for (size_t i = 0; gp->mean_coefficients && i < gp_mean_terms(gp->spec.mean, gp->data.d); i++) {
        const double *term = gp->mean_coefficients + i * gp->data.p;
        json_push(&terms, has_output_axis(columns) ? json_doubles(term, gp->data.p) : json_finite(*term));
    }
    json_put(out, "mean_coefficients", terms);
}

static void put_parameters(json_t **out, const struct gp_model *gp, const struct columns *columns) {
    json_put(out, "kernel", kernel_to_json(&gp->spec.kernel, gp->values, WITH_ORIGINS));
    if (gp->spec.likelihood != GP_GAUSSIAN)
        json_put(out, "likelihood", likelihood_to_json(&gp->spec, gp->values));
    if (has_noise(&gp->spec))
        json_put(out, "noise_variance",
                 !gp->data.noise  ? json_finite(gp_model_noise(gp))
                 : columns->noise ? json_text(columns->noise)
                                  : json_doubles(gp->data.noise, gp->data.n));
    if (gp->output_variance && (has_output_axis(columns) || gp->spec.output_variance))
        json_put(out, "output_variance", json_doubles(gp->output_variance, gp->data.p));
    put_mean(out, gp, columns);
    json_put(out, "jitter", json_finite(gp->jitter));
}

static json_t *gradient_to_json(const struct gp_model *gp) {
    bool noisy = has_noise(&gp->spec) && !gp->data.noise;
    json_t *out =
        json_pack("{so so}", "kernel", kernel_to_json(&gp->spec.kernel, gp->gradient, VALUES_ALONE),
                  "noise_variance", json_finite(noisy ? gp_spec_noise(&gp->spec, gp->gradient) : NAN));
    if (gp_likelihood_shape_count(gp_likelihood_kinds[gp->spec.likelihood]))
        json_put(&out, "likelihood", likelihood_to_json(&gp->spec, gp->gradient));
    return out;
}

static void put_likelihood(json_t **out, const struct gp_model *gp) {
    json_put(out, "log_marginal_likelihood", json_finite(gp->log_marginal_likelihood));
    if (gp->spec.gradient)
        json_put(out, "log_marginal_likelihood_gradient", gradient_to_json(gp));
    if (gp->evaluations > 0)
        json_put(
            out, "optimization",
            json_pack("{so sb}", "evaluations", json_count(gp->evaluations), "converged", gp->converged));
}

void gp_describe(json_t **out, const struct gp_model *gp, const struct columns *columns) {
    json_put(out, "method", json_string(gp_method_names[gp->method]));
    json_put(out, "solver", json_string(gp_solver_names[gp_model_solver(gp)]));
    json_put(out, "method_reason", json_text(gp->method_reason));
    if (gp->neighbors) {
        json_put(out, "neighbors", json_count(gp->neighbors));
        json_put(out, "prediction_neighbors", json_count(gp->prediction_neighbors));
    }
    put_parameters(out, gp, columns);
    put_likelihood(out, gp);
}
