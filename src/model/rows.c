#include "model/rows.h"

#include <stdlib.h>
#include <string.h>

bool model_rows_join(struct model_rows *all, struct gp_data_owners *owners, const struct model_rows *old,
                     const struct gp_data_owners *old_owners, const struct model_rows *more,
                     struct error *err) {
    *all = (struct model_rows){0};
    if (!old->groups != !more->groups)
        return fail(err, ERROR_INVALID, old->groups ? "missing_field" : "conflicting_fields", "group",
                    "the model has %s",
                    old->groups ? "groups, so each appended row needs its group"
                                : "no groups, so appended rows cannot have one");
    if (!gp_data_grow(&all->data, owners, &old->data, old_owners, &more->data, err))
        return false;
    if (!old->groups)
        return true;
    if (!(all->groups = malloc(all->data.n * sizeof *all->groups)))
        return fail_memory(err);
    memcpy(mempcpy(all->groups, old->groups, old->data.n * sizeof *all->groups), more->groups,
           more->data.n * sizeof *all->groups);
    return true;
}

void model_rows_clear(struct model_rows *rows) {
    gp_data_clear(&rows->data);
    free(rows->groups);
    rows->groups = NULL;
}

size_t model_rows_bytes(const struct model_rows *rows) {
    const struct gp_data *data = &rows->data;
    size_t numbers = data->d + data->p + (data->noise != NULL) + (data->exposure != NULL);
    return data->n * (numbers * sizeof(double) + (data->rows ? sizeof *data->rows : 0) +
                      (rows->groups ? sizeof *rows->groups : 0));
}

bool partition_make(struct partition *partition, const uint32_t *groups, size_t n, size_t group_count,
                    struct error *err) {
    partition->rows = malloc((n + 1) * sizeof *partition->rows);
    size_t *starts = partition->starts = calloc(group_count + 2, sizeof *starts);
    if (!partition->rows || !starts)
        return fail_memory(err);
    for (size_t i = 0; i < n; i++)
        starts[(groups ? groups[i] : 0) + 2]++;
    for (size_t g = 2; g <= group_count; g++)
        starts[g] += starts[g - 1];
    for (size_t i = 0; i < n; i++)
        partition->rows[starts[(groups ? groups[i] : 0) + 1]++] = i;
    return true;
}

void partition_clear(struct partition *partition) {
    free(partition->rows);
    free(partition->starts);
    *partition = (struct partition){0};
}
