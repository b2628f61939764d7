#include "gp/likelihood/check.h"

#include <stdio.h>

size_t gp_first_impossible(enum gp_likelihood_type likelihood, const struct gp_data *data) {
    enum gp_support support = gp_support_of(likelihood);
    for (size_t i = 0; support != GP_REALS && i < data->n * data->p; i++) {
        if (!isnan(data->y[i]) && !gp_support_has(support, data->y[i]))
            return i;
    }
    return data->n * data->p;
}

bool gp_targets_check(enum gp_likelihood_type likelihood, const struct gp_data *data, struct error *err) {
    size_t at = gp_first_impossible(likelihood, data);
    return at == data->n * data->p ||
           fail(err, ERROR_INVALID, "out_of_range", "y",
                "y is %.15g in row %zu, and the %s likelihood needs %s; correct the row, or fit with another "
                "likelihood",
                data->y[at], gp_row_number(data, at / data->p), gp_likelihood_kinds[likelihood]->name,
                gp_support_words(gp_support_of(likelihood)));
}

bool gp_exposures_check(const struct gp_data *data, struct error *err) {
    for (size_t i = 0; data->exposure && i < data->n; i++) {
        if (!(data->exposure[i] > 0 && data->exposure[i] <= MAX_MAGNITUDE))
            return fail(err, ERROR_INVALID, "out_of_range", "exposure",
                        "exposure is %g in row %zu, but it must be above 0 and at most %g", data->exposure[i],
                        gp_row_number(data, i), MAX_MAGNITUDE);
    }
    return true;
}

static bool is_steered(const struct gp_parameter *parameter) {
    return parameter->fixed || parameter->start > 0 || parameter->min > 0 || parameter->max > 0;
}

/* Default bounds make way for a start or a max that the request gives, but this one must not. */
static bool complete_degrees(struct gp_parameter *degrees, struct error *err) {
    static const double USUAL_LEAST = 2.1;
    const double given[] = {degrees->fixed ? degrees->value : 0, degrees->start, degrees->min, degrees->max};
    double least = USUAL_LEAST;
    for (size_t i = 0; i < sizeof given / sizeof *given; i++) {
        if (given[i] > 0 && given[i] <= 2)
            return fail(err, ERROR_INVALID, "out_of_range", "likelihood.degrees_of_freedom",
                        "likelihood.degrees_of_freedom must be above 2, or y has no variance");
        least = given[i] > 0 ? fmin(least, given[i]) : least;
    }
    if (!degrees->fixed && is_steered(degrees) && degrees->min == 0)
        degrees->min = least;
    return true;
}

static bool check_parameters(const struct gp_spec *spec, const struct gp_likelihood_kind *kind,
                             struct error *err) {
    bool noisy = gp_likelihood_has_noise(kind);
    bool ok = !noisy || gp_parameter_check(&spec->noise, "noise_variance", kind->conjugate, err);
    for (size_t i = 0; ok && i < gp_likelihood_shape_count(kind); i++) {
        char field[64];
        snprintf(field, sizeof field, "likelihood.%s", kind->parameters[noisy + i]->name);
        ok = gp_parameter_check(&spec->likelihood_shapes[i], field, false, err);
    }
    return ok;
}

bool gp_likelihood_complete(struct gp_spec *spec, const struct gp_data *data, struct error *err) {
    const struct gp_likelihood_kind *kind = gp_likelihood_kinds[spec->likelihood];
    if (!kind->conjugate && (data->noise || (!gp_likelihood_has_noise(kind) && is_steered(&spec->noise))))
        return fail(err, ERROR_INVALID, "conflicting_fields", "noise_variance",
                    "the %s likelihood takes no noise_variance%s", kind->name,
                    data->noise ? " for each row" : "");
    if (!kind->conjugate && spec->output_variance)
        return fail(err, ERROR_INVALID, "conflicting_fields", "output_variance",
                    "the %s likelihood takes no output_variance", kind->name);
    if (spec->likelihood == GP_HETEROSCEDASTIC && data->d > GP_MAX_HETEROSCEDASTIC_INPUTS)
        return fail(err, ERROR_TOO_LARGE, "too_many_columns", "likelihood",
                    "the heteroscedastic likelihood takes %d inputs at most; no setting raises this limit",
                    GP_MAX_HETEROSCEDASTIC_INPUTS);
    return check_parameters(spec, kind, err) &&
           (spec->likelihood != GP_STUDENT_T || complete_degrees(&spec->likelihood_shapes[0], err));
}
