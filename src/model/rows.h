/* The rows that a model is fitted to. Any thread. */
#pragma once

#include "gp/spec.h"

/* An input may be NaN, for missing, where the spec takes gaps. A category stands as the index of its level.
 */
struct model_rows {
    struct gp_data data;
    uint32_t *groups; /* for each row, the index of its group; or NULL */
};

void model_rows_clear(struct model_rows *rows);
size_t model_rows_bytes(const struct model_rows *rows);
