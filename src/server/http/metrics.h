/* Counts of connections and requests, and Prometheus's text format. Any thread. */
#pragma once

#include "server/http/route.h"

#include <stdio.h>

struct metrics;

struct metrics *metrics_open(const struct route_table *table, struct error *err);
void metrics_close(struct metrics *metrics);

/* `route` is NULL when none matched. */
void metrics_count_request(struct metrics *metrics, const struct route *route, unsigned status,
                           double seconds);
void metrics_count_connection(struct metrics *metrics, int change);

void metrics_print(const struct metrics *metrics, FILE *out);

/* A metric with no labels. */
struct metric {
    const char *name, *type;
    double value;
    const char *help;
};

void metrics_print_value(FILE *out, const struct metric *metric);
void metrics_print_heading(FILE *out, const char *name, const char *type, const char *help);
