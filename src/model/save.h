/* A model as tagged fields: all of it but its name and its rows, which the store keeps. Any thread. */
#pragma once

#include "base/codec.h"
#include "model/model.h"

void model_save(struct codec *codec, const struct model *model);

/* Trusts neither the fields nor the rows' values. Takes the arrays that it uses out of `rows`, also when it
 * fails; the caller clears the rest. */
struct model *model_load(struct codec *codec, struct model_rows *rows, struct error *err);
