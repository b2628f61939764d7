/* Everything in a model file after the rows, in either direction. docs/storage.md lists the fields. */
#pragma once

#include "base/codec.h"
#include "model/model.h"

/* The data's n, d and p are set. Writing changes nothing in `model`, which other threads may be reading. */
void model_fields(struct codec *codec, struct model *model);
