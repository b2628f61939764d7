#include "model/gp_json.h"

#include "table/json/tree.h"

enum { MAX_RESTARTS = 1000, MAX_EVALUATIONS = 1000000000 };

#define PARAMETER SCHEMA_NAMED("Parameter")

/* A list or a column's name is read with the rows. */
static bool read_noise(const struct field_input *in, void *noise) {
    return json_is_array(in->value) || json_is_string(in->value) || gp_read_parameter(in, noise);
}

static bool read_mean_inputs(const struct field_input *in, void *place) {
    struct gp_spec *spec = place;
    return gp_read_input_list(in, &spec->mean_inputs, &spec->mean_input_count);
}

static const struct field trend_rows[] = {
    {.name = "type", .required = true, FIELD_CHOICES(gp_mean_names), FIELD_AT(struct gp_spec, mean)},
    {.name = "inputs",
     .meaning = "The inputs that it reads.",
     .read = read_mean_inputs,
     .schema = SCHEMA_LIST(SCHEMA_COLUMN)},
};

static const struct field_set trend_fields = {FIELD_ROWS(trend_rows)};

static bool read_mean(const struct field_input *in, void *place) {
    struct gp_spec *spec = place;
    size_t mean = GP_MEAN_KNOWN;
    if (json_is_object(in->value))
        return field_object_read(&trend_fields, in, spec) &&
               (json_is_string(json_object_get(in->value, "type")) ||
                fail(in->err, ERROR_INVALID, "missing_field", in->path, "%s needs a type, such as \"linear\"",
                     in->path));
    if (!json_is_number(in->value) && !json_is_string(in->value))
        return fail_type(in->value, in->path, "a number, \"constant\", \"linear\" or \"quadratic\"", in->err);
    if (json_is_string(in->value) &&
        !read_choice(in->value, in->path, gp_mean_names, GP_MEAN_KNOWN, &mean, in->err))
        return false;
    spec->mean = (enum gp_mean)mean;
    spec->known_mean = json_number_value(in->value);
    return true;
}

/* A list that must have this shape; a single row may also come flat. */
static bool read_shaped(const struct field_input *in, unsigned flags, size_t rows, size_t width,
                        const char *each, double **out) {
    struct matrix list = {0};
    bool ok = array_read_tree(in->source, in->value, in->path, flags, &list, in->err) &&
              ((list.rows * list.width == rows * width && (list.width == width || rows == 1)) ||
               fail(in->err, ERROR_INVALID, "wrong_length", in->path, "%s needs %s, %zu in all", in->path,
                    each, rows));
    *out = list.values;
    list.values = NULL;
    matrix_clear(&list);
    return ok;
}

static bool read_output_variance(const struct field_input *in, void *place) {
    return read_shaped(in, 0, in->columns->p, 1, "a number for each output", place);
}

static bool read_bounds(const struct field_input *in, void *place) {
    return read_shaped(in, ARRAY_DATES, in->columns->d, 2, "a pair [low, high] for each input", place);
}

#define AT(member) FIELD_AT(struct gp_spec, member)

static const struct field model_rows[] = {
    {.name = "noise_variance",
     .meaning = "One parameter, a variance for each row, or the name of their column.",
     .read = read_noise,
     AT(noise),
     .is_data = true,
     .schema = SCHEMA_EITHER(PARAMETER, SCHEMA_EITHER(SCHEMA_LIST(SCHEMA_NUMBER_OR_NULL), SCHEMA_TEXT))},
    {.name = "mean",
     .meaning = "A known mean, or the trend to estimate.",
     .read = read_mean,
     .choices = gp_mean_names,
     .choice_count = GP_MEAN_KNOWN,
     .members = &trend_fields,
     .schema = SCHEMA_NUMBER},
    {.name = "output_variance",
     .meaning = "A fixed multiplier of kernel and noise for each output.",
     .read = read_output_variance,
     AT(output_variance),
     .schema = SCHEMA_LIST(SCHEMA_NUMBER)},
};

const struct field_set gp_model_fields = {FIELD_ROWS(model_rows)};

static const struct field optimize_rows[] = {
    {.name = "objective",
     .meaning = "map adds weak priors scaled to the data; ml is the likelihood alone.",
     FIELD_CHOICES(gp_objective_names),
     FIELD_AT(struct gp_optimize, objective)},
    {.name = "restarts",
     .meaning = "Random starts besides the usual ones.",
     .type = FIELD_COUNT,
     FIELD_AT(struct gp_optimize, restarts),
     .most = MAX_RESTARTS},
    {.name = "max_evaluations",
     .type = FIELD_COUNT,
     FIELD_AT(struct gp_optimize, max_evaluations),
     .least = 1,
     .most = MAX_EVALUATIONS},
    {.name = "max_seconds", .type = FIELD_POSITIVE, FIELD_AT(struct gp_optimize, max_seconds)},
    {.name = "seed",
     .meaning = "For the random starts.",
     .type = FIELD_COUNT,
     FIELD_AT(struct gp_optimize, seed)},
};

static const struct field_set optimize_fields = {FIELD_ROWS(optimize_rows)};

static const struct field fit_rows[] = {
    {.name = "bounds",
     .meaning = "[low, high] for each input: the region of interest.",
     .read = read_bounds,
     AT(bounds),
     .schema = SCHEMA_LIST(SCHEMA_LIST("{'type':['number','string']}"))},
    {.name = "optimize",
     .meaning = "How to learn.",
     .type = FIELD_OBJECT,
     .members = &optimize_fields,
     AT(optimize)},
    {.name = "method", FIELD_CHOICES(gp_method_names), AT(method)},
    {.name = "solver", .meaning = "Forces one.", FIELD_CHOICES(gp_solver_names), AT(solver)},
    {.name = "neighbors", .meaning = "For Vecchia.", .type = FIELD_COUNT, AT(neighbors), .least = 1},
    {.name = "gradient", .meaning = "Adds the likelihood's gradient.", .type = FIELD_FLAG, AT(gradient)},
};

const struct field_set gp_fit_fields = {FIELD_ROWS(fit_rows)};

static const struct field gradient_rows[] = {
    {.name = "kernel", .required = true, .schema = SCHEMA_NAMED("KernelGradient")},
    {.name = "noise_variance", .required = true, .schema = SCHEMA_NUMBER_OR_NULL},
    {.name = "likelihood", .schema = "{'type':'object'}"},
};

static const struct field optimization_rows[] = {
    {.name = "evaluations", .required = true, .type = FIELD_COUNT},
    {.name = "converged", .required = true, .type = FIELD_FLAG},
};

static const struct field_set gradient_fields = {FIELD_ROWS(gradient_rows)},
                              optimization_fields = {FIELD_ROWS(optimization_rows)};

static const struct field description_rows[] = {
    {.name = "method", .required = true, FIELD_CHOICES(gp_method_names)},
    {.name = "method_reason", .type = FIELD_TEXT},
    {.name = "solver", .type = FIELD_TEXT},
    {.name = "neighbors", .type = FIELD_COUNT},
    {.name = "prediction_neighbors", .type = FIELD_COUNT},
    {.name = "kernel", .schema = SCHEMA_NAMED("Kernel")},
    {.name = "noise_variance",
     .meaning = "One variance, one for each row, or the name of their column.",
     .schema = SCHEMA_EITHER(SCHEMA_ONE_OR_LIST(SCHEMA_NUMBER), SCHEMA_TEXT)},
    {.name = "likelihood",
     .meaning = "Of a named kernel, unless it is gaussian.",
     .schema = SCHEMA_NAMED("Likelihood")},
    {.name = "output_variance", .schema = SCHEMA_LIST(SCHEMA_NUMBER)},
    {.name = "mean",
     .choices = gp_mean_names,
     .choice_count = GP_MEAN_KNOWN,
     .members = &trend_fields,
     .schema = SCHEMA_NUMBER},
    {.name = "mean_coefficients", .schema = SCHEMA_NAMED("Numbers")},
    {.name = "jitter", .meaning = "What was added to the diagonal to factor it.", .type = FIELD_NUMBER},
    {.name = "log_marginal_likelihood", .schema = SCHEMA_NUMBER_OR_NULL},
    {.name = "log_marginal_likelihood_gradient",
     .meaning = "By the logarithm of each parameter.",
     .members = &gradient_fields},
    {.name = "optimization", .members = &optimization_fields},
};

const struct field_set gp_description_fields = {FIELD_ROWS(description_rows)};
