/* /models/NAME/append. An append has its model to itself, unless a later change supersedes it. Should the
 * model change all the same, as when its file is restored by hand, the append starts again from the new
 * version. */
#include "server/routes/routes.h"

#include "base/util.h"
#include "server/schedule/turns.h"
#include "store/registry.h"

/* One attempt. */
struct append {
    struct model *parent, *model;
    struct append_request request;
    double parse_ms, compute_ms;
    struct model_append work;
};

static bool append_on_device(struct task *task, struct gp_call *call) {
    struct append *append = task->context;
    double started = clock_seconds();
    append->model = model_append(call, append->parent, &append->work);
    append->compute_ms = 1e3 * (clock_seconds() - started);
    return append->model != NULL;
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
    const struct append_request *request = &append->request;
    append->work = (struct model_append){&request->rows.kept, &request->columns, request->refit};
    struct model_cost cost = model_append_cost(engine, append->parent, &append->work);
    task->context = append;
    task->seconds = cost.seconds;
    return exchange_reserve(exchange, cost.bytes) &&
           model_prepare(engine, append->parent, request->rows.kept.data.n, &exchange->error) &&
           task_run(task, &exchange->error);
}

/* Warnings about the table are this request's, since their row numbers are. */
static void label_result(const struct append *append) {
    struct model *model = append->model;
    model->rows_skipped = append->parent->rows_skipped + append->request.rows.skipped;
    model->warnings = append->request.rows.warnings;
    model->parse_ms = append->parse_ms;
    model->compute_ms = append->compute_ms;
}

/* The answer is made first, so that a client told of a failure can send the rows again without doubling them.
 */
static enum commit_result attempt(struct exchange *exchange, struct task *task, const struct ticket *ticket) {
    struct error *err = &exchange->error;
    struct append append = {0};
    size_t claimed = exchange->claim.bytes;
    bool ok = decode(&append, exchange) && compute(&append, exchange, task);
    if (ok)
        label_result(&append);
    ok = ok &&
         exchange_json(exchange, describe_model(append.model, 1e3 * (clock_seconds() - exchange->started))) &&
         task_is_wanted(task, err);
    struct commit commit = {.model = append.model, .parent = append.parent, .ticket = ticket};
    enum commit_result result =
        ok ? registry_commit(exchange->services->registry, commit, err) : COMMIT_FAILED;
    task->context = NULL;
    model_release(append.model);
    model_release(append.parent);
    append_request_clear(&append.request);
    claim_shrink(&exchange->claim, claimed);
    return result;
}

static bool append_in_turn(struct exchange *exchange, struct task *task) {
    struct ticket ticket;
    if (!registry_may_have(exchange->name, &exchange->error) ||
        !ticket_take(&ticket, registry_directory(exchange->services->registry), exchange->name,
                     &exchange->error))
        return false;
    struct turn turn = {.ticket = &ticket};
    bool is_due = turn_begin(exchange->services->appends, &turn, task, &exchange->error);
    enum commit_result result = is_due ? COMMIT_STALE : COMMIT_FAILED;
    while (result == COMMIT_STALE)
        result = attempt(exchange, task, &ticket);
    ticket_release(&ticket);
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
