#include "model/search/learn_member.h"

#include "base/util.h"
#include "gp/batch.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

static const struct member_form *form_of(const struct search *search, const struct model_spec *spec,
                                         const struct gp_data *data) {
    struct member_form form = {.gp = spec->gp,
                               .transform = spec->transform,
                               .log_inputs = spec->log_inputs,
                               .even_months = spec->even_months};
    return form_list_add(search->forms, &form, data, &search->call->run.error);
}

/* The request's spec for the form's GP, whose `bounds` are on its own scale. Clear `to` in any case. */
static bool spec_for(const struct search *search, const struct model_spec *spec,
                     const struct member_form *form, const struct gp_data *data, struct gp_spec *to) {
    if (!gp_spec_copy(to, &spec->gp, data, &search->call->run.error))
        return false;
    for (size_t i = 0; to->bounds && i < 2 * data->d; i++)
        to->bounds[i] = form_input(form, search->columns, i / 2, to->bounds[i]);
    if (isfinite(search->deadline))
        to->optimize.max_seconds = fmax(search->deadline - clock_seconds(), DBL_MIN);
    return true;
}

struct trial {
    double power, log_likelihood; /* the second of y, Jacobian included */
    struct gp_model *gp;
};

static struct trial try_power(const struct search *search, const struct model_spec *spec,
                              const struct member_form *form, const struct gp_data *data, double power) {
    struct trial trial = {.power = power};
    struct gp_spec own = {0};
    struct gp_data seen = {0};
    if (dev_ok(&search->call->run) && spec_for(search, spec, form, data, &own) &&
        form_data(form, power, search->columns, data, &seen, &trial.log_likelihood, &search->call->run.error))
        trial.gp = gp_fit(search->call, &own, &seen);
    if (trial.gp) {
        trial.log_likelihood += trial.gp->log_marginal_likelihood;
        trial.gp->spec.optimize = spec->gp.optimize;
    }
    gp_spec_clear(&own);
    gp_data_clear(&seen);
    return trial;
}

/* Golden-section search on the profile likelihood. */
static struct trial learn_power(const struct search *search, const struct model_spec *spec,
                                const struct member_form *form, const struct gp_data *data) {
    enum { STEPS = 9 };
    static const double SHORTER_SHARE = 0.3819660112501051, USUAL_LOW = 0.01, USUAL_HIGH = 2;
    const struct gp_parameter *power = &spec->power;
    double high = power->max > 0 ? power->max : USUAL_HIGH * fmax(1, fmax(power->min, power->start));
    double low = power->min > 0 ? power->min : USUAL_LOW * fmin(1, high);
    struct trial best = try_power(search, spec, form, data,
                                  power->start > 0 ? power->start : low + SHORTER_SHARE * (high - low));
    for (size_t step = 0; best.gp && step < STEPS && clock_seconds() < search->deadline; step++) {
        bool upward = high - best.power > best.power - low;
        struct trial other = try_power(search, spec, form, data,
                                       best.power + SHORTER_SHARE * ((upward ? high : low) - best.power));
        if (!other.gp || other.log_likelihood > best.log_likelihood) {
            struct trial better = other;
            other = best;
            best = better;
        }
        *(other.power > best.power ? &high : &low) = other.power;
        gp_model_free(other.gp);
    }
    return best;
}

static bool learns_power(const struct model_spec *spec) {
    return spec->transform == TRANSFORM_BOX_COX && !spec->power.fixed;
}

struct gp_model *learn_member(const struct search *search, const struct model_spec *spec,
                              const struct gp_data *data, struct member *out) {
    const struct member_form *form = form_of(search, spec, data);
    if (!form)
        return NULL;
    struct trial trial = learns_power(spec) ? learn_power(search, spec, form, data)
                                            : try_power(search, spec, form, data, spec->power.value);
    if (trial.gp)
        *out = (struct member){form, 1, trial.power, trial.gp->values};
    return trial.gp;
}

static bool take_given(const struct model_spec *spec, const struct member_form *form, struct member *out,
                       struct error *err) {
    size_t count = gp_spec_parameter_count(&spec->gp);
    *out = (struct member){form, 1, spec->power.value, new_doubles(count)};
    for (size_t i = 0; out->values && i < count; i++)
        out->values[i] = gp_spec_parameter(&spec->gp, i)->value;
    return out->values || fail_memory(err);
}

static bool learn_alone(const struct search *search, const struct model_spec *spec,
                        const struct gp_data *data, struct member *out, struct error *refusal) {
    struct error *err = &search->call->run.error;
    struct member learned;
    struct gp_model *gp = learn_member(search, spec, data, &learned);
    if (gp) {
        member_copy(out, &learned, err);
    } else if (err->kind == ERROR_UNCOMPUTABLE) {
        *refusal = refusal->kind == ERROR_NONE ? *err : *refusal;
        *err = (struct error){0};
    }
    gp_model_free(gp);
    return dev_ok(&search->call->run);
}

/* Learns the sets that a batch takes. One that it cannot learn is left for a fit of its own, which says why.
 */
static bool learn_together(const struct search *search, const struct model_spec *spec,
                           const struct member_form *form, struct member *out) {
    struct dev_run *run = &search->call->run;
    size_t width = gp_spec_parameter_count(&spec->gp), count = 0;
    struct gp_data *sets = calloc(search->count, sizeof *sets);
    size_t *places = calloc(search->count, sizeof *places);
    double *values = dev_host_doubles(run, search->count * width);
    bool *done = calloc(search->count, sizeof *done);
    struct gp_spec own = {0};
    bool ok = values && ((sets && places && done) || fail_memory(&run->error)) &&
              spec_for(search, spec, form, &search->sets[0]->data, &own);
    for (size_t i = 0; ok && i < search->count; i++) {
        const struct gp_data *data = &search->sets[i]->data;
        if (gp_batch_kind_for(&own, data->n, data->d)) {
            places[count] = i;
            ok = form_data(form, spec->power.value, search->columns, data, &sets[count++], NULL, &run->error);
        }
    }
    ok = ok && (count == 0 || gp_batch_learn(search->call, &own, sets, count, search->deadline,
                                             &(struct gp_learned){.values = values, .done = done}));
    for (size_t i = 0; i < count; i++) {
        if (ok && done[i])
            ok = member_copy(&out[places[i]],
                             &(struct member){form, 1, spec->power.value, values + i * width}, &run->error);
        gp_data_clear(&sets[i]);
    }
    gp_spec_clear(&own);
    free(sets);
    free(places);
    free(done);
    free(values);
    return ok;
}

bool learn_members(const struct search *search, const struct model_spec *spec, struct member *out,
                   struct error *refusal) {
    const struct member_form *form = form_of(search, spec, &search->sets[0]->data);
    /* Without noise, only a fit of its own finds the rows that conflict. */
    bool together = !learns_power(spec) && spec_allows_batches(&spec->gp) &&
                    !(spec->gp.noise.fixed && spec->gp.noise.value == 0 && !search->sets[0]->data.noise);
    bool given =
        together && !gp_spec_learns(&spec->gp) && gp_mean_terms(spec->gp.mean, search->columns->d) <= 1;
    bool ok = form && (given || !together || search->count == 1 || learn_together(search, spec, form, out));
    for (size_t i = 0; ok && i < search->count; i++) {
        if (given)
            ok = take_given(spec, form, &out[i], &search->call->run.error);
        else if (!out[i].values)
            ok = learn_alone(search, spec, &search->sets[i]->data, &out[i], refusal);
    }
    return ok;
}

bool add_learned_members(const struct search *search, const struct model_spec *spec, double weight,
                         struct error *refusal) {
    struct error *err = &search->call->run.error;
    struct member *learned = calloc(search->count + 1, sizeof *learned);
    bool ok = (learned || fail_memory(err)) &&
              (search->count == 0 || learn_members(search, spec, learned, refusal));
    for (size_t i = 0; learned && i < search->count; i++) {
        learned[i].weight = weight;
        ok = ok && (!learned[i].values || mixture_add(&search->sets[i]->mixture, &learned[i], err));
        free(learned[i].values);
    }
    free(learned);
    return ok;
}
