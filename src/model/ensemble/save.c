/* Stored files hold these tags and names. */
#include "model/ensemble/save.h"

#include "base/util.h"
#include "gp/save.h"
#include "model/ensemble/rows.h"
#include "model/gaps.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static void spec_fields(struct codec *codec, struct model_spec *spec, const struct gp_data *data,
                        bool is_member) {
    gp_spec_fields(codec, "gp", &spec->gp, data->d, data->p);
    codec_flag(codec, "mean_given", &spec->mean_given);
    codec_flag(codec, "likelihood_given", &spec->likelihood_given);
    codec_flag(codec, "transform_given", &spec->transform_given);
    CODEC_ENUM(codec, "transform", spec->transform, transform_names, TRANSFORM_TYPES);
    gp_parameter_fields(codec, "power", &spec->power);
    codec_flags(codec, "log_inputs", &spec->log_inputs, data->d);
    if (is_member) {
        codec_double(codec, "weight", &spec->weight);
        codec_require(codec, spec->weight > 0 && isfinite(spec->weight));
        codec_flag(codec, "partner_given", &spec->partner_given);
        codec_size(codec, "partner", &spec->partner, data->p - 1);
        codec_flag(codec, "output_given", &spec->output_given);
        codec_size(codec, "output", &spec->output, data->p - 1);
        codec_flag(codec, "even_months", &spec->even_months);
        return;
    }
    codec_flag(codec, "automatic", &spec->automatic);
    CODEC_BEGIN_ARRAY(codec, "members", spec->members, spec->member_count, MAX_MEMBERS);
    for (size_t i = 0; i < spec->member_count; i++) {
        codec_begin_item(codec);
        spec_fields(codec, &spec->members[i], data, true);
        codec_end(codec);
    }
    codec_end(codec);
}

static void form_fields(struct codec *codec, struct member_form *form, const struct gp_data *data) {
    codec_begin_item(codec);
    gp_spec_fields(codec, "gp", &form->gp, data->d, data->p);
    CODEC_ENUM(codec, "transform", form->transform, transform_names, TRANSFORM_TYPES);
    codec_flags(codec, "log_inputs", &form->log_inputs, data->d);
    codec_flag(codec, "even_months", &form->even_months);
    codec_end(codec);
}

/* A unit's members, and then its plain model, lie in one array: each as these numbers, followed by its
 * values. */
enum { FORM, WEIGHT, POWER, VALUES };

struct stored_unit {
    size_t count;
    double *numbers;
    char *summary;
    size_t outlier_count, *outliers;
    size_t partner;
    double *cokriging;
};

static void unit_fields(struct codec *codec, struct stored_unit *unit, size_t d) {
    codec_begin_item(codec);
    codec_size(codec, "count", &unit->count, UINT32_MAX);
    codec_doubles(codec, "members", &unit->numbers, unit->count);
    codec_require(codec, unit->numbers || unit->count == 0);
    codec_heap_text(codec, "summary", &unit->summary);
    codec_size(codec, "outlier_count", &unit->outlier_count, UINT32_MAX);
    codec_sizes(codec, "outliers", &unit->outliers, unit->outlier_count, INT64_MAX);
    codec_require(codec, unit->outliers || unit->outlier_count == 0);
    codec_size(codec, "partner", &unit->partner, MAX_OUTPUTS);
    codec_doubles(codec, "cokriging", &unit->cokriging, d + COKRIGING_VALUES);
    codec_end(codec);
}

static void save_unit(struct codec *codec, const struct unit *unit) {
    struct stored_unit stored = {.summary = unit->summary,
                                 .outlier_count = unit->outlier_count,
                                 .outliers = unit->outliers,
                                 .partner = unit->cokriging.partner,
                                 .cokriging = unit->cokriging.values};
    size_t members = unit->mixture.count ? unit->mixture.count + 1 : 0;
    for (size_t i = 0; i < members; i++)
        stored.count += VALUES + member_value_count(unit_member(unit, i));
    double *next = stored.numbers = members ? new_doubles(stored.count) : NULL;
    if (members && !next) {
        codec->state = CODEC_NO_MEMORY;
        return;
    }
    for (size_t i = 0; i < members; i++) {
        const struct member *member = unit_member(unit, i);
        next[FORM] = (double)member->form->index;
        next[WEIGHT] = member->weight;
        next[POWER] = member->power;
        next = mempcpy(next + VALUES, member->values, member_value_count(member) * sizeof *next);
    }
    unit_fields(codec, &stored, unit->data.d);
    free(stored.numbers);
}

void ensemble_save(struct codec *codec, const struct model *model) {
    struct ensemble *ensemble = ensemble_of(model);
    const struct gp_data *data = &model->rows.data;
    size_t *basis = calloc(ensemble->group_count, sizeof *basis);
    if (!basis) {
        codec->state = CODEC_NO_MEMORY;
        return;
    }
    for (size_t g = 0; g < ensemble->group_count; g++)
        basis[g] = ensemble->groups[g].basis_rows;
    codec_begin(codec, "ensemble");
    spec_fields(codec, &ensemble->spec, data, false);
    codec_sizes(codec, "basis_rows", &basis, ensemble->group_count, data->n);
    free(basis);
    codec_begin_list(codec, "forms", ensemble->forms.count, UINT32_MAX);
    for (size_t f = 0; f < ensemble->forms.count; f++)
        form_fields(codec, ensemble->forms.forms[f], data);
    codec_end(codec);
    codec_begin_list(codec, "units", unit_count(ensemble), unit_count(ensemble));
    for (size_t u = 0; u < unit_count(ensemble); u++)
        save_unit(codec, &ensemble->units[u]);
    codec_end(codec);
    if (ensemble->described)
        gp_model_save(codec, "described", ensemble->described);
    codec_warnings(codec, "warnings", &ensemble->warnings);
    codec_end(codec);
}

static bool load_forms(struct codec *codec, struct ensemble *ensemble, struct error *err) {
    const struct gp_data *data = &ensemble->estimator.rows.data;
    struct gp_data one_row = *data; /* Completing a form must not cost a pass over all the rows. */
    one_row.n = 1;
    size_t count = codec_begin_list(codec, "forms", 0, UINT32_MAX);
    bool ok = true;
    for (size_t f = 0; ok && f < count; f++) {
        struct member_form form = {0};
        form_fields(codec, &form, data);
        ok = codec_check(codec, err) && gp_spec_complete(&form.gp, &one_row, err) &&
             form_list_restore(&ensemble->forms, &form, data, err);
        gp_spec_clear(&form.gp);
        free(form.log_inputs);
    }
    codec_end(codec);
    return ok && codec_check(codec, err);
}

/* The member at the start of `left` numbers, if it is one that a fit of `data` could give. */
static bool read_member(const struct form_list *forms, const struct gp_data *data, double *numbers,
                        size_t left, struct member *out) {
    if (left < VALUES || !(numbers[FORM] >= 0 && numbers[FORM] < (double)forms->count))
        return false;
    const struct member_form *form = forms->forms[(size_t)numbers[FORM]];
    bool is_checked = form == out->form;
    *out = (struct member){form, numbers[WEIGHT], numbers[POWER], numbers + VALUES};
    bool ok = member_value_count(out) <= left - VALUES && out->weight >= 0 && out->weight <= 1 &&
              (form->transform != TRANSFORM_BOX_COX || (out->power > 0 && isfinite(out->power))) &&
              (is_checked || form_takes(form, data));
    for (size_t i = 0; ok && i < member_value_count(out); i++)
        ok = isfinite(out->values[i]) &&
             (out->values[i] > 0 || i < gp_kernel_parameter_count(&form->gp.kernel) ||
              gp_likelihood_kinds[form->gp.likelihood]->conjugate);
    return ok;
}

static bool load_unit(struct codec *codec, const struct ensemble *ensemble, struct unit *unit,
                      struct error *err) {
    struct stored_unit stored = {0};
    struct mixture mixture = {0};
    struct member member = {0};
    unit_fields(codec, &stored, unit->data.d);
    bool ok = codec_check(codec, err);
    for (size_t at = 0; ok && at < stored.count;) {
        codec_require(codec,
                      unit->data.n > 0 && read_member(&ensemble->forms, &unit->data, stored.numbers + at,
                                                      stored.count - at, &member));
        if (!(ok = codec_check(codec, err)))
            break;
        at += VALUES + member_value_count(&member);
        codec_require(codec, at < stored.count ? member.weight > 0 && mixture.count < MAX_MEMBERS
                                               : mixture.count > 0);
        ok = codec_check(codec, err) && (at == stored.count || mixture_add(&mixture, &member, err));
    }
    mixture_normalise(&mixture);
    ok = ok && unit_fill(unit, &mixture, &member, stored.summary, err) &&
         unit_set_outliers(unit, stored.outliers, stored.outlier_count, err) &&
         unit_set_partner(unit, stored.partner, stored.cokriging, err);
    mixture_clear(&mixture);
    free(stored.numbers);
    free(stored.summary);
    free(stored.outliers);
    free(stored.cokriging);
    return ok;
}

static bool is_well_partnered(const struct ensemble *ensemble, size_t u) {
    const struct unit *unit = &ensemble->units[u];
    size_t p = ensemble->estimator.rows.data.p, partner = unit->cokriging.partner;
    if (!unit->cokriging.values)
        return true;
    const struct member_form *plain = unit->plain.form;
    return partner < p && unit_of(ensemble, u / p, partner)->mixture.count > 0 && unit->mixture.count > 0 &&
           plain->gp.likelihood == GP_GAUSSIAN && plain->transform == TRANSFORM_NONE && !plain->log_inputs;
}

static bool load_units(struct codec *codec, struct ensemble *ensemble, struct error *err) {
    size_t count = unit_count(ensemble);
    codec_require(codec, codec_begin_list(codec, "units", 0, count) == count);
    bool ok = codec_check(codec, err);
    for (size_t u = 0; ok && u < count; u++)
        ok = load_unit(codec, ensemble, &ensemble->units[u], err);
    for (size_t u = 0; ok && u < count; u++)
        codec_require(codec, is_well_partnered(ensemble, u));
    codec_end(codec);
    return ok;
}

static bool load_described(struct codec *codec, struct ensemble *ensemble, const struct columns *columns,
                           struct error *err) {
    const struct member *plain = &ensemble->units->plain;
    if (!codec_has(codec, "described", false))
        return true;
    struct gp_data seen = {0}, complete = {0};
    const struct gp_data *all = &ensemble->groups->data;
    bool lacking = has_gaps(all->y, all->n * all->p);
    codec_require(codec, !ensemble->estimator.rows.groups && plain->values);
    if (codec_check(codec, err) && (!lacking || select_complete_rows(&complete, all, err)) &&
        form_data(plain->form, plain->power, columns, lacking ? &complete : all, &seen, NULL, err))
        ensemble->described = gp_model_load(codec, "described", &seen, err);
    gp_data_clear(&seen);
    gp_data_clear(&complete);
    if (ensemble->described)
        codec_require(codec,
                      gp_spec_parameter_count(&ensemble->described->spec) == member_value_count(plain));
    return ensemble->described != NULL;
}

static bool load_groups(struct codec *codec, struct ensemble *ensemble, const struct columns *columns,
                        struct error *err) {
    size_t *basis = NULL, count = max_size(columns->groups.count, 1);
    codec_sizes(codec, "basis_rows", &basis, count, ensemble->estimator.rows.data.n);
    bool ok = codec_check(codec, err) && ensemble_divide(ensemble, count, basis, err);
    free(basis);
    for (size_t u = 0; ok && u < unit_count(ensemble); u++)
        ok = gp_data_check(&ensemble->units[u].data, err);
    return ok;
}

bool ensemble_load(struct codec *codec, struct ensemble *ensemble, const struct columns *columns,
                   struct error *err) {
    codec_begin(codec, "ensemble");
    spec_fields(codec, &ensemble->spec, &ensemble->estimator.rows.data, false);
    bool ok = codec_check(codec, err) &&
              model_spec_restore(&ensemble->spec, &ensemble->estimator.rows.data, err) &&
              load_groups(codec, ensemble, columns, err) && load_forms(codec, ensemble, err) &&
              load_units(codec, ensemble, err) && load_described(codec, ensemble, columns, err);
    codec_warnings(codec, "warnings", &ensemble->warnings);
    codec_end(codec);
    return ok && codec_check(codec, err);
}
