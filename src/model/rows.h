/* The rows that a model is fitted to. Any thread. */
#pragma once

#include "gp/spec.h"

/* An input may be NaN, for missing, where the spec takes gaps. A category stands as the index of its level.
 */
struct model_rows {
    struct gp_data data;
    uint32_t *groups; /* for each row, the index of its group; or NULL */
};

/* The rows of `more` after those of `old`, as gp_data_grow() joins them. In any case, release the data and
 * then clear `all`. */
bool model_rows_join(struct model_rows *all, struct gp_data_owners *owners, const struct model_rows *old,
                     const struct gp_data_owners *old_owners, const struct model_rows *more,
                     struct error *err);
void model_rows_clear(struct model_rows *rows);
size_t model_rows_bytes(const struct model_rows *rows);

/* Which rows each group has. Start it as zeros, and clear it whether or not it could be made. */
struct partition {
    size_t *rows;   /* by group, and within each in their own order */
    size_t *starts; /* for each group, where its rows start; then their total */
};

/* With NULL `groups`, all n rows are in the first. */
bool partition_make(struct partition *partition, const uint32_t *groups, size_t n, size_t group_count,
                    struct error *err);
void partition_clear(struct partition *partition);

static inline size_t partition_size(const struct partition *partition, size_t group) {
    return partition->starts[group + 1] - partition->starts[group];
}

static inline const size_t *partition_rows(const struct partition *partition, size_t group) {
    return partition->rows + partition->starts[group];
}
