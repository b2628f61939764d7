/* Every call of the interface, with its handler. */
#include "server/routes/routes.h"

#include "base/util.h"

const struct route routes[] = {
    {"POST", "/predict", route_predict, ROUTE_QUERY},
    {"POST", "/fit", route_fit, ROUTE_QUERY},
    {"POST", "/suggest", route_suggest, ROUTE_QUERY},
    {"GET", "/health", route_health, ROUTE_PUBLIC},
    {"GET", "/metrics", route_metrics, ROUTE_DRAINS},
    {"GET", "/models", route_list_models, 0},
    {"GET", "/models/{name}", route_describe, ROUTE_QUERY},
    {"DELETE", "/models/{name}", route_delete_model, 0},
    {"POST", "/models/{name}/append", route_append, ROUTE_QUERY},
    {"GET", "/models/{name}/loo", route_loo, 0},
    {"GET", "/models/{name}/explain", route_explain, ROUTE_QUERY},
    {"GET", "/models/{name}/file", route_export_model, 0},
    {"PUT", "/models/{name}/file", route_import_model, 0},
    {"POST", "/columns", route_columns, ROUTE_QUERY},
    {"GET", "/openapi.json", route_openapi, 0},
    {"GET", "/v2", route_inference_server, 0},
    {"GET", "/v2/health/live", route_inference_live, ROUTE_PUBLIC},
    {"GET", "/v2/health/ready", route_inference_ready, ROUTE_PUBLIC},
    {"GET", "/v2/models/{name}", route_inference_model, 0},
    {"GET", "/v2/models/{name}/ready", route_inference_model_ready, 0},
    {"GET", "/v2/models/{name}/config", route_inference_config, 0},
    {"POST", "/v2/models/{name}/infer", route_infer, 0},
    {"GET", "/models/{name}/plot.svg", route_plot, ROUTE_QUERY},
    {"GET", "/", route_page, ROUTE_PUBLIC | ROUTE_QUERY},
    {"GET", "/page/{name}", route_page_file, ROUTE_PUBLIC},
    {"GET", "/jobs", route_list_jobs, ROUTE_DRAINS},
    {"GET", "/jobs/{id}", route_describe_job, ROUTE_DRAINS},
    {"DELETE", "/jobs/{id}", route_cancel_job, ROUTE_DRAINS},
};

const size_t route_count = COUNT_OF(routes);
