/* /fit, at once or as a job. */
#include "server/routes/routes.h"

#include "base/util.h"
#include "server/schedule/jobs.h"
#include "store/registry.h"

#include <stdlib.h>
#include <string.h>
#include <sys/random.h>

struct fit {
    const struct services *services;
    struct fit_request request;
    struct task task;
    struct claim claim; /* a job's; a request keeps its own */
    double started, parse_ms, compute_ms;
    struct model *result;
};

/* 96 random bits, so that replicas need not agree on anything to avoid each other's names. */
static bool generate_name(char name[MODEL_NAME_SIZE], const char *prefix, struct error *err) {
    uint32_t bits[3];
    if (getentropy(bits, sizeof bits))
        return fail(err, ERROR_BUSY, "no_entropy", NULL, "the system gave no random bytes for a name: %m");
    snprintf(name, MODEL_NAME_SIZE, "%s-%08x%08x%08x", prefix, bits[0], bits[1], bits[2]);
    return true;
}

static bool fit_on_device(struct task *task, struct gp_call *call) {
    struct fit *fit = task->context;
    double started = clock_seconds();
    fit->result = model_fit(call, &fit->request.spec, &fit->request.rows.kept, &fit->request.columns);
    fit->compute_ms = 1e3 * (clock_seconds() - started);
    return fit->result != NULL;
}

/* Everything that can refuse a fit before it runs. */
static bool accept_fit(struct fit *fit, struct exchange *exchange) {
    struct fit_request *request = &fit->request;
    struct error *err = &exchange->error;
    if (!task_begin(&fit->task, fit->services->scheduler, err) ||
        !decode_fit(&exchange->body, request, err) ||
        (!*request->name && !generate_name(request->name, "model", err)))
        return false;
    fit->parse_ms = 1e3 * (clock_seconds() - fit->started);
    memcpy(exchange->name, request->name, sizeof exchange->name);
    exchange_drop_body(exchange);
    struct model_cost cost = model_fit_cost(fit->services->engine, &request->spec, &request->rows.kept);
    fit->task.seconds = cost.seconds;
    return exchange_reserve(exchange, cost.bytes) &&
           registry_has_room(fit->services->registry, request->name, err);
}

static struct model *label_result(struct fit *fit) {
    struct fit_request *request = &fit->request;
    struct model *model = fit->result;
    memcpy(model->name, request->name, sizeof model->name);
    model->rows_skipped = request->rows.skipped;
    model->warnings = request->rows.warnings;
    model->persist = request->persist;
    model->parse_ms = fit->parse_ms;
    model->compute_ms = fit->compute_ms;
    return model;
}

static json_t *perform_fit(struct fit *fit, struct watcher watcher, struct error *err) {
    const struct services *services = fit->services;
    struct fit_request *request = &fit->request;
    fit->task.watcher = watcher;
    struct head_start *start =
        request->persist ? registry_start_ahead(services->registry, &request->rows.kept.data) : NULL;
    bool fitted =
        model_fit_prepare(services->engine, &request->spec, &request->rows.kept, &request->columns, err) &&
        task_run(&fit->task, err);
    head_start_wait(start);
    struct model *model = fitted ? label_result(fit) : NULL;
    bool ok = model && task_is_wanted(&fit->task, err) &&
              registry_commit_fit(services->registry, model, start, err);
    head_start_free(start);
    json_t *description = ok ? describe_model(model, 1e3 * (clock_seconds() - fit->started)) : NULL;
    if (ok && !description)
        (void)fail_memory(err);
    model_release(model);
    return description;
}

static void free_fit(struct fit *fit) {
    task_end(&fit->task);
    fit_request_clear(&fit->request);
    claim_shrink(&fit->claim, 0);
    free(fit);
}

static json_t *finish_fit(void *context, struct watcher watcher, struct error *err) {
    json_t *description = perform_fit(context, watcher, err);
    free_fit(context);
    return description;
}

/* The job takes over the fit and the request's memory. */
static bool start_job(struct fit *fit, struct exchange *exchange) {
    char id[MODEL_NAME_SIZE];
    struct error *err = &exchange->error;
    fit->claim = exchange->claim;
    exchange->claim.bytes = 0;
    if (!generate_name(id, "job", err) ||
        !exchange_json(exchange, json_pack("{s:s, s:s}", "job", id, "model", exchange->name)) ||
        !jobs_start(fit->services->jobs, id, exchange->name, finish_fit, fit, err))
        return false;
    exchange->status = 202;
    exchange_add_header(exchange, "Location", "/jobs/%s", id);
    exchange_add_header(exchange, "Preference-Applied", "respond-async");
    return true;
}

bool route_fit(struct exchange *exchange) {
    struct fit *fit = calloc(1, sizeof *fit);
    if (!fit)
        return fail_memory(&exchange->error);
    fit->services = exchange->services;
    fit->started = exchange->started;
    fit->task = (struct task){.kind = TASK_FIT, .work = fit_on_device, .context = fit};

    const char *preference = exchange_header(exchange, "Prefer");
    bool as_job = preference && strcasestr(preference, "respond-async");
    if (!accept_fit(fit, exchange) || (as_job && !start_job(fit, exchange))) {
        free_fit(fit);
        return false;
    }
    if (as_job)
        return true;
    json_t *description = finish_fit(fit, exchange->watcher, &exchange->error);
    return description && exchange_json(exchange, description);
}
