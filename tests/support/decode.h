/* Calls the decoders without a daemon or a device. The fuzzers use this too, so it needs no Check. */
#pragma once

#include "server/format/answer.h"

struct sent {
    const char *type;  /* the Content-Type; NULL is JSON, in which ' stands for " */
    const char *query; /* name=value&..., not escaped; or NULL */
    const char *body;
    size_t size; /* 0 takes strlen(body) */
    const char *accept;
    struct model *model; /* the only one that exists, or NULL */
};

/* A request as the daemon would hand it over. It points into itself. */
struct wire {
    struct request_body body;
    struct query_item items[16];
    char *bytes, *query;
    struct model *model;
};

/* What every request is held to, which a test may change; and the bytes that the last one reserved. */
extern struct request_limits sent_limits;
extern size_t sent_reserved, sent_budget;

void wire_open(struct wire *wire, struct sent sent);
void wire_close(struct wire *wire);

bool send_fit(struct sent sent, struct fit_request *out, struct error *err);
bool send_append(struct sent sent, struct append_request *out, struct error *err);
bool send_predict(struct sent sent, struct predict_request *out, struct error *err);

/* A model named "m" that takes over and clears a decoded fit. What it would have learned is 0.5. */
struct model *model_from(struct fit_request *fit);

/* Every result that the request asks for, each counting up from 1. Clear it with model_prediction_clear(). */
struct model_prediction counting_prediction(const struct predict_request *request);
