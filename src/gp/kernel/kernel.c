#include "gp/kernel/kernel.h"

#include "base/util.h"

#include <math.h>
#include <stdlib.h>

bool gp_kernel_copy(struct gp_kernel *to, const struct gp_kernel *from, struct error *err) {
    *to = *from;
    to->term_count = 0;
    to->terms = calloc(max_size(from->term_count, 1), sizeof *to->terms);
    to->inputs = duplicate(from->inputs, from->input_count * sizeof *from->inputs);
    to->scales = duplicate(from->scales, from->scale_count * sizeof *from->scales);
    to->angles = duplicate(from->angles, from->angle_count * sizeof *from->angles);
    to->origins = duplicate(from->origins, from->origin_count * sizeof *from->origins);
    to->levels = from->levels ? duplicate(from->levels, from->level_count * sizeof *from->levels) : NULL;
    if (!to->terms || !to->inputs || !to->scales || !to->angles || !to->origins ||
        !to->levels != !from->levels)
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
    free(kernel->angles);
    free(kernel->origins);
    free(kernel->levels);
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
    return 1 + leaf->scale_count + (gp_kernel_kinds[leaf->type].shape != NULL) + leaf->angle_count;
}

size_t gp_kernel_parameter_count(const struct gp_kernel *kernel) {
    const struct gp_kernel *leaves[GP_MAX_LEAVES];
    size_t count = 0;
    for (size_t i = gp_kernel_leaves(kernel, leaves); i-- > 0;)
        count += gp_leaf_parameter_count(leaves[i]);
    return count;
}

struct gp_parameter *gp_leaf_parameter(const struct gp_kernel *leaf, size_t index) {
    size_t first_angle = gp_leaf_parameter_count(leaf) - leaf->angle_count;
    const struct gp_parameter *parameter = index == 0                   ? &leaf->variance
                                           : index <= leaf->scale_count ? &leaf->scales[index - 1]
                                           : index < first_angle        ? &leaf->shape
                                                                        : &leaf->angles[index - first_angle];
    return (struct gp_parameter *)parameter;
}

struct gp_parameter *gp_kernel_parameter(const struct gp_kernel *kernel, size_t index) {
    const struct gp_kernel *leaves[GP_MAX_LEAVES];
    size_t count = gp_kernel_leaves(kernel, leaves);
    for (size_t i = 0; i < count; index -= gp_leaf_parameter_count(leaves[i++])) {
        if (index < gp_leaf_parameter_count(leaves[i]))
            return gp_leaf_parameter(leaves[i], index);
    }
    abort(); /* The index is past the count. */
}

const struct gp_declaration *gp_leaf_declaration(const struct gp_kernel *leaf, size_t index) {
    const struct gp_kernel_kind *kind = &gp_kernel_kinds[leaf->type];
    size_t first_angle = gp_leaf_parameter_count(leaf) - leaf->angle_count;
    return index == 0                   ? kind->variance
           : index <= leaf->scale_count ? kind->scale
           : index < first_angle        ? kind->shape_declaration
                                        : kind->angle;
}

struct gp_dual gp_leaf_diagonal(const struct gp_kernel *leaf, size_t i, double variance, double z,
                                double length_scale) {
    bool category = gp_leaf_reads_category(leaf, i); /* Its level is an indicator, which is 1. */
    struct gp_dual term = gp_kernel_kinds[leaf->type].diagonal(variance, category ? 1 : z, length_scale);
    return (struct gp_dual){term.value, category ? 0 : term.slope};
}

double gp_leaf_origin(const struct gp_kernel *leaf, size_t i, double low, double high) {
    if (leaf->origin_count == 0 || gp_leaf_reads_category(leaf, i))
        return 0;
    if (gp_kernel_kinds[leaf->type].origin == GP_ORIGIN_LEAST)
        return leaf->origin_given ? fmin(leaf->origins[i], low) : low;
    return leaf->origin_given ? leaf->origins[i] : (low + high) / 2;
}

void gp_kernel_hold_origins(struct gp_kernel *kernel) {
    kernel->origin_given = kernel->origin_count > 0;
    for (size_t i = 0; i < kernel->term_count; i++)
        gp_kernel_hold_origins(&kernel->terms[i]);
}

bool gp_kernel_same_origins(const struct gp_kernel *a, const struct gp_kernel *b) {
    bool same = true;
    for (size_t i = 0; i < a->origin_count; i++)
        same &= a->origins[i] == b->origins[i];
    for (size_t i = 0; i < a->term_count; i++)
        same &= gp_kernel_same_origins(&a->terms[i], &b->terms[i]);
    return same;
}

void gp_column_range(const double *values, size_t n, size_t stride, double range[2]) {
    double low = INFINITY, high = -INFINITY;
    for (size_t i = 0; i < n; i++) {
        low = values[i * stride] < low ? values[i * stride] : low;
        high = values[i * stride] > high ? values[i * stride] : high;
    }
    range[0] = low;
    range[1] = high;
}
