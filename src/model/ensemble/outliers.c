#include "model/ensemble/outliers.h"

#include "base/util.h"
#include "gp/predict.h"
#include "table/json/tree.h"

#include <stdlib.h>

bool unit_find_outliers(struct gp_call *call, struct unit *unit, struct gp_model *gp) {
    size_t count = 0, *rows = malloc(gp->data.n * sizeof *rows);
    bool ok = (rows || fail_memory(&call->run.error)) && gp_outliers(call, gp, rows, &count) &&
              unit_set_outliers(unit, rows, count, &call->run.error);
    free(rows);
    return ok;
}

bool unit_ends_in_outliers(const struct unit *unit) {
    enum { LAST_ROWS = 10, MOST = 7 };
    return unit->outlier_count >= MOST && unit->data.n > LAST_ROWS &&
           unit->outliers[unit->outlier_count - MOST] >= gp_row_number(&unit->data, unit->data.n - LAST_ROWS);
}

static int compare_rows(const void *left, const void *right) {
    size_t a = *(const size_t *)left, b = *(const size_t *)right;
    return (a > b) - (a < b);
}

json_t *describe_outliers(const struct ensemble *ensemble) {
    size_t count = 0;
    for (size_t u = 0; u < unit_count(ensemble); u++)
        count += ensemble->units[u].outlier_count;
    size_t *rows = calloc(count + 1, sizeof *rows);
    if (!rows)
        return NULL;
    for (size_t u = 0, at = 0; u < unit_count(ensemble); u++) {
        for (size_t i = 0; i < ensemble->units[u].outlier_count; i++)
            rows[at++] = ensemble->units[u].outliers[i];
    }
    qsort(rows, count, sizeof *rows, compare_rows);
    json_t *list = json_array();
    for (size_t i = 0; i < count; i++) {
        if (i == 0 || rows[i] != rows[i - 1])
            json_push(&list, json_count(rows[i]));
    }
    free(rows);
    return list;
}

struct phrase outliers_phrase(const struct unit *unit) {
    const size_t *rows = unit->outliers;
    switch (unit->outlier_count) {
    case 1:
        return phrase("row %zu is an outlier", rows[0]);
    case 2:
        return phrase("rows %zu and %zu are outliers", rows[0], rows[1]);
    default:
        return phrase("%zu rows are outliers", unit->outlier_count);
    }
}
