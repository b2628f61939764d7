#include "model/ensemble/derive.h"

#include "base/util.h"
#include "model/ensemble/fit.h"
#include "model/ensemble/members.h"
#include "model/ensemble/outliers.h"
#include "model/ensemble/rows.h"
#include "model/gaps.h"

#include <stdlib.h>

/* Copies the members of `from` whose forms take the rows of `to` from `first` on. */
static bool copy_unit(struct ensemble *ensemble, struct unit *to, const struct unit *from, size_t first,
                      struct error *err) {
    struct gp_data added = gp_data_tail(&to->data, first);
    struct mixture mixture = {0};
    struct member plain = {0};
    const struct member_form *theirs = NULL, *ours = NULL;
    bool ok = true;
    for (size_t i = 0; ok && from->mixture.count && i <= from->mixture.count; i++) {
        struct member member = *unit_member(from, i);
        if (member.form != theirs)
            ok = (ours = form_list_add(&ensemble->forms, theirs = member.form, &to->data, err)) != NULL;
        member.form = ours;
        if (i == from->mixture.count)
            plain = member;
        else if (ok && form_takes(ours, &added))
            ok = mixture_add(&mixture, &member, err);
    }
    if (mixture.count < from->mixture.count)
        mixture_normalise(&mixture);
    ok = ok && unit_fill(to, &mixture, &plain, from->summary, err) &&
         unit_set_outliers(to, from->outliers, from->outlier_count, err) &&
         unit_set_partner(to, from->cokriging.partner, from->cokriging.values, err);
    mixture_clear(&mixture);
    return ok;
}

static bool keeps_most_weight(const struct unit *unit, const struct unit *older) {
    struct gp_data added = gp_data_tail(&unit->data, older->data.n);
    double kept = 0;
    for (size_t i = 0; i < older->mixture.count; i++)
        kept += form_takes(older->mixture.members[i].form, &added) ? older->mixture.members[i].weight : 0;
    return kept >= 0.5;
}

static bool needs_fit(const struct ensemble *ensemble, const struct ensemble *old, size_t group, bool refit) {
    if (group >= old->group_count)
        return true;
    if (ensemble->groups[group].data.n == old->groups[group].data.n)
        return false;
    for (size_t k = 0; k < ensemble->estimator.rows.data.p; k++)
        refit |= !keeps_most_weight(unit_of(ensemble, group, k), unit_of(old, group, k));
    return refit;
}

static bool carry_group(struct gp_call *call, struct ensemble *ensemble, const struct ensemble *old,
                        const struct columns *columns, size_t group) {
    bool ok = true;
    for (size_t k = 0; ok && k < columns->p; k++) {
        struct unit *unit = unit_of(ensemble, group, k);
        const struct unit *older = unit_of(old, group, k);
        ok = copy_unit(ensemble, unit, older, older->data.n, &call->run.error) &&
             (unit->data.n == older->data.n ||
              members_ready(call, ensemble, columns, unit,
                            unit->mixture.count == older->mixture.count ? older : NULL));
    }
    return ok;
}

/* Student's t would go on ignoring a new level. A searched group is then emptied, to be fitted again. */
static bool gives_up_group(struct ensemble *ensemble, const struct ensemble *old, size_t group) {
    size_t p = ensemble->estimator.rows.data.p;
    bool changed = false;
    if (!ensemble->spec.automatic || ensemble->groups[group].data.n == old->groups[group].data.n)
        return false;
    for (size_t k = 0; k < p; k++)
        changed |= unit_ends_in_outliers(unit_of(ensemble, group, k));
    for (size_t k = 0; changed && k < p; k++)
        unit_empty(unit_of(ensemble, group, k));
    return changed;
}

/* For an append that adds no row with every output. */
static struct gp_model *copy_described(struct gp_call *call, const struct gp_model *old) {
    struct error *err = &call->run.error;
    struct gp_spec spec;
    struct gp_data data = {0};
    struct gp_model *gp = NULL;
    if (gp_spec_copy(&spec, &old->spec, &old->data, err) &&
        gp_data_select(&data, &old->data, NULL, old->data.n, err)) {
        gp_spec_fix(&spec, old->values);
        free(spec.output_variance);
        if ((spec.output_variance = duplicate(old->output_variance, data.p * sizeof(double))) ||
            fail_memory(err))
            gp = gp_fit(call, &spec, &data);
    }
    gp_spec_clear(&spec);
    gp_data_clear(&data);
    return gp;
}

static bool carry_described(struct gp_call *call, struct ensemble *ensemble, const struct ensemble *old,
                            const struct columns *columns) {
    const struct gp_data *all = &ensemble->groups->data;
    struct gp_data complete = {0};
    bool lacking = !ensemble_is_whole(ensemble) && has_gaps(all->y, all->n * all->p);
    if (!lacking || select_complete_rows(&complete, all, &call->run.error))
        ensemble->described = lacking && complete.n == old->described->data.n
                                  ? copy_described(call, old->described)
                                  : member_gp_append(call, &old->units->plain, columns, old->described,
                                                     lacking ? &complete : all);
    gp_data_clear(&complete);
    if (ensemble->described)
        ensemble->warnings = ensemble->described->warnings;
    return ensemble->described != NULL;
}

/* Gaps go on being filled as they were, so that the old rows stay the same, unless the group is fitted again.
 */
static bool divide_anew(struct ensemble *ensemble, const struct ensemble *old,
                        const struct model_append *append, struct error *err) {
    const struct gp_data *added = &append->rows->data;
    if (ensemble_is_whole(old) && !append->refit && !has_gaps(added->x, added->n * added->d) &&
        !has_gaps(added->y, added->n))
        return ensemble_keep_whole(ensemble, old->groups->basis_rows, err);
    size_t count = max_size(append->columns->groups.count, 1);
    size_t *basis = calloc(count, sizeof *basis);
    if (!basis)
        return fail_memory(err);
    for (size_t g = 0; g < old->group_count; g++)
        basis[g] = old->groups[g].basis_rows;
    for (size_t i = 0; append->refit && i < append->rows->data.n; i++)
        basis[append->rows->groups ? append->rows->groups[i] : 0] = 0;
    bool ok = ensemble_divide(ensemble, count, basis, err);
    free(basis);
    return ok;
}

static bool append_rows(struct gp_call *call, struct ensemble *ensemble, const struct ensemble *old,
                        const struct model_append *append) {
    struct error *err = &call->run.error;
    const struct columns *columns = append->columns;
    if (!model_spec_copy(&ensemble->spec, &old->spec, &old->estimator.rows.data, err) ||
        !model_rows_join(&ensemble->estimator.rows, &ensemble->owners, &old->estimator.rows, &old->owners,
                         append->rows, err) ||
        !model_spec_check_rows(&ensemble->spec, &append->rows->data, columns, err) ||
        !divide_anew(ensemble, old, append, err))
        return false;
    bool *afresh = calloc(ensemble->group_count, sizeof *afresh);
    bool ok = afresh || fail_memory(err);
    for (size_t g = 0; ok && g < ensemble->group_count; g++) {
        afresh[g] = needs_fit(ensemble, old, g, append->refit);
        ok = afresh[g] || ((!old->described || carry_described(call, ensemble, old, columns)) &&
                           carry_group(call, ensemble, old, columns, g));
        afresh[g] = afresh[g] || (ok && gives_up_group(ensemble, old, g));
    }
    ok = ok && ensemble_fit_groups(call, ensemble, columns, afresh);
    free(afresh);
    return ok;
}

struct estimator *ensemble_append(struct gp_call *call, struct model *old,
                                  const struct model_append *append) {
    struct ensemble *ensemble = ensemble_new(old->estimator->kind, &call->run.error);
    return ensemble_finish(ensemble, ensemble && append_rows(call, ensemble, ensemble_of(old), append));
}

struct estimator *ensemble_group(struct gp_call *call, struct model *model, size_t group) {
    struct error *err = &call->run.error;
    const struct ensemble *all = ensemble_of(model);
    struct ensemble *ensemble = ensemble_new(all->estimator.kind, err);
    bool ok = ensemble && model_spec_copy(&ensemble->spec, &all->spec, &model->rows.data, err) &&
              ensemble_group_rows(all, group, &ensemble->estimator.rows.data, err) &&
              ensemble_divide(ensemble, 1, &all->groups[group].basis_rows, err);
    for (size_t k = 0; ok && k < model->columns.p; k++) {
        const struct unit *unit = unit_of(all, group, k);
        ok = (unit->mixture.count > 0 || fail(err, ERROR_UNCOMPUTABLE, "group_not_fitted", "group",
                                              "group \"%.60s\" could not be fitted, so it has no model",
                                              model->columns.groups.labels[group])) &&
             copy_unit(ensemble, &ensemble->units[k], unit, unit->data.n, err);
    }
    if (ok && model->columns.p == 1)
        ok = (ensemble->described = member_gp(call, &ensemble->units->plain, &ensemble->spec.gp,
                                              &model->columns, &ensemble->units->data)) != NULL;
    return ensemble_finish(ensemble, ok);
}
