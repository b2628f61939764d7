#include "model/ensemble/describe.h"

#include "model/ensemble/outliers.h"
#include "model/gp_describe.h"
#include "table/text/buffer.h"
#include "table/text/words.h"

#include <stdlib.h>

static json_t *describe_transform(struct transform transform) {
    const char *name = transform_names[transform.type];
    return transform.type == TRANSFORM_BOX_COX
               ? json_pack("{ss so}", "type", name, "power", json_finite(transform.power))
               : json_string(name);
}

static void put_scales(json_t **out, const struct member *member, size_t d) {
    json_put(out, "transform", describe_transform(member_transform(member)));
    json_put(out, "log_inputs", describe_log_inputs(member->form, d));
}

static json_t *describe_members(const struct model *model) {
    const struct columns *columns = &model->columns;
    json_t *list = json_array();
    for (size_t k = 0; k < columns->p; k++) {
        const struct unit *unit = unit_of(ensemble_of(model), 0, k);
        const struct mixture *mixture = &unit->mixture;
        for (const struct member *member = mixture->members; member < mixture->members + mixture->count;
             member++) {
            json_t *out = json_pack("{so}", "weight", json_finite(member->weight));
            if (columns->p > 1)
                json_put(&out, "output", json_count(k));
            if (unit->cokriging.values)
                json_put(&out, "partner", json_count(unit->cokriging.partner));
            gp_spec_describe(&out, &member->form->gp, member->values);
            put_scales(&out, member, columns->d);
            if (member->form->even_months)
                json_put(&out, "even_months", json_true());
            json_push(&list, out);
        }
    }
    return list;
}

static const char *summary_of(const struct ensemble *ensemble, const struct unit *unit) {
    return unit->summary                 ? unit->summary
           : ensemble->spec.member_count ? "The members that the request gave"
           : ensemble->spec.automatic    ? "A Mat\u00e9rn-3/2 kernel; the search found nothing better"
                                         : "The kernel that the request named";
}

static json_t *describe_summary(const struct model *model) {
    const struct ensemble *ensemble = ensemble_of(model);
    const struct columns *columns = &model->columns;
    if (model->rows.groups)
        return json_text(phrase("%zu group%s a model of its own.", ensemble->group_count,
                                ensemble->group_count == 1 ? ", with" : "s, each with")
                             .text);
    struct buffer text = {0};
    for (size_t k = 0; k < columns->p; k++) {
        if (columns->p > 1) {
            buffer_text(&text, k ? " " : "");
            buffer_text(&text, columns->targets ? columns->targets[k] : phrase("Output %zu", k).text);
            buffer_text(&text, ": ");
        }
        const struct unit *unit = unit_of(ensemble, 0, k);
        buffer_text(&text, unit->cokriging.values ? "A multiple of " : summary_of(ensemble, unit));
        if (unit->cokriging.values) {
            size_t partner = unit->cokriging.partner;
            buffer_text(&text,
                        columns->targets ? columns->targets[partner] : phrase("output %zu", partner).text);
            buffer_text(&text, ", which has rows that it lacks, plus a smooth part of its own");
        } else if (unit->outlier_count)
            buffer_text(&text, phrase("; %s", outliers_phrase(unit).text).text);
        buffer_text(&text, ".");
    }
    buffer_add(&text, "", 1);
    json_t *summary = text.failed ? NULL : json_text(text.bytes);
    free(text.bytes);
    return summary;
}

/* A named kernel's likelihood is of y in its own units, so it has the transform's Jacobian. */
static void put_named(json_t **out, const struct model *model) {
    const struct ensemble *ensemble = ensemble_of(model);
    const struct unit *unit = ensemble->units;
    double likelihood = ensemble->described->log_marginal_likelihood;
    for (size_t i = 0; i < unit->data.n; i++)
        likelihood += transform_log_slope(member_transform(&unit->plain), unit->data.y[i]);
    json_put(out, "log_marginal_likelihood", json_finite(likelihood));
    put_scales(out, &unit->plain, model->columns.d);
}

/* Classes with labels are described with the columns. */
static bool has_numbered_classes(const struct model *model) {
    const struct mixture *mixture = &ensemble_of(model)->units->mixture;
    return model->columns.p == 1 && model->columns.classes.count == 0 && mixture->count &&
           mixture->members->form->gp.likelihood == GP_BERNOULLI;
}

void ensemble_describe(const struct model *model, json_t **out) {
    const struct ensemble *ensemble = ensemble_of(model);
    if (ensemble->described)
        gp_describe(out, ensemble->described, &model->columns);
    else
        json_put(out, "method", json_string(gp_method_names[ensemble_method(ensemble)]));
    if (!model_spec_names_kernel(&ensemble->spec) || ensemble->spec.gp.likelihood == GP_STUDENT_T)
        json_put(out, "outliers", describe_outliers(ensemble));
    if (has_numbered_classes(model))
        json_put(out, "classes", json_pack("[ii]", 0, 1));
    if (ensemble->described && model_spec_names_kernel(&ensemble->spec)) {
        put_named(out, model);
        return;
    }
    json_put(out, "summary", describe_summary(model));
    if (!model->rows.groups)
        json_put(out, "members", describe_members(model));
}
