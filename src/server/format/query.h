/* The parts of a prediction's request that every protocol shares. Any thread. */
#pragma once

#include "server/format/request.h"
#include "table/rows.h"

/* The fields that query_read_options() reads, to list among those that are known. */
#define QUERY_OPTIONS "variance", "include_noise", "interval", "covariance", "samples", "seed", "gradient"

bool query_read_options(const struct scope *scope, struct model_query *query);

/* Reads the points for `out`, which has its model, format and options, and checks the whole request. */
bool query_read_points(struct reading *reading, struct rows *rows, struct predict_request *out);
