/* The field `likelihood`: a name, or an object with `type` and the parameters that the kind declares. Any
 * thread. */
#pragma once

#include "gp/spec.h"
#include "table/json/field_set.h"

/* For a row's `read`: into a struct gp_spec. */
bool read_likelihood(const struct field_input *in, void *place);

/* New references, or NULL when out of memory. `values` are the spec's flat parameters. */
json_t *likelihood_to_json(const struct gp_spec *spec, const double *values);
json_t *likelihood_schema(void);
