/* One GP as JSON. Any thread. */
#pragma once

#include "gp/model.h"
#include "table/columns.h"
#include "table/json/tree.h"

/* Adds `kernel`, `noise_variance` and `mean` at these flat `values`, in the form that a fit takes. */
void gp_spec_describe(json_t **out, const struct gp_spec *spec, const double *values);

/* Adds the fields of a description that belong to a GP: its method, parameters and likelihood. */
void gp_describe(json_t **out, const struct gp_model *gp, const struct columns *columns);
