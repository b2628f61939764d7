#include "store/model_fields.h"

#include "base/util.h"
#include "model/single.h"

#include <stdio.h>
#include <string.h>

_Static_assert(GP_MEAN_CONSTANT == 0 && GP_MEAN_LINEAR == 1 && GP_MEAN_QUADRATIC == 2 && GP_MEAN_KNOWN == 3 &&
                   GP_METHOD_AUTO == 0 && GP_METHOD_EXACT == 1 && GP_METHOD_VECCHIA == 2 &&
                   GP_OBJECTIVE_MAP == 0 && GP_OBJECTIVE_ML == 1,
               "stored files hold these numbers");

/* Assigns only when reading: a model that is being written is shared. */
#define SET(codec, field, value)                                                                             \
    do {                                                                                                     \
        __typeof__(field) read = (value);                                                                    \
        if ((codec)->in)                                                                                     \
            (field) = read;                                                                                  \
    } while (0)

static size_t choice(struct codec *codec, size_t value, size_t count) {
    codec_size(codec, &value, count - 1);
    return value;
}

static void optional_doubles(struct codec *codec, double **values, size_t count) {
    if (codec_present(codec, *values))
        codec_doubles(codec, values, count);
}

enum { MAX_VALUES = GP_MAX_FEATURES + 2 * GP_MAX_LEAVES + 1 };

/* The file keeps each parameter's value and gradient beside it. */
struct flat {
    size_t first; /* of the next leaf */
    double values[MAX_VALUES], gradient[MAX_VALUES];
};

static void parameter_fields(struct codec *codec, struct gp_parameter *parameter, struct flat *flat,
                             size_t index) {
    index += flat->first;
    if (!codec_require(codec, index < MAX_VALUES))
        return;
    codec_flag(codec, &parameter->fixed);
    codec_double(codec, &flat->values[index]);
    SET(codec, parameter->value, parameter->fixed ? flat->values[index] : 0);
    codec_double(codec, &parameter->start);
    codec_double(codec, &parameter->min);
    codec_double(codec, &parameter->max);
    codec_double(codec, &flat->gradient[index]);
}

static void leaf_fields(struct codec *codec, struct gp_kernel *leaf, struct flat *flat) {
    codec_size(codec, &leaf->input_count, MAX_INPUTS);
    SET(codec, leaf->inputs, codec_items(codec, leaf->inputs, leaf->input_count, sizeof *leaf->inputs));
    for (size_t i = 0; leaf->inputs && i < leaf->input_count; i++)
        codec_size(codec, &leaf->inputs[i], MAX_INPUTS - 1);
    codec_flag(codec, &leaf->geographic);
    codec_flag(codec, &leaf->variance_given);
    parameter_fields(codec, &leaf->variance, flat, 0);
    bool has_shape = gp_kernel_kinds[leaf->type].shape;
    size_t shape = 1 + leaf->scale_count; /* Reading does not know the count yet. */
    if (has_shape)
        parameter_fields(codec, &leaf->shape, flat, shape);
    codec_flag(codec, &leaf->scale_list);
    codec_size(codec, &leaf->scale_count, MAX_INPUTS);
    SET(codec, leaf->scales, codec_items(codec, leaf->scales, leaf->scale_count, sizeof *leaf->scales));
    size_t last = flat->first + 1 + leaf->scale_count;
    if (has_shape && codec_require(codec, last < MAX_VALUES)) {
        flat->values[last] = flat->values[flat->first + shape];
        flat->gradient[last] = flat->gradient[flat->first + shape];
    }
    for (size_t i = 0; leaf->scales && i < leaf->scale_count; i++)
        parameter_fields(codec, &leaf->scales[i], flat, 1 + i);
    flat->first = last + has_shape;
}

/* By name, so that a new kernel may go anywhere in the list. */
static enum gp_kernel_type kernel_type(struct codec *codec, enum gp_kernel_type type) {
    char name[32];
    snprintf(name, sizeof name, "%s", gp_kernel_kinds[type].name);
    codec_text(codec, name, sizeof name);
    for (enum gp_kernel_type known = 0; codec->state == CODEC_OK && known < GP_KERNEL_TYPES; known++) {
        if (strcmp(name, gp_kernel_kinds[known].name) == 0)
            return known;
    }
    codec_require(codec, false);
    return type;
}

static void kernel_fields(struct codec *codec, struct gp_kernel *kernel, size_t depth, size_t *leaves,
                          struct flat *flat) {
    SET(codec, kernel->type, kernel_type(codec, kernel->type));
    *leaves += gp_kernel_is_leaf(kernel);
    if (!codec_require(codec, depth <= GP_MAX_DEPTH && *leaves <= GP_MAX_LEAVES))
        return;
    if (gp_kernel_is_leaf(kernel)) {
        leaf_fields(codec, kernel, flat);
        return;
    }
    size_t count = kernel->term_count;
    codec_size(codec, &count, GP_MAX_LEAVES);
    codec_require(codec, count > 0);
    SET(codec, kernel->terms, codec_items(codec, kernel->terms, count, sizeof *kernel->terms));
    SET(codec, kernel->term_count, kernel->terms ? count : 0);
    for (size_t i = 0; kernel->terms && i < count; i++)
        kernel_fields(codec, &kernel->terms[i], depth + 1, leaves, flat);
}

static void spec_fields(struct codec *codec, struct gp_model *gp) {
    struct gp_spec *spec = &gp->spec;
    const struct gp_data *data = &gp->data;
    struct flat flat = {0};
    for (size_t i = 0; !codec->in && i < gp_spec_parameter_count(spec); i++) {
        flat.values[i] = gp->values[i];
        flat.gradient[i] = gp->gradient ? gp->gradient[i] : 0;
    }
    kernel_fields(codec, &spec->kernel, 1, &(size_t){0}, &flat);
    parameter_fields(codec, &spec->noise, &flat, 0);
    if (codec->in && !((gp->values = duplicate(flat.values, sizeof flat.values)) &&
                       (gp->gradient = duplicate(flat.gradient, sizeof flat.gradient))))
        codec->state = CODEC_NO_MEMORY;
    SET(codec, spec->mean, choice(codec, spec->mean, GP_MEANS));
    codec_double(codec, &spec->known_mean);
    optional_doubles(codec, &spec->output_variance, data->p);
    optional_doubles(codec, &spec->bounds, 2 * data->d);
    SET(codec, spec->optimize.objective, choice(codec, spec->optimize.objective, GP_OBJECTIVES));
    codec_size(codec, &spec->optimize.restarts, SIZE_MAX);
    codec_size(codec, &spec->optimize.max_evaluations, SIZE_MAX);
    codec_double(codec, &spec->optimize.max_seconds);
    codec_bytes(codec, &spec->optimize.seed, sizeof spec->optimize.seed);
    SET(codec, spec->method, choice(codec, spec->method, GP_METHODS));
    codec_size(codec, &spec->neighbors, SIZE_MAX);
    codec_flag(codec, &spec->gradient);
}

static void warning_fields(struct codec *codec, struct warnings *warnings) {
    codec_size(codec, &warnings->count, MAX_WARNINGS);
    for (size_t i = 0; i < warnings->count; i++) {
        codec_text(codec, warnings->items[i].code, sizeof warnings->items[i].code);
        codec_text(codec, warnings->items[i].message, sizeof warnings->items[i].message);
    }
}

static void fit_fields(struct codec *codec, struct gp_model *gp) {
    codec_text(codec, gp->method_reason, sizeof gp->method_reason);
    codec_size(codec, &gp->neighbors, SIZE_MAX);
    codec_size(codec, &gp->prediction_neighbors, SIZE_MAX);
    codec_double(codec, &gp->jitter);
    codec_double(codec, &gp->log_marginal_likelihood);
    codec_doubles(codec, &gp->output_variance, gp->data.p);
    codec_doubles(codec, &gp->mean_coefficients, gp_mean_terms(gp->spec.mean, gp->data.d) * gp->data.p);
    codec_size(codec, &gp->evaluations, INT64_MAX);
    codec_flag(codec, &gp->converged);
    warning_fields(codec, &gp->warnings);
}

static void name_fields(struct codec *codec, char ***names, size_t count) {
    if (!codec_present(codec, *names))
        return;
    SET(codec, *names, codec_items(codec, *names, count, sizeof **names));
    for (size_t i = 0; *names && i < count; i++) {
        codec_heap_text(codec, &(*names)[i]);
        codec_require(codec, (*names)[i] != NULL);
    }
}

static void position_fields(struct codec *codec, struct columns *columns, size_t count) {
    codec_size(codec, &columns->width, UINT32_MAX);
    if (columns->width == 0)
        return;
    SET(codec, columns->positions, codec_items(codec, columns->positions, count, sizeof(size_t)));
    for (size_t i = 0; columns->positions && i < count; i++)
        codec_size(codec, &columns->positions[i], columns->width - 1);
}

static void column_fields(struct codec *codec, struct columns *columns, const struct gp_data *data) {
    SET(codec, columns->d, data->d);
    SET(codec, columns->p, data->p);
    name_fields(codec, &columns->inputs, data->d);
    name_fields(codec, &columns->targets, data->p);
    codec_heap_text(codec, &columns->noise);
    if (codec_present(codec, columns->dates))
        SET(codec, columns->dates, codec_items(codec, columns->dates, data->d, sizeof(bool)));
    for (size_t j = 0; columns->dates && j < data->d; j++)
        codec_flag(codec, &columns->dates[j]);
    codec_heap_text(codec, &columns->date_format);
    codec_heap_text(codec, &columns->missing);
    codec_flag(codec, &columns->y_rows);
    position_fields(codec, columns, data->d + data->p + 1);
}

static void duration_field(struct codec *codec, double *milliseconds) {
    codec_double(codec, milliseconds);
    codec_require(codec, *milliseconds >= 0 && *milliseconds < 1e15);
}

void model_fields(struct codec *codec, struct model *model) {
    spec_fields(codec, single_gp(model));
    fit_fields(codec, single_gp(model));
    column_fields(codec, &model->columns, &model->rows.data);
    codec_size(codec, &model->rows_skipped, INT64_MAX);
    warning_fields(codec, &model->warnings);
    duration_field(codec, &model->parse_ms);
    duration_field(codec, &model->compute_ms);
}
