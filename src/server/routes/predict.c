/* /predict, leave-one-out, and the other work on a model that needs the device. */
#include "server/routes/predict.h"

#include "model/explain/explain.h"
#include "server/schedule/merge.h"

/* A result as a double, and as the longest text with its separator. */
enum { BYTES_PER_NUMBER = 8 + 26, BYTES_PER_BINARY_NUMBER = 8 + 8 };

static bool run_once(struct exchange *exchange, struct model *model, struct task *task) {
    const struct services *services = exchange->services;
    struct error *err = &exchange->error;
    task->kind = TASK_PREDICT;
    task->watcher = exchange->watcher;
    bool ok = task_begin(task, services->scheduler, err) && model_prepare(services->engine, model, 0, err) &&
              task_run(task, err);
    task_end(task);
    return ok;
}

static bool predict(struct exchange *exchange, struct model *model, const struct model_query *query,
                    size_t bytes_per_number, struct model_prediction *out) {
    if (!query->m)
        return true;
    struct prediction_work work = {.model = model, .query = query, .out = out};
    struct task task = prediction_task(exchange->services->engine, &work);
    return exchange_reserve(exchange,
                            (size_t)answer_numbers(query, query->m, &model->rows.data) * bytes_per_number) &&
           run_once(exchange, model, &task);
}

bool compute_prediction(struct exchange *exchange, struct model *model, const struct model_query *query,
                        struct model_prediction *out) {
    return predict(exchange, model, query, BYTES_PER_NUMBER, out);
}

bool route_predict(struct exchange *exchange) {
    struct predict_request request = {0};
    struct model_prediction prediction = {0};
    bool ok =
        decode_predict(&exchange->body, &request, &exchange->error) &&
        predict(exchange, request.model, &request.query,
                request.format == ANSWER_NPY ? BYTES_PER_BINARY_NUMBER : BYTES_PER_NUMBER, &prediction) &&
        encode_prediction(&request, &prediction, &exchange->answer, &exchange->error);
    if (ok && request.warnings.count) /* A table has no other place for it. */
        exchange_add_header(exchange, "Gprd-Warning", "%s", request.warnings.items[0].code);
    model_prediction_clear(&prediction);
    predict_request_clear(&request);
    return ok;
}

struct device_task {
    device_work *work;
    void *argument;
};

static bool do_work(struct task *task, struct gp_call *call) {
    const struct device_task *own = task->context;
    return own->work(call, own->argument);
}

static bool compute(struct exchange *exchange, struct model *model, double seconds, device_work *work,
                    void *argument) {
    struct task task = {
        .work = do_work, .context = &(struct device_task){work, argument}, .seconds = seconds};
    return run_once(exchange, model, &task);
}

bool compute_analysis(struct exchange *exchange, struct model *model, device_work *work, void *argument) {
    struct model_cost cost = model_explain_cost(exchange->services->engine, model);
    return exchange_reserve(exchange, cost.bytes) && compute(exchange, model, cost.seconds, work, argument);
}

static double variance_seconds(const struct exchange *exchange, struct model *model, size_t points) {
    return model_predict_seconds(exchange->services->engine, model,
                                 &(struct model_query){.m = points, .variance = true});
}

struct loo_work {
    struct model *model;
    struct gp_loo *out;
};

static bool leave_one_out(struct gp_call *call, void *argument) {
    struct loo_work *work = argument;
    gp_loo_clear(work->out);
    return model_leave_one_out(call, work->model, work->out);
}

static bool compute_loo(struct exchange *exchange, struct model *model, struct gp_loo *out) {
    const struct gp_data *data = &model->rows.data;
    return exchange_reserve(exchange, data->n * (2 * data->p + 1) * BYTES_PER_NUMBER) &&
           compute(exchange, model, variance_seconds(exchange, model, data->n), leave_one_out,
                   &(struct loo_work){model, out});
}

bool route_loo(struct exchange *exchange) {
    struct model *model = exchange_model(exchange);
    struct gp_loo loo = {0};
    bool ok = model && compute_loo(exchange, model, &loo) &&
              encode_loo(model, &loo, &exchange->answer, &exchange->error);
    gp_loo_clear(&loo);
    model_release(model);
    return ok;
}

struct group_work {
    struct model *model, *out;
    size_t group;
};

static bool take_group(struct gp_call *call, void *argument) {
    struct group_work *work = argument;
    return (work->out = model_group(call, work->model, work->group)) != NULL;
}

struct model *compute_group(struct exchange *exchange, struct model *model, const char *label) {
    struct group_work work = {.model = model};
    if (!label)
        return model_retain(model);
    if (model_find_group(model, label, &work.group, &exchange->error) &&
        compute(exchange, model, variance_seconds(exchange, model, 1), take_group, &work))
        return work.out;
    model_release(work.out);
    return NULL;
}
