#include "gp/kernel/kernel.h"

#include "base/util.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

const struct gp_kernel_kind gp_kernel_kinds[GP_KERNEL_TYPES] = {
    [GP_MATERN32] = {"matern32", NULL, GP_SQUARED_GAP, true},
    [GP_MATERN12] = {"matern12", NULL, GP_SQUARED_GAP, true},
    [GP_MATERN52] = {"matern52", NULL, GP_SQUARED_GAP, true},
    [GP_RBF] = {"rbf", NULL, GP_SQUARED_GAP, true},
    [GP_RATIONAL_QUADRATIC] = {"rational_quadratic", "alpha", GP_SQUARED_GAP, false},
    [GP_PERIODIC] = {"periodic", "period", GP_SQUARED_SINE, false},
    [GP_LINEAR] = {"linear", NULL, GP_DOT, false},
    [GP_SUM] = {.name = "sum"},
    [GP_PRODUCT] = {.name = "product"},
};

/* Past these, squares and products of a few parameters leave the range of a double. */
static const double SMALLEST = 1e-200, LARGEST = 1e200;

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

static bool in_range(double value) {
    return value >= SMALLEST && value <= LARGEST;
}

bool gp_parameter_check(const struct gp_parameter *parameter, const char *field, bool may_be_zero,
                        struct error *err) {
    if (parameter->fixed) {
        return in_range(parameter->value) || (may_be_zero && parameter->value == 0) ||
               fail(err, ERROR_INVALID, "out_of_range", field,
                    "%s is %g; it must be %spositive, from %g to %g", field, parameter->value,
                    may_be_zero ? "0 or " : "", SMALLEST, LARGEST);
    }
    const double steering[] = {parameter->min, parameter->start, parameter->max};
    double below = 0;
    for (size_t i = 0; i < COUNT_OF(steering); i++) {
        if (steering[i] != 0 && (!in_range(steering[i]) || steering[i] < below))
            return fail(err, ERROR_INVALID, "out_of_range", field,
                        "%s needs min <= start <= max, each positive, from %g to %g", field, SMALLEST,
                        LARGEST);
        below = fmax(below, steering[i]);
    }
    return true;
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
    if (!leaf->geographic)
        return true;
    struct field field = field_of(path, "distance");
    if (!gp_kernel_kinds[leaf->type].spherical)
        return fail(err, ERROR_INVALID, "invalid_kernel", field.name,
                    "geographic distance is for Matern and rbf kernels, not %s",
                    gp_kernel_kinds[leaf->type].name);
    return gp_leaf_width(leaf, d) == 2 || fail(err, ERROR_INVALID, "invalid_kernel", field.name,
                                               "geographic distance reads two inputs, longitude and "
                                               "latitude, not %zu; choose them with %s.inputs",
                                               gp_leaf_width(leaf, d), path);
}

static bool complete_scales(struct gp_kernel *leaf, size_t d, const char *path, struct error *err) {
    struct field field = field_of(path, "length_scale");
    if (gp_kernel_kinds[leaf->type].metric == GP_DOT)
        return leaf->scale_count == 0 ||
               fail(err, ERROR_INVALID, "invalid_kernel", field.name, "a linear kernel has no length_scale");
    size_t listed = leaf->geographic ? 1 : gp_leaf_width(leaf, d);
    if (leaf->scale_count == 0 && !leaf->scale_list) {
        free(leaf->scales);
        if (!(leaf->scales = calloc(listed, sizeof *leaf->scales)))
            return fail_memory(err);
        leaf->scale_count = listed;
        leaf->scale_list = !leaf->geographic;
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

static bool complete_leaf(struct gp_kernel *leaf, size_t d, const char *path, struct error *err) {
    if (!check_inputs(leaf, d, path, err) || !complete_scales(leaf, d, path, err) ||
        !gp_parameter_check(&leaf->variance, field_of(path, "variance").name, false, err))
        return false;
    const char *shape = gp_kernel_kinds[leaf->type].shape;
    if (!shape)
        return true;
    struct field field = field_of(path, shape);
    if (leaf->type == GP_PERIODIC && !leaf->shape.fixed && leaf->shape.start == 0)
        return fail(err, ERROR_INVALID, "missing_field", field.name,
                    "%s needs a value, or a start to learn from: {\"start\": 365.25}", field.name);
    return gp_parameter_check(&leaf->shape, field.name, false, err);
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
    size_t d, leaves, features;
};

static bool complete(struct gp_kernel *kernel, const char *path, size_t depth, struct census *census,
                     struct error *err) {
    if ((size_t)kernel->type >= GP_KERNEL_TYPES)
        return fail(err, ERROR_INVALID, "invalid_kernel", path, "%s has an unknown type", path);
    if (gp_kernel_is_leaf(kernel)) {
        census->leaves++;
        census->features += gp_leaf_width(kernel, census->d);
    }
    if (depth > GP_MAX_DEPTH || census->leaves > GP_MAX_LEAVES || census->features > GP_MAX_FEATURES)
        return fail(
            err, ERROR_TOO_LARGE, "kernel_too_large", path,
            "a kernel may have %d leaves that read %d inputs in all, nested %d deep; no setting raises "
            "these limits",
            GP_MAX_LEAVES, GP_MAX_FEATURES, GP_MAX_DEPTH);
    if (gp_kernel_is_leaf(kernel))
        return complete_leaf(kernel, census->d, path, err);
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

bool gp_kernel_complete(struct gp_kernel *kernel, size_t d, struct error *err) {
    return complete(kernel, "kernel", 1, &(struct census){.d = d}, err);
}

bool gp_kernel_copy(struct gp_kernel *to, const struct gp_kernel *from, struct error *err) {
    *to = *from;
    to->term_count = 0;
    to->terms = calloc(max_size(from->term_count, 1), sizeof *to->terms);
    to->inputs = duplicate(from->inputs, from->input_count * sizeof *from->inputs);
    to->scales = duplicate(from->scales, from->scale_count * sizeof *from->scales);
    if (!to->terms || !to->inputs || !to->scales)
        return fail_memory(err);
    while (to->term_count < from->term_count) {
        size_t i = to->term_count++;
        if (!gp_kernel_copy(&to->terms[i], &from->terms[i], err))
            return false;
    }
    return true;
}

void gp_kernel_clear(struct gp_kernel *kernel) {
    for (size_t i = 0; i < kernel->term_count; i++)
        gp_kernel_clear(&kernel->terms[i]);
    free(kernel->terms);
    free(kernel->inputs);
    free(kernel->scales);
    *kernel = (struct gp_kernel){0};
}

static size_t collect_leaves(const struct gp_kernel *kernel, const struct gp_kernel **leaves) {
    if (gp_kernel_is_leaf(kernel)) {
        *leaves = kernel;
        return 1;
    }
    size_t count = 0;
    for (size_t i = 0; i < kernel->term_count; i++)
        count += collect_leaves(&kernel->terms[i], leaves + count);
    return count;
}

size_t gp_kernel_leaves(const struct gp_kernel *kernel, const struct gp_kernel *leaves[GP_MAX_LEAVES]) {
    return collect_leaves(kernel, leaves);
}

size_t gp_leaf_parameter_count(const struct gp_kernel *leaf) {
    return 1 + leaf->scale_count + (gp_kernel_kinds[leaf->type].shape != NULL);
}

size_t gp_kernel_parameter_count(const struct gp_kernel *kernel) {
    const struct gp_kernel *leaves[GP_MAX_LEAVES];
    size_t count = 0;
    for (size_t i = gp_kernel_leaves(kernel, leaves); i-- > 0;)
        count += gp_leaf_parameter_count(leaves[i]);
    return count;
}

struct gp_parameter *gp_kernel_parameter(const struct gp_kernel *kernel, size_t index) {
    const struct gp_kernel *leaves[GP_MAX_LEAVES];
    size_t count = gp_kernel_leaves(kernel, leaves);
    for (size_t i = 0; i < count; index -= gp_leaf_parameter_count(leaves[i++])) {
        struct gp_kernel *leaf = (struct gp_kernel *)leaves[i];
        if (index < gp_leaf_parameter_count(leaf))
            return index == 0                  ? &leaf->variance
                   : index > leaf->scale_count ? &leaf->shape
                                               : &leaf->scales[index - 1];
    }
    abort(); /* The index is past the count. */
}
