/* From the candidates of one set to its members and its summary. For the device's holder. */
#pragma once

#include "model/search/series/contest.h"

/* The forms that have been added to the search's list. Start it as zeros, and free `entries`. */
struct form_cache {
    size_t count;
    struct form_entry *entries;
};

/* The entry has a leader. */
bool choose_members(const struct search *search, struct form_cache *forms, const struct entry *entry);

/* In summary.c. */
void summarise(const struct candidate *candidate, const struct columns *columns, char summary[SUMMARY_SIZE]);
