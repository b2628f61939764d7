/* The weights of a selection's candidates. Any thread. */
#pragma once

#include "model/search/tabular/selection.h"

/* Gives those that are scored weights that add up to 1, and the rest 0. False means out of memory. */
bool selection_weigh(struct selection *selection);

/* After weighing: the heaviest candidate, and the nats a row by which the mixture beats it. */
const struct candidate *selection_heaviest(const struct selection *selection);
double selection_mixture_gain(const struct selection *selection);

/* By how many standard errors one candidate's score is ahead of another's. Both have densities. */
double candidate_lead(const struct candidate *ahead, const struct candidate *behind);

/* Puts out all but the `most` heaviest, and those lighter than `least`. The heaviest stays, and so does the
 * baseline with `keep_baseline`. */
void selection_keep_heaviest(struct selection *selection, size_t most, double least, bool keep_baseline);
