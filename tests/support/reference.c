#include "support/reference.h"

#include "base/util.h"

#include <check.h>
#include <math.h>

double *reference_zeros(size_t count) {
    double *values = new_doubles(count);
    ck_assert_ptr_nonnull(values);
    return values;
}

double *reference_random(struct random *random, size_t count) {
    double *values = reference_zeros(count);
    for (size_t i = 0; i < count; i++)
        values[i] = random_uniform(random);
    return values;
}

static long double dot(const double *a, size_t stride, const double *b, size_t count) {
    long double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += (long double)a[i * stride] * b[i];
    return sum;
}

double *reference_product(const double *a, const double *b, size_t rows, size_t columns, size_t depth) {
    double *c = reference_zeros(rows * columns);
    for (size_t i = 0; i < rows * columns; i++)
        c[i] = (double)dot(a + i / columns * depth, 1, b + i % columns * depth, depth);
    return c;
}

double *reference_cholesky(const double *a, size_t n) {
    double *l = reference_zeros(n * n);
    for (size_t i = 0; i < n; i++) {
        for (size_t j = 0; j <= i; j++) {
            long double rest = a[i * n + j] - dot(l + i * n, 1, l + j * n, j);
            l[i * n + j] = (double)(i == j ? sqrtl(rest) : rest / l[j * n + j]);
        }
    }
    return l;
}

double *reference_solve(const double *lower, size_t n, const double *v, size_t rows, bool transposed) {
    double *all = reference_zeros(rows * n);
    for (size_t row = 0; row < rows; row++) {
        double *x = all + row * n;
        for (size_t step = 0; step < n; step++) {
            size_t i = transposed ? n - 1 - step : step; /* x[i] is still 0, so it may be in the sum. */
            long double known =
                transposed ? dot(lower + i * n + i, n, x + i, n - i) : dot(lower + i * n, 1, x, i);
            x[i] = (double)((v[row * n + i] - known) / lower[i * n + i]);
        }
    }
    return all;
}

double reference_error(const double *actual, const double *expected, size_t count) {
    double worst = 0, largest = 0;
    for (size_t i = 0; i < count; i++) {
        if (isnan(actual[i] - expected[i]))
            return NAN;
        worst = fmax(worst, fabs(actual[i] - expected[i]));
        largest = fmax(largest, fabs(expected[i]));
    }
    return worst == 0 ? 0 : worst / largest;
}

/* By the haversine formula. */
static double chord_km(const struct gp_kernel *leaf, const double *a, const double *b) {
    size_t lon = gp_leaf_input(leaf, 0), lat = gp_leaf_input(leaf, 1);
    double half = M_PI / 360, north = sin((a[lat] - b[lat]) * half), east = sin((a[lon] - b[lon]) * half);
    return 2 * 6371.0088 *
           sqrt(north * north + cos(2 * half * a[lat]) * cos(2 * half * b[lat]) * east * east);
}

static double leaf_value(const struct gp_kernel *leaf, const double *a, const double *b, size_t d) {
    double s = leaf->geographic ? pow(chord_km(leaf, a, b) / leaf->scales[0].value, 2) : 0,
           shape = leaf->shape.value;
    for (size_t i = 0; !leaf->geographic && i < gp_leaf_width(leaf, d); i++) {
        size_t j = gp_leaf_input(leaf, i);
        double gap = leaf->type == GP_PERIODIC ? sin(M_PI * (a[j] - b[j]) / shape) : a[j] - b[j];
        s += leaf->type == GP_LINEAR ? a[j] * b[j]
                                     : pow(gap / leaf->scales[leaf->scale_list ? i : 0].value, 2);
    }
    switch (leaf->type) {
    case GP_MATERN12:
        return exp(-sqrt(s));
    case GP_MATERN32:
        return (1 + sqrt(3 * s)) * exp(-sqrt(3 * s));
    case GP_MATERN52:
        return (1 + sqrt(5 * s) + 5 * s / 3) * exp(-sqrt(5 * s));
    case GP_RBF:
        return exp(-s / 2);
    case GP_RATIONAL_QUADRATIC:
        return pow(1 + s / (2 * shape), -shape);
    case GP_PERIODIC:
        return exp(-2 * s);
    default:
        return s;
    }
}

double reference_kernel(const struct gp_kernel *kernel, const double *a, const double *b, size_t d) {
    if (gp_kernel_is_leaf(kernel))
        return kernel->variance.value * leaf_value(kernel, a, b, d);
    double all = kernel->type == GP_PRODUCT;
    for (size_t i = 0; i < kernel->term_count; i++) {
        double term = reference_kernel(&kernel->terms[i], a, b, d);
        all = kernel->type == GP_PRODUCT ? all * term : all + term;
    }
    return all;
}
