/* Answers as bytes. Any thread. */
#pragma once

#include "server/format/request.h"

#include <jansson.h>

struct answer {
    char *bytes; /* for free() */
    size_t size;
    const char *content_type; /* a string literal */
};

/* Once, before any other use of jansson or of this folder. */
void format_init(void);

/* Each takes over `value`. When either side is NULL or memory runs out, the container is freed and set to
 * NULL, so that a builder checks once, at its end. */
void json_put(json_t **object, const char *key, json_t *value);
void json_push(json_t **array, json_t *value);

/* New references, or NULL when out of memory. */
json_t *json_text(const char *bytes); /* with U+FFFD for what is not UTF-8 */
json_t *json_finite(double value);    /* null for what is not finite */
json_t *describe_model(const struct model *model, double total_ms);
json_t *describe_error(const struct error *error); /* the object that goes under "error" */

/* Whether a model's results have a last axis of outputs. */
bool has_output_axis(const struct model *model);

/* Takes over `value`, which may be NULL from a failed allocation. */
bool encode_json(json_t *value, struct answer *out, struct error *err);
bool encode_prediction(const struct predict_request *request, const struct gp_prediction *prediction,
                       struct answer *out, struct error *err);
bool encode_loo(const struct model *model, const struct gp_loo *loo, struct answer *out, struct error *err);
