/* Kernels and their parameters in a request. Any thread. */
#pragma once

#include "gp/kernel/kernel.h"
#include "table/json/schema.h"

/* For a row's `read`: into a struct gp_kernel, and a struct gp_parameter. */
bool gp_read_kernel(const struct field_input *in, void *kernel);
bool gp_read_parameter(const struct field_input *in, void *parameter);

/* A list of inputs, by name or by index, on the heap. */
bool gp_read_input_list(const struct field_input *in, size_t **list, size_t *count);

/* Adds the schemas Parameter, Kernel and KernelGradient, in the manner of json_put(). */
void gp_schemas(json_t **schemas);
