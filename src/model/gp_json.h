/* The fields that specify one GP, and those that describe it. Any thread. */
#pragma once

#include "gp/spec.h"
#include "table/json/schema.h"

/* Each fills a struct gp_spec, which must be cleared whether or not reading succeeds. The first has what a
 * member of a mixture has besides its kernel; the second says how to fit. */
extern const struct field_set gp_model_fields, gp_fit_fields;

/* For a row's `read`: into a struct gp_kernel, and a struct gp_parameter. */
bool gp_read_kernel(const struct field_input *in, void *kernel);
bool gp_read_parameter(const struct field_input *in, void *parameter);

/* What gp_describe() writes. */
extern const struct field_set gp_description_fields;

/* Adds the schemas Parameter, Kernel and KernelGradient, in the manner of json_put(). */
void gp_schemas(json_t **schemas);
