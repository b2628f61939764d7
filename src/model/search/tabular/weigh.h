/* The weights of a contest's candidates. Any thread. */
#pragma once

#include "model/search/tabular/contest.h"

/* Gives those that are scored weights that add up to 1, and the rest 0. False means out of memory. */
bool contest_weigh(struct contest *contest);

/* After weighing: the heaviest candidate, and the nats a row by which the mixture beats it. */
const struct candidate *contest_heaviest(const struct contest *contest);
double contest_mixture_gain(const struct contest *contest);

/* By how many standard errors one candidate's score is ahead of another's. Both have densities. */
double candidate_lead(const struct candidate *ahead, const struct candidate *behind);

/* Puts out all but the `most` heaviest, and those lighter than `least`. The heaviest stays, and so does the
 * yardstick with `keep_yardstick`. */
void contest_keep_heaviest(struct contest *contest, size_t most, double least, bool keep_yardstick);
