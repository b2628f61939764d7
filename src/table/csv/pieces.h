/* Parsing a long text on several cores. Any thread. */
#pragma once

#include "table/csv/parse.h"

/* As grid_parse(), for a source with no `most_bytes`. */
bool grid_parse_in_pieces(struct grid *grid, const struct grid_source *source, struct error *err);
