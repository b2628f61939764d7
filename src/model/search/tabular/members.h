/* The end of a selection: from candidates to members. */
#pragma once

#include "model/search/tabular/selection.h"

/* Any thread. Gives the candidates their last weights, and writes the summary. False means out of memory. */
bool selection_decide(struct selection *selection);

/* One thread at a time. Adds those that are left to the set's mixture. */
bool selection_add_members(struct selection *selection, struct error *err);
