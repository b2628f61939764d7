/* Counts of requests, and the daemon's state as Prometheus text. Any thread. */
#pragma once

#include "server/routes/routes.h"

#include <stdio.h>

struct metrics;

struct metrics *metrics_open(struct error *err);
void metrics_close(struct metrics *metrics);

/* `route` is NULL when none matched. */
void metrics_count_request(struct metrics *metrics, const struct route *route, unsigned status,
                           double seconds);
void metrics_count_connection(struct metrics *metrics, int change);

void metrics_print(const struct services *services, FILE *out);
