#include "gp/kernel/covariance.h"

#include "base/util.h"
#include "gp/kernel/angles.h"

#include <math.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

static const double EARTH_RADIUS_KM = 6371.0088, RADIANS = M_PI / 180;

enum { VARIANCE_SLOT, SHAPE_SLOT, SCALE_SLOTS };

static bool reads_all(const struct gp_kernel *leaf) {
    return leaf->input_count == 0 && !leaf->geographic && leaf->origin_count == 0;
}

void gp_covariance_lay_out(struct gp_covariance *covariance, const struct gp_kernel *kernel, size_t d) {
    const struct gp_kernel *leaves[GP_MAX_LEAVES];
    *covariance =
        (struct gp_covariance){.kernel = kernel, .d = d, .leaf_count = gp_kernel_leaves(kernel, leaves)};
    for (size_t l = 0; l < covariance->leaf_count; l++) {
        if (reads_all(leaves[l]))
            covariance->features = covariance->shared = d;
    }
    for (size_t l = 0; l < covariance->leaf_count; l++) {
        const struct gp_kernel *leaf = leaves[l];
        size_t features = leaf->geographic ? 3 : gp_leaf_width(leaf, d);
        size_t side = leaf->angle_count ? gp_angle_side(leaf->angle_count) : 0;
        covariance->leaves[l] =
            (struct gp_leaf_layout){.leaf = leaf,
                                    .first_feature = reads_all(leaf) ? 0 : covariance->features,
                                    .features = features,
                                    .first_value = covariance->values,
                                    .first_slot = covariance->slots,
                                    .side = side};
        covariance->features += reads_all(leaf) ? 0 : features;
        covariance->values += gp_leaf_parameter_count(leaf);
        covariance->slots += SCALE_SLOTS + features + side * side;
    }
}

/* A place in Cartesian km, and its derivatives by longitude and by latitude in degrees. */
struct place {
    double at[3], by[2][3];
};

static struct place place_of(const struct gp_kernel *leaf, const double *x) {
    double longitude = remainder(x[gp_leaf_input(leaf, 0)], 360) * RADIANS,
           latitude = x[gp_leaf_input(leaf, 1)] * RADIANS;
    double c = cos(longitude), s = sin(longitude);
    double ring = EARTH_RADIUS_KM * cos(latitude), height = EARTH_RADIUS_KM * sin(latitude);
    return (struct place){{ring * c, ring * s, height},
                          {{-RADIANS * ring * s, RADIANS * ring * c, 0},
                           {-RADIANS * height * c, -RADIANS * height * s, RADIANS * ring}}};
}

double gp_covariance_origin(const struct gp_covariance *covariance, const struct gp_kernel *leaf, size_t i) {
    if (leaf->origin_count == 0)
        return 0;
    if (!covariance->ranges)
        return gp_leaf_reads_category(leaf, i) ? 0 : leaf->origins[i];
    const double *range = covariance->ranges + 2 * gp_leaf_input(leaf, i);
    return gp_leaf_origin(leaf, i, range[0], range[1]);
}

void gp_covariance_features(const struct gp_covariance *covariance, const double *x, double *features,
                            size_t stride) {
    for (size_t f = 0; f < covariance->shared; f++)
        features[f * stride] = x[f];
    for (size_t l = 0; covariance->shared < covariance->features && l < covariance->leaf_count; l++) {
        const struct gp_leaf_layout *layout = &covariance->leaves[l];
        double *own = features + layout->first_feature * stride;
        if (layout->leaf->geographic) {
            struct place place = place_of(layout->leaf, x);
            for (size_t f = 0; f < 3; f++)
                own[f * stride] = place.at[f];
        } else if (!reads_all(layout->leaf)) {
            for (size_t f = 0; f < layout->features; f++)
                own[f * stride] =
                    x[gp_leaf_input(layout->leaf, f)] - gp_covariance_origin(covariance, layout->leaf, f);
        }
    }
}

void gp_covariance_fold_features(const struct gp_covariance *covariance, const double *x,
                                 const double *by_feature, double *by_input, size_t stride) {
    for (size_t j = 0; j < covariance->d; j++)
        by_input[j * stride] = covariance->shared ? by_feature[j] : 0;
    for (size_t l = 0; l < covariance->leaf_count; l++) {
        const struct gp_kernel *leaf = covariance->leaves[l].leaf;
        const double *own = by_feature + covariance->leaves[l].first_feature;
        if (leaf->geographic) {
            struct place place = place_of(leaf, x);
            for (size_t i = 0; i < 6; i++)
                by_input[gp_leaf_input(leaf, i / 3) * stride] += own[i % 3] * place.by[i / 3][i % 3];
        } else if (!reads_all(leaf)) {
            for (size_t f = 0; f < covariance->leaves[l].features; f++)
                by_input[gp_leaf_input(leaf, f) * stride] += own[f];
        }
    }
}

/* Where a leaf's parameters are in the flat vector. */
static size_t scale_index(const struct gp_leaf_layout *layout, size_t feature) {
    return layout->first_value + 1 + (layout->leaf->scale_count > 1 ? feature : 0);
}

static size_t shape_index(const struct gp_leaf_layout *layout) {
    return layout->first_value + 1 + layout->leaf->scale_count;
}

static size_t angle_index(const struct gp_leaf_layout *layout) {
    return layout->first_value + gp_leaf_parameter_count(layout->leaf) - layout->leaf->angle_count;
}

size_t gp_covariance_packed_count(const struct gp_covariance *covariance) {
    return 1 + covariance->leaf_count + covariance->slots;
}

void gp_covariance_pack(const struct gp_covariance *covariance, const double *values, double *packed) {
    int64_t leaf_count = (int64_t)covariance->leaf_count;
    memcpy(packed++, &leaf_count, sizeof leaf_count);
    for (size_t l = 0; l < covariance->leaf_count; l++) {
        const struct gp_leaf_layout *layout = &covariance->leaves[l];
        uint16_t header[4] = {(uint16_t)layout->first_feature, (uint16_t)layout->features,
                              (uint16_t)layout->first_slot, (uint16_t)layout->side};
        memcpy(&packed[l], header, sizeof header);
        double *slots = packed + covariance->leaf_count + layout->first_slot;
        slots[VARIANCE_SLOT] = values[layout->first_value];
        const struct gp_kernel_kind *kind = &gp_kernel_kinds[layout->leaf->type];
        slots[SHAPE_SLOT] = kind->shape               ? values[shape_index(layout)]
                            : layout->leaf->manhattan ? 0
                                                      : kind->smoothness;
        for (size_t f = 0; f < layout->features; f++)
            slots[SCALE_SLOTS + f] = (gp_leaf_reads_category(layout->leaf, f) ? -1 : 1) /
                                     gp_leaf_scale(layout->leaf, values + layout->first_value, f);
        if (layout->side > 0)
            (layout->leaf->rotated ? gp_rotation : gp_correlation)(values + angle_index(layout), layout->side,
                                                                   slots + SCALE_SLOTS + layout->features);
    }
}

struct dev_buffer *gp_covariance_buffer(const struct gp_covariance *covariance, struct dev_run *run) {
    return dev_alloc(run, gp_covariance_packed_count(covariance) * sizeof(double));
}

void gp_covariance_send(const struct gp_covariance *covariance, struct dev_run *run, struct dev_buffer *to,
                        const double *values) {
    double *packed = dev_host_doubles(run, gp_covariance_packed_count(covariance));
    if (!packed)
        return;
    gp_covariance_pack(covariance, values, packed);
    dev_write(run, to, 0, packed, gp_covariance_packed_count(covariance) * sizeof *packed);
    free(packed);
}

void gp_covariance_fold_slots(const struct gp_covariance *covariance, const double *slots, double *gradient) {
    memset(gradient, 0, covariance->values * sizeof *gradient);
    for (size_t l = 0; l < covariance->leaf_count; l++) {
        const struct gp_leaf_layout *layout = &covariance->leaves[l];
        const double *own = slots + layout->first_slot;
        gradient[layout->first_value] = own[VARIANCE_SLOT];
        if (gp_kernel_kinds[layout->leaf->type].shape)
            gradient[shape_index(layout)] = own[SHAPE_SLOT];
        for (size_t f = 0; layout->leaf->scale_count && f < layout->features; f++)
            gradient[scale_index(layout, f)] += own[SCALE_SLOTS + f];
    }
}

void gp_covariance_fold_angles(const struct gp_covariance *covariance, const double *values,
                               const double *slots, double *gradient) {
    for (size_t l = 0; l < covariance->leaf_count; l++) {
        const struct gp_leaf_layout *layout = &covariance->leaves[l];
        if (layout->side > 0)
            (layout->leaf->rotated ? gp_rotation_fold : gp_correlation_fold)(
                values + angle_index(layout), layout->side,
                slots + layout->first_slot + SCALE_SLOTS + layout->features, gradient + angle_index(layout));
    }
}

/* Points go through the tree this many at a time. */
enum { BLOCK = 32 };

struct point_block {
    const double *x;
    size_t count;
    size_t input; /* that the derivatives are by */
};

/* k(x, x) of a leaf with these flat `values` of its own, and its derivative. */
static void leaf_priors(const struct gp_covariance *covariance, const struct gp_kernel *leaf,
                        const double *values, struct point_block block, struct gp_dual *out) {
    bool varies = gp_kernel_kinds[leaf->type].diagonal != NULL;
    for (size_t k = 0; k < block.count; k++)
        out[k] = (struct gp_dual){varies ? 0 : values[0], 0};
    for (size_t i = 0; varies && i < gp_leaf_width(leaf, covariance->d); i++) {
        size_t j = gp_leaf_input(leaf, i);
        double origin = gp_covariance_origin(covariance, leaf, i), scale = gp_leaf_scale(leaf, values, i);
        for (size_t k = 0; k < block.count; k++) {
            struct gp_dual term =
                gp_leaf_diagonal(leaf, i, values[0], block.x[k * covariance->d + j] - origin, scale);
            out[k] =
                (struct gp_dual){out[k].value + term.value, j == block.input ? term.slope : out[k].slope};
        }
    }
}

/* The same of a tree. Returns the values that follow the tree's. */
static const double *tree_priors(const struct gp_covariance *covariance, const struct gp_kernel *kernel,
                                 const double *values, struct point_block block, struct gp_dual *out) {
    if (gp_kernel_is_leaf(kernel)) {
        leaf_priors(covariance, kernel, values, block, out);
        return values + gp_leaf_parameter_count(kernel);
    }
    values = tree_priors(covariance, kernel->terms, values, block, out);
    for (size_t i = 1; i < kernel->term_count; i++) {
        struct gp_dual terms[BLOCK];
        values = tree_priors(covariance, &kernel->terms[i], values, block, terms);
        for (size_t k = 0; k < block.count; k++) {
            struct gp_dual a = out[k], b = terms[k];
            out[k] = kernel->type == GP_PRODUCT
                         ? (struct gp_dual){a.value * b.value, a.value * b.slope + a.slope * b.value}
                         : (struct gp_dual){a.value + b.value, a.slope + b.slope};
        }
    }
    return values;
}

static struct gp_dual prior_at(const struct gp_covariance *covariance, const double *values, const double *x,
                               size_t input) {
    struct gp_dual prior;
    tree_priors(covariance, covariance->kernel, values, (struct point_block){x, 1, input}, &prior);
    return prior;
}

double gp_covariance_prior(const struct gp_covariance *covariance, const double *values, const double *x) {
    return prior_at(covariance, values, x, 0).value;
}

void gp_covariance_priors(const struct gp_covariance *covariance, const double *values, const double *x,
                          size_t count, double *priors) {
    bool stationary = true;
    for (size_t l = 0; l < covariance->leaf_count; l++)
        stationary &= !gp_kernel_kinds[covariance->leaves[l].leaf->type].diagonal;
    struct gp_dual found[BLOCK];
    for (size_t first = 0; first < count; first += BLOCK) {
        struct point_block block = {x + first * covariance->d, min_size(BLOCK, count - first), 0};
        if (first == 0 || !stationary)
            tree_priors(covariance, covariance->kernel, values, block, found);
        for (size_t k = 0; k < block.count; k++)
            priors[first + k] = found[k].value;
    }
}

double gp_covariance_prior_slope(const struct gp_covariance *covariance, const double *values,
                                 const double *x, size_t input) {
    return prior_at(covariance, values, x, input).slope;
}
