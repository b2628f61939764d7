/* /models/NAME/append. When the model changes under an append, by a fit or on another replica, the append
 * starts again from the new version, so that neither change is lost. */
#include "server/routes/routes.h"

#include "base/util.h"
#include "server/schedule/turns.h"
#include "server/store/registry.h"

/* One attempt. */
struct append {
    struct model *parent, *model;
    struct append_request request;
    double parse_ms, compute_ms;
    struct gp_model *result;
};

static bool append_on_device(struct task *task, struct gp_call *call) {
    struct append *append = task->context;
    double started = clock_seconds();
    append->result = gp_append(call, append->parent->gp, &append->request.rows.data, append->request.refit);
    append->compute_ms = 1e3 * (clock_seconds() - started);
    return append->result != NULL;
}

static bool decode(struct append *append, struct exchange *exchange) {
    append->parent = exchange_model(exchange);
    double started = clock_seconds();
    if (!append->parent ||
        !decode_append(&exchange->body, append->parent, &append->request, &exchange->error))
        return false;
    append->parse_ms = 1e3 * (clock_seconds() - started);
    return true;
}

static bool compute(struct append *append, struct exchange *exchange, struct task *task) {
    struct gp_engine *engine = exchange->services->engine;
    struct gp_model *old = append->parent->gp;
    size_t added = append->request.rows.data.n, n = old->data.n + added;
    task->context = append;
    /* Extending a factor by a row costs about as much as a variance. Vecchia starts afresh. */
    task->seconds = gp_predict_seconds(engine, old, added, true);
    if (append->request.refit || old->method == GP_METHOD_VECCHIA)
        task->seconds += gp_fit_seconds(engine, &old->spec, &old->data);
    return exchange_reserve(exchange, fit_working_bytes(&old->spec, &old->data, n)) &&
           gp_prepare(engine, &old->spec, n, &exchange->error) && task_run(task, &exchange->error);
}

/* Warnings about the table are this request's, since their row numbers are. */
static bool wrap_result(struct append *append, struct error *err) {
    const struct model *parent = append->parent;
    struct model *model = append->model = model_new(parent->name, append->result, err);
    if (!model)
        return false;
    model->rows_skipped = parent->rows_skipped + append->request.rows.skipped;
    model->warnings = append->request.rows.warnings;
    model->persist = parent->persist;
    model->parse_ms = append->parse_ms;
    model->compute_ms = append->compute_ms;
    return columns_copy(&model->columns, &parent->columns, err);
}

/* The answer is made first, so that a client told of a failure can send the rows again without doubling them.
 */
static enum commit_result attempt(struct exchange *exchange, struct task *task) {
    struct error *err = &exchange->error;
    struct append append = {0};
    size_t claimed = exchange->claim.bytes;
    bool ok =
        decode(&append, exchange) && compute(&append, exchange, task) && wrap_result(&append, err) &&
        exchange_json(exchange, describe_model(append.model, 1e3 * (clock_seconds() - exchange->started))) &&
        task_is_wanted(task, err);
    enum commit_result result =
        ok ? registry_commit(exchange->services->registry, append.model, append.parent, err) : COMMIT_FAILED;
    task->context = NULL;
    model_release(append.model);
    model_release(append.parent);
    append_request_clear(&append.request);
    claim_shrink(&exchange->claim, claimed);
    return result;
}

static bool append_in_turn(struct exchange *exchange, struct task *task) {
    struct turn turn = {.name = exchange->name};
    bool is_due = turn_begin(exchange->services->appends, &turn, task, &exchange->error);
    enum commit_result result = is_due ? COMMIT_STALE : COMMIT_FAILED;
    while (result == COMMIT_STALE)
        result = attempt(exchange, task);
    turn_end(exchange->services->appends, &turn);
    return result == COMMIT_DONE;
}

bool route_append(struct exchange *exchange) {
    struct task task = {.kind = TASK_FIT, .watcher = exchange->watcher, .work = append_on_device};
    bool ok =
        task_begin(&task, exchange->services->scheduler, &exchange->error) && append_in_turn(exchange, &task);
    task_end(&task);
    return ok;
}
