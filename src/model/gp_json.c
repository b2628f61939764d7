#include "model/gp_json.h"

#include "base/util.h"
#include "table/choose.h"

#include <string.h>

enum { MAX_RESTARTS = 1000, MAX_EVALUATIONS = 1000000000 };

static bool read_parameter(const json_t *value, const char *path, struct gp_parameter *out,
                           struct error *err) {
    static const char *const names[] = {"start", "min", "max"};
    if (!value || json_is_null(value))
        return true;
    if (json_is_number(value)) {
        *out = (struct gp_parameter){.fixed = true, .value = json_number_value(value)};
        return true;
    }
    if (!json_is_object(value))
        return fail_type(value, path, "a number, or an object with start, min or max", err);
    struct scope scope = {value, path, err};
    const json_t *min = field_get(&scope, "min");
    bool unbounded = json_is_number(min) && json_number_value(min) == 0;
    return fields_known(&scope, names, COUNT_OF(names)) && field_positive(&scope, "start", &out->start) &&
           (unbounded || field_positive(&scope, "min", &out->min)) &&
           field_positive(&scope, "max", &out->max);
}

static bool field_parameter(const struct scope *scope, const char *name, struct gp_parameter *out) {
    const json_t *value = field_get(scope, name);
    return !value || read_parameter(value, field_path(scope, name).text, out, scope->err);
}

/* Zeroed room for the items of a list that may not be empty. */
static void *list_room(const json_t *list, const char *path, size_t item_size, struct error *err) {
    size_t count = json_array_size(list);
    void *room = NULL;
    if (!json_is_array(list))
        report_type(list, path, "a list", err);
    else if (count == 0)
        error_set(err, ERROR_INVALID, "empty", path, "%s is empty", path);
    else if (count > MAX_INPUTS)
        error_set(err, ERROR_TOO_LARGE, "kernel_too_large", path,
                  "%s has %zu items, and the limit is %d; no setting raises it", path, count, MAX_INPUTS);
    else if (!(room = calloc(count, item_size)))
        (void)fail_memory(err);
    return room;
}

static bool read_scales(const struct scope *scope, struct gp_kernel *leaf) {
    const json_t *value = field_get(scope, "length_scale");
    if (!value)
        return true;
    struct phrase path = field_path(scope, "length_scale");
    if (!json_is_array(value)) {
        leaf->scale_count = 1;
        return ((leaf->scales = calloc(1, sizeof *leaf->scales)) || fail_memory(scope->err)) &&
               read_parameter(value, path.text, leaf->scales, scope->err);
    }
    if (!(leaf->scales = list_room(value, path.text, sizeof *leaf->scales, scope->err)))
        return false;
    leaf->scale_list = true;
    leaf->scale_count = json_array_size(value);
    for (size_t i = 0; i < leaf->scale_count; i++) {
        const json_t *item = json_array_get(value, i);
        if (!read_parameter(item, json_is_number(item) ? "" : phrase("%s[%zu]", path.text, i).text,
                            &leaf->scales[i], scope->err))
            return false;
    }
    return true;
}

static bool read_inputs(const struct scope *scope, const struct columns *columns, struct gp_kernel *leaf) {
    const json_t *value = field_get(scope, "inputs");
    if (!value)
        return true;
    struct phrase path = field_path(scope, "inputs");
    if (!(leaf->inputs = list_room(value, path.text, sizeof *leaf->inputs, scope->err)))
        return false;
    leaf->input_count = json_array_size(value);
    struct column_names inputs = {(const char *const *)columns->inputs, columns->d, "input"};
    for (size_t i = 0; i < leaf->input_count; i++) {
        if (!column_find(&inputs, json_array_get(value, i), phrase("%s[%zu]", path.text, i).text,
                         &leaf->inputs[i], scope->err))
            return false;
    }
    return true;
}

static bool read_leaf(const struct scope *scope, const struct columns *columns, struct gp_kernel *leaf) {
    static const char *const distances[] = {"euclidean", "geographic"};
    const char *shape = gp_kernel_kinds[leaf->type].shape;
    const char *const names[] = {"type", "variance", "length_scale", "inputs", "distance", shape};
    size_t distance = 0;
    bool ok = fields_known(scope, names, COUNT_OF(names) - !shape) &&
              field_parameter(scope, "variance", &leaf->variance) && read_scales(scope, leaf) &&
              (!shape || field_parameter(scope, shape, &leaf->shape)) && read_inputs(scope, columns, leaf) &&
              field_choice(scope, "distance", distances, COUNT_OF(distances), &distance);
    leaf->variance_given = field_get(scope, "variance") != NULL;
    leaf->geographic = distance == 1;
    return ok;
}

static bool read_type(const json_t *value, const char *path, struct gp_kernel *kernel, struct error *err) {
    const char *names[GP_KERNEL_TYPES];
    for (size_t i = 0; i < GP_KERNEL_TYPES; i++)
        names[i] = gp_kernel_kinds[i].name;
    size_t type;
    if (!read_choice(value, path, names, GP_KERNEL_TYPES, &type, err))
        return false;
    kernel->type = (enum gp_kernel_type)type;
    return true;
}

static bool read_kernel(const struct scope *scope, const struct columns *columns, size_t depth,
                        struct gp_kernel *kernel) {
    static const char *const names[] = {"type", "terms"};
    if (json_is_string(scope->object))
        return read_type(scope->object, scope->path, kernel, scope->err);
    if (!json_is_object(scope->object))
        return fail_type(scope->object, scope->path, "a type's name or an object", scope->err);
    const json_t *type = field_get(scope, "type"), *terms = field_get(scope, "terms");
    if ((type || terms) && !read_type(type, field_path(scope, "type").text, kernel, scope->err))
        return false;
    if (gp_kernel_is_leaf(kernel))
        return read_leaf(scope, columns, kernel);
    if (depth > GP_MAX_DEPTH)
        return true; /* gp_kernel_complete() refuses it. */

    struct phrase path = field_path(scope, "terms");
    if (!fields_known(scope, names, COUNT_OF(names)) ||
        !(kernel->terms = list_room(terms, path.text, sizeof *kernel->terms, scope->err)))
        return false;
    kernel->term_count = json_array_size(terms);
    for (size_t i = 0; i < kernel->term_count; i++) {
        struct phrase term = phrase("%s[%zu]", path.text, i);
        if (!read_kernel(&(struct scope){json_array_get(terms, i), term.text, scope->err}, columns, depth + 1,
                         &kernel->terms[i]))
            return false;
    }
    return true;
}

static bool read_mean(const struct scope *top, struct gp_spec *spec) {
    const json_t *value = field_get(top, "mean");
    size_t mean = json_is_number(value) ? GP_MEAN_KNOWN : GP_MEAN_CONSTANT;
    if (value && !json_is_number(value) && !json_is_string(value))
        return fail_type(value, "mean", "a number, \"constant\", \"linear\" or \"quadratic\"", top->err);
    if (json_is_string(value) && !field_choice(top, "mean", gp_mean_names, GP_MEAN_KNOWN, &mean))
        return false;
    spec->mean = (enum gp_mean)mean;
    spec->known_mean = json_number_value(value);
    return true;
}

static bool read_optimize(const struct scope *top, struct gp_optimize *out) {
    static const char *const names[] = {"objective", "restarts", "max_evaluations", "max_seconds", "seed"};
    struct scope scope = {field_get(top, "optimize"), "optimize", top->err};
    size_t objective = GP_OBJECTIVE_MAP, seed = 0;
    bool ok =
        !scope.object || (fields_known(&scope, names, COUNT_OF(names)) &&
                          field_choice(&scope, "objective", gp_objective_names, GP_OBJECTIVES, &objective) &&
                          field_count(&scope, "restarts", 0, MAX_RESTARTS, &out->restarts) &&
                          field_count(&scope, "max_evaluations", 1, MAX_EVALUATIONS, &out->max_evaluations) &&
                          field_positive(&scope, "max_seconds", &out->max_seconds) &&
                          field_count(&scope, "seed", 0, SIZE_MAX, &seed));
    out->objective = (enum gp_objective)objective;
    out->seed = seed;
    return ok;
}

/* A list that must have this shape; a single row may also come flat. */
static bool read_shaped(const struct array_source *source, const struct scope *top, const char *name,
                        unsigned flags, size_t rows, size_t width, const char *each, double **out) {
    struct matrix list = {0};
    const json_t *value = field_get(top, name);
    if (!value)
        return true;
    bool ok =
        array_read(source, value, name, flags, &list, top->err) &&
        ((list.rows * list.width == rows * width && (list.width == width || rows == 1)) ||
         fail(top->err, ERROR_INVALID, "wrong_length", name, "%s needs %s, %zu in all", name, each, rows));
    *out = list.values;
    free(list.dates);
    return ok;
}

bool spec_read(const struct array_source *source, const struct columns *columns, struct gp_spec *spec,
               struct error *err) {
    struct scope top = {source->fields->object, "", err};
    struct scope kernel = {field_get(&top, "kernel"), "kernel", err};
    const json_t *noise = field_get(&top, "noise_variance");
    size_t method = GP_METHOD_AUTO;
    bool ok = (!kernel.object || read_kernel(&kernel, columns, 1, &spec->kernel)) &&
              (json_is_array(noise) || json_is_string(noise) ||
               read_parameter(noise, "noise_variance", &spec->noise, err)) &&
              read_mean(&top, spec) && read_optimize(&top, &spec->optimize) &&
              read_shaped(source, &top, "bounds", ARRAY_DATES | ARRAY_MIXED, columns->d, 2,
                          "a pair [low, high] for each input", &spec->bounds) &&
              read_shaped(source, &top, "output_variance", 0, columns->p, 1, "a number for each output",
                          &spec->output_variance) &&
              field_choice(&top, "method", gp_method_names, GP_METHODS, &method) &&
              field_count(&top, "neighbors", 1, SIZE_MAX, &spec->neighbors) &&
              field_flag(&top, "gradient", &spec->gradient);
    spec->method = (enum gp_method)method;
    return ok;
}
