/* A kernel tree laid out for the device. Any thread.
 *
 * Each leaf reads a run of features: its inputs less its origins, or for a geographic leaf three Cartesian
 * coordinates in km. Leaves that read all inputs as they are share theirs. The generated source depends only
 * on the tree's types, so one program serves any number of inputs; kernels/gp/kernel/covariance.cl has the
 * device side. */
#pragma once

#include "cl/run.h"
#include "gp/kernel/kernel.h"

struct gp_leaf_layout {
    const struct gp_kernel *leaf;
    size_t first_feature, features;
    size_t first_value; /* in the flat parameters */
    size_t first_slot;  /* its variance, its shape, one for each feature, then its matrix */
    size_t side;        /* of the matrix that its angles give; 0 when it has none */
};

/* Points into the tree, which must outlive it. */
struct gp_covariance {
    const struct gp_kernel *kernel;
    size_t d, features;
    size_t shared; /* leading features that are simply the inputs: d, or 0 when no leaf reads them all */
    size_t values; /* flat parameters */
    size_t slots;  /* derivatives that the device sums */
    /* For one of many data sets that share the tree: its gp_data_ranges(), from which origins that are not
     * given are then taken. NULL takes the tree's. */
    const double *ranges;
    size_t leaf_count;
    struct gp_leaf_layout leaves[GP_MAX_LEAVES];
};

void gp_covariance_lay_out(struct gp_covariance *covariance, const struct gp_kernel *kernel, size_t d);

/* What is taken from the i-th input of one of its leaves. */
double gp_covariance_origin(const struct gp_covariance *covariance, const struct gp_kernel *leaf, size_t i);

/* The features of one point, written `stride` apart. */
void gp_covariance_features(const struct gp_covariance *covariance, const double *x, double *features,
                            size_t stride);

/* The device's form of the flat parameters, and how many doubles it has. */
size_t gp_covariance_packed_count(const struct gp_covariance *covariance);
void gp_covariance_pack(const struct gp_covariance *covariance, const double *values, double *packed);

/* The device's holder only: a buffer for that, and writing `values` to it. */
struct dev_buffer *gp_covariance_buffer(const struct gp_covariance *covariance, struct dev_run *run);
void gp_covariance_send(const struct gp_covariance *covariance, struct dev_run *run, struct dev_buffer *to,
                        const double *values);

/* Turns the device's sums for each slot into derivatives by the logarithm of each flat parameter. */
void gp_covariance_fold_slots(const struct gp_covariance *covariance, const double *slots, double *gradient);
/* That leaves 0 for the angles of rotated and categorical leaves, which depend on the `values`; this sets
 * them. */
void gp_covariance_fold_angles(const struct gp_covariance *covariance, const double *values,
                               const double *slots, double *gradient);

/* Turns derivatives by the features of the point `x` into derivatives by its d inputs, `stride` apart. */
void gp_covariance_fold_features(const struct gp_covariance *covariance, const double *x,
                                 const double *by_feature, double *by_input, size_t stride);

/* k(x, x), at one point or at each of `count`, and its derivative by one input. */
double gp_covariance_prior(const struct gp_covariance *covariance, const double *values, const double *x);
void gp_covariance_priors(const struct gp_covariance *covariance, const double *values, const double *x,
                          size_t count, double *priors);
double gp_covariance_prior_slope(const struct gp_covariance *covariance, const double *values,
                                 const double *x, size_t input);

/* OpenCL source of the covariance functions for this tree, on the heap. No text of the user's is in it. */
char *gp_covariance_source(const struct gp_kernel *kernel, struct error *err);
/* The same text for each of the Matern kernels and rbf, with categories or without, Manhattan or not, and for
 * any sum of those, so that a search among them compiles once. It branches for each covariance. */
char *gp_covariance_general_source(const struct gp_kernel *kernel, struct error *err);
