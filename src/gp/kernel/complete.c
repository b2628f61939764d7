/* Checking a kernel tree against its inputs, and spelling out what the request left out. */
#include "base/util.h"
#include "gp/kernel/angles.h"
#include "gp/kernel/kernel.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

struct field {
    char name[160];
};

static struct field field_of(const char *path, const char *name) {
    struct field field;
    snprintf(field.name, sizeof field.name, "%.130s.%.24s", path, name);
    return field;
}

static struct field field_at(const char *path, const char *name, size_t index) {
    struct field field;
    snprintf(field.name, sizeof field.name, "%.120s.%.16s[%zu]", path, name, index);
    return field;
}

static bool check_inputs(const struct gp_kernel *leaf, size_t d, const char *path, struct error *err) {
    bool seen[MAX_INPUTS] = {false};
    for (size_t i = 0; i < leaf->input_count; i++) {
        size_t input = leaf->inputs[i];
        if (input < d && !seen[input]) {
            seen[input] = true;
            continue;
        }
        struct field field = field_at(path, "inputs", i);
        return input < d ? fail(err, ERROR_INVALID, "duplicate_input", field.name, "%s repeats input %zu",
                                field.name, input)
                         : fail(err, ERROR_INVALID, "out_of_range", field.name,
                                "%s is %zu, but the inputs are numbered 0 to %zu", field.name, input, d - 1);
    }
    const struct gp_kernel_kind *kind = &gp_kernel_kinds[leaf->type];
    return !kind->one_input || gp_leaf_width(leaf, d) == 1 ||
           fail(err, ERROR_INVALID, "invalid_kernel", field_of(path, "inputs").name,
                "a %s kernel reads one input, not %zu; choose it with %s.inputs", kind->name,
                gp_leaf_width(leaf, d), path);
}

static bool check_distance(const struct gp_kernel *leaf, size_t d, const char *path, struct error *err) {
    const struct gp_kernel_kind *kind = &gp_kernel_kinds[leaf->type];
    size_t width = gp_leaf_width(leaf, d);
    if (leaf->manhattan)
        return (kind->manhattan && !leaf->geographic && !leaf->rotated) ||
               fail(err, ERROR_INVALID, "invalid_kernel", field_of(path, "distance").name,
                    "manhattan distance is for the matern12 kernel; under it %s is not a covariance",
                    kind->name);
    if (!leaf->geographic && !leaf->rotated)
        return true;
    struct field field = field_of(path, "distance");
    if (leaf->geographic && (!kind->spherical || leaf->rotated))
        return fail(err, ERROR_INVALID, "invalid_kernel", field.name,
                    "geographic distance is for Matern and rbf kernels, not %s", kind->name);
    if (leaf->geographic)
        return width == 2 || fail(err, ERROR_INVALID, "invalid_kernel", field.name,
                                  "geographic distance reads two inputs, longitude and latitude, not %zu; "
                                  "choose them with %s.inputs",
                                  width, path);
    if (kind->metric != GP_SQUARED_GAP)
        return fail(err, ERROR_INVALID, "invalid_kernel", field.name,
                    "rotated distance is for Matern, rbf and rational_quadratic kernels, not %s", kind->name);
    if (width < 2 || width > GP_MAX_ROTATED_INPUTS)
        return fail(err, ERROR_INVALID, "invalid_kernel", field.name,
                    "rotated distance reads two or three inputs, not %zu; choose them with %s.inputs", width,
                    path);
    return leaf->scale_count == 0 || leaf->scale_list ||
           fail(err, ERROR_INVALID, "wrong_length", field_of(path, "length_scale").name,
                "rotated distance needs a list of %zu length scales, one for each axis", width);
}

static bool note_levels(struct gp_kernel *leaf, const struct gp_inputs *inputs, const char *path,
                        struct error *err) {
    const struct gp_kernel_kind *kind = &gp_kernel_kinds[leaf->type];
    size_t width = gp_leaf_width(leaf, inputs->d);
    free(leaf->levels);
    leaf->levels = NULL;
    leaf->level_count = 0;
    for (size_t i = 0; inputs->levels && i < width; i++) {
        size_t input = gp_leaf_input(leaf, i);
        if (inputs->levels[input] == 0)
            continue;
        if (kind->numbers_only || leaf->geographic || leaf->rotated)
            return fail(err, ERROR_INVALID, "invalid_kernel", field_of(path, "inputs").name,
                        "input %zu is a category, and a %s kernel reads only numbers; choose them with "
                        "%s.inputs",
                        input,
                        leaf->geographic ? "geographic"
                        : leaf->rotated  ? "rotated"
                                         : kind->name,
                        path);
        if (!leaf->levels && !(leaf->levels = calloc(width, sizeof *leaf->levels)))
            return fail_memory(err);
        leaf->level_count = width;
        leaf->levels[i] = inputs->levels[input];
    }
    return kind->metric != GP_LEVEL_TABLE || leaf->levels ||
           fail(err, ERROR_INVALID, "invalid_kernel", field_of(path, "inputs").name,
                "a categorical kernel reads a category, and input %zu is a number; if its numbers are codes, "
                "list it in categories",
                gp_leaf_input(leaf, 0));
}

/* There is one for each pair of axes or of levels. Levels that came after a categorical leaf's angles were
 * settled have none. */
static bool complete_angles(struct gp_kernel *leaf, size_t d, const char *path, struct error *err) {
    bool table = gp_leaf_metric(leaf) == GP_LEVEL_TABLE;
    size_t side = table && leaf->levels ? leaf->levels[0] : leaf->rotated ? gp_leaf_width(leaf, d) : 1;
    size_t count = gp_angle_count(side), given = gp_angle_side(leaf->angle_count);
    struct field field = field_of(path, table ? "correlation" : "angle");
    if (table && (leaf->angle_count ? given : side) > GP_MAX_CORRELATED_LEVELS)
        return fail(err, ERROR_TOO_LARGE, "too_many_levels", path,
                    "a categorical kernel takes %d levels at most, and its input has %zu; no setting raises "
                    "this limit, but the Matern kernels take any category",
                    GP_MAX_CORRELATED_LEVELS, side);
    if (leaf->angle_count == 0 && count > 0) {
        free(leaf->angles);
        if (!(leaf->angles = calloc(count, sizeof *leaf->angles)))
            return fail_memory(err);
        leaf->angle_count = count;
    } else if (table ? given > side || gp_angle_count(given) != leaf->angle_count
                     : leaf->angle_count != count) {
        return fail(err, ERROR_INVALID, "wrong_length", field.name, "%s needs %zu %s", field.name,
                    table ? side : count,
                    table ? "rows, one for each level" : "values, one for each pair of rotated inputs");
    }
    for (size_t i = 0; i < leaf->angle_count; i++) {
        if (!gp_parameter_check(&leaf->angles[i], field.name, false, err))
            return false;
    }
    return true;
}

static bool check_origins(const struct gp_kernel *leaf, size_t width, const char *path, struct error *err) {
    struct field field = field_of(path, "origin");
    if (leaf->origin_count != width)
        return fail(err, ERROR_INVALID, "wrong_length", field.name,
                    "%s has %zu values, but needs %zu: one for each input", field.name, leaf->origin_count,
                    width);
    for (size_t i = 0; i < width; i++) {
        if (!(fabs(leaf->origins[i]) <= MAX_MAGNITUDE))
            return fail(err, ERROR_INVALID, "out_of_range", field.name, "%s must be within %g of 0",
                        field.name, MAX_MAGNITUDE);
    }
    return true;
}

static bool complete_origins(struct gp_kernel *leaf, const struct gp_inputs *inputs, const char *path,
                             struct error *err) {
    const struct gp_kernel_kind *kind = &gp_kernel_kinds[leaf->type];
    size_t width = gp_leaf_width(leaf, inputs->d);
    if (leaf->centered && kind->origin != GP_ORIGIN_MIDRANGE)
        return fail(err, ERROR_INVALID, "invalid_kernel", field_of(path, "centered").name,
                    "a %s kernel cannot be centered", kind->name);
    if (kind->origin == GP_NO_ORIGIN)
        return (leaf->origin_count == 0 && !leaf->origin_given) ||
               fail(err, ERROR_INVALID, "invalid_kernel", field_of(path, "origin").name,
                    "a %s kernel has no origin", kind->name);
    if (!leaf->origin_given) {
        free(leaf->origins);
        leaf->origins = NULL;
        leaf->origin_count = 0;
        if (kind->origin == GP_ORIGIN_MIDRANGE && !leaf->centered)
            return true;
        if (!(leaf->origins = new_doubles(width)))
            return fail_memory(err);
        leaf->origin_count = width;
    } else if (!check_origins(leaf, width, path, err)) {
        return false;
    }
    for (size_t i = 0; inputs->n > 0 && i < width; i++) {
        double range[2];
        gp_column_range(inputs->x + gp_leaf_input(leaf, i), inputs->n, inputs->d, range);
        leaf->origins[i] = gp_leaf_origin(leaf, i, range[0], range[1]);
    }
    return true;
}

static bool complete_scales(struct gp_kernel *leaf, size_t d, const char *path, struct error *err) {
    struct field field = field_of(path, "length_scale");
    const struct gp_kernel_kind *kind = &gp_kernel_kinds[leaf->type];
    if (!kind->scale)
        return leaf->scale_count == 0 || fail(err, ERROR_INVALID, "invalid_kernel", field.name,
                                              "a %s kernel has no length_scale", kind->name);
    if (kind->optional_scales && leaf->scale_count == 0 && !leaf->scale_list)
        return true;
    size_t listed = leaf->geographic ? 1 : gp_leaf_width(leaf, d);
    if (leaf->scale_count == 0) {
        free(leaf->scales);
        if (!(leaf->scales = calloc(listed, sizeof *leaf->scales)))
            return fail_memory(err);
        leaf->scale_count = listed;
        leaf->scale_list = !leaf->geographic && !kind->one_input;
    }
    if (leaf->scale_count != (leaf->scale_list ? listed : 1))
        return fail(err, ERROR_INVALID, "wrong_length", field.name, "%s has %zu values, but needs %zu: %s",
                    field.name, leaf->scale_count, listed,
                    leaf->geographic ? "one distance in km" : "one for each input, or one number for all");
    for (size_t i = 0; i < leaf->scale_count; i++) {
        if (!gp_parameter_check(&leaf->scales[i], field.name, false, err)) /* Again, to name its place. */
            return leaf->scale_list &&
                   gp_parameter_check(&leaf->scales[i], field_at(path, "length_scale", i).name, false, err);
    }
    return true;
}

static bool complete_leaf(struct gp_kernel *leaf, const struct gp_inputs *inputs, const char *path,
                          struct error *err) {
    size_t d = inputs->d;
    if (!check_inputs(leaf, d, path, err) || !check_distance(leaf, d, path, err) ||
        !note_levels(leaf, inputs, path, err) || !complete_scales(leaf, d, path, err) ||
        !complete_angles(leaf, d, path, err) || !complete_origins(leaf, inputs, path, err) ||
        !gp_parameter_check(&leaf->variance, field_of(path, "variance").name, false, err))
        return false;
    const char *shape = gp_kernel_kinds[leaf->type].shape;
    if (!shape)
        return true;
    return gp_parameter_check(&leaf->shape, field_of(path, shape).name, false, err);
}

/* Holds the tree's first variance at 1 if it was left out. A sum keeps its other terms free, since their
 * ratios still matter. */
static void hold_size(struct gp_kernel *kernel) {
    if (!gp_kernel_is_leaf(kernel))
        hold_size(&kernel->terms[0]);
    else if (!kernel->variance_given && !kernel->variance.fixed)
        kernel->variance = (struct gp_parameter){.fixed = true, .value = 1};
}

static bool has_steered_size(const struct gp_kernel *kernel) {
    return gp_kernel_is_leaf(kernel) ? kernel->variance_given && !kernel->variance.fixed
                                     : has_steered_size(&kernel->terms[0]);
}

/* Only the product of the terms' variances can be learned: the first one's, or one that the user steers. */
static void complete_product(struct gp_kernel *product) {
    for (size_t i = 1; i < product->term_count; i++) {
        hold_size(&product->terms[i]);
        if (has_steered_size(&product->terms[i]))
            hold_size(&product->terms[0]);
    }
}

struct census {
    const struct gp_inputs *inputs;
    size_t leaves, features;
};

static bool complete(struct gp_kernel *kernel, const char *path, size_t depth, struct census *census,
                     struct error *err) {
    if ((size_t)kernel->type >= GP_KERNEL_TYPES)
        return fail(err, ERROR_INVALID, "invalid_kernel", path, "%s has an unknown type", path);
    if (gp_kernel_is_leaf(kernel)) {
        census->leaves++;
        census->features += gp_leaf_width(kernel, census->inputs->d);
    }
    if (depth > GP_MAX_DEPTH || census->leaves > GP_MAX_LEAVES || census->features > GP_MAX_FEATURES)
        return fail(
            err, ERROR_TOO_LARGE, "kernel_too_large", path,
            "a kernel may have %d leaves that read %d inputs in all, nested %d deep; no setting raises "
            "these limits",
            GP_MAX_LEAVES, GP_MAX_FEATURES, GP_MAX_DEPTH);
    if (gp_kernel_is_leaf(kernel))
        return complete_leaf(kernel, census->inputs, path, err);
    if (kernel->term_count == 0)
        return fail(err, ERROR_INVALID, "invalid_kernel", field_of(path, "terms").name,
                    "%s.terms needs at least one kernel", path);
    for (size_t i = 0; i < kernel->term_count; i++) {
        if (!complete(&kernel->terms[i], field_at(path, "terms", i).name, depth + 1, census, err))
            return false;
    }
    if (kernel->type == GP_PRODUCT)
        complete_product(kernel);
    return true;
}

bool gp_kernel_complete(struct gp_kernel *kernel, const struct gp_inputs *inputs, struct error *err) {
    return complete(kernel, "kernel", 1, &(struct census){.inputs = inputs}, err);
}
