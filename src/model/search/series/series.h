/* The search for series and curves: one numeric input, or a date among others. See docs/forecasting.md. */
#pragma once

#include "model/search/search.h"

extern const struct search_kind series_search;
