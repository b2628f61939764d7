#include "model/ensemble/ensemble.h"

#include "base/util.h"
#include "model/ensemble/rows.h"
#include "model/gaps.h"

#include <stdlib.h>
#include <string.h>

struct ensemble *ensemble_new(const struct estimator_kind *kind, struct error *err) {
    struct ensemble *ensemble = calloc(1, sizeof *ensemble);
    if (ensemble || fail_memory(err))
        ensemble->estimator.kind = kind;
    return ensemble;
}

void unit_empty(struct unit *unit) {
    for (size_t i = 0; unit->gps && i <= unit->mixture.count; i++)
        gp_model_free(unit->gps[i]);
    free((void *)unit->gps);
    mixture_clear(&unit->mixture);
    free(unit->plain.values);
    free(unit->summary);
    free(unit->outliers);
    free(unit->cokriging.values);
    gp_model_free(unit->cokriging.gp);
    *unit = (struct unit){.data = unit->data, .places = unit->places, .copies = unit->copies};
}

void ensemble_free(struct estimator *estimator) {
    struct ensemble *ensemble = (struct ensemble *)estimator;
    if (!ensemble)
        return;
    for (size_t g = 0, u = 0; g < ensemble->group_count; g++) {
        struct group *group = &ensemble->groups[g];
        for (size_t k = 0; k < group->data.p; k++, u++) {
            unit_empty(&ensemble->units[u]);
            unit_clear_rows(&ensemble->units[u], group);
        }
        if (group->owns_data)
            gp_data_clear(&group->data);
    }
    free(ensemble->units);
    free(ensemble->groups);
    gp_model_free(ensemble->described);
    partition_clear(&ensemble->partition);
    form_list_clear(&ensemble->forms);
    model_spec_clear(&ensemble->spec);
    gp_data_release(&estimator->rows.data, &ensemble->owners);
    model_rows_clear(&estimator->rows);
    free(ensemble);
}

struct estimator *ensemble_finish(struct ensemble *ensemble, bool ok) {
    if (ok)
        return &ensemble->estimator;
    ensemble_free((struct estimator *)ensemble);
    return NULL;
}

static const size_t *places_of(const struct ensemble *ensemble, size_t group) {
    return ensemble->partition.rows ? partition_rows(&ensemble->partition, group) : NULL;
}

bool ensemble_group_rows(const struct ensemble *ensemble, size_t group, struct gp_data *to,
                         struct error *err) {
    const struct gp_data *all = &ensemble->estimator.rows.data;
    return gp_data_select(to, all, places_of(ensemble, group),
                          ensemble->partition.rows ? partition_size(&ensemble->partition, group) : all->n,
                          err);
}

struct imputer *ensemble_imputer(const struct ensemble *ensemble, size_t group, struct error *err) {
    struct gp_data basis;
    struct imputer *imputer =
        gp_data_select(&basis, &ensemble->estimator.rows.data, places_of(ensemble, group),
                       ensemble->groups[group].basis_rows, err)
            ? imputer_new(&basis, ensemble->spec.gp.levels, err)
            : NULL;
    gp_data_clear(&basis);
    return imputer;
}

static bool gather_group(struct ensemble *ensemble, size_t index, size_t basis_rows, struct error *err) {
    const struct model_rows *rows = &ensemble->estimator.rows;
    struct group *group = &ensemble->groups[index];
    group->owns_data = rows->groups || has_gaps(rows->data.x, rows->data.n * rows->data.d);
    if (!group->owns_data)
        group->data = rows->data;
    else if (!ensemble_group_rows(ensemble, index, &group->data, err))
        return false;
    group->basis_rows = basis_rows && basis_rows < group->data.n ? basis_rows : group->data.n;
    if (!group->owns_data || !has_gaps(group->data.x, group->data.n * group->data.d))
        return true;
    struct imputer *imputer = ensemble_imputer(ensemble, index, err);
    if (imputer)
        imputer_fill(imputer, group->data.x, group->data.n);
    imputer_free(imputer);
    return imputer != NULL;
}

static bool make_room(struct ensemble *ensemble, size_t group_count, struct error *err) {
    ensemble->groups = calloc(group_count, sizeof *ensemble->groups);
    ensemble->units = calloc(group_count * ensemble->estimator.rows.data.p, sizeof *ensemble->units);
    if (!ensemble->groups || !ensemble->units)
        return fail_memory(err);
    ensemble->group_count = group_count;
    return true;
}

bool ensemble_is_whole(const struct ensemble *ensemble) {
    return unit_count(ensemble) == 1 && !ensemble->groups->owns_data && !ensemble->units->places;
}

bool ensemble_keep_whole(struct ensemble *ensemble, size_t basis_rows, struct error *err) {
    if (!make_room(ensemble, 1, err))
        return false;
    *ensemble->groups = (struct group){.data = ensemble->estimator.rows.data, .basis_rows = basis_rows};
    ensemble->units->data = ensemble->estimator.rows.data;
    return true;
}

bool ensemble_divide(struct ensemble *ensemble, size_t group_count, const size_t *basis_rows,
                     struct error *err) {
    const struct model_rows *rows = &ensemble->estimator.rows;
    bool ok =
        make_room(ensemble, group_count, err) &&
        (!rows->groups || partition_make(&ensemble->partition, rows->groups, rows->data.n, group_count, err));
    for (size_t g = 0; ok && g < group_count; g++) {
        ok = gather_group(ensemble, g, basis_rows ? basis_rows[g] : 0, err);
        for (size_t k = 0; ok && k < rows->data.p; k++)
            ok = unit_take_rows(unit_of(ensemble, g, k), &ensemble->spec, &ensemble->groups[g], k, err);
    }
    return ok;
}

bool unit_fill(struct unit *unit, struct mixture *mixture, const struct member *plain, const char *summary,
               struct error *err) {
    unit->mixture = *mixture;
    *mixture = (struct mixture){0};
    unit->gps = calloc(unit->mixture.count + 1, sizeof *unit->gps);
    if (!unit->gps || (summary && *summary && !(unit->summary = strdup(summary))))
        return fail_memory(err);
    if (!plain->values)
        return true;
    bool ok = member_copy(&unit->plain, plain, err);
    unit->plain.weight = 0;
    return ok;
}

bool unit_set_partner(struct unit *unit, size_t partner, const double *values, struct error *err) {
    unit->cokriging.partner = partner;
    unit->cokriging.values =
        values ? duplicate(values, (unit->data.d + COKRIGING_VALUES) * sizeof *values) : NULL;
    return !values || unit->cokriging.values || fail_memory(err);
}

bool unit_set_outliers(struct unit *unit, const size_t *rows, size_t count, struct error *err) {
    free(unit->outliers);
    unit->outliers = count ? duplicate(rows, count * sizeof *rows) : NULL;
    unit->outlier_count = unit->outliers ? count : 0;
    return unit->outlier_count == count || fail_memory(err);
}

enum gp_method ensemble_method(const struct ensemble *ensemble) {
    enum gp_method method = ensemble->described ? ensemble->described->method : GP_METHOD_EXACT;
    for (size_t u = 0; !ensemble->described && u < unit_count(ensemble); u++) {
        const struct gp_model *gp = ensemble->units[u].gps ? ensemble->units[u].gps[0] : NULL;
        method = gp && gp->method != GP_METHOD_EXACT ? gp->method : method;
    }
    return method;
}
