/* JSON text. Trees go through here rather than json_dumps(), which prints 0.1 as 0.10000000000000001. Any
 * thread. */
#pragma once

#include "table/text/buffer.h"

#include <jansson.h>

void write_json(struct buffer *out, const json_t *value);
void write_json_string(struct buffer *out, const char *text);

/* Nested lists of row-major `values`, or one number when `rank` is 0. What is not finite is null. */
void write_json_array(struct buffer *out, const double *values, const size_t *shape, size_t rank);
