/* The candidates of many sets, advanced round by round. Those with the same recipe are scored in one call.
 * For the device's holder. */
#pragma once

#include "model/search/series/candidate.h"

/* One set and its candidates. */
struct entry {
    struct profile profile;
    size_t count;
    struct candidate *candidates;
};

/* Of its candidates, the one with the most evidence, or NULL when none has any. */
const struct candidate *series_leader(const struct entry *entry);

/* Samples the candidates that are not done, until they are. Past the deadline it stops after one round. */
bool series_select(const struct search *search, struct entry *entries, size_t count);
