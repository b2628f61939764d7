/* Learning candidates, and scoring them by leaving rows out. For the device's holder. */
#pragma once

#include "model/search/tabular/contest.h"

/* Every candidate that is waiting ends up scored or out. Those with the same GP share their launches. */
bool contests_score(const struct search *search, struct contest *contests, size_t count);
