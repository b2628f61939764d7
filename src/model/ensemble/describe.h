/* An ensemble's description. Any thread. */
#pragma once

#include "model/ensemble/ensemble.h"

void ensemble_describe(const struct model *model, json_t **out);
