/* The Open Inference Protocol, version 2, with Triton's binary tensor extension. Any thread. */
#pragma once

#include "server/format/results.h"

struct inference_output {
    const char *name; /* a string literal */
    bool binary;
};

/* Start it as zeros, and clear it whether or not decoding succeeds. */
struct inference_request {
    struct predict_request predict;
    json_t *id; /* a string to send back, or NULL */
    size_t output_count;
    struct inference_output outputs[MAX_RESULTS];
};

/* The fields of a request's `parameters`. */
extern const struct field_set inference_parameters;

/* `json_length` is the Inference-Header-Content-Length header, or NULL when the whole body is JSON. */
bool decode_inference(const struct request_body *body, const char *model, const char *json_length,
                      struct inference_request *out, struct error *err);
void inference_request_clear(struct inference_request *request);

/* `json_length` gets that header's value for the answer, or 0 when all of it is JSON. */
bool encode_inference(const struct inference_request *request, const struct model_prediction *prediction,
                      struct answer *out, size_t *json_length, struct error *err);

/* New references, or NULL when out of memory. */
json_t *describe_inference_model(const struct model *model);
json_t *describe_inference_config(const struct model *model); /* Triton's model configuration */
json_t *describe_inference_error(const struct error *error);  /* the whole body, whose "error" is a string */
