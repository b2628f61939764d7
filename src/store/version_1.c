/* Version 1 lists its fields without tags, in the order in which they are read here. A number takes 8 bytes
 * and a flag 1; a text is its length, then its bytes; an optional field follows a flag. Its names and limits
 * are copied here, since they never change. Values are checked afterwards, as those of any file are. */
#include "store/version_1.h"

#include "base/util.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_DEPTH = 8, MAX_PARAMETERS = 2048 + 2 * 16 + 1 };
enum { MEAN_CONSTANT, MEAN_LINEAR, MEAN_QUADRATIC, MEAN_KNOWN };

static const char *const means[] = {"constant", "linear", "quadratic", "known"};
static const char *const objectives[] = {"map", "ml"};
static const char *const methods[] = {"auto", "exact", "vecchia"};

struct migration {
    const char *at;
    size_t left;
    struct codec *out; /* also holds the state of failure */
    size_t d, p, mean;
    bool has_gradient;
    size_t count; /* of the parameters so far; version 1 keeps each one's value and gradient beside it */
    double values[MAX_PARAMETERS], gradient[MAX_PARAMETERS];
};

/* NULL on failure. */
static const char *take(struct migration *m, size_t count, size_t item_size) {
    if (!codec_require(m->out, count <= m->left / item_size))
        return NULL;
    m->left -= count * item_size;
    m->at += count * item_size;
    return m->at - count * item_size;
}

static uint64_t take_number(struct migration *m) {
    uint64_t number = 0;
    const char *bytes = take(m, 1, sizeof number);
    if (bytes)
        memcpy(&number, bytes, sizeof number);
    return number;
}

static bool take_flag(struct migration *m) {
    const char *byte = take(m, 1, 1);
    return byte && codec_require(m->out, (uint8_t)*byte <= 1) && *byte;
}

static bool is_ok(const struct migration *m) {
    return m->out->state == CODEC_OK;
}

static const char *copy_array(struct migration *m, const char *tag, size_t count, size_t item_size) {
    const char *bytes = take(m, count, item_size);
    codec_view(m->out, tag, &bytes, &(size_t){count * item_size});
    return bytes;
}

/* An integer, or the bits of a double. */
static uint64_t copy_number(struct migration *m, const char *tag) {
    uint64_t number = take_number(m);
    codec_u64(m->out, tag, &number);
    return number;
}

static bool copy_flag(struct migration *m, const char *tag) {
    bool flag = take_flag(m);
    codec_flag(m->out, tag, &flag);
    return flag;
}

static size_t copy_choice(struct migration *m, const char *tag, const char *const *names, size_t count) {
    return codec_choice(m->out, tag, take_number(m), names, count);
}

static void copy_text(struct migration *m, const char *tag) {
    copy_array(m, tag, take_number(m), 1);
}

static void copy_optional_text(struct migration *m, const char *tag) {
    if (take_flag(m))
        copy_text(m, tag);
}

static void copy_optional_array(struct migration *m, const char *tag, size_t count, size_t item_size) {
    if (take_flag(m))
        copy_array(m, tag, count, item_size);
}

/* Ends the section that the caller has begun. */
static void copy_parameter(struct migration *m) {
    bool fixed = copy_flag(m, "fixed");
    uint64_t value = fixed ? copy_number(m, "value") : take_number(m);
    copy_number(m, "start");
    copy_number(m, "min");
    copy_number(m, "max");
    uint64_t gradient = take_number(m);
    codec_end(m->out);
    if (codec_require(m->out, m->count < MAX_PARAMETERS)) {
        memcpy(&m->values[m->count], &value, sizeof value);
        memcpy(&m->gradient[m->count++], &gradient, sizeof gradient);
    }
}

static void move_to_end(double *values, size_t index, size_t count) {
    double moved = values[index];
    memmove(values + index, values + index + 1, (count - index - 1) * sizeof *values);
    values[count - 1] = moved;
}

static void copy_leaf(struct migration *m, bool has_shape) {
    copy_array(m, "inputs", copy_number(m, "input_count"), sizeof(uint64_t));
    copy_flag(m, "geographic");
    copy_flag(m, "variance_given");
    codec_begin(m->out, "variance");
    copy_parameter(m);
    size_t shape = m->count;
    if (has_shape) {
        codec_begin(m->out, "shape");
        copy_parameter(m);
    }
    copy_flag(m, "scale_list");
    for (size_t i = codec_begin_list(m->out, "scales", take_number(m), m->left); i > 0 && is_ok(m); i--) {
        codec_begin_item(m->out);
        copy_parameter(m);
    }
    codec_end(m->out);
    if (has_shape && is_ok(m)) { /* A flat vector has it after the length scales. */
        move_to_end(m->values, shape, m->count);
        move_to_end(m->gradient, shape, m->count);
    }
}

static bool is_named(const char *text, size_t length, const char *name) {
    return length == strlen(name) && memcmp(text, name, length) == 0;
}

static void copy_kernel(struct migration *m, size_t depth) {
    size_t length = take_number(m);
    const char *type = copy_array(m, "type", length, 1);
    if (!type || !codec_require(m->out, depth <= MAX_DEPTH))
        return;
    if (!is_named(type, length, "sum") && !is_named(type, length, "product")) {
        copy_leaf(m, is_named(type, length, "periodic") || is_named(type, length, "rational_quadratic"));
        return;
    }
    for (size_t i = codec_begin_list(m->out, "terms", take_number(m), m->left); i > 0 && is_ok(m); i--) {
        codec_begin_item(m->out);
        copy_kernel(m, depth + 1);
        codec_end(m->out);
    }
    codec_end(m->out);
}

static void copy_spec(struct migration *m) {
    codec_begin(m->out, "spec");
    codec_begin(m->out, "kernel");
    copy_kernel(m, 1);
    codec_end(m->out);
    codec_begin(m->out, "noise");
    copy_parameter(m);
    m->mean = copy_choice(m, "mean", means, COUNT_OF(means));
    copy_number(m, "known_mean");
    copy_optional_array(m, "output_variance", m->p, sizeof(double));
    copy_optional_array(m, "bounds", 2 * m->d, sizeof(double));
    codec_begin(m->out, "optimize");
    copy_choice(m, "objective", objectives, COUNT_OF(objectives));
    copy_number(m, "restarts");
    copy_number(m, "max_evaluations");
    copy_number(m, "max_seconds");
    copy_number(m, "seed");
    codec_end(m->out);
    copy_choice(m, "method", methods, COUNT_OF(methods));
    copy_number(m, "neighbors");
    m->has_gradient = copy_flag(m, "gradient");
    codec_end(m->out);
}

static void copy_warnings(struct migration *m) {
    for (size_t i = codec_begin_list(m->out, "warnings", take_number(m), m->left); i > 0 && is_ok(m); i--) {
        codec_begin_item(m->out);
        copy_text(m, "code");
        copy_text(m, "message");
        codec_end(m->out);
    }
    codec_end(m->out);
}

static size_t mean_terms(size_t mean, size_t d) {
    return mean == MEAN_CONSTANT    ? 1
           : mean == MEAN_LINEAR    ? 1 + d
           : mean == MEAN_QUADRATIC ? (d + 1) * (d + 2) / 2
                                    : 0;
}

static void copy_gp(struct migration *m, uint32_t method) {
    codec_begin(m->out, "gp");
    copy_spec(m);
    codec_doubles(m->out, "values", &(double *){m->values}, m->count);
    codec_doubles(m->out, "gradient", &(double *){m->has_gradient ? m->gradient : NULL}, m->count);
    codec_choice(m->out, "method", method, methods, COUNT_OF(methods));
    copy_text(m, "method_reason");
    copy_number(m, "neighbors");
    copy_number(m, "prediction_neighbors");
    copy_number(m, "jitter");
    copy_number(m, "log_marginal_likelihood");
    copy_array(m, "output_variance", m->p, sizeof(double));
    copy_array(m, "mean_coefficients", mean_terms(m->mean, m->d) * m->p, sizeof(double));
    copy_number(m, "evaluations");
    copy_flag(m, "converged");
    copy_warnings(m);
    codec_end(m->out);
}

/* Each name loses its flag and length, and gains a NUL, so the bytes that are left give room enough. */
static void copy_names(struct migration *m, const char *tag, size_t count) {
    if (!take_flag(m))
        return;
    char *names = malloc(m->left + 1), *end = names;
    if (!names) {
        m->out->state = CODEC_NO_MEMORY;
        return;
    }
    for (size_t i = 0; i < count && codec_require(m->out, take_flag(m)); i++) {
        size_t length = take_number(m);
        const char *name = take(m, length, 1);
        if (name) {
            end = mempcpy(end, name, length);
            *end++ = '\0';
        }
    }
    codec_view(m->out, tag, &(const char *){names}, &(size_t){end - names});
    free(names);
}

static void copy_columns(struct migration *m) {
    codec_begin(m->out, "columns");
    copy_names(m, "inputs", m->d);
    copy_names(m, "targets", m->p);
    copy_optional_text(m, "noise");
    copy_optional_array(m, "dates", m->d, 1);
    copy_optional_text(m, "date_format");
    copy_optional_text(m, "missing");
    copy_flag(m, "y_rows");
    if (copy_number(m, "width") > 0)
        copy_array(m, "positions", m->d + m->p + 1, sizeof(uint64_t));
    codec_end(m->out);
}

void version_1_migrate(const char *bytes, size_t size, struct version_1_shape shape, struct codec *out) {
    struct migration m = {.at = bytes, .left = size, .out = out, .d = shape.d, .p = shape.p};
    codec_choice(out, "kind", 0, (const char *const[]){"single"}, 1);
    copy_gp(&m, shape.method);
    copy_columns(&m);
    copy_number(&m, "rows_skipped");
    copy_warnings(&m);
    copy_number(&m, "parse_ms");
    copy_number(&m, "compute_ms");
    codec_require(out, m.left == 0);
}
