/* /suggest: the next trials of a study. */
#include "server/routes/routes.h"

#include "server/format/suggest/request.h"

/* Of the answer, as a tree and then as escaped text. */
enum { BYTES_PER_VALUE = 128, BYTES_PER_LETTER = 8 };

struct suggestion_work {
    struct suggest_request request;
    struct suggestions out;
};

static bool work(struct task *task, struct gp_call *call) {
    struct suggestion_work *own = task->context;
    free(own->out.x);
    return suggest(call, &own->request.study, &own->out);
}

static size_t answer_bytes(const struct suggest_request *request) {
    size_t each = 0;
    for (size_t j = 0; j < request->study.d; j++)
        each += BYTES_PER_VALUE +
                BYTES_PER_LETTER * (strlen(request->names[j]) + (request->levels[j] ? MAX_CHOICE_BYTES : 0));
    return each * (request->study.count + 1);
}

static bool compute(struct exchange *exchange, struct suggestion_work *own) {
    const struct services *services = exchange->services;
    const struct study *study = &own->request.study;
    struct error *err = &exchange->error;
    struct task task = {.kind = TASK_FIT,
                        .watcher = exchange->watcher,
                        .seconds = suggest_seconds(services->engine, study),
                        .work = work,
                        .context = own};
    bool ok = task_begin(&task, services->scheduler, err) && suggest_prepare(services->engine, study, err) &&
              task_run(&task, err);
    task_end(&task);
    return ok;
}

bool route_suggest(struct exchange *exchange) {
    struct suggestion_work own = {0};
    bool ok = decode_suggest(&exchange->body, &own.request, &exchange->error) &&
              exchange_reserve(exchange, suggest_bytes(&own.request.study) + answer_bytes(&own.request)) &&
              compute(exchange, &own) &&
              encode_suggestions(&own.request, &own.out, &exchange->answer, &exchange->error);
    const struct warnings *warnings = own.out.warnings.count ? &own.out.warnings : &own.request.warnings;
    if (ok && warnings->count) /* A table has no other place for it. */
        exchange_add_header(exchange, "Gprd-Warning", "%s", warnings->items[0].code);
    free(own.out.x);
    suggest_request_clear(&own.request);
    return ok;
}
