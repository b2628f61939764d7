/* Covariance functions as trees of sums and products, and their parameters. Any thread. */
#pragma once

#include "base/limits.h"
#include "gp/kernel/parameter.h"

enum {
    GP_MAX_LEAVES = 16,
    GP_MAX_DEPTH = 8,
    GP_MAX_FEATURES = 2048, /* the inputs of all leaves together */
    GP_MAX_CORRELATED_LEVELS = 32,
    GP_MAX_ROTATED_INPUTS = 3,
};

/* With z = x - origin, and g(u) = u - 1 + exp(-u):
 *   random_walk  variance (|z| + |z'| - |z - z'|) / 2
 *   trend        variance l^2 (g(|z| / l) + g(|z'| / l) - g(|z - z'| / l)), for its length scale l
 *   linear       variance sum z z' / l^2; l is 1 unless the leaf has length scales
 *   categorical  variance C[x][x'], for a correlation matrix C given by angles (gp/kernel/angles.h) */
enum gp_kernel_type {
    GP_MATERN32,
    GP_MATERN12,
    GP_MATERN52,
    GP_RBF,
    GP_RATIONAL_QUADRATIC,
    GP_PERIODIC,
    GP_LINEAR,
    GP_RANDOM_WALK,
    GP_TREND,
    GP_CATEGORICAL,
    GP_SUM,
    GP_PRODUCT,
    GP_KERNEL_TYPES
};

/* How a leaf compares two points along one input. */
enum gp_metric {
    GP_SQUARED_GAP,
    GP_SQUARED_SINE,
    GP_DOT,
    GP_OVERLAP,
    GP_INTEGRATED_DECAY,
    GP_LEVEL_TABLE,
    GP_ROTATED_GAP,  /* GP_SQUARED_GAP of a `rotated` leaf */
    GP_ABSOLUTE_GAP, /* and of a `manhattan` one */
    GP_METRICS
};

/* Where a leaf measures its inputs from, unless the request says. */
enum gp_origin { GP_NO_ORIGIN, GP_ORIGIN_LEAST, GP_ORIGIN_MIDRANGE /* if `centered`; otherwise 0 */ };

/* A value and its derivative. */
struct gp_dual {
    double value, slope;
};

struct gp_kernel_kind {
    const char *name;
    const char *shape; /* the name of its one further parameter, "alpha" or "period", or NULL */
    const char
        *manhattan;    /* its device function under "distance": "manhattan"; NULL if it may not take that */
    double smoothness; /* nu of a Matern kernel, and infinite for rbf; otherwise 0 */
    enum gp_metric metric;
    enum gp_origin origin;
    bool spherical;       /* may take "distance": "geographic" */
    bool one_input;       /* reads exactly one */
    bool numbers_only;    /* takes no category */
    bool optional_scales; /* has length scales only if the request names them */
    /* Its parameters; NULL for those that it lacks. */
    const struct gp_declaration *variance, *scale, *shape_declaration, *angle;
    /* One input's term of k(x, x), at `z` from the origin, and its derivative by z. NULL for a stationary
     * kernel, whose k(x, x) is its variance. */
    struct gp_dual (*diagonal)(double variance, double z, double length_scale);
};

extern const struct gp_kernel_kind gp_kernel_kinds[GP_KERNEL_TYPES];

/* All zeros is the default: Matern 3/2 on every input, all learned. The arrays are on the heap. */
struct gp_kernel {
    enum gp_kernel_type type;
    bool geographic;
    bool rotated;        /* the length scales lie along axes that `angles` turn */
    bool manhattan;      /* a Matern 1/2 kernel of the sum of the scaled gaps */
    bool centered;       /* a linear kernel about the midrange of the training data */
    bool variance_given; /* the request named the variance, if only as {} */
    bool scale_list;     /* one length scale for each of the leaf's inputs, rather than one for all */
    bool origin_given;   /* `origins` are held; otherwise each completion takes them from its data */

    size_t term_count; /* of a sum or product, which uses no other field */
    struct gp_kernel *terms;

    size_t input_count; /* 0 reads all inputs */
    size_t *inputs;

    struct gp_parameter variance, shape;
    size_t
        scale_count; /* 0 when left out. With `scale_list` that gives a linear kernel one for each input. */
    struct gp_parameter *scales;
    size_t angle_count; /* of a rotated or categorical leaf; 0 when left out */
    struct gp_parameter *angles;

    size_t origin_count; /* 0, or one for each of the leaf's inputs */
    double *origins;

    /* Set by completion, and not stored: for each of the leaf's `level_count` inputs, its levels if it is a
     * category and otherwise 0. NULL when none is. */
    size_t level_count;
    size_t *levels;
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

/* Whether a completed leaf's i-th input is a category. */
static inline bool gp_leaf_reads_category(const struct gp_kernel *leaf, size_t i) {
    return leaf->levels && leaf->levels[i] > 0;
}

static inline enum gp_metric gp_leaf_metric(const struct gp_kernel *leaf) {
    return leaf->rotated     ? GP_ROTATED_GAP
           : leaf->manhattan ? GP_ABSOLUTE_GAP
                             : gp_kernel_kinds[leaf->type].metric;
}

/* The length scale of the leaf's i-th input, among the leaf's own flat `values`; 1 when it has none. */
static inline double gp_leaf_scale(const struct gp_kernel *leaf, const double *values, size_t i) {
    return leaf->scale_count ? values[1 + (leaf->scale_count > 1 ? i : 0)] : 1;
}

/* The term of k(x, x) for the i-th input of a leaf that is not stationary, at `z` from its origin. */
struct gp_dual gp_leaf_diagonal(const struct gp_kernel *leaf, size_t i, double variance, double z,
                                double length_scale);

/* The origin that a leaf takes for its i-th input when the data run from `low` to `high`. A
 * GP_ORIGIN_LEAST is never above `low`, even if given. */
double gp_leaf_origin(const struct gp_kernel *leaf, size_t i, double low, double high);

/* The least and the greatest of n values that lie `stride` apart. */
void gp_column_range(const double *values, size_t n, size_t stride, double range[2]);

/* What completion needs to know of the data. */
struct gp_inputs {
    size_t n, d;
    const double *x;      /* n x d; may be NULL when n is 0 */
    const size_t *levels; /* as in struct gp_spec */
};

/* Checks the tree against the inputs, naming fields as "kernel.terms[1].period", and spells out what was left
 * out: length scales, angles, origins, and the variances that a product holds at 1. Doing it twice changes
 * nothing. */
bool gp_kernel_complete(struct gp_kernel *kernel, const struct gp_inputs *inputs, struct error *err);
/* Keeps a completed tree's origins through later completions. */
void gp_kernel_hold_origins(struct gp_kernel *kernel);

/* Whether two completed trees of one shape have the same origins. */
bool gp_kernel_same_origins(const struct gp_kernel *a, const struct gp_kernel *b);

/* `to` can be cleared whether or not the copy succeeds. */
bool gp_kernel_copy(struct gp_kernel *to, const struct gp_kernel *from, struct error *err);
void gp_kernel_clear(struct gp_kernel *kernel);

/* The leaves of a completed tree, depth first. Flat vectors of parameters list them in this order, each as
 * its variance, its length scales, its shape if it has one, then its angles. */
size_t gp_kernel_leaves(const struct gp_kernel *kernel, const struct gp_kernel *leaves[GP_MAX_LEAVES]);
size_t gp_leaf_parameter_count(const struct gp_kernel *leaf);
size_t gp_kernel_parameter_count(const struct gp_kernel *kernel);
/* The parameter at `index` of a leaf's flat vector, and its declaration. */
struct gp_parameter *gp_leaf_parameter(const struct gp_kernel *leaf, size_t index);
const struct gp_declaration *gp_leaf_declaration(const struct gp_kernel *leaf, size_t index);
/* The parameter at `index` of the tree's. */
struct gp_parameter *gp_kernel_parameter(const struct gp_kernel *kernel, size_t index);
