/* What the fuzzers share. An input is a line of query string, then the body. */
#pragma once

#include "support/decode.h"

#include <stdint.h>
#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define require(condition) ((condition) ? (void)0 : abort())

/* Splits an input, which it keeps until the next call. */
struct sent split_input(const uint8_t *data, size_t size, const char *type);

/* Each requires valid JSON. The first two take over what they are given. */
void check_json(struct answer answer);
void check_tree(json_t *tree);
void check_error(const struct error *err);

/* A model of two named inputs, the first of them dates. */
struct model *standing_model(void);

/* Sends the request to its model as an append and as a prediction. */
void drive_model(struct sent sent);

/* Sends the request as a fit, an append and a prediction, and checks what comes of each. */
void drive(struct sent sent);
