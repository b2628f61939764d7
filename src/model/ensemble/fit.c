#include "model/ensemble/fit.h"

#include "base/util.h"
#include "gp/inference/report.h"
#include "gp/parallel.h"
#include "model/ensemble/cokriging.h"
#include "model/ensemble/rows.h"
#include "model/gaps.h"
#include "model/search/learn_member.h"
#include "model/search/noise/noise.h"
#include "table/text/words.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct fitting {
    struct ensemble *ensemble;
    struct search search;
    struct search_set *sets;
    size_t *units;        /* of each set */
    struct member *plain; /* likewise */
    struct error refusal; /* why the first set that has no model has none */
};

static bool list_sets(struct fitting *f, const bool *wanted, struct error *err) {
    size_t most = unit_count(f->ensemble), p = f->search.columns->p;
    f->sets = calloc(most, sizeof *f->sets);
    f->search.sets = calloc(most, sizeof(struct search_set *));
    f->units = calloc(most, sizeof *f->units);
    f->plain = calloc(most, sizeof *f->plain);
    if (!f->sets || !f->search.sets || !f->units || !f->plain)
        return fail_memory(err);
    enum gp_support supports[MAX_OUTPUTS];
    for (size_t k = 0; k < p; k++)
        supports[k] =
            f->ensemble->spec.automatic ? support_of_output(&f->ensemble->estimator.rows.data, k) : GP_REALS;
    for (size_t u = 0; p > 0 && u < most; u++) {
        if ((!wanted || wanted[u / p]) && f->ensemble->units[u].data.n > 0) {
            size_t i = f->search.count++;
            f->units[i] = u;
            f->sets[i].data = f->ensemble->units[u].data;
            f->sets[i].support = supports[u % p];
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
                                 : (struct model_spec){.gp = gaussian_spec(&ensemble->spec.gp)};
    struct member described = {0};
    if (!ensemble->estimator.rows.groups && (all->p == 1 || !model_spec_names_kernel(&ensemble->spec))) {
        struct gp_data complete = {0};
        bool lacking = has_gaps(all->y, all->n * all->p);
        if (!lacking || select_complete_rows(&complete, all, &f->search.call->run.error))
            ensemble->described =
                lacking && complete.n == 0
                    ? NULL
                    : learn_member(&f->search, &spec, lacking ? &complete : all, &described);
        gp_data_clear(&complete);
    }
    if (ensemble->described) {
        ensemble->warnings = ensemble->described->warnings;
        if (all->p == 1) {
            f->sets->plain_gp = ensemble->described;
            return member_copy(f->plain, &described, &f->search.call->run.error);
        }
    }
    return dev_ok(&f->search.call->run) && learn_members(&f->search, &spec, f->plain, &f->refusal);
}

/* After an append, a member may no longer take a set's rows. */
static bool is_for_set(const struct fitting *f, const struct model_spec *spec, size_t set) {
    struct member_form form = {
        .gp.likelihood = spec->gp.likelihood, .transform = spec->transform, .log_inputs = spec->log_inputs};
    return (!spec->output_given || spec->output == f->units[set] % f->search.columns->p) &&
           form_takes(&form, &f->sets[set].data);
}

/* Adds a member that the request spells out to the sets that it is for. */
static bool add_member(struct fitting *f, const struct model_spec *spec) {
    struct search some = f->search;
    some.count = 0;
    for (size_t i = 0; i < f->search.count; i++) {
        if (f->plain[i].values && is_for_set(f, spec, i))
            some.sets[some.count++] = &f->sets[i];
    }
    bool ok = add_learned_members(&some, spec, spec->weight, &f->refusal);
    for (size_t i = 0; i < f->search.count; i++)
        f->search.sets[i] = &f->sets[i];
    return ok;
}

static bool find_members(struct fitting *f) {
    const struct model_spec *spec = &f->ensemble->spec;
    for (size_t i = 0; i < f->search.count; i++) {
        f->sets[i].plain = f->plain[i].values;
        f->search.plain_form = f->plain[i].values ? f->plain[i].form : f->search.plain_form;
    }
    bool ok = !spec->automatic || noise_search(&f->search);
    for (size_t i = 0; ok && i < spec->member_count; i++)
        ok = add_member(f, &spec->members[i]);
    return ok;
}

static bool fill_unit(struct fitting *f, size_t i) {
    struct gp_call *call = f->search.call;
    struct search_set *set = &f->sets[i];
    struct unit *unit = &f->ensemble->units[f->units[i]];
    mixture_normalise(&set->mixture);
    return (set->mixture.count > 0 || !f->plain[i].values ||
            mixture_add(&set->mixture, &f->plain[i], &call->run.error)) &&
           unit_fill(unit, &set->mixture, &f->plain[i], set->summary, &call->run.error);
}

static void fit_sets(struct fitting *f) {
    bool ok = learn_plain(f) && find_members(f);
    for (size_t i = 0; i < f->search.count; i++) {
        ok = ok && fill_unit(f, i);
        mixture_clear(&f->sets[i].mixture);
        free(f->plain[i].values);
    }
}

static void ready_sets(struct fitting *f) {
    for (size_t i = 0; i < f->search.count && dev_ok(&f->search.call->run); i++)
        members_ready(f->search.call, f->ensemble, f->search.columns, &f->ensemble->units[f->units[i]], NULL);
}

/* The sets go through a step in shares, several at once. */
struct shares {
    const struct fitting *all;
    void (*step)(struct fitting *share);
    size_t size;
    struct error *refusals; /* of each */
};

static void take_step(struct gp_call *call, void *context, size_t index) {
    const struct shares *shares = context;
    size_t first = index * shares->size;
    struct fitting f = *shares->all;
    f.search.call = call;
    f.search.count = min_size(shares->size, f.search.count - first);
    f.search.sets += first;
    f.sets += first;
    f.units += first;
    f.plain += first;
    shares->step(&f);
    shares->refusals[index] = f.refusal;
}

static bool in_shares(struct fitting *f, void (*step)(struct fitting *share), size_t most) {
    struct gp_call *call = f->search.call;
    size_t size = divide_up(f->search.count, divide_up(f->search.count, most)), rows = 0;
    size_t count = divide_up(f->search.count, size);
    struct shares shares = {f, step, size, calloc(count, sizeof *shares.refusals)};
    for (size_t i = 0; i < f->search.count; i++)
        rows = max_size(rows, f->sets[i].data.n);
    bool ok =
        shares.refusals ? gp_parallel(call, count, rows, take_step, &shares) : fail_memory(&call->run.error);
    for (size_t i = 0; ok && i < count && f->refusal.kind == ERROR_NONE; i++)
        f->refusal = shares.refusals[i];
    free(shares.refusals);
    return ok;
}

/* A share's size decides which sets meet in a launch, so it does not depend on the cores. A deadline must
 * find every set with a plain model, so then there is one share. Counts and classes are mostly the host's
 * work, and go in smaller ones. Few sets have members that need making, and small shares spread those evenly.
 */
static bool fit_all(struct fitting *f) {
    enum {
        CPU_SHARE = 128,
        GPU_SHARE = 192,
        GPU_PLAIN_SHARE = 512,
        LEAST_DISCRETE_SHARE = 32,
        DISCRETE_SHARES = 8,
        READY_SHARE = 4,
        MOST_READY_SHARES = 1024
    };
    struct ensemble *ensemble = f->ensemble;
    size_t share = CPU_SHARE;
    if (dev_describe(f->search.call->run.device)->is_gpu)
        share = ensemble->spec.automatic ? GPU_SHARE : GPU_PLAIN_SHARE;
    if (f->sets->support != GP_REALS)
        share = min_size(share, max_size(LEAST_DISCRETE_SHARE, f->search.count / DISCRETE_SHARES));
    if (!ensemble->estimator.rows.groups || isfinite(f->search.deadline))
        share = f->search.count;
    gp_model_free(ensemble->described);
    ensemble->described = NULL;
    return in_shares(f, fit_sets, share) &&
           in_shares(f, ready_sets, max_size(READY_SHARE, f->search.count / MOST_READY_SHARES));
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
        return f->refusal.kind == ERROR_NONE && fail(&f->search.call->run.error, ERROR_INVALID, "empty", "y",
                                                     "an output has no value in any row; leave it out");
    }
    if (unfitted)
        warnings_add(&f->ensemble->warnings, "group_not_fitted",
                     "%zu group%s no model, and will be answered with null: %s%s%s%s", unfitted,
                     unfitted == 1 ? " has" : "s have", list.text, unfitted > NAMED ? ", ..." : "",
                     f->refusal.kind ? ". First, " : "", f->refusal.message);
    return true;
}

static bool has_warning(const struct warnings *warnings, const char *code) {
    bool found = false;
    for (size_t w = 0; w < warnings->count; w++)
        found |= strcmp(warnings->items[w].code, code) == 0;
    return found;
}

/* The plain model's default bounds say nothing of a mixture's answers. */
static void drop_plain_warnings(struct ensemble *ensemble) {
    struct warnings *warnings = &ensemble->warnings;
    const struct gp_parameter *noise = &ensemble->spec.gp.noise;
    bool drops = !model_spec_names_kernel(&ensemble->spec) && noise->min == 0 && noise->max == 0;
    size_t kept = 0;
    for (size_t w = 0; w < warnings->count; w++) {
        if (!drops || strcmp(warnings->items[w].code, "parameter_at_bound") != 0)
            warnings->items[kept++] = warnings->items[w];
    }
    warnings->count = kept;
}

/* What each unit's rows and the likelihood of its heaviest member have to say, each kind of thing once. */
static void report_members(struct ensemble *ensemble) {
    drop_plain_warnings(ensemble);
    for (size_t u = 0; u < unit_count(ensemble); u++) {
        if (!has_warning(&ensemble->warnings, "repeated_rows"))
            gp_copies_warn(&ensemble->units[u].copies,
                           &ensemble->groups[u / ensemble->estimator.rows.data.p].data, &ensemble->warnings);
        const struct gp_model *gp = ensemble->units[u].mixture.count ? ensemble->units[u].gps[0] : NULL;
        for (size_t i = 0; gp && i < gp->warnings.count; i++) {
            const struct warning *warning = &gp->warnings.items[i];
            if (gp_is_sites_warning(warning) && !has_warning(&ensemble->warnings, warning->code))
                warnings_add(&ensemble->warnings, warning->code, "%s%s",
                             unit_count(ensemble) > 1 ? "for some group or output, " : "", warning->message);
        }
    }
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
    bool ok = list_sets(&f, wanted, &call->run.error) && (f.search.count == 0 || fit_all(&f));
    for (size_t g = 0; ok && g < ensemble->group_count; g++)
        ok = (wanted && !wanted[g]) || cokriging_learn(call, ensemble, columns, g);
    ok = ok && report_unfitted(&f);
    if (ok)
        report_members(ensemble);
    void *spent[] = {f.sets, (void *)f.search.sets, f.units, f.plain};
    for (size_t i = 0; i < COUNT_OF(spent); i++)
        free(spent[i]);
    return ok;
}
