#include "gp/trend.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

bool gp_trend_open(struct gp_trend *trend, enum gp_mean mean, const struct gp_data *data, struct error *err) {
    *trend = (struct gp_trend){.mean = mean, .d = data->d};
    if (mean == GP_MEAN_LINEAR || mean == GP_MEAN_QUADRATIC) {
        if (!(trend->inputs = calloc(data->d, sizeof *trend->inputs)))
            return fail_memory(err);
        for (size_t j = 0; j < data->d; j++) {
            double low = INFINITY, high = -INFINITY;
            for (size_t i = 0; i < data->n; i++) {
                low = fmin(low, data->x[i * data->d + j]);
                high = fmax(high, data->x[i * data->d + j]);
            }
            if (high - low > 1e-150)
                trend->inputs[trend->varying++] =
                    (struct gp_trend_input){j, (low + high) / 2, 2 / (high - low)};
        }
    }
    trend->terms = gp_mean_terms(mean, trend->varying);
    return true;
}

void gp_trend_close(struct gp_trend *trend) {
    free(trend->inputs);
}

static double scaled(const struct gp_trend *trend, const double *x, size_t v) {
    return (x[trend->inputs[v].index] - trend->inputs[v].centre) * trend->inputs[v].scale;
}

/* Term t of the basis is the product of the varying inputs a <= b. */
struct product {
    size_t t, a, b;
};

static struct product first_product(const struct gp_trend *trend) {
    return (struct product){1 + trend->varying, 0, 0};
}

static struct product next_product(const struct gp_trend *trend, struct product p) {
    return p.b + 1 < trend->varying ? (struct product){p.t + 1, p.a, p.b + 1}
                                    : (struct product){p.t + 1, p.a + 1, p.a + 1};
}

void gp_trend_basis(const struct gp_trend *trend, const double *x, double *basis) {
    if (trend->terms)
        basis[0] = 1;
    for (size_t v = 0; v < trend->varying; v++)
        basis[1 + v] = scaled(trend, x, v);
    for (struct product p = first_product(trend); p.t < trend->terms; p = next_product(trend, p))
        basis[p.t] = basis[1 + p.a] * basis[1 + p.b];
}

void gp_trend_slopes(const struct gp_trend *trend, const double *x, size_t input, double *slopes) {
    if (trend->terms)
        slopes[0] = 0;
    for (size_t v = 0; v < trend->varying; v++)
        slopes[1 + v] = trend->inputs[v].index == input ? trend->inputs[v].scale : 0;
    for (struct product p = first_product(trend); p.t < trend->terms; p = next_product(trend, p))
        slopes[p.t] = slopes[1 + p.a] * scaled(trend, x, p.b) + scaled(trend, x, p.a) * slopes[1 + p.b];
}

void gp_trend_to_plain(const struct gp_trend *trend, const double *coefficients, double *plain,
                       size_t stride) {
    for (size_t t = 0; t < gp_mean_terms(trend->mean, trend->d); t++)
        plain[t * stride] = t == 0 ? coefficients[0] : 0;
    for (size_t v = 0; v < trend->varying; v++) {
        struct gp_trend_input u = trend->inputs[v];
        plain[(1 + u.index) * stride] = coefficients[1 + v] * u.scale;
        plain[0] -= coefficients[1 + v] * u.scale * u.centre;
    }
    for (struct product p = first_product(trend); p.t < trend->terms; p = next_product(trend, p)) {
        struct gp_trend_input u = trend->inputs[p.a], v = trend->inputs[p.b];
        double c = coefficients[p.t] * u.scale * v.scale;
        size_t before = u.index * trend->d - u.index * (u.index + 1) / 2;
        plain[(1 + trend->d + before + v.index) * stride] = c;
        plain[(1 + u.index) * stride] -= c * v.centre;
        plain[(1 + v.index) * stride] -= c * u.centre;
        plain[0] += c * u.centre * v.centre;
    }
}
