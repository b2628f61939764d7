/* /health and /jobs. */
#include "server/routes/routes.h"

#include "base/util.h"
#include "server/schedule/jobs.h"

static json_t *describe_device(struct dev_device *device) {
    const struct dev_info *info = dev_describe(device);
    return json_pack("{s:s, s:s, s:s, s:I, s:I}", "name", info->name, "type", info->is_gpu ? "gpu" : "cpu",
                     "tile_path", dev_path_names[info->path], "memory", (json_int_t)info->memory,
                     "memory_used", (json_int_t)dev_memory_used(device));
}

static json_t *describe_limits(const struct services *services) {
    const struct settings *settings = services->settings;
    const struct {
        const char *name;
        size_t value;
    } rows[] = {
        {"exact_limit", gp_engine_exact_limit(services->engine)},
        {"max_body", settings->max_body},
        {"max_rows", settings->limits.max_rows},
        {"max_inputs", settings->limits.max_inputs},
        {"max_joint_points", settings->limits.max_joint_points},
        {"max_answer_numbers", settings->limits.max_answer_numbers},
        {"max_models", settings->max_models},
        {"max_connections", settings->max_connections},
        {"max_queue", settings->max_queue},
        {"request_memory", settings->request_memory},
    };
    json_t *limits = json_object();
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        json_put(&limits, rows[i].name, json_integer((json_int_t)rows[i].value));
    return limits;
}

/* Like most routes, it is refused with 503 before it gets here when the daemon is stopping or faulted. */
bool route_health(struct exchange *exchange) {
    const struct services *services = exchange->services;
    return exchange_json(exchange, json_pack("{s:s, s:s, s:o, s:o}", "status", "ok", "version", GPRD_VERSION,
                                             "device", describe_device(gp_engine_device(services->engine)),
                                             "limits", describe_limits(services)));
}

bool route_list_jobs(struct exchange *exchange) {
    return exchange_json(exchange, json_pack("{s:o}", "jobs", jobs_list(exchange->services->jobs)));
}

bool route_describe_job(struct exchange *exchange) {
    json_t *job = jobs_describe(exchange->services->jobs, exchange->name, &exchange->error);
    return job && exchange_json(exchange, job);
}

bool route_cancel_job(struct exchange *exchange) {
    json_t *job = jobs_cancel(exchange->services->jobs, exchange->name, &exchange->error);
    return job && exchange_json(exchange, job);
}
