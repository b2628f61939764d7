/* Which candidates to try. Each round varies the best so far in one respect. Any thread. */
#pragma once

#include "model/search/tabular/selection.h"

enum { PROPOSAL_ROUNDS = 4 };

/* Enters the candidates of a round, once those of the earlier rounds are scored. */
void selection_propose(struct selection *selection, size_t round);

/* The candidate, if any, that a subset undersells: on a dense map, the one with two scales. */
struct candidate *selection_favourite(struct selection *selection);

/* After weighing: hands the weights of a rough and a smooth candidate to their sum. On many rows
 * that is better than their mixture, and has one factor. */
void selection_prefer_sum(struct selection *selection);
