/* The bytes of a model file. */
#include "base/random.h"
#include "base/util.h"
#include "model/single.h"
#include "store/model_file.h"
#include "support/sample_model.h"
#include "support/suite.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static struct error err;
static char *bytes;
static size_t size;

static void encode_sample(void) {
    struct model *model = sample_model_with_everything("sample");
    bytes = model_file_encode(model, &size, &err);
    ck_assert_ptr_nonnull(bytes);
    model_release(model);
}

static void free_sample(void) {
    free(bytes);
}

static void seal(char *file, size_t file_size) {
    uint32_t checksum = snapshot_checksum(file, file_size);
    memcpy(file + offsetof(struct file_header, checksum), &checksum, sizeof checksum);
}

static void expect_refusal(const char *file, size_t file_size, const char *text) {
    ck_assert_ptr_null(model_file_decode(file, file_size, "m", &err));
    ck_assert_int_eq(err.kind, ERROR_INVALID);
    ck_assert_msg(strstr(err.message, text), "\"%s\" lacks \"%s\"", err.message, text);
}

#define SAME(field) ck_assert_msg(a->field == b->field, #field " differs")
#define SAME_TEXT(field) ck_assert_str_eq(a->field, b->field)
#define SAME_ITEMS(field, count) ck_assert_mem_eq(a->field, b->field, (count) * sizeof *a->field)

static void compare_parameters(const struct gp_parameter *a, const struct gp_parameter *b) {
    SAME(fixed), SAME(value), SAME(start), SAME(min), SAME(max);
}

static void compare_kernels(const struct gp_kernel *a, const struct gp_kernel *b) {
    SAME(type), SAME(term_count), SAME(input_count), SAME(geographic), SAME(variance_given);
    SAME(scale_list), SAME(scale_count);
    for (size_t i = 0; i < a->input_count; i++)
        SAME(inputs[i]);
    for (size_t i = 0; i < a->term_count; i++)
        compare_kernels(&a->terms[i], &b->terms[i]);
}

static void compare_specs(const struct gp_spec *a, const struct gp_spec *b) {
    compare_kernels(&a->kernel, &b->kernel);
    for (size_t i = 0; i < gp_spec_parameter_count(a); i++)
        compare_parameters(gp_spec_parameter(a, i), gp_spec_parameter(b, i));
    SAME(mean), SAME(known_mean), SAME(method), SAME(neighbors), SAME(gradient), SAME(optimize.objective);
    SAME(optimize.restarts), SAME(optimize.max_evaluations), SAME(optimize.max_seconds), SAME(optimize.seed);
    SAME_ITEMS(output_variance, 2);
    SAME_ITEMS(bounds, 4);
}

static void compare_warnings(const struct warnings *a, const struct warnings *b) {
    SAME(count);
    SAME_TEXT(items[0].code);
    SAME_TEXT(items[0].message);
}

static void compare_fits(const struct gp_model *a, const struct gp_model *b) {
    compare_specs(&a->spec, &b->spec);
    compare_warnings(&a->warnings, &b->warnings);
    SAME(data.n), SAME(data.d), SAME(data.p), SAME(method), SAME(neighbors), SAME(prediction_neighbors);
    SAME(jitter), SAME(log_marginal_likelihood), SAME(evaluations), SAME(converged);
    SAME_TEXT(method_reason);
    SAME_ITEMS(values, 8);
    SAME_ITEMS(gradient, 8);
    SAME_ITEMS(data.x, 12);
    SAME_ITEMS(data.y, 12);
    SAME_ITEMS(data.noise, 6);
    SAME_ITEMS(output_variance, 2);
    SAME_ITEMS(mean_coefficients, 6);
}

static void compare_columns(const struct columns *a, const struct columns *b) {
    SAME(d), SAME(p), SAME(y_rows), SAME(width);
    for (size_t i = 0; i < 2; i++) {
        SAME_TEXT(inputs[i]);
        SAME_TEXT(targets[i]);
    }
    SAME_TEXT(noise);
    SAME_TEXT(date_format);
    SAME_TEXT(missing);
    SAME_ITEMS(dates, 2);
    SAME_ITEMS(positions, 5);
}

/* From a file written now, and from one that version 1 wrote. Never write that one again. */
START_TEST(every_field_comes_back) {
    if (_i == 1) {
        free(bytes);
        bytes = read_file("tests/store/version-1/every-field.gprd", &size);
    }
    struct model *a = sample_model_with_everything("a"), *b = model_file_decode(bytes, size, "b", &err);
    ck_assert_msg(b, "%s", err.message);
    ck_assert_str_eq(b->name, "b");
    SAME(persist), SAME(rows_skipped), SAME(parse_ms), SAME(compute_ms);
    compare_fits(single_gp(a), single_gp(b));
    compare_columns(&a->columns, &b->columns);
    compare_warnings(&a->warnings, &b->warnings);
    model_release(a);
    model_release(b);
}

START_TEST(any_truncation_or_extension_is_refused) {
    for (size_t length = 0; length < size; length++) {
        char *cut = duplicate(bytes, length);
        expect_refusal(cut, length, "file");
        free(cut);
    }
    char *longer = calloc(size + 1, 1);
    longer[size] = '\n';
    expect_refusal(memcpy(longer, bytes, size), size + 1, "checksum");
    free(longer);
}

START_TEST(any_flipped_bit_is_refused) {
    for (size_t bit = 0; bit < 8 * size; bit++) {
        bytes[bit / 8] ^= (char)(1 << bit % 8);
        expect_refusal(bytes, size, "file");
        bytes[bit / 8] ^= (char)(1 << bit % 8);
    }
}

START_TEST(a_newer_version_is_named) {
    bytes[offsetof(struct file_header, version)] = MODEL_FILE_VERSION + 1;
    expect_refusal(bytes, size, "format version");
    ck_assert_str_eq(err.code, "unsupported_version");
}

START_TEST(a_right_checksum_does_not_excuse_wrong_numbers) {
    memcpy(bytes + sizeof(struct file_header), &(double){NAN}, sizeof(double));
    seal(bytes, size);
    expect_refusal(bytes, size, "invalid model");
}

/* The last field is the time that the fit took, which a description rounds to microseconds. */
START_TEST(an_absurd_duration_is_refused) {
    memcpy(bytes + size - sizeof(double), &(double){1e307}, sizeof(double));
    seal(bytes, size);
    expect_refusal(bytes, size, "malformed");
}

static bool is_read(const char *file, size_t file_size) {
    struct model *model = model_file_decode(file, file_size, "m", &err);
    model_release(model);
    return model != NULL;
}

START_TEST(sealed_mutations_are_refused_or_can_be_stored_again) {
    struct random random = {1};
    size_t accepted = 0, rounds = 4000;
    for (size_t round = 0; round < rounds; round++) {
        char *file = duplicate(bytes, size);
        for (size_t k = 0; k <= round % 3; k++)
            file[random_below(&random, size)] = (char)random_below(&random, round % 2 ? 256 : 3);
        seal(file, size);
        struct model *model = model_file_decode(file, size, "m", &err);
        size_t again_size = 0;
        char *again = model ? model_file_encode(model, &again_size, &err) : NULL;
        ck_assert(model ? again && is_read(again, again_size) : err.kind == ERROR_INVALID);
        accepted += model != NULL;
        model_release(model);
        free(again);
        free(file);
    }
    ck_assert(accepted > 0 && accepted < rounds);
}

void add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, encode_sample, free_sample);
    tcase_add_loop_test(tests, every_field_comes_back, 0, 2);
    tcase_add_test(tests, any_truncation_or_extension_is_refused);
    tcase_add_test(tests, any_flipped_bit_is_refused);
    tcase_add_test(tests, a_newer_version_is_named);
    tcase_add_test(tests, a_right_checksum_does_not_excuse_wrong_numbers);
    tcase_add_test(tests, an_absurd_duration_is_refused);
    tcase_add_test(tests, sealed_mutations_are_refused_or_can_be_stored_again);
}
