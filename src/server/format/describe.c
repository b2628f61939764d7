/* Models and errors as JSON trees. */
#include "server/format/answer.h"

#include "server/format/json/spec.h"
#include "server/format/text/buffer.h"

#include <math.h>

void json_put(json_t **object, const char *key, json_t *value) {
    if (json_object_set_new_nocheck(*object, key, value) != 0) {
        json_decref(*object);
        *object = NULL;
    }
}

void json_push(json_t **array, json_t *value) {
    if (json_array_append_new(*array, value) != 0) {
        json_decref(*array);
        *array = NULL;
    }
}

json_t *json_finite(double value) {
    return isfinite(value) ? json_real(value) : json_null();
}

/* The bytes in the character at `text`, or 0 when jansson does not take them for UTF-8. */
static size_t character_size(const char *text) {
    unsigned char lead = (unsigned char)*text;
    if (lead < 0x80)
        return 1;
    size_t size = strnlen(text, lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : 4);
    json_t *character = json_stringn(text, size);
    bool valid = character != NULL;
    json_decref(character);
    return valid ? size : 0;
}

json_t *json_text(const char *bytes) {
    json_t *text = json_string(bytes);
    if (text || !*bytes)
        return text;
    struct buffer repaired = {0};
    while (*bytes) {
        size_t size = character_size(bytes);
        buffer_add(&repaired, size ? bytes : "\xEF\xBF\xBD", size ? size : 3);
        bytes += size ? size : 1;
    }
    text = repaired.failed ? NULL : json_stringn(repaired.bytes, repaired.size);
    free(repaired.bytes);
    return text;
}

static json_t *count(size_t value) {
    return json_integer((json_int_t)value);
}

static json_t *numbers(const double *values, size_t size) {
    json_t *list = json_array();
    for (size_t i = 0; list && i < size; i++)
        json_push(&list, json_finite(values[i]));
    return list;
}

static json_t *name_list(char *const *names, size_t size) {
    json_t *list = json_array();
    for (size_t i = 0; i < size; i++)
        json_push(&list, json_text(names[i]));
    return list;
}

static json_t *position_list(const size_t *positions, size_t size) {
    json_t *list = json_array();
    for (size_t i = 0; i < size; i++)
        json_push(&list, count(positions[i]));
    return list;
}

bool has_output_axis(const struct model *model) {
    return model->columns.y_rows || model->gp->data.p > 1;
}

static void put_columns(json_t **out, const struct model *model) {
    const struct columns *c = &model->columns;
    if (c->inputs && c->targets) {
        json_put(out, "inputs", name_list(c->inputs, c->d));
        json_put(out, "target", c->p == 1 ? json_text(c->targets[0]) : name_list(c->targets, c->p));
    } else if (c->positions) {
        json_put(out, "inputs", position_list(c->positions, c->d));
        json_put(out, "target",
                 c->p == 1 ? count(c->positions[c->d]) : position_list(c->positions + c->d, c->p));
    }
    if (c->dates || c->inputs || c->positions) {
        json_t *dates = json_array();
        for (size_t j = 0; c->dates && j < c->d; j++) {
            if (c->dates[j])
                json_push(&dates,
                          c->inputs ? json_text(c->inputs[j]) : count(c->positions ? c->positions[j] : j));
        }
        json_put(out, "dates", dates);
    }
}

static void put_mean(json_t **out, const struct model *model) {
    const struct gp_model *gp = model->gp;
    if (gp->spec.mean == GP_MEAN_KNOWN) {
        json_put(out, "mean", json_finite(gp->spec.known_mean));
        return;
    }
    json_put(out, "mean", json_string(gp_mean_names[gp->spec.mean]));
    json_t *terms = json_array();
    for (size_t i = 0; gp->mean_coefficients && i < gp_mean_terms(gp->spec.mean, gp->data.d); i++) {
        const double *term = gp->mean_coefficients + i * gp->data.p;
        json_push(&terms, has_output_axis(model) ? numbers(term, gp->data.p) : json_finite(*term));
    }
    json_put(out, "mean_coefficients", terms);
}

static void put_parameters(json_t **out, const struct model *model) {
    const struct gp_model *gp = model->gp;
    json_put(out, "kernel", kernel_to_json(&gp->spec.kernel, false));
    json_put(out, "noise_variance",
             !gp->data.noise        ? json_finite(gp->spec.noise.value)
             : model->columns.noise ? json_text(model->columns.noise)
                                    : numbers(gp->data.noise, gp->data.n));
    if (gp->output_variance && (has_output_axis(model) || gp->spec.output_variance))
        json_put(out, "output_variance", numbers(gp->output_variance, gp->data.p));
    put_mean(out, model);
    json_put(out, "jitter", json_finite(gp->jitter));
}

static void put_likelihood(json_t **out, const struct gp_model *gp) {
    json_put(out, "log_marginal_likelihood", json_finite(gp->log_marginal_likelihood));
    if (gp->spec.gradient)
        json_put(out, "log_marginal_likelihood_gradient",
                 json_pack("{so so}", "kernel", kernel_to_json(&gp->spec.kernel, true), "noise_variance",
                           json_finite(gp->data.noise ? NAN : gp->spec.noise.gradient)));
    if (gp->evaluations > 0)
        json_put(out, "optimization",
                 json_pack("{so sb}", "evaluations", count(gp->evaluations), "converged", gp->converged));
}

static void push_warnings(json_t **list, const struct warnings *warnings) {
    for (size_t i = 0; i < warnings->count; i++)
        json_push(list, json_pack("{so so}", "code", json_text(warnings->items[i].code), "message",
                                  json_text(warnings->items[i].message)));
}

/* To the microsecond. An imported file may hold any double here. */
static double milliseconds(double value) {
    return isfinite(value * 1000) ? round(value * 1000) / 1000 : 0;
}

json_t *describe_model(const struct model *model, double total_ms) {
    const struct gp_model *gp = model->gp;
    json_t *out = json_pack("{so so so ss so}", "model", json_text(model->name), "n", count(gp->data.n), "d",
                            count(gp->data.d), "method", gp_method_names[gp->method], "method_reason",
                            json_text(gp->method_reason));
    if (gp->method == GP_METHOD_VECCHIA) {
        json_put(&out, "neighbors", count(gp->neighbors));
        json_put(&out, "prediction_neighbors", count(gp->prediction_neighbors));
    }
    if (has_output_axis(model))
        json_put(&out, "outputs", count(gp->data.p));
    put_columns(&out, model);
    put_parameters(&out, model);
    put_likelihood(&out, gp);
    json_put(&out, "rows_skipped", count(model->rows_skipped));
    json_put(&out, "persist", json_boolean(model->persist));

    json_t *warnings = json_array();
    push_warnings(&warnings, &model->warnings);
    push_warnings(&warnings, &gp->warnings);
    json_put(&out, "warnings", warnings);
    json_put(&out, "timing_ms",
             json_pack("{sf sf sf}", "parse", milliseconds(model->parse_ms), "compute",
                       milliseconds(model->compute_ms), "total", milliseconds(total_ms)));
    return out;
}

json_t *describe_error(const struct error *error) {
    json_t *out = json_pack("{ss so}", "code", error->code ? error->code : "unknown", "message",
                            json_text(error->message));
    if (*error->field)
        json_put(&out, "field", json_text(error->field));
    return out;
}
