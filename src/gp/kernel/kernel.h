/* Covariance functions as trees of sums and products, and their parameters. Any thread. */
#pragma once

#include "base/error.h"
#include "base/limits.h"

enum {
    GP_MAX_LEAVES = 16,
    GP_MAX_DEPTH = 8,
    GP_MAX_FEATURES = 2048, /* the inputs of all leaves together */
};

/* A positive number in the data's units. All zeros is "learned, with no steering". */
struct gp_parameter {
    bool fixed;
    double value;           /* when fixed */
    double start, min, max; /* steer learning; 0 when not given */
};

enum gp_kernel_type {
    GP_MATERN32,
    GP_MATERN12,
    GP_MATERN52,
    GP_RBF,
    GP_RATIONAL_QUADRATIC,
    GP_PERIODIC,
    GP_LINEAR,
    GP_SUM,
    GP_PRODUCT,
    GP_KERNEL_TYPES
};

/* How a leaf compares two points along one input. */
enum gp_metric { GP_SQUARED_GAP, GP_SQUARED_SINE, GP_DOT };

struct gp_kernel_kind {
    const char *name;
    const char *shape;     /* the name of its one further parameter, "alpha" or "period", or NULL */
    enum gp_metric metric; /* GP_DOT has no length scale */
    bool spherical;        /* may take "distance": "geographic" */
};

extern const struct gp_kernel_kind gp_kernel_kinds[GP_KERNEL_TYPES];

/* All zeros is the default: Matern 3/2 on every input, all learned. The arrays are on the heap. */
struct gp_kernel {
    enum gp_kernel_type type;
    bool geographic;
    bool variance_given; /* the request named the variance, if only as {} */
    bool scale_list;     /* one length scale for each of the leaf's inputs, rather than one for all */

    size_t term_count; /* of a sum or product, which uses no other field */
    struct gp_kernel *terms;

    size_t input_count; /* 0 reads all inputs */
    size_t *inputs;

    struct gp_parameter variance, shape;
    size_t scale_count; /* 0 when left out */
    struct gp_parameter *scales;
};

static inline bool gp_kernel_is_leaf(const struct gp_kernel *kernel) {
    return kernel->type != GP_SUM && kernel->type != GP_PRODUCT;
}

/* How many of the d inputs a leaf reads, and the column of its i-th. */
static inline size_t gp_leaf_width(const struct gp_kernel *leaf, size_t d) {
    return leaf->input_count ? leaf->input_count : d;
}

static inline size_t gp_leaf_input(const struct gp_kernel *leaf, size_t i) {
    return leaf->input_count ? leaf->inputs[i] : i;
}

/* Checks the tree against d inputs, naming fields as "kernel.terms[1].period", and spells out what was left
 * out: the length scales, and the variances that a product holds at 1. Doing it twice changes nothing. */
bool gp_kernel_complete(struct gp_kernel *kernel, size_t d, struct error *err);
bool gp_parameter_check(const struct gp_parameter *parameter, const char *field, bool may_be_zero,
                        struct error *err);

/* `to` can be cleared whether or not the copy succeeds. */
bool gp_kernel_copy(struct gp_kernel *to, const struct gp_kernel *from, struct error *err);
void gp_kernel_clear(struct gp_kernel *kernel);

/* The leaves of a completed tree, depth first. Flat vectors of parameters list them in this order, each as
 * its variance, its length scales, then its shape if it has one. */
size_t gp_kernel_leaves(const struct gp_kernel *kernel, const struct gp_kernel *leaves[GP_MAX_LEAVES]);
size_t gp_leaf_parameter_count(const struct gp_kernel *leaf);
size_t gp_kernel_parameter_count(const struct gp_kernel *kernel);
/* The parameter at `index` of that flat vector. */
struct gp_parameter *gp_kernel_parameter(const struct gp_kernel *kernel, size_t index);
