#include "server/http/metrics.h"

#include "base/util.h"

#include <stdlib.h>
#include <time.h>

enum { FIRST_STATUS = 200, STATUSES = 320 };

static const double bucket_seconds[] = {0.0001, 0.00025, 0.001, 0.0025, 0.01, 0.05, 0.25, 1, 5, 30, 300};

struct route_counts {
    atomic_ullong statuses[STATUSES];
    atomic_ullong buckets[COUNT_OF(bucket_seconds) + 1]; /* not cumulative */
    atomic_ullong microseconds;
};

struct metrics {
    const struct route_table *table;
    time_t started;
    atomic_int connections;
    struct route_counts routes[]; /* one for each of the table's, and one for the rest */
};

struct metrics *metrics_open(const struct route_table *table, struct error *err) {
    struct metrics *metrics = calloc(1, sizeof *metrics + (table->count + 1) * sizeof(struct route_counts));
    if (!metrics) {
        (void)fail_memory(err);
        return NULL;
    }
    metrics->table = table;
    metrics->started = time(NULL);
    return metrics;
}

void metrics_close(struct metrics *metrics) {
    free(metrics);
}

void metrics_count_request(struct metrics *metrics, const struct route *route, unsigned status,
                           double seconds) {
    const struct route_table *table = metrics->table;
    struct route_counts *counts = &metrics->routes[route ? (size_t)(route - table->routes) : table->count];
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

void metrics_print_heading(FILE *out, const char *name, const char *type, const char *help) {
    fprintf(out, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, type);
}

void metrics_print_value(FILE *out, const struct metric *metric) {
    metrics_print_heading(out, metric->name, metric->type, metric->help);
    fprintf(out, "%s %.15g\n", metric->name, metric->value);
}

/* Leaves the braces open. */
static void print_series(const struct metrics *metrics, FILE *out, const char *name, size_t route) {
    const struct route *routes = metrics->table->routes;
    bool known = route < metrics->table->count;
    fprintf(out, "%s{method=\"%s\",route=\"%s\"", name, known ? routes[route].method : "other",
            known ? routes[route].path : "other");
}

static void print_statuses(const struct metrics *metrics, FILE *out) {
    metrics_print_heading(out, "gprd_requests_total", "counter", "Requests by route and status.");
    for (size_t route = 0; route <= metrics->table->count; route++)
        for (unsigned i = 0; i < STATUSES; i++) {
            unsigned long long count = metrics->routes[route].statuses[i];
            if (!count)
                continue;
            print_series(metrics, out, "gprd_requests_total", route);
            fprintf(out, ",status=\"%u\"} %llu\n", FIRST_STATUS + i, count);
        }
}

static void print_durations(const struct metrics *metrics, size_t route, FILE *out) {
    const struct route_counts *counts = &metrics->routes[route];
    unsigned long long totals[COUNT_OF(counts->buckets)], total = 0;
    for (size_t i = 0; i < COUNT_OF(totals); i++)
        totals[i] = total += counts->buckets[i];
    if (!total)
        return;
    for (size_t i = 0; i < COUNT_OF(totals); i++) {
        print_series(metrics, out, "gprd_request_duration_seconds_bucket", route);
        if (i < COUNT_OF(bucket_seconds))
            fprintf(out, ",le=\"%g\"} %llu\n", bucket_seconds[i], totals[i]);
        else
            fprintf(out, ",le=\"+Inf\"} %llu\n", total);
    }
    print_series(metrics, out, "gprd_request_duration_seconds_sum", route);
    fprintf(out, "} %.6f\n", 1e-6 * (double)counts->microseconds);
    print_series(metrics, out, "gprd_request_duration_seconds_count", route);
    fprintf(out, "} %llu\n", total);
}

void metrics_print(const struct metrics *metrics, FILE *out) {
    metrics_print_value(
        out, &(struct metric){"gprd_connections", "gauge", metrics->connections, "Open connections."});
    metrics_print_value(out, &(struct metric){"process_start_time_seconds", "gauge", (double)metrics->started,
                                              "Start time since the epoch."});
    print_statuses(metrics, out);
    metrics_print_heading(out, "gprd_request_duration_seconds", "histogram",
                          "From a request's headers to the end of its answer.");
    for (size_t route = 0; route <= metrics->table->count; route++)
        print_durations(metrics, route, out);
}
