#include "model/gp_describe.h"

#include <math.h>

static json_t *leaf_to_json(const struct gp_kernel *leaf, const double *values, bool settings) {
    const struct gp_kernel_kind *kind = &gp_kernel_kinds[leaf->type];
    json_t *out = json_pack("{ss so}", "type", kind->name, "variance", json_finite(values[0]));
    if (leaf->scale_count > 0)
        json_put(&out, "length_scale",
                 leaf->scale_list ? json_doubles(values + 1, leaf->scale_count) : json_finite(values[1]));
    if (kind->shape)
        json_put(&out, kind->shape, json_finite(values[1 + leaf->scale_count]));
    if (leaf->input_count > 0 && settings) {
        json_t *inputs = json_array();
        for (size_t i = 0; i < leaf->input_count; i++)
            json_push(&inputs, json_count(leaf->inputs[i]));
        json_put(&out, "inputs", inputs);
    }
    if (leaf->geographic && settings)
        json_put(&out, "distance", json_string("geographic"));
    return out;
}

json_t *kernel_to_json(const struct gp_kernel *kernel, const double *values, bool settings) {
    if (gp_kernel_is_leaf(kernel))
        return leaf_to_json(kernel, values, settings);
    json_t *terms = json_array();
    for (size_t i = 0; i < kernel->term_count; i++) {
        json_push(&terms, kernel_to_json(&kernel->terms[i], values, settings));
        values += gp_kernel_parameter_count(&kernel->terms[i]);
    }
    return json_pack("{ss so}", "type", gp_kernel_kinds[kernel->type].name, "terms", terms);
}

static void put_mean(json_t **out, const struct gp_model *gp, const struct columns *columns) {
    if (gp->spec.mean == GP_MEAN_KNOWN) {
        json_put(out, "mean", json_finite(gp->spec.known_mean));
        return;
    }
    json_put(out, "mean", json_string(gp_mean_names[gp->spec.mean]));
    json_t *terms = json_array();
    for (size_t i = 0; gp->mean_coefficients && i < gp_mean_terms(gp->spec.mean, gp->data.d); i++) {
        const double *term = gp->mean_coefficients + i * gp->data.p;
        json_push(&terms, has_output_axis(columns) ? json_doubles(term, gp->data.p) : json_finite(*term));
    }
    json_put(out, "mean_coefficients", terms);
}

static void put_parameters(json_t **out, const struct gp_model *gp, const struct columns *columns) {
    json_put(out, "kernel", kernel_to_json(&gp->spec.kernel, gp->values, true));
    json_put(out, "noise_variance",
             !gp->data.noise  ? json_finite(gp_model_noise(gp))
             : columns->noise ? json_text(columns->noise)
                              : json_doubles(gp->data.noise, gp->data.n));
    if (gp->output_variance && (has_output_axis(columns) || gp->spec.output_variance))
        json_put(out, "output_variance", json_doubles(gp->output_variance, gp->data.p));
    put_mean(out, gp, columns);
    json_put(out, "jitter", json_finite(gp->jitter));
}

static void put_likelihood(json_t **out, const struct gp_model *gp) {
    json_put(out, "log_marginal_likelihood", json_finite(gp->log_marginal_likelihood));
    if (gp->spec.gradient)
        json_put(out, "log_marginal_likelihood_gradient",
                 json_pack("{so so}", "kernel", kernel_to_json(&gp->spec.kernel, gp->gradient, false),
                           "noise_variance",
                           json_finite(gp->data.noise
                                           ? NAN
                                           : gp->gradient[gp_kernel_parameter_count(&gp->spec.kernel)])));
    if (gp->evaluations > 0)
        json_put(
            out, "optimization",
            json_pack("{so sb}", "evaluations", json_count(gp->evaluations), "converged", gp->converged));
}

void gp_describe(json_t **out, const struct gp_model *gp, const struct columns *columns) {
    json_put(out, "method", json_string(gp_method_names[gp->method]));
    json_put(out, "method_reason", json_text(gp->method_reason));
    if (gp->neighbors) {
        json_put(out, "neighbors", json_count(gp->neighbors));
        json_put(out, "prediction_neighbors", json_count(gp->prediction_neighbors));
    }
    put_parameters(out, gp, columns);
    put_likelihood(out, gp);
}
