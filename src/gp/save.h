/* Specs and fitted GPs as tagged fields, in the codec's current section. Any thread. */
#pragma once

#include "base/codec.h"
#include "gp/model.h"

/* In either direction, for d inputs and p outputs. A spec that was read must be cleared in any case, and is
 * not to be trusted until gp_spec_complete() has passed it. */
void gp_spec_fields(struct codec *codec, const char *tag, struct gp_spec *spec, size_t d, size_t p);
/* With no `tag`, the next item of a list. */
void gp_parameter_fields(struct codec *codec, const char *tag, struct gp_parameter *parameter);

/* Everything but the rows. */
void gp_model_save(struct codec *codec, const char *tag, const struct gp_model *model);
/* A checked model. Takes over the arrays of `data`, also when it fails, and leaves it zeroed. */
struct gp_model *gp_model_load(struct codec *codec, const char *tag, struct gp_data *data, struct error *err);
