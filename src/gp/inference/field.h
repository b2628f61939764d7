/* The prior of the second GP of a heteroscedastic model, for the logarithm of the noise variance.
 *
 * One squared residual says little about a variance, so this GP is kept simple. It is a sum of terms: one for
 * each input, and where only two or three are numbers, one for each pair of those. A term is a Matern-3/2 GP
 * on its inputs' ranks, scaled to [0, 1], or an independent value for each level of a category. It is held at
 * knots and interpolated linearly, so it costs a few operations a row under any solver. Any thread. */
#pragma once

#include "gp/spec.h"

enum {
    FIELD_MAX_KNOTS = 24,  /* of one number */
    FIELD_MAX_LEVELS = 64, /* a category with more has no term */
    FIELD_MAX_PAIRS = 3,
    FIELD_MAX_ENTRIES = 2 * GP_MAX_HETEROSCEDASTIC_INPUTS + 4 * FIELD_MAX_PAIRS,
};

struct field_input {
    size_t index;
    bool category;
    size_t knots;
    double at[FIELD_MAX_KNOTS]; /* of a number: its distinct quantiles */
};

struct field_term {
    const struct field_input *input, *other; /* the second is NULL unless the term is of a pair */
    size_t first, knots;                     /* its place among all the knots */
    size_t first_entry, entries;             /* and among a point's entries */
};

struct field {
    size_t input_count, term_count;
    size_t knots;
    size_t entries; /* that a point has; FIELD_MAX_ENTRIES at most */
    struct field_input *inputs;
    struct field_term *terms;
};

/* Close it in any case. */
bool field_open(struct field *field, const struct gp_spec *spec, const struct gp_data *data,
                struct error *err);
void field_close(struct field *field);

/* The field at a point is the sum of these weights times its values at these knots, which ascend. Each array
 * has the field's `entries`. */
struct field_point {
    uint16_t *knots;
    double *weights;
};

void field_locate(const struct field *field, const double *x, struct field_point point);

/* A term's covariance at its knots, for a field of variance 1; and the derivative of that by the logarithm
 * of the length scale. Each is knots x knots. */
void field_covariance(const struct field *field, const struct field_term *term, double length_scale,
                      double *covariance, double *slope);
