/* The search for the untried point that is worth most. */
#pragma once

#include "model/suggest/acquisition.h"
#include "model/suggest/untried.h"

/* Takes that point, if it finds any. */
bool maximise_acquisition(struct dev_run *run, struct acquisition *acquisition, struct untried *untried);
