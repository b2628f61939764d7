/* Building JSON trees. Any thread. */
#pragma once

#include "base/error.h"

#include <jansson.h>

/* Each takes over `value`. When either side is NULL or memory runs out, the container is freed and set to
 * NULL, so that a builder checks once, at its end. */
void json_put(json_t **object, const char *key, json_t *value);
void json_push(json_t **array, json_t *value);

/* New references, or NULL when out of memory. */
json_t *json_text(const char *bytes); /* with U+FFFD for what is not UTF-8 */
json_t *json_finite(double value);    /* null for what is not finite */
json_t *json_count(size_t value);
json_t *json_doubles(const double *values, size_t count);
json_t *describe_error(const struct error *error); /* the object that goes under "error" */
