#include "model/gp_json.h"

#include "gp/kernel/angles.h"
#include "table/choose.h"
#include "table/json/tree.h"

#include <math.h>
#include <string.h>

enum { MAX_RESTARTS = 1000, MAX_EVALUATIONS = 1000000000 };

#define PARAMETER SCHEMA_NAMED("Parameter")

/* 0 is no bound. */
static bool read_min(const struct field_input *in, void *min) {
    return (json_is_number(in->value) && json_number_value(in->value) == 0) ||
           field_read(&(struct field){.type = FIELD_POSITIVE}, in, min);
}

static const struct field parameter_rows[] = {
    {.name = "start", .type = FIELD_POSITIVE, FIELD_AT(struct gp_parameter, start)},
    {.name = "min",
     .read = read_min,
     FIELD_AT(struct gp_parameter, min),
     .schema = "{'type':'number','minimum':0}"},
    {.name = "max", .type = FIELD_POSITIVE, FIELD_AT(struct gp_parameter, max)},
};

static const struct field_set parameter_fields = {FIELD_ROWS(parameter_rows)};

bool gp_read_parameter(const struct field_input *in, void *parameter) {
    if (json_is_number(in->value))
        *(struct gp_parameter *)parameter =
            (struct gp_parameter){.fixed = true, .value = json_number_value(in->value)};
    else if (json_is_object(in->value))
        return field_object_read(&parameter_fields, in, parameter);
    else if (in->value)
        return fail_type(in->value, in->path, "a number, or an object with start, min or max", in->err);
    return true;
}

/* Zeroed room for the items of a list that may not be empty. */
static void *list_room(const struct field_input *in, size_t item_size) {
    size_t count = json_array_size(in->value);
    void *room = NULL;
    if (!json_is_array(in->value))
        report_type(in->value, in->path, "a list", in->err);
    else if (count == 0)
        error_set(in->err, ERROR_INVALID, "empty", in->path, "%s is empty", in->path);
    else if (count > MAX_INPUTS)
        error_set(in->err, ERROR_TOO_LARGE, "kernel_too_large", in->path,
                  "%s has %zu items, and the limit is %d; no setting raises it", in->path, count, MAX_INPUTS);
    else if (!(room = calloc(count, item_size)))
        (void)fail_memory(in->err);
    return room;
}

static bool read_scales(const struct field_input *in, void *place) {
    struct gp_kernel *leaf = place;
    if (!json_is_array(in->value)) {
        leaf->scale_count = 1;
        return ((leaf->scales = calloc(1, sizeof *leaf->scales)) || fail_memory(in->err)) &&
               gp_read_parameter(in, leaf->scales);
    }
    if (!(leaf->scales = list_room(in, sizeof *leaf->scales)))
        return false;
    leaf->scale_list = true;
    leaf->scale_count = json_array_size(in->value);
    for (size_t i = 0; i < leaf->scale_count; i++) {
        struct phrase path;
        struct field_input item = field_item(in, i, &path);
        if (!gp_read_parameter(&item, &leaf->scales[i]))
            return false;
    }
    return true;
}

static bool read_input_list(const struct field_input *in, size_t **list, size_t *count) {
    if (!(*list = list_room(in, sizeof **list)))
        return false;
    *count = json_array_size(in->value);
    struct column_names inputs = {(const char *const *)in->columns->inputs, in->columns->d, "input"};
    for (size_t i = 0; i < *count; i++) {
        if (!column_find(&inputs, json_array_get(in->value, i), phrase("%s[%zu]", in->path, i).text,
                         &(*list)[i], in->err))
            return false;
    }
    return true;
}

static bool read_inputs(const struct field_input *in, void *place) {
    struct gp_kernel *leaf = place;
    return read_input_list(in, &leaf->inputs, &leaf->input_count);
}

enum distance { EUCLIDEAN, GEOGRAPHIC, ROTATED, MANHATTAN };
static const char *const distance_names[] = {"euclidean", "geographic", "rotated", "manhattan"};

static bool read_distance(const struct field_input *in, void *place) {
    struct gp_kernel *leaf = place;
    size_t distance = EUCLIDEAN;
    bool ok = read_choice(in->value, in->path, distance_names, COUNT_OF(distance_names), &distance, in->err);
    leaf->geographic = distance == GEOGRAPHIC;
    leaf->rotated = distance == ROTATED;
    leaf->manhattan = distance == MANHATTAN;
    return ok;
}

/* One value stands for a list of one. Returns zeroed room for the items, and sets `count`. */
static void *one_or_list_room(const struct field_input *in, size_t item_size, size_t *count) {
    bool list = json_is_array(in->value);
    void *room = list ? list_room(in, item_size) : calloc(1, item_size);
    if (!room && !list)
        (void)fail_memory(in->err);
    *count = !room ? 0 : list ? json_array_size(in->value) : 1;
    return room;
}

static struct field_input one_or_item(const struct field_input *in, size_t i, struct phrase *path) {
    return json_is_array(in->value) ? field_item(in, i, path) : *in;
}

static bool read_number(const struct field_input *in, double *number) {
    *number = json_number_value(in->value);
    return json_is_number(in->value) || fail_type(in->value, in->path, "a number", in->err);
}

static bool read_origins(const struct field_input *in, void *place) {
    struct gp_kernel *leaf = place;
    bool ok = (leaf->origins = one_or_list_room(in, sizeof *leaf->origins, &leaf->origin_count)) != NULL;
    leaf->origin_given = true;
    for (size_t i = 0; ok && i < leaf->origin_count; i++) {
        struct phrase path;
        struct field_input item = one_or_item(in, i, &path);
        ok = read_number(&item, &leaf->origins[i]);
    }
    return ok;
}

/* Degrees, as the exp(radians) that a parameter holds. */
static bool read_degrees(const struct field_input *in, void *place) {
    double degrees;
    if (!read_number(in, &degrees))
        return false;
    *(double *)place = exp(degrees * M_PI / 180);
    return fabs(degrees) <= 360 ||
           fail(in->err, ERROR_INVALID, "out_of_range", in->path,
                "%s is %g, but angles run from -360 to 360 degrees", in->path, degrees);
}

static const struct field angle_rows[] = {
    {.name = "start", .read = read_degrees, FIELD_AT(struct gp_parameter, start), .schema = SCHEMA_NUMBER},
    {.name = "min", .read = read_degrees, FIELD_AT(struct gp_parameter, min), .schema = SCHEMA_NUMBER},
    {.name = "max", .read = read_degrees, FIELD_AT(struct gp_parameter, max), .schema = SCHEMA_NUMBER},
};

static const struct field_set angle_fields = {FIELD_ROWS(angle_rows)};

static bool read_angles(const struct field_input *in, void *place) {
    struct gp_kernel *leaf = place;
    if (!leaf->rotated)
        return fail(in->err, ERROR_INVALID, "conflicting_fields", in->path,
                    "%s goes with \"distance\": \"rotated\"", in->path);
    bool ok = (leaf->angles = one_or_list_room(in, sizeof *leaf->angles, &leaf->angle_count)) != NULL;
    for (size_t i = 0; ok && i < leaf->angle_count; i++) {
        struct phrase path;
        struct field_input item = one_or_item(in, i, &path);
        leaf->angles[i].fixed = item.value && !json_is_object(item.value);
        ok = leaf->angles[i].fixed ? read_degrees(&item, &leaf->angles[i].value)
                                   : !item.value || field_object_read(&angle_fields, &item, &leaf->angles[i]);
    }
    return ok;
}

/* Whether it is square and symmetric, with 1 on its diagonal. */
static bool take_correlations(const json_t *rows, size_t side, double *matrix) {
    bool ok = side > 0 && side <= GP_MAX_CORRELATED_LEVELS;
    for (size_t at = 0; ok && at < side * side; at++) {
        size_t i = at / side, j = at % side;
        const json_t *row = json_array_get(rows, i), *cell = json_array_get(row, j);
        matrix[at] = json_number_value(cell);
        ok = json_array_size(row) == side && json_is_number(cell) &&
             (j > i || fabs(matrix[at] - (j == i ? 1 : matrix[j * side + i])) < 1e-9);
    }
    return ok;
}

static bool read_correlation(const struct field_input *in, void *place) {
    struct gp_kernel *leaf = place;
    double matrix[GP_MAX_CORRELATED_LEVELS * GP_MAX_CORRELATED_LEVELS], angles[COUNT_OF(matrix) / 2];
    size_t side = json_array_size(in->value);
    if (gp_leaf_metric(leaf) != GP_LEVEL_TABLE)
        return fail(in->err, ERROR_INVALID, "conflicting_fields", in->path,
                    "%s goes with a categorical kernel", in->path);
    if (!take_correlations(in->value, side, matrix) || !gp_correlation_angles(matrix, side, angles))
        return fail(
            in->err, ERROR_INVALID, "out_of_range", in->path,
            "%s must be a correlation matrix with a row for each level, %d at most: symmetric, positive "
            "semidefinite, and with 1 on its diagonal. Leave it out to be learned",
            in->path, GP_MAX_CORRELATED_LEVELS);
    free(leaf->angles);
    leaf->angle_count = 0;
    if (!(leaf->angles = calloc(gp_angle_count(side) + 1, sizeof *leaf->angles)))
        return fail_memory(in->err);
    for (; leaf->angle_count < gp_angle_count(side); leaf->angle_count++)
        leaf->angles[leaf->angle_count] =
            (struct gp_parameter){.fixed = true, .value = angles[leaf->angle_count]};
    return true;
}

/* A leaf also has its type, and the parameter that its kind names. */
static const struct field leaf_rows[] = {
    {.name = "variance",
     .read = gp_read_parameter,
     FIELD_AT(struct gp_kernel, variance),
     FIELD_GIVEN(struct gp_kernel, variance_given),
     .schema = PARAMETER},
    {.name = "length_scale",
     .meaning = "One for all inputs, or one for each.",
     .read = read_scales,
     .schema = SCHEMA_ONE_OR_LIST(PARAMETER)},
    {.name = "inputs",
     .meaning = "The inputs that it reads, by name or by index among the inputs.",
     .read = read_inputs,
     .schema = SCHEMA_LIST(SCHEMA_COLUMN)},
    {.name = "distance", FIELD_CHOICES(distance_names), .read = read_distance},
    {.name = "angle",
     .meaning = "Of a rotated kernel's axes, in degrees: one for two inputs, three for three.",
     .read = read_angles,
     .schema = SCHEMA_ONE_OR_LIST("{'type':['number','object']}")},
    {.name = "correlation",
     .meaning = "Between the levels that a categorical kernel reads.",
     .read = read_correlation,
     .schema = SCHEMA_LIST(SCHEMA_LIST(SCHEMA_NUMBER))},
    {.name = "centered",
     .meaning = "Puts a linear kernel's origin at the middle of the data.",
     .type = FIELD_FLAG,
     FIELD_AT(struct gp_kernel, centered)},
    {.name = "origin",
     .meaning = "Where a linear, random_walk or trend kernel is 0.",
     .read = read_origins,
     .schema = SCHEMA_ONE_OR_LIST(SCHEMA_NUMBER)},
};

static const struct field_set leaf_fields = {FIELD_ROWS(leaf_rows)};

static bool read_leaf(const struct field_input *in, struct gp_kernel *leaf) {
    const char *shape = gp_kernel_kinds[leaf->type].shape;
    const struct field rows[] = {
        {.name = "type"},
        {.members = &leaf_fields},
        {.name = shape, .read = gp_read_parameter, FIELD_AT(struct gp_kernel, shape)}};
    return field_object_read(&(struct field_set){.rows = rows, .count = COUNT_OF(rows) - !shape}, in, leaf);
}

static bool read_type(const struct field_input *in, struct gp_kernel *kernel) {
    static const char *const elsewhere[][2] = {
        {"exponential", "matern12"}, {"gaussian", "rbf"}, {"squared_exponential", "rbf"}};
    const char *names[GP_KERNEL_TYPES], *text = json_string_value(in->value);
    for (size_t i = 0; text && i < COUNT_OF(elsewhere); i++) {
        if (strcasecmp(text, elsewhere[i][0]) == 0)
            return fail(in->err, ERROR_INVALID, "unknown_value", in->path,
                        "%s cannot be \"%s\"; did you mean \"%s\"? That is its name here", in->path, text,
                        elsewhere[i][1]);
    }
    for (size_t i = 0; i < GP_KERNEL_TYPES; i++)
        names[i] = gp_kernel_kinds[i].name;
    size_t type;
    if (!read_choice(in->value, in->path, names, GP_KERNEL_TYPES, &type, in->err))
        return false;
    kernel->type = (enum gp_kernel_type)type;
    return true;
}

static const struct field branch_rows[] = {
    {.name = "type", .required = true},
    {.name = "terms", .required = true, .schema = SCHEMA_LIST(SCHEMA_NAMED("Kernel"))},
};

static const struct field_set branch_fields = {FIELD_ROWS(branch_rows)};

static bool read_tree(const struct field_input *in, size_t depth, struct gp_kernel *kernel) {
    if (json_is_string(in->value))
        return read_type(in, kernel);
    if (!json_is_object(in->value))
        return fail_type(in->value, in->path, "a type's name or an object", in->err);
    struct phrase type_path, terms_path, path;
    struct field_input type = field_member(in, "type", &type_path),
                       terms = field_member(in, "terms", &terms_path);
    if ((type.value || terms.value) && !read_type(&type, kernel))
        return false;
    if (gp_kernel_is_leaf(kernel))
        return read_leaf(in, kernel);
    if (depth > GP_MAX_DEPTH)
        return true; /* gp_kernel_complete() refuses it. */
    if (!field_object_read(&branch_fields, in, kernel) ||
        !(kernel->terms = list_room(&terms, sizeof *kernel->terms)))
        return false;
    kernel->term_count = json_array_size(terms.value);
    for (size_t i = 0; i < kernel->term_count; i++) {
        struct field_input term = field_item(&terms, i, &path);
        if (!read_tree(&term, depth + 1, &kernel->terms[i]))
            return false;
    }
    return true;
}

bool gp_read_kernel(const struct field_input *in, void *kernel) {
    return read_tree(in, 1, kernel);
}

/* A list or a column's name is read with the rows. */
static bool read_noise(const struct field_input *in, void *noise) {
    return json_is_array(in->value) || json_is_string(in->value) || gp_read_parameter(in, noise);
}

static bool read_mean_inputs(const struct field_input *in, void *place) {
    struct gp_spec *spec = place;
    return read_input_list(in, &spec->mean_inputs, &spec->mean_input_count);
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
    return read_shaped(in, ARRAY_DATES | ARRAY_MIXED, in->columns->d, 2, "a pair [low, high] for each input",
                       place);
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

static json_t *type_schema(bool leaves) {
    const char *names[GP_KERNEL_TYPES];
    size_t count = 0;
    for (size_t i = 0; i < GP_KERNEL_TYPES; i++) {
        if (gp_kernel_is_leaf(&(struct gp_kernel){.type = (enum gp_kernel_type)i}) == leaves)
            names[count++] = gp_kernel_kinds[i].name;
    }
    return schema_of_choices(names, count);
}

static json_t *node_schema(bool leaf) {
    json_t *schema = schema_of_set(leaf ? &leaf_fields : &branch_fields);
    json_t *properties = json_incref(json_object_get(schema, "properties"));
    json_put(&properties, "type", type_schema(leaf));
    for (size_t i = 0; leaf && i < GP_KERNEL_TYPES; i++) {
        if (gp_kernel_kinds[i].shape)
            json_put(&properties, gp_kernel_kinds[i].shape, schema_parse(PARAMETER));
    }
    json_put(&schema, "properties", properties);
    return schema;
}

void gp_schemas(json_t **schemas) {
    json_put(schemas, "Parameter",
             schema_of_field(&(struct field){.meaning = "A number is held fixed. An object is learned.",
                                             .members = &parameter_fields,
                                             .schema = "{'type':'number','minimum':0}"}));
    json_put(schemas, "Kernel",
             json_pack("{s[ooo]}", "anyOf", type_schema(true), node_schema(true), node_schema(false)));
    json_put(schemas, "KernelGradient",
             schema_parse("{'type':'object','properties':{'type':" SCHEMA_TEXT ",'terms':" SCHEMA_LIST(
                 SCHEMA_NAMED("KernelGradient")) "},'additionalProperties'"
                                                 ":" SCHEMA_ONE_OR_LIST(SCHEMA_NUMBER_OR_NULL) "}"));
}
