/* What a search found, in words. Any thread. */
#pragma once

#include "model/search/tabular/selection.h"

/* Writes the set's summary, from the heaviest of the weighed candidates. */
void selection_summarise(const struct selection *selection);
