/* Loading a request's fields from its JSON body and its query string. Any thread. */
#pragma once

#include "table/json/field_set.h"

/* Start `fields` as zeros, and clear it whether or not these succeed. */
void fields_clear(struct fields *fields);

/* Loads the first `size` bytes of the body, cutting out the lists that lie inside `depth` brackets. */
bool fields_load(struct fields *fields, const struct request_body *body, size_t size, size_t depth,
                 struct error *err);

/* Loads a call's fields from the query string, and from the body if that is JSON, and requires each to be in
 * the set. Only the lists of rows that are `is_data` stay cut out. */
bool fields_load_call(struct fields *fields, const struct request_body *body, const struct field_set *set,
                      struct error *err);
