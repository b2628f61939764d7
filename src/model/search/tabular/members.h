/* The end of a contest: from candidates to members. */
#pragma once

#include "model/search/tabular/contest.h"

/* Any thread. Gives the candidates their last weights, and writes the summary. False means out of memory. */
bool contest_decide(struct contest *contest);

/* One thread at a time. Adds those that are left to the set's mixture. */
bool contest_add_members(struct contest *contest, struct error *err);
