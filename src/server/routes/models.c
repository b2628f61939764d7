/* Listing, deleting, exporting and importing models. None of it needs the device. */
#include "server/routes/routes.h"

#include "store/model_file.h"
#include "store/registry.h"

bool route_list_models(struct exchange *exchange) {
    json_t *list = registry_list(exchange->services->registry, &exchange->error);
    return list && exchange_json(exchange, json_pack("{s:o}", "models", list));
}

bool route_delete_model(struct exchange *exchange) {
    return registry_delete(exchange->services->registry, exchange->name, &exchange->error) &&
           exchange_json(exchange, json_pack("{s:s}", "deleted", exchange->name));
}

bool route_export_model(struct exchange *exchange) {
    struct model *model = exchange_model(exchange);
    struct answer *answer = &exchange->answer;
    if (model && exchange_reserve(exchange, model_bytes(model)))
        answer->bytes = model_file_encode(model, &answer->size, &exchange->error);
    model_release(model);
    if (!answer->bytes)
        return false;
    answer->content_type = "application/octet-stream";
    exchange_add_header(exchange, "Content-Disposition", "attachment; filename=\"%s.gprd\"", exchange->name);
    return true;
}

static bool within_limits(const struct gp_data *data, const struct request_limits *limits,
                          struct error *err) {
    if (data->n > limits->max_rows)
        return fail(err, ERROR_TOO_LARGE, "too_many_rows", NULL,
                    "the model has %zu rows, and the limit is %zu; raise --max-rows", data->n,
                    limits->max_rows);
    if (data->d > limits->max_inputs)
        return fail(err, ERROR_TOO_LARGE, "too_many_inputs", NULL,
                    "the model has %zu inputs, and the limit is %zu; raise --max-inputs", data->d,
                    limits->max_inputs);
    return true;
}

bool route_import_model(struct exchange *exchange) {
    const struct request_body *body = &exchange->body;
    struct error *err = &exchange->error;
    if (!model_name_check(exchange->name, err) || !exchange_reserve(exchange, body->size))
        return false;
    struct model *model = model_file_decode(body->bytes, body->size, exchange->name, err);
    bool ok =
        model && within_limits(&model->rows.data, body->limits, err) &&
        exchange_json(exchange, describe_model(model, model->parse_ms + model->compute_ms)) &&
        registry_commit(exchange->services->registry, (struct commit){.model = model}, err) == COMMIT_DONE;
    model_release(model);
    return ok;
}
