#include "model/ensemble/rows.h"

#include "base/util.h"
#include "model/gaps.h"

#include <stdlib.h>

/* A column of one value, other than 0, is left to the plain model, which says that it is constant. */
enum gp_support support_of_output(const struct gp_data *data, size_t output) {
    double low = INFINITY, high = -INFINITY;
    for (size_t i = 0; i < data->n; i++) {
        double y = data->y[i * data->p + output];
        if (!isnan(y) && !gp_support_has(GP_COUNTS, y))
            return GP_REALS;
        low = fmin(low, y);
        high = fmax(high, y);
    }
    return high == 0 ? GP_COUNTS : !(low < high) ? GP_REALS : high == 1 ? GP_BINARY : GP_COUNTS;
}

bool select_complete_rows(struct gp_data *to, const struct gp_data *from, struct error *err) {
    size_t *rows = calloc(from->n + 1, sizeof *rows), count = 0;
    *to = (struct gp_data){0};
    for (size_t i = 0; rows && i < from->n; i++) {
        if (!has_gaps(from->y + i * from->p, from->p))
            rows[count++] = i;
    }
    bool ok = rows ? gp_data_select(to, from, rows, count, err) : fail_memory(err);
    free(rows);
    return ok;
}

/* As for one GP: copies mislead only a fit that learns the noise. Classes tie all the time. */
static bool may_have_copies(const struct model_spec *spec, const struct gp_data *data) {
    return !spec->gp.noise.fixed && spec->gp.optimize.objective == GP_OBJECTIVE_MAP && !data->exposure &&
           gp_support_of(spec->gp.likelihood) == GP_REALS && support_of_output(data, 0) != GP_BINARY;
}

/* Copies are sought among the rows that the group was fitted to, so that an append leaves the old rows as
 * they were. `present` has the places of the `count` rows with this output. */
static bool find_copies(struct unit *unit, const struct model_spec *spec, const struct group *group,
                        const size_t *present, size_t count, struct error *err) {
    while (count > 0 && present[count - 1] >= group->basis_rows)
        count--;
    struct gp_data basis = unit->data, own = {0};
    basis.n = count;
    bool ok = count == 0 || present[count - 1] == count - 1 ||
              gp_data_select(&own, &unit->data, present, count, err);
    const struct gp_data *rows = own.n ? &own : &basis;
    ok = ok && (count == 0 || !may_have_copies(spec, rows) || gp_copies_find(&unit->copies, rows, err));
    for (size_t i = 0; ok && i < unit->copies.count; i++) {
        unit->copies.rows[i] = present[unit->copies.rows[i]];
        unit->copies.originals[i] = present[unit->copies.originals[i]];
    }
    gp_data_clear(&own);
    return ok;
}

static bool view_output(struct gp_data *to, const struct gp_data *from, size_t output, struct error *err) {
    *to = *from;
    to->p = 1;
    if (from->p == 1)
        return true;
    if (!(to->y = new_doubles(from->n + 1)))
        return fail_memory(err);
    for (size_t i = 0; i < from->n; i++)
        to->y[i] = from->y[i * from->p + output];
    return true;
}

bool unit_take_rows(struct unit *unit, const struct model_spec *spec, const struct group *group,
                    size_t output, struct error *err) {
    size_t n = group->data.n, count = 0, kept = 0, *places = malloc((n + 1) * sizeof *places);
    bool ok = view_output(&unit->data, &group->data, output, err) && (places || fail_memory(err));
    for (size_t i = 0; ok && i < n; i++) {
        if (!isnan(unit->data.y[i]))
            places[count++] = i;
    }
    ok = ok && find_copies(unit, spec, group, places, count, err);
    if (!ok || (count == n && unit->copies.count == 0)) {
        free(places);
        return ok;
    }
    for (size_t i = 0; i < count; i++) {
        if (i - kept == unit->copies.count || unit->copies.rows[i - kept] != places[i])
            places[kept++] = places[i];
    }
    struct gp_data all = unit->data;
    unit->places = places;
    ok = gp_data_select(&unit->data, &all, places, kept, err);
    if (group->data.p > 1)
        free(all.y);
    return ok;
}

void unit_clear_rows(struct unit *unit, const struct group *group) {
    if (unit->places)
        gp_data_clear(&unit->data);
    else if (group->data.p > 1)
        free(unit->data.y);
    free(unit->places);
    gp_copies_clear(&unit->copies);
}
