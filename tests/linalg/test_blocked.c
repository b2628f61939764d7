/* Each blocked operation against the plain reference, at sizes round the edges of each tile size. */
#include "base/util.h"
#include "linalg/matrix.h"
#include "support/engine.h"
#include "support/reference.h"
#include "support/suite.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* n = tiles * edge + more */
static const struct {
    size_t tiles;
    int more;
} SIZES[] = {{0, 1}, {0, 9}, {1, -1}, {1, 0}, {1, 1}, {3, 0}, {4, 17}};

struct problem {
    struct dev_run run;
    const struct dev_tiling *tiling;
    size_t n;
    double *matrix, *lower;
    struct dev_factor factor;
    struct random random;
};

/* Even variants take the tiling of small matrices, odd ones that of large ones. */
static struct problem begin(int variant, size_t tiles, int more) {
    struct problem p = {.run = test_call().run, .random = {(uint64_t)variant}};
    p.tiling = dev_tiling_for(p.run.device, variant % 2 ? 1000000 : 1);
    p.n = tiles * dev_tile_edge(p.tiling) + (size_t)more;
    p.matrix = reference_zeros(p.n * p.n);
    return p;
}

static void fill_rbf(struct problem *p, bool sorted, double noise) {
    double *x = reference_random(&p->random, p->n);
    for (size_t i = 0; sorted && i < p->n; i++)
        x[i] = ((double)i + x[i]) / (double)p->n;
    for (size_t i = 0; i < p->n * p->n; i++)
        p->matrix[i] = exp(-50 * pow(x[i / p->n] - x[i % p->n], 2)) + (i / p->n == i % p->n ? noise : 0);
    free(x);
}

static void factor(struct problem *p, bool refine) {
    dev_factor_free(&p->factor);
    p->factor = dev_factor_new(&p->run, p->tiling, p->n);
    p->factor.refine = refine;
    dev_import(&p->run, &p->factor.lower, p->matrix, false);
    dev_cholesky(&p->run, &p->factor);
}

static struct problem factored(int variant) {
    struct problem p = begin(variant, SIZES[variant / 2].tiles, SIZES[variant / 2].more);
    fill_rbf(&p, false, 0.1);
    factor(&p, variant % 3 == 0);
    p.lower = reference_cholesky(p.matrix, p.n);
    return p;
}

static void end(struct problem *p) {
    assert_run_ok(&p->run);
    dev_factor_free(&p->factor);
    free(p->matrix);
    free(p->lower);
}

static double *download(struct problem *p, const struct dev_matrix *matrix) {
    double *values = reference_zeros(matrix->rows * matrix->columns);
    dev_export(&p->run, values, matrix, false);
    assert_run_ok(&p->run);
    return values;
}

static double *download_factor(struct problem *p) {
    double *lower = download(p, &p->factor.lower);
    for (size_t i = 0; i < p->n; i++)
        memset(lower + i * p->n + i + 1, 0, (p->n - 1 - i) * sizeof(double));
    return lower;
}

static struct dev_matrix upload(struct problem *p, enum dev_shape shape, const double *values, size_t rows) {
    struct dev_matrix matrix = dev_matrix_new(&p->run, p->tiling, shape, rows, p->n);
    dev_import(&p->run, &matrix, values, false);
    return matrix;
}

/* Frees both. */
static void expect_near(double *actual, double *expected, size_t count, double tolerance) {
    ck_assert_double_le(reference_error(actual, expected, count), tolerance);
    free(actual);
    free(expected);
}

START_TEST(cholesky_matches_the_reference) {
    struct problem p = factored(_i);
    double *pivots = reference_zeros(p.n), *squares = reference_zeros(p.n);
    dev_read(&p.run, pivots, p.factor.pivots, 0, p.n * sizeof(double));
    for (size_t i = 0; i < p.n; i++)
        squares[i] = pow(p.lower[i * p.n + i], 2);
    expect_near(download_factor(&p), duplicate(p.lower, p.n * p.n * sizeof(double)), p.n * p.n, 1e-13);
    expect_near(pivots, squares, p.n, 1e-13);
    end(&p);
}
END_TEST

START_TEST(solves_match_the_reference) {
    struct problem p = factored(_i);
    for (int kind = 0; kind < 3; kind++) {
        size_t rows = kind == 0 ? dev_tile_edge(p.tiling) + 3 : 19;
        double *v = reference_random(&p.random, rows * p.n);
        struct dev_matrix x = upload(&p, kind ? DEV_STRIPS : DEV_FULL, v, rows);
        (kind == 2 ? dev_solve_transposed : dev_solve)(&p.run, &p.factor, &x);
        expect_near(download(&p, &x), reference_solve(p.lower, p.n, v, rows, kind == 2), rows * p.n, 1e-12);
        dev_matrix_free(&x);
        free(v);
    }
    end(&p);
}
END_TEST

START_TEST(sides_solved_with_the_factoring_match_the_reference) {
    struct problem p = factored(_i);
    const size_t widths[] = {1, dev_tile_edge(p.tiling) + 3};
    for (size_t i = 0; i < COUNT_OF(widths); i++) {
        double *v = reference_random(&p.random, widths[i] * p.n), *columns = reference_zeros(widths[i] * p.n);
        for (size_t k = 0; k < widths[i] * p.n; k++)
            columns[k % p.n * widths[i] + k / p.n] = v[k];
        dev_import(&p.run, &p.factor.lower, p.matrix, false);
        struct dev_matrix x = dev_cholesky_solve(&p.run, &p.factor, 0, columns, widths[i]);
        expect_near(download(&p, &x), reference_solve(p.lower, p.n, v, widths[i], false), widths[i] * p.n,
                    1e-12);
        dev_matrix_free(&x);
        free(columns);
        free(v);
    }
    end(&p);
}
END_TEST

static double *identity(size_t n) {
    double *values = reference_zeros(n * n);
    for (size_t i = 0; i < n; i++)
        values[i * n + i] = 1;
    return values;
}

START_TEST(the_inverse_and_its_products_match_the_reference) {
    struct problem p = factored(_i);
    size_t n = p.n;
    double *unit = identity(n), *upper = reference_solve(p.lower, n, unit, n, false);
    double *inverse = reference_product(upper, upper, n, n, n), *diagonal = reference_zeros(n),
           *squares = reference_zeros(n);
    for (size_t i = 0; i < n; i++)
        diagonal[i] = inverse[i * n + i];
    struct dev_matrix u = dev_invert(&p.run, &p.factor);
    dev_multiply(&p.run, &p.factor.lower, &u, &u);
    dev_project(&p.run, &u, NULL, NULL, squares);
    expect_near(download(&p, &u), upper, n * n, 1e-12);
    expect_near(download(&p, &p.factor.lower), inverse, n * n, 1e-12);
    expect_near(squares, diagonal, n, 1e-12);
    dev_matrix_free(&u);
    free(unit);
    end(&p);
}
END_TEST

START_TEST(products_and_projections_match_the_reference) {
    struct problem p = factored(_i);
    size_t n = p.n, rows = 2 * dev_tile_edge(p.tiling) - 5, width = 11;
    double *v = reference_random(&p.random, rows * n), *w = reference_random(&p.random, width * n);
    struct dev_matrix x = upload(&p, DEV_FULL, v, rows), weights = upload(&p, DEV_STRIPS, w, width);
    struct dev_matrix c = dev_matrix_copy(&p.run, &x);
    double *products = reference_zeros(rows * width), *expected = reference_product(v, p.lower, rows, n, n);
    for (size_t i = 0; i < rows * n; i++)
        expected[i] = v[i] - expected[i];
    dev_subtract_product(&p.run, &c, &x, &p.factor.lower);
    dev_project(&p.run, &x, &weights, products, NULL);
    expect_near(download(&p, &c), expected, rows * n, 1e-12);
    expect_near(products, reference_product(v, w, rows, width, n), rows * width, 1e-13);
    dev_matrix_free(&x);
    dev_matrix_free(&c);
    dev_matrix_free(&weights);
    free(v);
    free(w);
    end(&p);
}
END_TEST

START_TEST(refinement_keeps_an_ill_conditioned_factor_accurate) {
    struct problem p = begin(_i, 4, 0);
    fill_rbf(&p, true, 1e-12);
    factor(&p, true);
    double *lower = download_factor(&p);
    expect_near(reference_product(lower, lower, p.n, p.n, p.n),
                duplicate(p.matrix, p.n * p.n * sizeof(double)), p.n * p.n, 5e-15);
    for (int strips = 0; strips < 2; strips++) {
        const double *rows = p.matrix + (p.n - 8) * p.n;
        struct dev_matrix x = upload(&p, strips ? DEV_STRIPS : DEV_FULL, rows, 8);
        dev_solve(&p.run, &p.factor, &x);
        double *solved = download(&p, &x);
        expect_near(reference_product(solved, lower, 8, p.n, p.n), duplicate(rows, 8 * p.n * sizeof(double)),
                    8 * p.n, 5e-15);
        free(solved);
        dev_matrix_free(&x);
    }
    free(lower);
    end(&p);
}
END_TEST

START_TEST(an_indefinite_matrix_shows_in_its_pivots) {
    struct problem p = begin(_i, 3, 5);
    size_t bad = p.n / 2;
    fill_rbf(&p, false, 0.1);
    p.matrix[bad * p.n + bad] = -1;
    factor(&p, false);
    struct dev_matrix x = upload(&p, DEV_STRIPS, p.matrix, 2);
    dev_solve(&p.run, &p.factor, &x); /* NaNs must not keep it waiting. */
    double *pivots = reference_zeros(p.n);
    dev_read(&p.run, pivots, p.factor.pivots, 0, p.n * sizeof(double));
    ck_assert(pivots[bad - 1] > 0 && pivots[bad] < 0);
    free(pivots);
    dev_matrix_free(&x);
    end(&p);
}
END_TEST

/* K^-1 (K v) for random v, through L^-T, its square and both solves. Returns v less the results. */
static double *round_trip(struct problem *p, const double *v, const double *product, bool refine) {
    size_t n = p->n;
    factor(p, refine);
    struct dev_matrix strips = upload(p, DEV_STRIPS, product, 1), full = upload(p, DEV_FULL, product, 1);
    struct dev_matrix upper = dev_invert(&p->run, &p->factor), back = dev_matrix_copy(&p->run, &full);
    dev_solve(&p->run, &p->factor, &strips);
    dev_solve_transposed(&p->run, &p->factor, &strips);
    dev_solve(&p->run, &p->factor, &full);
    dev_multiply(&p->run, &back, &full, &upper);
    double *errors = reference_zeros(2 * n);
    dev_export(&p->run, errors, &strips, false);
    dev_export(&p->run, errors + n, &back, false);
    for (size_t i = 0; i < 2 * n; i++)
        errors[i] -= v[i % n];
    struct dev_matrix *all[] = {&strips, &full, &upper, &back};
    for (size_t i = 0; i < COUNT_OF(all); i++)
        dev_matrix_free(all[i]);
    return errors;
}

/* Large enough for several panels. A race shows as one run in many that differs. */
START_TEST(a_large_system_is_solved_and_repeats_bit_for_bit) {
    const struct dev_info *info = dev_describe(test_call().run.device);
    struct problem p = begin(_i, info->is_gpu ? 66 : info->path == DEV_PATH_CPU ? 33 : 17, 40);
    fill_rbf(&p, false, 0.1);
    double *v = reference_random(&p.random, p.n), *product = reference_product(v, p.matrix, 1, p.n, p.n);
    double *first = round_trip(&p, v, product, false), *refined = round_trip(&p, v, product, true);
    for (size_t i = 0; i < 2 * p.n; i++)
        ck_assert_double_le(fabs(first[i]) + fabs(refined[i]), 1e-9);
    free(refined);
    for (int repeat = 0; repeat < (info->is_gpu ? 20 : 1); repeat++) {
        double *again = round_trip(&p, v, product, false);
        ck_assert_mem_eq(again, first, 2 * p.n * sizeof(double));
        free(again);
    }
    free(first);
    free(product);
    free(v);
    end(&p);
}
END_TEST

/* What a large sweep leaves in the progress counters must not pass for the progress of a small one. */
START_TEST(a_small_factor_after_a_large_one_is_right) {
    struct problem large = begin(_i, 12, 0), small = begin(_i, 4, 0);
    fill_rbf(&large, false, 0.1);
    fill_rbf(&small, false, 0.1);
    factor(&large, false);
    factor(&small, false);
    expect_near(download_factor(&small), reference_cholesky(small.matrix, small.n), small.n * small.n, 1e-13);
    end(&large);
    end(&small);
}
END_TEST

void add_tests(TCase *tests) {
    int variants = 2 * COUNT_OF(SIZES);
    tcase_add_loop_test(tests, cholesky_matches_the_reference, 0, variants);
    tcase_add_loop_test(tests, solves_match_the_reference, 0, variants);
    tcase_add_loop_test(tests, sides_solved_with_the_factoring_match_the_reference, 0, variants);
    tcase_add_loop_test(tests, the_inverse_and_its_products_match_the_reference, 0, variants);
    tcase_add_loop_test(tests, products_and_projections_match_the_reference, 0, variants);
    tcase_add_loop_test(tests, refinement_keeps_an_ill_conditioned_factor_accurate, 0, 2);
    tcase_add_loop_test(tests, an_indefinite_matrix_shows_in_its_pivots, 0, 2);
    tcase_add_loop_test(tests, a_small_factor_after_a_large_one_is_right, 0, 2);
    tcase_add_loop_test(tests, a_large_system_is_solved_and_repeats_bit_for_bit, 0, 2);
}
