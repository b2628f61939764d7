#include "model/kernel_json.h"

#include "gp/kernel/angles.h"
#include "table/choose.h"
#include "table/json/tree.h"

#include <math.h>
#include <string.h>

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

bool gp_read_input_list(const struct field_input *in, size_t **list, size_t *count) {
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
    return gp_read_input_list(in, &leaf->inputs, &leaf->input_count);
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

/* Where the columns' names say which is which, they decide. */
static bool put_longitude_first(const struct field_input *in, struct gp_kernel *leaf) {
    const struct columns *columns = in->columns;
    if (!leaf->geographic || !columns->geographic || gp_leaf_width(leaf, columns->d) != 2 ||
        gp_leaf_input(leaf, 0) != columns->latitude || gp_leaf_input(leaf, 1) != columns->longitude)
        return true;
    free(leaf->inputs);
    leaf->inputs = duplicate((size_t[]){columns->longitude, columns->latitude}, 2 * sizeof(size_t));
    leaf->input_count = leaf->inputs ? 2 : 0;
    return leaf->inputs || fail_memory(in->err);
}

static bool read_leaf(const struct field_input *in, struct gp_kernel *leaf) {
    const char *shape = gp_kernel_kinds[leaf->type].shape;
    const struct field rows[] = {
        {.name = "type"},
        {.members = &leaf_fields},
        {.name = shape, .read = gp_read_parameter, FIELD_AT(struct gp_kernel, shape)}};
    return field_object_read(&(struct field_set){.rows = rows, .count = COUNT_OF(rows) - !shape}, in, leaf) &&
           put_longitude_first(in, leaf);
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
