/* The search for data with several inputs, or with categories. docs/automatic-tables.md describes it. */
#pragma once

#include "model/search/search.h"

extern const struct search_kind tabular_search;
