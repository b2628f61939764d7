/* Which candidates to try. Each round varies the best so far in one respect. Any thread. */
#pragma once

#include "model/search/tabular/contest.h"

enum { PROPOSAL_ROUNDS = 4 };

/* Enters the candidates of a round, once those of the earlier rounds are scored. */
void propose(struct contest *contest, size_t round);

/* Enters what only all the rows can show, once a subset has had its rounds. */
void propose_for_all_rows(struct contest *contest);

extern const struct design MATERN_DESIGN, MANHATTAN_DESIGN;
