/* Learning candidates, and scoring them by leaving rows out. For the device's holder. */
#pragma once

#include "model/search/tabular/selection.h"

/* Every candidate that is waiting ends up scored or out. Those with the same GP share their launches. */
bool selections_score(const struct search *search, struct selection *selections, size_t count);
