/* Assertions about what the decoders make of a request. Whatever goes wrong here fails the current test. */
#pragma once

#include "support/decode.h"
#include "support/suite.h"

#define CSV(query_string, text) ((struct sent){.type = "text/csv", .query = (query_string), .body = (text)})
#define JSON(text) ((struct sent){.body = (text)})

/* `sent`, addressed to a model. */
struct sent to_model(struct model *model, struct sent sent);

/* Each must be accepted. Clear or release the result. */
struct fit_request fitted(struct sent sent);
struct model *modelled(struct sent sent);
struct append_request appended(struct sent sent);
struct predict_request asked(struct sent sent);

/* `words` are what "CODE FIELD: MESSAGE" must hold, separated by |. */
void expect_words(const struct error *err, const char *words);
void expect_fit_refused(struct sent sent, const char *words);
void expect_append_refused(struct sent sent, const char *words);
void expect_predict_refused(struct sent sent, const char *words);

/* Requires exactly these values. */
#define expect_values(values, ...)                                                                           \
    expect_array(values, (const double[]){__VA_ARGS__},                                                      \
                 sizeof((const double[]){__VA_ARGS__}) / sizeof(double))
void expect_array(const double *values, const double *expected, size_t count);

/* The answer to a request for a counting_prediction(). Free its bytes. */
struct answer answered(struct sent sent);
