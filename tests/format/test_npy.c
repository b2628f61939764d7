/* .npy bodies. The check in .ci/checks/protocols sends ones that NumPy wrote. */
#include "base/util.h"
#include "support/decoded.h"

#include <math.h>
#include <stdio.h>

/* The next call reuses the body. */
static struct sent npy(const char *query, const char *type, const char *order, const char *shape,
                       const void *values, size_t size) {
    static char body[512];
    memcpy(body, "\x93NUMPY\1\0\x76", 10);
    char header[128];
    snprintf(header, sizeof header, "{'descr': %s, 'fortran_order': %s, 'shape': %s, }", type, order, shape);
    snprintf(body + 10, 119, "%-117.117s\n", header);
    memcpy(body + 128, values, size);
    return (struct sent){.type = "application/x-npy", .query = query, .body = body, .size = 128 + size};
}

static void expect_table(struct sent sent) {
    struct fit_request fit = fitted(sent);
    ck_assert(fit.rows.kept.data.n == 2 && fit.rows.kept.data.d == 2);
    expect_values(fit.rows.kept.data.x, 1, -2, 4, 5);
    expect_values(fit.rows.kept.data.y, 3, 6);
    fit_request_clear(&fit);
}

START_TEST(every_type_and_order_gives_the_same_table) {
    expect_table(npy(NULL, "'<f8'", "False", "(2, 3)", (double[]){1, -2, 3, 4, 5, 6}, 48));
    expect_table(npy(NULL, "'<f8'", "True", "(2, 3)", (double[]){1, 4, -2, 5, 3, 6}, 48));
    expect_table(npy(NULL, "'<f4'", "True", "(2L, 3L)", (float[]){1, 4, -2, 5, 3, 6}, 24));
    expect_table(npy(NULL, "'<f2'", "False", "(2,3)",
                     (uint16_t[]){0x3C00, 0xC000, 0x4200, 0x4400, 0x4500, 0x4600}, 12));
    expect_table(npy(NULL, "'<i8'", "False", "(2, 3)", (int64_t[]){1, -2, 3, 4, 5, 6}, 48));
    expect_table(npy(NULL, "'|i1'", "False", "(2, 3)", (int8_t[]){1, -2, 3, 4, 5, 6}, 6));
    expect_table(npy(NULL, "'>i2'", "False", "(2, 3)", "\0\1\xFF\xFE\0\3\0\4\0\5\0\6", 12));
    expect_table(npy("x=2,1&y=0", "'<i4'", "False", "(2, 3)", (int32_t[]){3, -2, 1, 6, 5, 4}, 24));
    expect_table(npy("kernel=matern32&missing=-99.99", "'<f4'", "False", "(4, 3)",
                     (float[]){1, -2, 3, 0, NAN, 0, 0, 0, -99.99F, 4, 5, 6}, 48));
}
END_TEST

START_TEST(a_column_may_be_the_noise_and_a_vector_the_points) {
    struct model *model =
        modelled(npy("noise_column=0", "'|u1'", "False", "(1, 3)", (uint8_t[]){200, 2, 3}, 3));
    expect_values(model->rows.data.noise, 200);
    expect_values(model->rows.data.x, 2);
    struct predict_request request =
        asked(to_model(model, npy("model=m", "'<f8'", "False", "(3,)", (double[]){7, NAN, 8}, 24)));
    ck_assert(request.rows == 3 && request.query.m == 2 && request.missing[1]);
    expect_values(request.query.x, 7, 8);
    predict_request_clear(&request);
    model_release(model);
}
END_TEST

START_TEST(a_broken_file_is_refused) {
    const double six[] = {1, 2, 3, 4, INFINITY, 6};
    expect_fit_refused(npy(NULL, "'<f8'", "False", "(2, 3)", six, 48), "out_of_range|row 1, column 1 is inf");
    expect_fit_refused(npy(NULL, "'<f8'", "False", "(2, 3)", six, 36),
                       "truncated|row 1, column 1|--data-binary");
    expect_fit_refused(npy(NULL, "'<f8'", "False", "(2, 2)", six, 48), "16 bytes after");
    expect_fit_refused(npy(NULL, "'<f8'", "False", "(4611686018427387904, 4)", six, 0), "truncated");
    expect_fit_refused(npy(NULL, "'<f8'", "False", "(1, 2, 3)", six, 48), "3 dimensions");
    expect_fit_refused(npy(NULL, "'<f8'", "False", "(0, 3)", six, 0), "empty");
    expect_fit_refused(npy(NULL, "'<c16'", "False", "(1, 3)", six, 48), "<c16|astype(float)");
    expect_fit_refused(npy(NULL, "[('a', '<f8')]", "False", "(6,)", six, 48), "records");
    expect_fit_refused(npy(NULL, "'<f8'", "Maybe", "(2, 3)", six, 48), "fortran_order");
    expect_fit_refused(
        npy(NULL, "'<f4'", "False", "(4, 2)", (float[]){1, 3, 2, -99.99F, 3, 4, 4, -99.99F}, 32),
        "missing=-99.99;");
    struct sent cut = npy(NULL, "'<f8'", "False", "(2, 3)", six, 48);
    for (cut.size = 1; cut.size < 128 + 48; cut.size++)
        expect_fit_refused(cut, "truncated");
    expect_fit_refused((struct sent){.type = "application/x-npy", .body = "PK\3\4"}, "savez");
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, every_type_and_order_gives_the_same_table);
    tcase_add_test(tests, a_column_may_be_the_noise_and_a_vector_the_points);
    tcase_add_test(tests, a_broken_file_is_refused);
}
