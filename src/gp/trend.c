#include "gp/trend.h"

#include "base/util.h"
#include "gp/small.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static bool is_read(const struct gp_spec *spec, size_t input) {
    bool listed = spec->mean_input_count == 0;
    for (size_t i = 0; i < spec->mean_input_count; i++)
        listed |= spec->mean_inputs[i] == input;
    return listed && !(spec->levels && spec->levels[input]);
}

bool gp_trend_open(struct gp_trend *trend, const struct gp_spec *spec, const struct gp_data *data,
                   struct error *err) {
    *trend = (struct gp_trend){.mean = spec->mean, .known_mean = spec->known_mean, .d = data->d};
    if (spec->mean == GP_MEAN_LINEAR || spec->mean == GP_MEAN_QUADRATIC) {
        if (!(trend->inputs = calloc(data->d, sizeof *trend->inputs)))
            return fail_memory(err);
        for (size_t j = 0; j < data->d; j++) {
            double range[2];
            gp_column_range(data->x + j, data->n, data->d, range);
            if (is_read(spec, j) && range[1] - range[0] > 1e-150)
                trend->inputs[trend->varying++] =
                    (struct gp_trend_input){j, (range[0] + range[1]) / 2, 2 / (range[1] - range[0])};
        }
    }
    trend->terms = gp_mean_terms(spec->mean, trend->varying);
    return true;
}

bool gp_trend_copy(struct gp_trend *to, const struct gp_trend *from, struct error *err) {
    *to = *from;
    to->inputs = from->inputs ? duplicate(from->inputs, from->varying * sizeof *from->inputs) : NULL;
    return !to->inputs == !from->inputs || fail_memory(err);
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

double gp_trend_residual_variance(const struct gp_trend *trend, const struct gp_data *data,
                                  const double *columns, size_t output) {
    const double *residuals = columns + trend->terms + output;
    size_t width = trend->terms + data->p;
    double sum = 0;
    for (size_t i = 0; i < data->n; i++)
        sum += residuals[i * width] * residuals[i * width];
    return sum / (double)data->n;
}

/* Sets `normal` to the Cholesky factor of H'H. */
static bool factor_normal_equations(const struct gp_trend *trend, const struct gp_data *data,
                                    const double *columns, double *normal, struct dev_run *run,
                                    struct error *err) {
    size_t n = data->n, q = trend->terms;
    normal[0] = q == 1 ? (double)n : 0;
    for (size_t i = 0; q > 1 && i < n; i++) {
        const double *row = columns + i * (q + data->p);
        if (run && !dev_account(run, dev_host_flops(run, (double)(q * q))))
            return false;
        for (size_t a = 0; a < q; a++) {
            for (size_t b = 0; b <= a; b++)
                normal[a * q + b] += row[a] * row[b];
        }
    }
    return (n >= q && small_cholesky(normal, q, 1e-11)) ||
           fail(err, ERROR_UNCOMPUTABLE, "undetermined_mean", "mean",
                "a %s mean has %zu terms, which is more than these %zu rows can determine%s; use a simpler "
                "mean",
                gp_mean_names[trend->mean], q, n,
                n < q ? "" : ", since some inputs follow from the others or take too few values");
}

/* Takes H `step` from column q + k. Adds H' times what is left to `projection`, and returns its squared
 * length. Inlined with a q of 1, it keeps the sums in registers. */
__attribute__((always_inline)) static inline double
subtract_and_project(double *restrict columns, const double *end, size_t width, size_t q, size_t k,
                     const double *restrict step, double *restrict projection) {
    double squares = 0;
    for (double *row = columns; row < end; row += width) {
        double left = row[q + k] -= small_dot(row, step, q);
        squares += left * left;
        for (size_t a = 0; a < q; a++)
            projection[a] += row[a] * left;
    }
    return squares;
}

/* Takes output k's trend out, and adds its coefficients to `fitted`. A second step fits what rounding left,
 * and then the residuals of a constant output are made exactly 0. `normal` has room for 2 q more after it. */
static void remove_trend(const struct gp_trend *trend, const struct gp_data *data, double *columns, size_t k,
                         double *normal, double *fitted) {
    enum { STEPS = 2 };
    size_t q = trend->terms, width = q + data->p;
    double *step = normal + q * q, *projection = step + q, *end = columns + data->n * width, squares = 0;
    memset(step, 0, q * sizeof *step);
    for (int pass = 0; pass <= STEPS; pass++) {
        memset(projection, 0, q * sizeof *projection);
        squares = q == 1 ? subtract_and_project(columns, end, width, 1, k, step, projection)
                         : subtract_and_project(columns, end, width, q, k, step, projection);
        for (size_t a = 0; a < q; a++)
            fitted[a] += step[a];
        memcpy(step, projection, q * sizeof *step);
        small_solve(normal, q, step);
        small_solve_transposed(normal, q, step);
    }
    if (sqrt(squares / (double)data->n) < 1e-20 * fabs(fitted[0])) {
        for (double *row = columns; row < end; row += width)
            row[q + k] = 0;
    }
}

void gp_trend_residuals(const struct gp_trend *trend, const struct gp_data *data, const double *ordinary,
                        double *columns) {
    size_t q = trend->terms;
    double level = q ? 0 : trend->known_mean;
    for (size_t i = 0; i < data->n; i++, columns += q + data->p) {
        if (q == 1)
            columns[0] = 1;
        else
            gp_trend_basis(trend, data->x + i * data->d, columns);
        for (size_t k = 0; k < data->p; k++)
            columns[q + k] =
                data->y[i * data->p + k] - (ordinary && q ? small_dot(columns, ordinary + k * q, q) : level);
    }
}

bool gp_trend_columns(const struct gp_trend *trend, const struct gp_data *data, double *columns,
                      double *ordinary, struct dev_run *run, struct error *err) {
    size_t q = trend->terms;
    gp_trend_residuals(trend, data, NULL, columns);
    if (q == 0)
        return true;
    double *normal = new_doubles(q * q + 2 * q);
    bool ok = normal ? factor_normal_equations(trend, data, columns, normal, run, err) : fail_memory(err);
    memset(ordinary, 0, data->p * q * sizeof *ordinary);
    for (size_t k = 0; ok && k < data->p; k++)
        remove_trend(trend, data, columns, k, normal, ordinary + k * q);
    free(normal);
    return ok;
}
