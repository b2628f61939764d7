/* Points that fill the space, given those that were tried. */
#pragma once

#include "cl/run.h"
#include "model/suggest/untried.h"

/* Takes points until there are `count` in all, or none is left. */
bool design_fill(struct dev_run *run, struct untried *untried, size_t count);
