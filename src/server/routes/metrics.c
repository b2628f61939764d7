/* /metrics: the daemon's state, and the HTTP server's counts. */
#include "server/routes/routes.h"

#include "base/util.h"
#include "server/http/metrics.h"
#include "server/schedule/jobs.h"
#include "server/service/logger.h"
#include "store/registry.h"

#include <stdlib.h>
#include <unistd.h>

static size_t resident_bytes(void) {
    char line[128] = "", *resident;
    FILE *file = fopen("/proc/self/statm", "re");
    if (!file)
        return 0;
    bool ok = fgets(line, sizeof line, file) && strtoul(line, &resident, 10);
    fclose(file);
    return ok ? strtoul(resident, NULL, 10) * sysconf(_SC_PAGESIZE) : 0;
}

static void print_state(const struct services *services, FILE *out) {
    struct dev_device *device = gp_engine_device(services->engine);
    struct gp_engine_counts engine = gp_engine_count(services->engine);
    struct scheduler_counts queue = scheduler_count(services->scheduler);
    struct registry_counts models = registry_count(services->registry);
    const struct metric rows[] = {
        {"gprd_queued_fits", "gauge", queue.tasks[TASK_FIT], "Fits and appends running or waiting."},
        {"gprd_queued_predictions", "gauge", queue.tasks[TASK_PREDICT], "Predictions running or waiting."},
        {"gprd_jobs", "gauge", jobs_unfinished(services->jobs), "Asynchronous jobs that have not ended."},
        {"gprd_merged_predictions_total", "counter", queue.merged, "Predictions done in another's batch."},
        {"gprd_device_busy_seconds_total", "counter", queue.device_seconds, "Time the device was held."},
        {"gprd_device_memory_bytes", "gauge", dev_memory_used(device), "Device memory in use."},
        {"gprd_device_memory_peak_bytes", "gauge", dev_memory_peak(device), "The most it has been."},
        {"gprd_device_memory_limit_bytes", "gauge", dev_describe(device)->memory, "--device-memory."},
        {"gprd_device_memory_waits_total", "counter", queue.memory_waits, "Waits for device memory."},
        {"gprd_factor_evictions_total", "counter", engine.evictions, "Factors dropped to make room."},
        {"gprd_factor_rebuilds_total", "counter", engine.rebuilds, "Factors rebuilt on demand."},
        {"gprd_request_memory_bytes", "gauge", services->budget->used, "Host memory held by requests."},
        {"gprd_request_memory_limit_bytes", "gauge", services->budget->limit, "--request-memory."},
        {"gprd_loaded_models", "gauge", models.loaded, "Models in host memory."},
        {"gprd_model_memory_bytes", "gauge", models.loaded_bytes, "Host memory held by loaded models."},
        {"gprd_log_lines_dropped_total", "counter", logger_dropped(services->logger), "Log lines lost."},
        {"process_resident_memory_bytes", "gauge", resident_bytes(), "Resident memory."},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        metrics_print_value(out, &rows[i]);
}

static void print_build(const struct services *services, FILE *out) {
    metrics_print_heading(out, "gprd_build_info", "gauge", "The version and the tile path.");
    fprintf(out, "gprd_build_info{version=\"" GPRD_VERSION "\",tile_path=\"%s\"} 1\n",
            dev_path_names[dev_describe(gp_engine_device(services->engine))->path]);
}

bool route_metrics(struct exchange *exchange) {
    struct answer *answer = &exchange->answer;
    FILE *out = open_memstream(&answer->bytes, &answer->size);
    if (!out)
        return fail_memory(&exchange->error);
    print_build(exchange->services, out);
    print_state(exchange->services, out);
    metrics_print(exchange->metrics, out);
    bool ok = !ferror(out);
    answer->content_type = "text/plain; version=0.0.4; charset=utf-8";
    return (fclose(out) == 0 && ok && answer->bytes) || fail_memory(&exchange->error);
}
