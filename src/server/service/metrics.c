#include "server/service/metrics.h"

#include "base/util.h"
#include "server/schedule/jobs.h"
#include "server/service/logger.h"
#include "store/registry.h"

#include <stdlib.h>
#include <time.h>
#include <unistd.h>

enum { FIRST_STATUS = 200, STATUSES = 320 };

static const double bucket_seconds[] = {0.0001, 0.00025, 0.001, 0.0025, 0.01, 0.05, 0.25, 1, 5, 30, 300};

struct route_counts {
    atomic_ullong statuses[STATUSES];
    atomic_ullong buckets[COUNT_OF(bucket_seconds) + 1]; /* not cumulative */
    atomic_ullong microseconds;
};

struct metrics {
    time_t started;
    atomic_int connections;
    struct route_counts routes[]; /* route_count, and one for the rest */
};

struct metrics *metrics_open(struct error *err) {
    struct metrics *metrics = calloc(1, sizeof *metrics + (route_count + 1) * sizeof(struct route_counts));
    if (metrics)
        metrics->started = time(NULL);
    else
        (void)fail_memory(err);
    return metrics;
}

void metrics_close(struct metrics *metrics) {
    free(metrics);
}

void metrics_count_request(struct metrics *metrics, const struct route *route, unsigned status,
                           double seconds) {
    struct route_counts *counts = &metrics->routes[route ? (size_t)(route - routes) : route_count];
    size_t bucket = 0;
    while (bucket < COUNT_OF(bucket_seconds) && seconds > bucket_seconds[bucket])
        bucket++;
    counts->statuses[min_size(status - FIRST_STATUS, STATUSES - 1)]++;
    counts->buckets[bucket]++;
    counts->microseconds += (unsigned long long)(seconds * 1e6);
}

void metrics_count_connection(struct metrics *metrics, int change) {
    metrics->connections += change;
}

static void print_heading(FILE *out, const char *name, const char *type, const char *help) {
    fprintf(out, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, type);
}

/* Leaves the braces open. */
static void print_series(FILE *out, const char *name, size_t route) {
    bool known = route < route_count;
    fprintf(out, "%s{method=\"%s\",route=\"%s\"", name, known ? routes[route].method : "other",
            known ? routes[route].path : "other");
}

static void print_statuses(const struct metrics *metrics, FILE *out) {
    print_heading(out, "gprd_requests_total", "counter", "Requests by route and status.");
    for (size_t route = 0; route <= route_count; route++)
        for (unsigned i = 0; i < STATUSES; i++) {
            unsigned long long count = metrics->routes[route].statuses[i];
            if (!count)
                continue;
            print_series(out, "gprd_requests_total", route);
            fprintf(out, ",status=\"%u\"} %llu\n", FIRST_STATUS + i, count);
        }
}

static void print_durations(const struct route_counts *counts, size_t route, FILE *out) {
    unsigned long long totals[COUNT_OF(counts->buckets)], total = 0;
    for (size_t i = 0; i < COUNT_OF(totals); i++)
        totals[i] = total += counts->buckets[i];
    if (!total)
        return;
    for (size_t i = 0; i < COUNT_OF(totals); i++) {
        print_series(out, "gprd_request_duration_seconds_bucket", route);
        if (i < COUNT_OF(bucket_seconds))
            fprintf(out, ",le=\"%g\"} %llu\n", bucket_seconds[i], totals[i]);
        else
            fprintf(out, ",le=\"+Inf\"} %llu\n", total);
    }
    print_series(out, "gprd_request_duration_seconds_sum", route);
    fprintf(out, "} %.6f\n", 1e-6 * (double)counts->microseconds);
    print_series(out, "gprd_request_duration_seconds_count", route);
    fprintf(out, "} %llu\n", total);
}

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
    const struct {
        const char *name, *type;
        double value;
        const char *help;
    } rows[] = {
        {"gprd_connections", "gauge", services->metrics->connections, "Open connections."},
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
        {"process_start_time_seconds", "gauge", services->metrics->started, "Start time since the epoch."},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        print_heading(out, rows[i].name, rows[i].type, rows[i].help);
        fprintf(out, "%s %.15g\n", rows[i].name, rows[i].value);
    }
}

void metrics_print(const struct services *services, FILE *out) {
    print_heading(out, "gprd_build_info", "gauge", "The version and the tile path.");
    fprintf(out, "gprd_build_info{version=\"" GPRD_VERSION "\",tile_path=\"%s\"} 1\n",
            dev_path_names[dev_describe(gp_engine_device(services->engine))->path]);
    print_state(services, out);
    print_statuses(services->metrics, out);
    print_heading(out, "gprd_request_duration_seconds", "histogram",
                  "From a request's headers to the end of its answer.");
    for (size_t route = 0; route <= route_count; route++)
        print_durations(&services->metrics->routes[route], route, out);
}
