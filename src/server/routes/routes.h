/* The handlers of the interface's calls. To add a call, write its handler and give it a row in table.c. */
#pragma once

#include "server/http/route.h"

extern const struct route routes[];
extern const size_t route_count;

bool route_health(struct exchange *exchange);
bool route_metrics(struct exchange *exchange);

bool route_fit(struct exchange *exchange);
bool route_append(struct exchange *exchange);
bool route_predict(struct exchange *exchange);
bool route_loo(struct exchange *exchange);
bool route_suggest(struct exchange *exchange);

bool route_list_models(struct exchange *exchange);
bool route_delete_model(struct exchange *exchange);
bool route_export_model(struct exchange *exchange);
bool route_import_model(struct exchange *exchange);

bool route_describe(struct exchange *exchange);
bool route_explain(struct exchange *exchange);
bool route_plot(struct exchange *exchange);
bool route_page(struct exchange *exchange);
bool route_page_file(struct exchange *exchange);

bool route_list_jobs(struct exchange *exchange);
bool route_describe_job(struct exchange *exchange);
bool route_cancel_job(struct exchange *exchange);

bool route_openapi(struct exchange *exchange);
bool route_columns(struct exchange *exchange);
bool route_inference_server(struct exchange *exchange);
bool route_inference_live(struct exchange *exchange);
bool route_inference_ready(struct exchange *exchange);
bool route_inference_model(struct exchange *exchange);
bool route_inference_model_ready(struct exchange *exchange);
bool route_inference_config(struct exchange *exchange);
bool route_infer(struct exchange *exchange);
