/* Calls for other programs: the Open Inference Protocol, the OpenAPI description, and a table's columns. */
#include "server/routes/routes.h"

#include "server/format/inference/inference.h"
#include "server/routes/predict.h"

bool route_openapi(struct exchange *exchange) {
    return exchange_json(exchange, describe_interface());
}

bool route_columns(struct exchange *exchange) {
    json_t *columns = describe_columns(&exchange->body, &exchange->error);
    return columns && exchange_json(exchange, columns);
}

bool route_inference_server(struct exchange *exchange) {
    return exchange_json(exchange, json_pack("{ss ss s[ss]}", "name", "gprd", "version", GPRD_VERSION,
                                             "extensions", "binary_tensor_data", "model_configuration"));
}

bool route_inference_live(struct exchange *exchange) {
    return exchange_static(exchange, "{\"live\":true}\n", "application/json");
}

bool route_inference_ready(struct exchange *exchange) {
    return exchange_static(exchange, "{\"ready\":true}\n", "application/json");
}

bool route_inference_model(struct exchange *exchange) {
    struct model *model = exchange_model(exchange);
    bool ok = model && exchange_json(exchange, describe_inference_model(model));
    model_release(model);
    return ok;
}

bool route_inference_config(struct exchange *exchange) {
    struct model *model = exchange_model(exchange);
    bool ok = model && exchange_json(exchange, describe_inference_config(model));
    model_release(model);
    return ok;
}

bool route_inference_model_ready(struct exchange *exchange) {
    struct model *model = exchange_model(exchange);
    bool ok = model && exchange_json(exchange, json_pack("{ss sb}", "name", model->name, "ready", true));
    model_release(model);
    return ok;
}

bool route_infer(struct exchange *exchange) {
    static const char header[] = "Inference-Header-Content-Length";
    struct inference_request request = {0};
    struct model_prediction prediction = {0};
    size_t json_length = 0;
    bool ok = decode_inference(&exchange->body, exchange->name, exchange_header(exchange, header), &request,
                               &exchange->error) &&
              compute_prediction(exchange, request.predict.model, &request.predict.query, &prediction) &&
              encode_inference(&request, &prediction, &exchange->answer, &json_length, &exchange->error);
    if (ok && json_length)
        exchange_add_header(exchange, header, "%zu", json_length);
    model_prediction_clear(&prediction);
    inference_request_clear(&request);
    return ok;
}
