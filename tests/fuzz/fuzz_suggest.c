#include "drive.h"

#include "model/suggest/evidence.h"
#include "model/suggest/untried.h"
#include "server/format/suggest/request.h"

#include <math.h>

/* Answers with random points, which must lie in the space. */
static void answer(struct suggest_request *request) {
    const struct study *study = &request->study;
    struct suggestions made = {.x = calloc(study->count * study->d, sizeof(double))};
    struct untried untried;
    struct evidence evidence;
    struct answer out;
    struct error err;
    for (size_t i = 0; i < study->n * study->d; i++)
        require(isfinite(study->x[i]));
    require(made.x && untried_open(&untried, study, made.x) && evidence_gather(&evidence, study));
    made.count = untried_draw(&untried, study->count, made.x);
    made.best = evidence.result_count > 0 ? evidence.results[0] : NO_TRIAL;
    for (size_t i = 0; i < made.count; i++)
        require(study_contains(study, made.x + i * study->d) &&
                (!untried.taken || untried_has(&untried, made.x + i * study->d)));
    require(encode_suggestions(request, &made, &out, &err));
    check_json(out);
    request->format = ANSWER_CSV;
    require(encode_suggestions(request, &made, &out, &err));
    free(out.bytes);
    untried_close(&untried);
    free(made.x);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const char *const types[] = {"application/json", "text/csv"};
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        struct wire wire;
        struct suggest_request request;
        struct error err;
        wire_open(&wire, split_input(data, size, types[i]));
        if (decode_suggest(&wire.body, &request, &err))
            answer(&request);
        else
            check_error(&err);
        suggest_request_clear(&request);
        wire_close(&wire);
    }
    return 0;
}
