/* /fit, at once or as a job. */
#include "server/routes/fit.h"

#include "base/util.h"
#include "server/routes/routes.h"
#include "server/schedule/jobs.h"
#include "store/registry.h"
#include "store/write_ahead.h"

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
    bool is_superseded;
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

static struct fit *new_fit(const struct services *services, double started, struct error *err) {
    struct fit *fit = malloc(sizeof *fit);
    if (fit || fail_memory(err))
        *fit = (struct fit){.services = services,
                            .task = {.kind = TASK_FIT, .work = fit_on_device, .context = fit},
                            .claim = {.budget = services->budget},
                            .started = started};
    return fit;
}

static void free_fit(struct fit *fit) {
    task_end(&fit->task);
    fit_request_clear(&fit->request);
    claim_shrink(&fit->claim, 0);
    free(fit);
}

static bool decode(struct fit *fit, const struct request_body *body, struct error *err) {
    if (!decode_fit(body, &fit->request, err))
        return false;
    fit->parse_ms = 1e3 * (clock_seconds() - fit->started);
    return true;
}

/* Once the body's own memory has been given back. */
static bool reserve_work(struct fit *fit, struct claim *claim, struct error *err) {
    struct model_cost cost =
        model_fit_cost(fit->services->engine, &fit->request.spec, &fit->request.rows.kept);
    fit->task.seconds = cost.seconds;
    return claim_grow(claim, cost.bytes, err);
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

/* The fit was made and then replaced, as far as its client can tell, so it is no error. The warning must have
 * room. */
static void warn_superseded(struct model *model) {
    model->warnings.count = min_size(model->warnings.count, MAX_WARNINGS - 1);
    warnings_add(&model->warnings, "superseded",
                 "a fit, import or deletion of this name that was accepted later has taken effect, so this "
                 "model was not kept");
}

/* A fit that was superseded still gets its description, with the reason in `err`. */
static json_t *perform_fit(struct fit *fit, const struct ticket *ticket, struct watcher watcher,
                           struct error *err) {
    const struct services *services = fit->services;
    struct fit_request *request = &fit->request;
    fit->task.watcher = watcher;
    struct commit commit = {.ticket = ticket};
    if (request->persist)
        commit.rows = write_ahead_start(registry_directory(services->registry), &request->rows.kept);
    bool fitted =
        model_fit_prepare(services->engine, &request->spec, &request->rows.kept, &request->columns, err) &&
        task_run(&fit->task, err);
    write_ahead_wait(commit.rows);
    commit.model = fitted ? label_result(fit) : NULL;
    enum commit_result result = fitted && task_is_wanted(&fit->task, err)
                                    ? registry_commit(services->registry, commit, err)
                                    : COMMIT_FAILED;
    write_ahead_free(commit.rows);
    fit->is_superseded = result == COMMIT_SUPERSEDED;
    if (fit->is_superseded)
        warn_superseded(commit.model);
    json_t *description = NULL;
    if (result != COMMIT_FAILED &&
        !(description = describe_model(commit.model, 1e3 * (clock_seconds() - fit->started))))
        (void)fail_memory(err);
    model_release(commit.model);
    return description;
}

static json_t *run_job(void *context, struct job_call *call, struct error *err) {
    struct fit *fit = context;
    json_t *description = perform_fit(fit, call->ticket, call->watcher, err);
    if (fit->is_superseded) {
        json_decref(description);
        description = NULL;
    }
    free_fit(fit);
    return description;
}

static bool reserve_for_decoder(void *claim, size_t bytes, struct error *err) {
    return claim_grow(claim, bytes, err);
}

/* The model's name is the ticket's, since the request may have left it to be generated. */
static bool reload(struct fit *fit, const struct job_call *call, struct error *err) {
    struct request_body body = {
        .limits = &fit->services->settings->limits, .reserve = reserve_for_decoder, .context = &fit->claim};
    void *stored = task_begin(&fit->task, fit->services->scheduler, err)
                       ? job_request_load(call->ticket, call->id, &body, err)
                       : NULL;
    size_t stored_bytes = fit->claim.bytes;
    bool ok = stored && decode(fit, &body, err);
    free(stored);
    claim_shrink(&fit->claim, fit->claim.bytes - stored_bytes);
    memcpy(fit->request.name, call->ticket->name, sizeof fit->request.name);
    return ok && reserve_work(fit, &fit->claim, err);
}

static json_t *resume_job(void *services, struct job_call *call, struct error *err) {
    struct fit *fit = new_fit(services, clock_seconds(), err);
    if (fit && reload(fit, call, err))
        return run_job(fit, call, err);
    call->deferred = err->kind == ERROR_BUSY;
    if (fit)
        free_fit(fit);
    return NULL;
}

bool resume_jobs(struct services *services, struct error *err) {
    return jobs_watch(services->jobs, resume_job, services, err);
}

/* The job takes over the fit and the request's memory. */
static bool start_job(struct fit *fit, struct exchange *exchange) {
    char id[MODEL_NAME_SIZE];
    struct error *err = &exchange->error;
    const struct request_body *body = fit->request.persist ? &exchange->body : NULL;
    struct job_entry *job = generate_name(id, "job", err)
                                ? jobs_accept(fit->services->jobs, id, exchange->name, body, err)
                                : NULL;
    exchange_drop_body(exchange);
    fit->claim = exchange->claim;
    exchange->claim.bytes = 0;
    if (!job || !reserve_work(fit, &fit->claim, err) ||
        !exchange_json(exchange, json_pack("{s:s, s:s}", "job", id, "model", exchange->name)) ||
        !jobs_start(job, run_job, fit, err)) {
        jobs_withdraw(job);
        free_fit(fit);
        return false;
    }
    exchange->status = 202;
    exchange_add_header(exchange, "Location", "/jobs/%s", id);
    exchange_add_header(exchange, "Preference-Applied", "respond-async");
    return true;
}

static bool fit_at_once(struct fit *fit, struct exchange *exchange) {
    struct error *err = &exchange->error;
    struct ticket ticket = {0};
    exchange_drop_body(exchange);
    bool accepted = reserve_work(fit, &exchange->claim, err) &&
                    ticket_take(&ticket, registry_directory(fit->services->registry), exchange->name, err);
    json_t *description = accepted ? perform_fit(fit, &ticket, exchange->watcher, err) : NULL;
    ticket_release(&ticket);
    free_fit(fit);
    if (description)
        *err = (struct error){0};
    return description && exchange_json(exchange, description);
}

static bool read_request(struct fit *fit, struct exchange *exchange) {
    struct fit_request *request = &fit->request;
    struct error *err = &exchange->error;
    if (!task_begin(&fit->task, fit->services->scheduler, err) || !decode(fit, &exchange->body, err) ||
        (!*request->name && !generate_name(request->name, "model", err)))
        return false;
    memcpy(exchange->name, request->name, sizeof exchange->name);
    return registry_has_room(fit->services->registry, request->name, err);
}

bool route_fit(struct exchange *exchange) {
    struct fit *fit = new_fit(exchange->services, exchange->started, &exchange->error);
    if (!fit)
        return false;
    if (!read_request(fit, exchange)) {
        free_fit(fit);
        return false;
    }
    const char *preference = exchange_header(exchange, "Prefer");
    return preference && strcasestr(preference, "respond-async") ? start_job(fit, exchange)
                                                                 : fit_at_once(fit, exchange);
}
