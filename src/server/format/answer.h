/* Answers as bytes. Any thread. */
#pragma once

#include "server/format/request.h"

#include "table/json/tree.h"

struct answer {
    char *bytes; /* for free() */
    size_t size;
    const char *content_type; /* a string literal */
};

/* Once, before any other use of jansson or of this folder. */
void format_init(void);

/* New references, or NULL when out of memory. */
json_t *describe_model(const struct model *model, double total_ms);
json_t *describe_interface(void); /* as OpenAPI */

/* All that describe_model() may write. */
extern const struct field_set description_fields;

/* In the manner of json_push(). */
void push_warnings(json_t **list, const struct warnings *warnings);

/* Takes over `value`, which may be NULL from a failed allocation. */
bool encode_json(json_t *value, struct answer *out, struct error *err);
bool encode_prediction(const struct predict_request *request, const struct model_prediction *prediction,
                       struct answer *out, struct error *err);
bool encode_loo(const struct model *model, const struct gp_loo *loo, struct answer *out, struct error *err);
