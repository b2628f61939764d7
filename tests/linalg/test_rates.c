/* The measured rates size the steps and pick an instruction. They must not change a bit of any result. */
#include "base/util.h"
#include "linalg/device.h"
#include "linalg/matrix.h"
#include "support/engine.h"
#include "support/reference.h"
#include "support/suite.h"

#include <math.h>
#include <stdlib.h>

enum { VECTORS = 3, SLOWER = 4096 };

/* As if the device were far slower, and its mma.sync.m8n8k4 useless. */
static struct dev_device *open_as_slow(const struct dev_candidate *candidate, enum dev_path path,
                                       char *notice, struct error *err) {
    struct dev_candidate slow = *candidate;
    for (size_t i = 0; i < DEV_INSTRUCTION_COUNT; i++)
        slow.rates[i] /= SLOWER;
    slow.rates[DEV_MMA_M8N8K4] = 0;
    return linalg_open_candidate(&slow, path, notice, err);
}

/* K^-1 times the first rows of K, then K^-1 itself. */
static double *solve_and_invert(struct dev_device *device, const double *matrix, size_t n, bool refine) {
    struct dev_run run = {.device = device};
    double *results = reference_zeros((VECTORS + n) * n);
    struct dev_factor factor = dev_factor_new(&run, dev_tiling_for(device, n), n);
    struct dev_matrix rows = dev_matrix_new(&run, factor.lower.tiling, DEV_STRIPS, VECTORS, n);
    factor.refine = refine;
    dev_import(&run, &factor.lower, matrix, false);
    dev_import(&run, &rows, matrix, false);
    dev_cholesky(&run, &factor);
    dev_solve(&run, &factor, &rows);
    dev_solve_transposed(&run, &factor, &rows);
    struct dev_matrix upper = dev_invert(&run, &factor);
    dev_multiply(&run, &factor.lower, &upper, &upper);
    dev_export(&run, results, &rows, false);
    dev_export(&run, results + VECTORS * n, &factor.lower, false);
    assert_run_ok(&run);
    dev_matrix_free(&upper);
    dev_matrix_free(&rows);
    dev_factor_free(&factor);
    return results;
}

START_TEST(results_do_not_depend_on_the_rates) {
    struct dev_options options = test_device_options();
    struct error err = {0};
    struct dev_device *usual = linalg_open(&options, &err),
                      *slow = dev_open_best(&options, open_as_slow, &err);
    ck_assert_msg(usual && slow, "%s", err.message);
    ck_assert_double_lt(dev_step_flops(slow), dev_step_flops(usual) / SLOWER * 1.01);

    size_t n = dev_describe(usual)->is_gpu ? 5100 : 500;
    double *x = reference_random(&(struct random){1}, n), *matrix = reference_zeros(n * n);
    for (size_t i = 0; i < n * n; i++)
        matrix[i] = exp(-10 * fabs(x[i / n] - x[i % n])) + (i / n == i % n ? 0.1 : 0);
    for (int refine = 0; refine < 2; refine++) {
        double *expected = solve_and_invert(usual, matrix, n, refine);
        double *actual = solve_and_invert(slow, matrix, n, refine);
        ck_assert_double_eq_tol(expected[n + 1], 1, 1e-9);
        ck_assert_mem_eq(actual, expected, (VECTORS + n) * n * sizeof(double));
        free(expected);
        free(actual);
    }
    free(matrix);
    free(x);
    linalg_close(usual);
    linalg_close(slow);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, results_do_not_depend_on_the_rates);
}
