#include "support/decoded.h"

#include <stdio.h>
#include <string.h>

struct sent to_model(struct model *model, struct sent sent) {
    sent.model = model;
    return sent;
}

struct fit_request fitted(struct sent sent) {
    struct fit_request fit;
    struct error err = {0};
    bool ok = send_fit(sent, &fit, &err);
    ck_assert_msg(ok, "%.300s was refused: %s", sent.body, err.message);
    return fit;
}

struct model *modelled(struct sent sent) {
    struct fit_request fit = fitted(sent);
    return model_from(&fit);
}

struct append_request appended(struct sent sent) {
    struct append_request append;
    struct error err = {0};
    bool ok = send_append(sent, &append, &err);
    ck_assert_msg(ok, "%.300s was refused: %s", sent.body, err.message);
    return append;
}

struct predict_request asked(struct sent sent) {
    struct predict_request request;
    struct error err = {0};
    bool ok = send_predict(sent, &request, &err);
    ck_assert_msg(ok, "%.300s was refused: %s", sent.body, err.message);
    return request;
}

void expect_words(const struct error *err, const char *words) {
    char all[sizeof *err + 64];
    int size = snprintf(all, sizeof all, "%s %s: %s", err->code, err->field, err->message);
    for (size_t length; *words; words += length + (words[length] == '|')) {
        length = strcspn(words, "|");
        ck_assert_msg(memmem(all, (size_t)size, words, length), "no \"%.*s\" in: %s", (int)length, words,
                      all);
    }
}

void expect_fit_refused(struct sent sent, const char *words) {
    struct fit_request fit;
    struct error err;
    ck_assert_msg(!send_fit(sent, &fit, &err), "%.300s was accepted", sent.body);
    fit_request_clear(&fit);
    expect_words(&err, words);
}

void expect_append_refused(struct sent sent, const char *words) {
    struct append_request append;
    struct error err;
    ck_assert_msg(!send_append(sent, &append, &err), "%.300s was accepted", sent.body);
    append_request_clear(&append);
    expect_words(&err, words);
}

void expect_predict_refused(struct sent sent, const char *words) {
    struct predict_request request;
    struct error err;
    ck_assert_msg(!send_predict(sent, &request, &err), "%.300s was accepted", sent.body);
    predict_request_clear(&request);
    expect_words(&err, words);
}

void expect_array(const double *values, const double *expected, size_t count) {
    ck_assert_ptr_nonnull(values);
    for (size_t i = 0; i < count; i++)
        ck_assert_msg(values[i] == expected[i], "value %zu is %.17g, not %.17g", i, values[i], expected[i]);
}

struct answer answered(struct sent sent) {
    struct predict_request request = asked(sent);
    struct model_prediction prediction = counting_prediction(&request);
    struct answer answer;
    struct error err;
    ck_assert(encode_prediction(&request, &prediction, &answer, &err));
    model_prediction_clear(&prediction);
    predict_request_clear(&request);
    return answer;
}
