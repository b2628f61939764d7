/* A model that is one GP, of y as it stands. */
#pragma once

#include "gp/model.h"
#include "model/estimator.h"

extern const struct estimator_kind single_kind;

/* Takes over `gp`, also when it fails; NULL fails without a message of its own. */
struct estimator *single_new(struct gp_model *gp, struct error *err);
struct gp_model *single_gp(const struct model *model);
