#include "gp/kernel/covariance.h"

#include "base/util.h"

#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const double EARTH_RADIUS_KM = 6371.0088, RADIANS = M_PI / 180;

enum { VARIANCE_SLOT, SHAPE_SLOT, SCALE_SLOTS };

static bool reads_all(const struct gp_kernel *leaf) {
    return leaf->input_count == 0 && !leaf->geographic;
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
        covariance->leaves[l] = (struct gp_leaf_layout){leaf, reads_all(leaf) ? 0 : covariance->features,
                                                        features, covariance->values, covariance->slots};
        covariance->features += reads_all(leaf) ? 0 : features;
        covariance->values += gp_leaf_parameter_count(leaf);
        covariance->slots += SCALE_SLOTS + features;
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
        } else {
            for (size_t f = 0; f < layout->leaf->input_count; f++)
                own[f * stride] = x[layout->leaf->inputs[f]];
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
        } else {
            for (size_t f = 0; f < leaf->input_count; f++)
                by_input[leaf->inputs[f] * stride] += own[f];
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

static size_t packed_count(const struct gp_covariance *covariance) {
    return covariance->leaf_count + covariance->slots;
}

static void pack(const struct gp_covariance *covariance, const double *values, double *packed) {
    for (size_t l = 0; l < covariance->leaf_count; l++) {
        const struct gp_leaf_layout *layout = &covariance->leaves[l];
        uint16_t header[4] = {(uint16_t)layout->first_feature, (uint16_t)layout->features,
                              (uint16_t)layout->first_slot};
        memcpy(&packed[l], header, sizeof header);
        double *slots = packed + covariance->leaf_count + layout->first_slot;
        slots[VARIANCE_SLOT] = values[layout->first_value];
        slots[SHAPE_SLOT] = gp_kernel_kinds[layout->leaf->type].shape ? values[shape_index(layout)] : 1;
        for (size_t f = 0; f < layout->features; f++)
            slots[SCALE_SLOTS + f] = layout->leaf->scale_count ? 1 / values[scale_index(layout, f)] : 1;
    }
}

struct dev_buffer *gp_covariance_buffer(const struct gp_covariance *covariance, struct dev_run *run) {
    return dev_alloc(run, packed_count(covariance) * sizeof(double));
}

void gp_covariance_send(const struct gp_covariance *covariance, struct dev_run *run, struct dev_buffer *to,
                        const double *values) {
    double *packed = dev_host_doubles(run, packed_count(covariance));
    if (!packed)
        return;
    pack(covariance, values, packed);
    dev_write(run, to, 0, packed, packed_count(covariance) * sizeof *packed);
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

/* k(x, x), and its derivative by one input. */
struct dual {
    double value, slope;
};

static struct dual prior_of(const struct gp_kernel *kernel, const double **values, const double *x, size_t d,
                            size_t input) {
    if (gp_kernel_is_leaf(kernel)) {
        double variance = **values;
        *values += gp_leaf_parameter_count(kernel);
        if (gp_kernel_kinds[kernel->type].metric != GP_DOT)
            return (struct dual){variance, 0};
        struct dual dot = {0, 0};
        for (size_t i = 0; i < gp_leaf_width(kernel, d); i++) {
            size_t j = gp_leaf_input(kernel, i);
            dot = (struct dual){dot.value + variance * x[j] * x[j],
                                j == input ? 2 * variance * x[j] : dot.slope};
        }
        return dot;
    }
    struct dual all = {kernel->type == GP_PRODUCT, 0};
    for (size_t i = 0; i < kernel->term_count; i++) {
        struct dual term = prior_of(&kernel->terms[i], values, x, d, input);
        all = kernel->type == GP_PRODUCT
                  ? (struct dual){all.value * term.value, all.value * term.slope + all.slope * term.value}
                  : (struct dual){all.value + term.value, all.slope + term.slope};
    }
    return all;
}

double gp_covariance_prior(const struct gp_covariance *covariance, const double *values, const double *x) {
    return prior_of(covariance->kernel, &values, x, covariance->d, 0).value;
}

void gp_covariance_priors(const struct gp_covariance *covariance, const double *values, const double *x,
                          size_t count, double *priors) {
    bool stationary = true;
    for (size_t l = 0; l < covariance->leaf_count; l++)
        stationary &= gp_kernel_kinds[covariance->leaves[l].leaf->type].metric != GP_DOT;
    double prior = 0;
    for (size_t i = 0; i < count; i++) {
        if (i == 0 || !stationary)
            prior = gp_covariance_prior(covariance, values, x + i * covariance->d);
        priors[i] = prior;
    }
}

double gp_covariance_prior_slope(const struct gp_covariance *covariance, const double *values,
                                 const double *x, size_t input) {
    return prior_of(covariance->kernel, &values, x, covariance->d, input).slope;
}

static size_t leaves_under(const struct gp_kernel *kernel) {
    const struct gp_kernel *leaves[GP_MAX_LEAVES];
    return gp_kernel_leaves(kernel, leaves);
}

/* The tree as an expression in v0, v1, ..., whose first leaf is number `first`. */
static void print_tree(FILE *out, const struct gp_kernel *kernel, size_t first) {
    if (gp_kernel_is_leaf(kernel))
        fprintf(out, "v%zu", first);
    for (size_t i = 0; i < kernel->term_count; first += leaves_under(&kernel->terms[i++])) {
        fputs(i == 0 ? "(" : kernel->type == GP_SUM ? " + " : " * ", out);
        print_tree(out, &kernel->terms[i], first);
        fputs(i + 1 == kernel->term_count ? ")" : "", out);
    }
}

/* What multiplies the given leaf in the tree: the other terms of each product above it. */
static void print_cofactors(FILE *out, const struct gp_kernel *kernel, size_t first, size_t leaf) {
    for (size_t i = 0; i < kernel->term_count; first += leaves_under(&kernel->terms[i++])) {
        if (leaf >= first && leaf < first + leaves_under(&kernel->terms[i])) {
            print_cofactors(out, &kernel->terms[i], first, leaf);
        } else if (kernel->type == GP_PRODUCT) {
            fputs(" * ", out);
            print_tree(out, &kernel->terms[i], first);
        }
    }
}

char *gp_covariance_source(const struct gp_kernel *kernel, struct error *err) {
    const struct gp_kernel *leaves[GP_MAX_LEAVES];
    size_t count = gp_kernel_leaves(kernel, leaves), size;
    char *source = NULL;
    FILE *out = open_memstream(&source, &size);
    if (out) {
        fprintf(out, "#define LEAF_COUNT %zu\n#define TREE ", count);
        print_tree(out, kernel, 0);
        fputs("\n#define LEAVES(X)", out);
        for (size_t l = 0; l < count; l++) {
            const struct gp_kernel_kind *kind = &gp_kernel_kinds[leaves[l]->type];
            fprintf(out, " X(%zu, %s, %d, %d, 1", l, kind->name, kind->metric, kind->shape != NULL);
            print_cofactors(out, kernel, 0, l);
            fputs(")", out);
        }
        fputs("\nCOVARIANCE_FUNCTIONS\n", out);
        bool failed = ferror(out);
        if (fclose(out) == 0 && !failed && source)
            return source;
    }
    free(source);
    (void)fail_memory(err);
    return NULL;
}
