/* The basis of an estimated mean. Any thread.
 *
 * Inputs are mapped to [-1, 1] first, so that timestamps and nanometres are as well conditioned as anything.
 * An input that is constant in the training data has no terms. */
#pragma once

#include "gp/spec.h"

struct gp_trend {
    enum gp_mean mean;
    size_t d;
    size_t terms;   /* in the basis: 1, the varying inputs, then their products */
    size_t varying; /* inputs with terms */
    struct gp_trend_input {
        size_t index;
        double centre, scale;
    } * inputs;
};

bool gp_trend_open(struct gp_trend *trend, enum gp_mean mean, const struct gp_data *data, struct error *err);
void gp_trend_close(struct gp_trend *trend);

void gp_trend_basis(const struct gp_trend *trend, const double *x, double *basis);
/* The basis's derivatives by one input. */
void gp_trend_slopes(const struct gp_trend *trend, const double *x, size_t input, double *slopes);

/* Coefficients of the basis as those of the plain terms of gp_mean_terms(), written `stride` apart. */
void gp_trend_to_plain(const struct gp_trend *trend, const double *coefficients, double *plain,
                       size_t stride);
