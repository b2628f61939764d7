/* The fields of a fit that describe its model. Any thread. */
#pragma once

#include "gp/spec.h"
#include "table/columns.h"
#include "table/json/array.h"

/* Reads all but a per-point noise_variance, for data with these columns. Start `spec` as zeros, and clear it
 * whether or not this succeeds. */
bool spec_read(const struct array_source *source, const struct columns *columns, struct gp_spec *spec,
               struct error *err);
