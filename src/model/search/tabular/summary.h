/* What a search found, in words. Any thread. */
#pragma once

#include "model/search/tabular/contest.h"

/* Writes the set's summary, from the heaviest of the weighed candidates. */
void contest_summarise(const struct contest *contest);
