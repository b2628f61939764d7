/* The fields that specify one GP, and those that describe it. Any thread. */
#pragma once

#include "gp/spec.h"
#include "model/kernel_json.h"

/* Each fills a struct gp_spec, which must be cleared whether or not reading succeeds. The first has what a
 * member of a mixture has besides its kernel; the second says how to fit. */
extern const struct field_set gp_model_fields, gp_fit_fields;

/* What gp_describe() writes. */
extern const struct field_set gp_description_fields;
