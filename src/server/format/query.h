/* The parts of a prediction's request that every protocol shares. Any thread. */
#pragma once

#include "server/format/request.h"
#include "table/rows.h"

/* Reads the points for `out`, which has its model, format and options, and checks the whole request. */
bool query_read_points(struct reading *reading, struct rows *rows, struct predict_request *out);

/* Makes a reading one for this model's later rows. */
void reading_for_model(struct reading *reading, const struct model *model);
