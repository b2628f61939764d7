/* An ensemble as tagged fields. Any thread. */
#pragma once

#include "model/ensemble/ensemble.h"

void ensemble_save(struct codec *codec, const struct model *model);
/* Into an ensemble that has its rows and nothing else. */
bool ensemble_load(struct codec *codec, struct ensemble *ensemble, const struct columns *columns,
                   struct error *err);
