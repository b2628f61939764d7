/* The basis of an estimated mean. Any thread.
 *
 * Inputs are mapped to [-1, 1] first, so that timestamps and nanometres are as well conditioned as anything.
 * A category, an input that is constant in the training data, and one that the spec leaves out have no terms.
 */
#pragma once

#include "cl/run.h"
#include "gp/spec.h"

struct gp_trend {
    enum gp_mean mean;
    double known_mean;
    size_t d;
    size_t terms;   /* in the basis: 1, the varying inputs, then their products */
    size_t varying; /* inputs with terms */
    struct gp_trend_input {
        size_t index;
        double centre, scale;
    } * inputs;
};

bool gp_trend_open(struct gp_trend *trend, const struct gp_spec *spec, const struct gp_data *data,
                   struct error *err);
bool gp_trend_copy(struct gp_trend *to, const struct gp_trend *from, struct error *err);
void gp_trend_close(struct gp_trend *trend);

void gp_trend_basis(const struct gp_trend *trend, const double *x, double *basis);
/* The basis's derivatives by one input. */
void gp_trend_slopes(const struct gp_trend *trend, const double *x, size_t input, double *slopes);

/* Fills `columns`, n x (terms + p), with the basis and then each output less its known mean or its ordinary
 * least-squares trend, so that what a solver sees is small; and `ordinary`, p x terms, with the coefficients
 * of that trend. Fails when the rows cannot determine it. `run` is for pausing, and may be NULL. */
bool gp_trend_columns(const struct gp_trend *trend, const struct gp_data *data, double *columns,
                      double *ordinary, struct dev_run *run, struct error *err);
/* The same columns, for the coefficients given; NULL takes out only a known mean. */
void gp_trend_residuals(const struct gp_trend *trend, const struct gp_data *data, const double *ordinary,
                        double *columns);
/* The mean square of one output among those columns. */
double gp_trend_residual_variance(const struct gp_trend *trend, const struct gp_data *data,
                                  const double *columns, size_t output);

/* Coefficients of the basis as those of the plain terms of gp_mean_terms(), written `stride` apart. */
void gp_trend_to_plain(const struct gp_trend *trend, const double *coefficients, double *plain,
                       size_t stride);
