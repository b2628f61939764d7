#include "model/predict.h"

#include "base/util.h"
#include "model/calendar.h"

#include <stdlib.h>

static bool continue_group(const struct model *model, const struct partition *partition, size_t group,
                           double *times, size_t steps, double *next, struct error *err) {
    const struct columns *columns = &model->columns;
    size_t n = partition_size(partition, group);
    for (size_t i = 0; i < n; i++)
        times[i] = model->rows.data.x[partition_rows(partition, group)[i]];
    return calendar_continue(times, n, 1, columns->dates && columns->dates[0], steps, next, err);
}

/* A group with no spacing of its own, such as one of a single row, is left out. */
static bool continue_groups(const struct model *model, size_t groups, size_t steps, struct model_horizon *out,
                            struct error *err) {
    struct partition partition = {0};
    double *times = new_doubles(model->rows.data.n);
    bool ok = (times || fail_memory(err)) &&
              partition_make(&partition, model->rows.groups, model->rows.data.n, groups, err);
    for (size_t group = 0; ok && group < groups; group++) {
        if (!continue_group(model, &partition, group, times, steps, out->x + out->m, err)) {
            ok = err->kind != ERROR_BUSY;
            continue;
        }
        for (size_t i = 0; out->groups && i < steps; i++)
            out->groups[out->m + i] = (uint32_t)group;
        out->m += steps;
    }
    partition_clear(&partition);
    free(times);
    if (ok && out->m > 0)
        *err = (struct error){0};
    return ok && out->m > 0;
}

bool model_horizon(const struct model *model, size_t steps, struct model_horizon *out, struct error *err) {
    const struct columns *columns = &model->columns;
    *out = (struct model_horizon){0};
    for (size_t j = 0; columns->d == 2 && !model->rows.groups && j < 2; j++) {
        if (columns_is_category(columns, j) && !columns_is_category(columns, 1 - j))
            return fail(err, ERROR_INVALID, "conflicting_fields", "horizon",
                        "horizon continues a series, and this model also has the category %.60s. To forecast "
                        "each of its levels, fit again with it as the group; or send x",
                        columns->inputs ? columns->inputs[j]
                        : j             ? "x[1]"
                                        : "x[0]");
    }
    if (columns->d != 1 || columns_is_category(columns, 0))
        return fail(
            err, ERROR_INVALID, "conflicting_fields", "horizon",
            "horizon continues a model whose one input is a time, and this one has %s; send x instead",
            columns->d == 1 ? "a category" : "other inputs, whose future values it needs");
    size_t groups = max_size(columns->groups.count, 1);
    out->x = new_doubles(groups * steps);
    out->groups = model->rows.groups ? calloc(groups * steps, sizeof *out->groups) : NULL;
    if (!out->x || (model->rows.groups && !out->groups))
        return fail_memory(err);
    return continue_groups(model, groups, steps, out, err);
}
