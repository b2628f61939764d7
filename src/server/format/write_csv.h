/* A prediction as a table: each point's inputs, then its results. Any thread. */
#pragma once

#include "server/format/results.h"

/* Every result must have one value for each point and output. */
void csv_write_results(struct buffer *out, const struct predict_request *request,
                       const struct results *results);
