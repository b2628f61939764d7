#include "model/ensemble/cokriging.h"

#include "base/random.h"
#include "base/util.h"
#include "model/predictive.h"

#include <stdlib.h>
#include <string.h>

enum { FEWEST_ROWS = 4, MOST_OUTPUTS = 32 };

/* Nats of left-out density that the partner may lose. Left-out rows have close neighbours, so they understate
 * what it gains in a gap. */
static const double HEAD_START = 1, HEAD_START_A_ROW = 0.02;
/* A partner is tried from this correlation with the output, and kept where its multiple explains this much.
 */
static const double LEAST_CORRELATION = 0.3, LEAST_SHARE = 0.1;

/* The member that speaks for a partner: on the data's own scales, and so able to read any point. */
static size_t speaker(const struct unit *partner) {
    size_t index = 0;
    for (; index < partner->mixture.count; index++) {
        const struct member_form *form = partner->mixture.members[index].form;
        if (form->transform == TRANSFORM_NONE && !form->log_inputs &&
            gp_support_of(form->gp.likelihood) == GP_REALS)
            break;
    }
    return index;
}

struct context {
    struct gp_call *call;
    const struct ensemble *ensemble;
    const struct columns *columns;
    struct unit *unit;
};

static struct unit *partner_of(const struct context *c, size_t output) {
    size_t p = c->columns->p;
    return &c->ensemble->units[(size_t)(c->unit - c->ensemble->units) / p * p + output];
}

/* Clear `out` in any case. */
static bool ask_partner(const struct context *c, size_t output, const struct gp_query *wanted, size_t m,
                        const double *x, struct gp_prediction *out) {
    struct unit *partner = partner_of(c, output);
    struct subquery subquery = unit_subquery(partner, speaker(partner), m, x);
    bool ok = members_ask(c->call, c->ensemble, c->columns, wanted, &subquery, 1);
    *out = subquery.answer;
    return ok;
}

/* The points with one more input, on the heap. */
static double *widen(struct dev_run *run, const double *x, size_t m, size_t d, const double *more) {
    double *wide = dev_host_room(run, m * (d + 1));
    for (size_t i = 0; wide && i < m; i++) {
        memcpy(wide + i * (d + 1), x + i * d, d * sizeof *x);
        wide[i * (d + 1) + d] = more[i];
    }
    return wide;
}

static bool make_spec(struct gp_spec *spec, const struct gp_spec *request, size_t d, struct error *err) {
    *spec = (struct gp_spec){.kernel = {.input_count = d, .inputs = calloc(d, sizeof(size_t))},
                             .mean = GP_MEAN_LINEAR,
                             .mean_input_count = 1,
                             .mean_inputs = duplicate(&d, sizeof d),
                             .levels = calloc(d + 1, sizeof(size_t))};
    if (!spec->kernel.inputs || !spec->mean_inputs || !spec->levels)
        return fail_memory(err);
    for (size_t j = 0; j < d; j++) {
        spec->kernel.inputs[j] = j;
        spec->levels[j] = request->levels ? request->levels[j] : 0;
    }
    spec_take_method(spec, request);
    return true;
}

/* With the partner's `means` at the unit's rows. NULL `values` are learned. */
static struct gp_model *fit(const struct context *c, const double *means, const double *values) {
    struct dev_run *run = &c->call->run;
    const struct gp_data *own = &c->unit->data;
    struct gp_data data = {.n = own->n,
                           .d = own->d + 1,
                           .p = 1,
                           .x = widen(run, own->x, own->n, own->d, means),
                           .y = duplicate(own->y, own->n * sizeof(double))};
    struct gp_spec spec;
    bool ok = make_spec(&spec, &c->ensemble->spec.gp, own->d, &run->error) && data.x &&
              (data.y || fail_memory(&run->error)) && gp_spec_complete(&spec, &data, &run->error);
    if (ok && values)
        gp_spec_fix(&spec, values);
    struct gp_model *gp = ok ? gp_fit(c->call, &spec, &data) : NULL;
    gp_spec_clear(&spec);
    gp_data_clear(&data);
    return gp;
}

static double multiple_of(const struct gp_model *gp) {
    return gp->mean_coefficients[gp->data.d];
}

/* The covariance of two columns, times their length. */
static double co_spread(const double *a, const double *b, size_t n) {
    double mean_a = 0, mean_b = 0, sum = 0;
    for (size_t i = 0; i < n; i++) {
        double gap = a[i] - mean_a;
        mean_a += gap / (double)(i + 1);
        mean_b += (b[i] - mean_b) / (double)(i + 1);
        sum += gap * (b[i] - mean_b);
    }
    return sum;
}

static bool has_more_rows(const struct context *c, const struct gp_data *all, size_t output, size_t other) {
    bool more = false;
    for (size_t i = 0; !more && i < all->n; i++)
        more = isnan(all->y[i * all->p + output]) && !isnan(all->y[i * all->p + other]);
    return more && partner_of(c, other)->mixture.count > 0;
}

/* The other output whose function goes most with this one, or p. `means` gets its answer at the unit's rows.
 */
static size_t choose_partner(const struct context *c, const struct gp_data *all, size_t output,
                             struct gp_prediction *means) {
    const struct gp_data *own = &c->unit->data;
    size_t best = all->p;
    double strongest = LEAST_CORRELATION;
    for (size_t other = 0; other < all->p && dev_ok(&c->call->run); other++) {
        struct gp_prediction answer = {0};
        if (has_more_rows(c, all, output, other) &&
            ask_partner(c, other, &(struct gp_query){0}, own->n, own->x, &answer)) {
            double strength = fabs(co_spread(own->y, answer.mean, own->n)) /
                              sqrt(co_spread(own->y, own->y, own->n)) /
                              sqrt(co_spread(answer.mean, answer.mean, own->n));
            if (strength > strongest && isfinite(strength)) {
                struct gp_prediction beaten = *means;
                *means = answer;
                answer = beaten;
                strongest = strength;
                best = other;
            }
        }
        gp_prediction_clear(&answer);
    }
    return best;
}

static bool is_better(const struct context *c, struct gp_model *gp, const double *means) {
    const struct gp_data *own = &c->unit->data;
    struct subquery alone = unit_subquery(c->unit, 0, own->n, NULL);
    struct gp_loo loo = {0};
    bool ok =
        gp_leave_one_out(c->call, gp, &loo) && members_ask(c->call, c->ensemble, c->columns, NULL, &alone, 1);
    double gain = ok ? HEAD_START + (HEAD_START_A_ROW - loo.nlpd[0]) * (double)own->n : 0;
    for (size_t i = 0; ok && i < own->n; i++) {
        struct predictive predictive =
            predictive_of(alone.member, latent_held_out(alone.member, &alone.answer, own, i), true);
        gain -= component_log_density(&predictive.observed, own->y[i]);
    }
    gp_loo_clear(&loo);
    gp_prediction_clear(&alone.answer);
    return ok && gain > 0 &&
           multiple_of(gp) * multiple_of(gp) * co_spread(means, means, own->n) >
               LEAST_SHARE * co_spread(own->y, own->y, own->n);
}

/* Or p. */
static size_t given_partner(const struct model_spec *spec, size_t output, size_t p) {
    for (const struct model_spec *member = spec->members; member < spec->members + spec->member_count;
         member++) {
        if (member->partner_given && member->output == output)
            return member->partner;
    }
    return p;
}

static void learn_unit(const struct context *c, const struct gp_data *all, size_t output) {
    struct error *err = &c->call->run.error;
    struct gp_prediction means = {0};
    const struct model_spec *spec = &c->ensemble->spec;
    size_t partner =
        spec->member_count ? given_partner(spec, output, all->p) : choose_partner(c, all, output, &means);
    if (spec->member_count && partner < all->p && partner_of(c, partner)->mixture.count > 0)
        ask_partner(c, partner, &(struct gp_query){0}, c->unit->data.n, c->unit->data.x, &means);
    struct gp_model *gp =
        partner < all->p && means.mean && dev_ok(&c->call->run) ? fit(c, means.mean, NULL) : NULL;
    if (gp && (spec->member_count || is_better(c, gp, means.mean)) &&
        unit_set_partner(c->unit, partner, gp->values, err))
        c->unit->cokriging.gp = gp;
    else
        gp_model_free(gp);
    gp_prediction_clear(&means);
    error_forgive(err);
}

/* What the request gives holds for every member, and this GP would not keep to it. */
static bool is_allowed(const struct model_spec *spec, const struct gp_data *all) {
    return all->p <= MOST_OUTPUTS && all->d < MAX_INPUTS && !spec->gp.noise.fixed && !spec->mean_given &&
           spec->transform == TRANSFORM_NONE && !spec->log_inputs && spec->gp.likelihood == GP_GAUSSIAN;
}

bool cokriging_learn(struct gp_call *call, struct ensemble *ensemble, const struct columns *columns,
                     size_t group) {
    const struct gp_data *all = &ensemble->groups[group].data;
    for (size_t k = 0; k < all->p && is_allowed(&ensemble->spec, all) && dev_ok(&call->run); k++) {
        struct unit *unit = unit_of(ensemble, group, k);
        if ((unit->places || ensemble->spec.member_count) && unit->data.n >= FEWEST_ROWS &&
            unit->mixture.count > 0 && gp_support_of(unit->mixture.members->form->gp.likelihood) == GP_REALS)
            learn_unit(&(struct context){call, ensemble, columns, unit}, all, k);
    }
    return dev_ok(&call->run);
}

/* Another call may have made it while this one paused. */
static struct gp_model *ready_gp(const struct context *c) {
    struct cokriging *cokriging = &c->unit->cokriging;
    struct gp_prediction means = {0};
    struct gp_model *made = !cokriging->gp && ask_partner(c, cokriging->partner, &(struct gp_query){0},
                                                          c->unit->data.n, c->unit->data.x, &means)
                                ? fit(c, means.mean, cokriging->values)
                                : NULL;
    gp_prediction_clear(&means);
    if (cokriging->gp)
        gp_model_free(made);
    else
        cokriging->gp = made;
    return cokriging->gp;
}

/* By the chain rule, and in place: the gradients lose their last input. */
static void fold_gradients(struct gp_prediction *own, const struct gp_prediction *theirs, size_t m, size_t d,
                           double multiple) {
    for (size_t i = 0; i < m; i++) {
        double by_mean = own->variance_gradient ? own->variance_gradient[i * (d + 1) + d] : 0;
        for (size_t j = 0; j < d; j++) {
            size_t at = i * d + j;
            own->mean_gradient[at] = own->mean_gradient[at + i] + multiple * theirs->mean_gradient[at];
            if (own->variance_gradient)
                own->variance_gradient[at] = own->variance_gradient[at + i] +
                                             by_mean * theirs->mean_gradient[at] +
                                             multiple * multiple * theirs->variance_gradient[at];
        }
    }
}

static void predict(const struct context *c, struct gp_model *gp, const struct gp_query *wanted,
                    struct subquery *subquery) {
    size_t m = subquery->m, d = c->columns->d;
    struct gp_prediction theirs, *own = &subquery->answer;
    struct gp_query query = *wanted;
    double multiple = multiple_of(gp), *wide = NULL;
    if (ask_partner(c, c->unit->cokriging.partner, wanted, m, subquery->x, &theirs))
        query.x = wide = widen(&c->call->run, subquery->x, m, d, theirs.mean);
    query.m = m;
    query.seed = random_bits(&(struct random){wanted->seed});
    if (wide && gp_predict(c->call, gp, &query, own)) {
        for (size_t i = 0; own->variance && i < m; i++)
            own->variance[i] += multiple * multiple * theirs.variance[i];
        for (size_t i = 0; own->covariance && i < m * m; i++)
            own->covariance[i] += multiple * multiple * theirs.covariance[i];
        for (size_t i = 0; i < wanted->samples * m; i++)
            own->samples[i] += multiple * (theirs.samples[i] - theirs.mean[i % m]);
        if (own->mean_gradient)
            fold_gradients(own, &theirs, m, d, multiple);
    }
    gp_prediction_clear(&theirs);
    free(wide);
}

bool cokriging_answer(struct gp_call *call, const struct ensemble *ensemble, const struct columns *columns,
                      const struct gp_query *wanted, struct subquery *subquery) {
    struct context c = {call, ensemble, columns, subquery->unit};
    struct gp_model *gp = ready_gp(&c);
    if (gp && wanted)
        predict(&c, gp, wanted, subquery);
    else if (gp)
        subquery_gp(call, columns, NULL, gp, subquery);
    subquery->answer.noise = dev_ok(&call->run) ? dev_host_room(&call->run, subquery->m) : NULL;
    for (size_t i = 0; subquery->answer.noise && i < subquery->m; i++) {
        subquery->answer.noise[i] = gp_model_noise(gp);
        if (!wanted)
            subquery->answer.variance[i] -= gp_model_noise(gp);
    }
    return dev_ok(&call->run);
}
