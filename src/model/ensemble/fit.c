#include "model/ensemble/fit.h"

#include "base/util.h"
#include "model/ensemble/members.h"
#include "model/search/automatic.h"
#include "model/search/learn_member.h"
#include "table/text/words.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

struct fitting {
    struct ensemble *ensemble;
    struct search search;
    struct search_set *sets;
    size_t *units;          /* of each set */
    struct member *plain;   /* likewise */
    struct member *learned; /* likewise: room for one more */
    struct error refusal;   /* why the first set that has no model has none */
};

static bool list_sets(struct fitting *f, const bool *wanted, struct error *err) {
    size_t most = unit_count(f->ensemble), p = f->search.columns->p;
    f->sets = calloc(most, sizeof *f->sets);
    f->search.sets = calloc(most, sizeof(struct search_set *));
    f->units = calloc(most, sizeof *f->units);
    f->plain = calloc(most, sizeof *f->plain);
    f->learned = calloc(most, sizeof *f->learned);
    if (!f->sets || !f->search.sets || !f->units || !f->plain || !f->learned)
        return fail_memory(err);
    for (size_t u = 0; u < most; u++) {
        if ((!wanted || wanted[u / p]) && f->ensemble->units[u].data.n > 0) {
            size_t i = f->search.count++;
            f->units[i] = u;
            f->sets[i].data = f->ensemble->units[u].data;
            f->search.sets[i] = &f->sets[i];
        }
    }
    return true;
}

/* With a named kernel, the one member stands for the plain model. Several outputs share the plain model that
 * is described, as they do with a named kernel, but each has one of its own to start its search from. */
static bool learn_plain(struct fitting *f) {
    struct ensemble *ensemble = f->ensemble;
    const struct gp_data *all = &ensemble->groups[0].data;
    struct model_spec spec = model_spec_names_kernel(&ensemble->spec)
                                 ? ensemble->spec
                                 : (struct model_spec){.gp = ensemble->spec.gp};
    struct member described;
    if (!ensemble->estimator.rows.groups && (all->p == 1 || !model_spec_names_kernel(&ensemble->spec))) {
        if (!(ensemble->described = learn_member(&f->search, &spec, all, &described)))
            return false;
        ensemble->warnings = ensemble->described->warnings;
        if (all->p == 1)
            return member_copy(f->plain, &described, &f->search.call->run.error);
    }
    return learn_members(&f->search, &spec, f->plain, &f->refusal);
}

/* Adds the member that `spec` spells out to the sets that `takes` it. */
static bool add_member(struct fitting *f, const struct model_spec *spec, double weight,
                       bool (*takes)(const struct fitting *f, const struct model_spec *spec, size_t set)) {
    struct search some = f->search;
    some.count = 0;
    for (size_t i = 0; i < f->search.count; i++) {
        if (f->plain[i].values && takes(f, spec, i))
            some.sets[some.count++] = &f->sets[i];
    }
    bool ok = some.count == 0 || learn_members(&some, spec, f->learned, &f->refusal);
    for (size_t i = 0; i < some.count; i++) {
        f->learned[i].weight = weight;
        ok = ok && (!f->learned[i].values ||
                    mixture_add(&some.sets[i]->mixture, &f->learned[i], &some.call->run.error));
        free(f->learned[i].values);
        f->learned[i] = (struct member){0};
    }
    for (size_t i = 0; i < f->search.count; i++)
        f->search.sets[i] = &f->sets[i];
    return ok;
}

/* After an append, a member may no longer take a set's rows. */
static bool is_for_set(const struct fitting *f, const struct model_spec *spec, size_t set) {
    struct member_form form = {
        .gp.likelihood = spec->gp.likelihood, .transform = spec->transform, .log_inputs = spec->log_inputs};
    return (!spec->output_given || spec->output == f->units[set] % f->search.columns->p) &&
           form_takes(&form, &f->sets[set].data);
}

static bool has_no_members(const struct fitting *f, const struct model_spec *spec, size_t set) {
    (void)spec;
    return f->sets[set].mixture.count == 0;
}

static bool find_members(struct fitting *f) {
    const struct model_spec *spec = &f->ensemble->spec;
    for (size_t i = 0; i < f->search.count; i++) {
        f->sets[i].plain = f->plain[i].values;
        f->search.plain_form = f->plain[i].values ? f->plain[i].form : f->search.plain_form;
    }
    bool ok = !spec->automatic || spec->gp.likelihood != GP_GAUSSIAN || automatic_search(&f->search);
    for (size_t i = 0; ok && i < spec->member_count; i++)
        ok = add_member(f, &spec->members[i], spec->members[i].weight, is_for_set);
    if (ok && spec->automatic && (spec->transform != TRANSFORM_NONE || spec->log_inputs))
        ok = add_member(f, spec, 1, has_no_members);
    return ok;
}

static bool fill_unit(struct fitting *f, size_t i) {
    struct gp_call *call = f->search.call;
    struct search_set *set = &f->sets[i];
    struct unit *unit = &f->ensemble->units[f->units[i]];
    mixture_normalise(&set->mixture);
    return (set->mixture.count > 0 || !f->plain[i].values ||
            mixture_add(&set->mixture, &f->plain[i], &call->run.error)) &&
           unit_fill(unit, &set->mixture, &f->plain[i], set->summary, &call->run.error) &&
           members_ready(call, f->ensemble, f->search.columns, unit, NULL);
}

static bool report_unfitted(struct fitting *f) {
    enum { NAMED = 5 };
    const struct columns *columns = f->search.columns;
    struct phrase list = {""};
    size_t unfitted = 0;
    for (size_t g = 0; g < f->ensemble->group_count; g++) {
        bool fitted = true;
        for (size_t k = 0; k < columns->p; k++)
            fitted &= unit_of(f->ensemble, g, k)->mixture.count > 0;
        if (!fitted && unfitted++ < NAMED && columns->groups.count)
            list = phrase("%s%s\"%.20s\"", list.text, unfitted > 1 ? ", " : "", columns->groups.labels[g]);
    }
    if (unfitted == f->ensemble->group_count) {
        f->search.call->run.error = f->refusal;
        return false;
    }
    if (unfitted)
        warnings_add(&f->ensemble->warnings, "group_not_fitted",
                     "%zu group%s no model, and will be answered with null: %s%s%s%s", unfitted,
                     unfitted == 1 ? " has" : "s have", list.text, unfitted > NAMED ? ", ..." : "",
                     f->refusal.kind ? ". First, " : "", f->refusal.message);
    return true;
}

bool ensemble_fit_groups(struct gp_call *call, struct ensemble *ensemble, const struct columns *columns,
                         const bool *wanted) {
    double limit = ensemble->spec.gp.optimize.max_seconds;
    struct fitting f = {.ensemble = ensemble,
                        .search = {.call = call,
                                   .spec = &ensemble->spec,
                                   .columns = columns,
                                   .forms = &ensemble->forms,
                                   .deadline = limit > 0 ? clock_seconds() + limit : INFINITY}};
    bool ok = list_sets(&f, wanted, &call->run.error) &&
              (f.search.count == 0 || (learn_plain(&f) && find_members(&f)));
    for (size_t i = 0; i < f.search.count; i++) {
        ok = ok && fill_unit(&f, i);
        mixture_clear(&f.sets[i].mixture);
        free(f.plain[i].values);
    }
    ok = ok && report_unfitted(&f);
    void *spent[] = {f.sets, (void *)f.search.sets, f.units, f.plain, f.learned};
    for (size_t i = 0; i < COUNT_OF(spent); i++)
        free(spent[i]);
    return ok;
}
