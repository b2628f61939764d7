/* /predict, leave-one-out, and the other work on a model that needs the device. */
#include "server/routes/predict.h"

#include "server/schedule/merge.h"

#include <string.h>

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
    model_prediction_clear(&prediction);
    predict_request_clear(&request);
    return ok;
}

struct loo_work {
    struct model *model;
    struct gp_loo *out;
};

static bool leave_one_out(struct task *task, struct gp_call *call) {
    struct loo_work *work = task->context;
    gp_loo_clear(work->out);
    return model_leave_one_out(call, work->model, work->out);
}

bool compute_loo(struct exchange *exchange, struct model *model, struct gp_loo *out) {
    const struct gp_data *data = &model->rows.data;
    struct loo_work work = {model, out};
    struct task task = {.work = leave_one_out, .context = &work};
    task.seconds = model_predict_seconds(exchange->services->engine, model,
                                         &(struct model_query){.m = data->n, .variance = true});
    return exchange_reserve(exchange, 2 * data->n * data->p * BYTES_PER_NUMBER) &&
           run_once(exchange, model, &task);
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

static bool take_group(struct task *task, struct gp_call *call) {
    struct group_work *work = task->context;
    return (work->out = model_group(call, work->model, work->group)) != NULL;
}

static struct model *compute_group(struct exchange *exchange, struct model *model, const char *label) {
    struct group_work work = {.model = model};
    if (!model_find_group(model, label, &work.group, &exchange->error))
        return NULL;
    struct task task = {.work = take_group, .context = &work};
    task.seconds = model_predict_seconds(exchange->services->engine, model,
                                         &(struct model_query){.m = 1, .variance = true});
    if (!run_once(exchange, model, &task)) {
        model_release(work.out);
        return NULL;
    }
    return work.out;
}

struct model *requested_model(struct exchange *exchange) {
    const struct request_body *body = &exchange->body;
    struct model *model = exchange_model(exchange);
    for (size_t i = 0; model && i < body->query_count; i++) {
        if (strcmp(body->query[i].name, "group") == 0) {
            struct model *group =
                compute_group(exchange, model, body->query[i].value ? body->query[i].value : "");
            model_release(model);
            return group;
        }
    }
    return model;
}

bool route_describe(struct exchange *exchange) {
    const struct request_body *body = &exchange->body;
    for (size_t i = 0; i < body->query_count; i++) {
        if (strcmp(body->query[i].name, "group") != 0)
            return fail(&exchange->error, ERROR_INVALID, "unknown_field", body->query[i].name,
                        "a description has no field \"%.80s\"; it takes only group", body->query[i].name);
    }
    struct model *model = requested_model(exchange);
    bool ok = model && exchange_json(exchange, describe_model(model, model->parse_ms + model->compute_ms));
    model_release(model);
    return ok;
}
