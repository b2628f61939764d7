/* The fields of a fit that describe its model, and a kernel as JSON again. Any thread. */
#pragma once

#include "server/format/json/array.h"

/* Reads all but a per-point noise_variance, for data with these columns. Start `spec` as zeros, and clear it
 * whether or not this succeeds. */
bool spec_read(const struct array_source *source, const struct columns *columns, struct gp_spec *spec,
               struct error *err);

/* The parameters' values in the form that spec_read() takes, or their gradients in the same shape. NULL is
 * out of memory. */
json_t *kernel_to_json(const struct gp_kernel *kernel, bool gradients);
