/* The first line is the Inference-Header-Content-Length, or empty. */
#include "drive.h"

#include "server/format/inference/inference.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct sent sent = split_input(data, size, "application/json");
    struct inference_request request = {0};
    struct error err = {0};
    struct wire wire;
    sent.model = standing_model();
    wire_open(&wire, sent);
    if (decode_inference(&wire.body, "m", *sent.query ? sent.query : NULL, &request, &err)) {
        struct model_prediction prediction = counting_prediction(&request.predict);
        struct answer answer;
        size_t json_length;
        require(encode_inference(&request, &prediction, &answer, &json_length, &err));
        answer.size = json_length ? json_length : answer.size;
        check_json(answer);
        model_prediction_clear(&prediction);
    } else {
        check_error(&err);
    }
    inference_request_clear(&request);
    wire_close(&wire);
    return 0;
}
