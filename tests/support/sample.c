#include "support/sample.h"

#include "base/random.h"
#include "base/util.h"

#include <check.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

double sample_truth(const double *x, size_t d) {
    return sin(6 * x[0]) + cos(4 * x[d > 1] * x[d > 2 ? 2 : 0]);
}

struct sample sample_new(size_t n, size_t d, size_t p, double noise_deviation, uint64_t seed) {
    struct sample sample = {n, d, p, new_doubles(n * d), new_doubles(n * p)};
    ck_assert(sample.x && sample.y);
    struct random random = {seed};
    for (size_t i = 0; i < n; i++) {
        for (size_t j = 0; j < d; j++)
            sample.x[i * d + j] = random_uniform(&random);
        for (size_t k = 0; k < p; k++)
            sample.y[i * p + k] =
                sample_truth(sample.x + i * d, d) + noise_deviation * random_normal(&random);
    }
    return sample;
}

struct sample sample_copy(const struct sample *sample) {
    struct sample copy = *sample;
    copy.x = duplicate(sample->x, sample->n * sample->d * sizeof(double));
    copy.y = duplicate(sample->y, sample->n * sample->p * sizeof(double));
    ck_assert(copy.x && copy.y);
    return copy;
}

struct sample sample_rows(const struct sample *sample, size_t first, size_t count) {
    return (struct sample){count, sample->d, sample->p, sample->x + first * sample->d,
                           sample->y + first * sample->p};
}

void sample_clear(struct sample *sample) {
    free(sample->x);
    free(sample->y);
}

static char *dump(const double *values, size_t rows, size_t width) {
    json_t *numbers = json_numbers(values, rows, width);
    char *text = json_dumps(numbers, JSON_COMPACT);
    json_decref(numbers);
    ck_assert_ptr_nonnull(text);
    return text;
}

struct endpoint {
    const char *path, *preamble;
    bool with_y, must_succeed;
};

__attribute__((format(printf, 3, 0))) static struct reply
post(struct endpoint endpoint, const struct sample *sample, const char *format, va_list arguments) {
    char *x = dump(sample->x, sample->n, sample->d), *fields = NULL;
    char *y = endpoint.with_y ? dump(sample->y, sample->n, sample->p > 1 ? sample->p : 0) : NULL;
    ck_assert(!format || vasprintf(&fields, format, arguments) >= 0);
    bool plain = strcmp(endpoint.path, "/fit") == 0 &&
                 !(fields && (strstr(fields, "'kernel'") || strstr(fields, "\"kernel\"")));
    struct reply reply = daemon_post(daemon_shared(), endpoint.path, "{%s%s'x':%s%s%s%s%s}",
                                     endpoint.preamble, plain ? "'kernel':'matern32'," : "", x,
                                     y ? ",'y':" : "", y ? y : "", fields ? "," : "", fields ? fields : "");
    ck_assert_msg(!endpoint.must_succeed || reply.status == 200, "%s answered %.600s", endpoint.path,
                  reply.body);
    free(x);
    free(y);
    free(fields);
    return reply;
}

#define DEFINE_POST(name, ...)                                                                               \
    struct reply name(const struct sample *sample, const char *fields, ...) {                                \
        va_list arguments;                                                                                   \
        va_start(arguments, fields);                                                                         \
        struct reply reply = post((struct endpoint){__VA_ARGS__}, sample, fields, arguments);                \
        va_end(arguments);                                                                                   \
        return reply;                                                                                        \
    }

DEFINE_POST(sample_try_fit, "/fit", "'model':'m','persist':false,", true, false)
DEFINE_POST(sample_fit, "/fit", "'model':'m','persist':false,", true, true)
DEFINE_POST(sample_append, "/models/m/append", "", true, true)
DEFINE_POST(sample_predict, "/predict", "'model':'m',", false, true)

double sample_error(const struct sample *sample, size_t output) {
    struct reply reply = sample_predict(sample, "'variance':false");
    double squares = 0;
    for (size_t i = 0; i < sample->n; i++) {
        double mean =
            sample->p > 1 ? number_at(&reply, "mean.%zu.%zu", i, output) : number_at(&reply, "mean.%zu", i);
        squares += pow(mean - sample->y[i * sample->p + output], 2);
    }
    reply_clear(&reply);
    return sqrt(squares / sample->n);
}

double number_at(const struct reply *reply, const char *path, ...) {
    char filled[128];
    va_list arguments;
    va_start(arguments, path);
    vsnprintf(filled, sizeof filled, path, arguments);
    va_end(arguments);
    return reply_number(reply, filled);
}

const char *warning_of(const struct reply *reply, const char *code) {
    size_t i;
    json_t *warning;
    json_array_foreach (reply_at(reply, "warnings"), i, warning) {
        if (strcmp(json_string_value(json_object_get(warning, "code")), code) == 0)
            return json_string_value(json_object_get(warning, "message"));
    }
    return NULL;
}
