/* From the candidates of one set to its members and its summary. For the device's holder. */
#pragma once

#include "model/search/series/selection.h"

/* The forms that have been added to the search's list. Start it as zeros, and free `entries`. */
struct form_cache {
    size_t count;
    struct form_entry *entries;
};

/* The entry has a leader. */
bool series_choose_members(const struct search *search, struct form_cache *forms, const struct entry *entry);

/* In baseline.c. Where the candidates did not include the plain model, or saw only some rows, this takes the
 * members away if the plain model is likelier; a set with several inputs then goes to the search for tables.
 */
bool series_face_plain(const struct search *search, const struct entry *entry);

/* In summary.c. */
void series_summarise(const struct candidate *candidate, const struct columns *columns,
                      char summary[SUMMARY_SIZE]);
