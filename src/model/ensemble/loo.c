/* Each row predicted by the mixture of its members' leave-one-out distributions, at the members' own weights.
 */
#include "model/ensemble/predict.h"

#include "base/util.h"
#include "cl/workers.h"
#include "model/ensemble/ask.h"
#include "model/predictive.h"

#include <math.h>
#include <stdlib.h>

enum { ROUND_NUMBERS = 1 << 21 };

static const double TAIL = 0.025; /* on each side of the 95% interval */

struct scoring {
    const struct ensemble *ensemble;
    struct gp_loo *out;
    double *rows; /* for each output, how many were scored */
    /* Room for the largest mixture: */
    double *weights;
    struct component *components;
    struct moments *moments;
};

static size_t subquery_count(const struct unit *unit) {
    return unit->cokriging.values ? 1 : unit->mixture.count;
}

/* A row is left out together with its copies. */
static void answer_copies(const struct scoring *s, size_t unit_index) {
    const struct gp_copies *copies = &s->ensemble->units[unit_index].copies;
    size_t p = s->ensemble->estimator.rows.data.p;
    for (size_t i = 0; i < copies->count; i++) {
        size_t to = group_row(s->ensemble, unit_index / p, copies->rows[i]) * p + unit_index % p,
               from = group_row(s->ensemble, unit_index / p, copies->originals[i]) * p + unit_index % p;
        s->out->mean[to] = s->out->mean[from];
        s->out->variance[to] = s->out->variance[from];
        s->out->covered[to] = s->out->covered[from];
    }
}

static void score_row(const struct scoring *s, const struct subquery *subqueries, size_t unit_index,
                      size_t i) {
    const struct unit *unit = &s->ensemble->units[unit_index];
    size_t p = s->ensemble->estimator.rows.data.p, k = unit_index % p, count = subquery_count(unit);
    size_t at = group_row(s->ensemble, unit_index / p, unit->places ? unit->places[i] : i) * p + k;
    for (size_t c = 0; c < count; c++) {
        const struct member *member = subqueries[c].member;
        struct latent latent = latent_held_out(member, &subqueries[c].answer, &unit->data, i);
        s->components[c] = predictive_of(member, latent, true).observed;
        s->weights[c] = s->components[c].weight = count == 1 ? 1 : member->weight;
        s->moments[c] = component_moments(&s->components[c]);
    }
    struct moments whole = mix_moments(s->moments, s->weights, count);
    s->out->mean[at] = whole.mean;
    s->out->variance[at] = whole.variance;
    if (count == 0)
        return;
    struct distribution distribution = {count, s->components};
    double y = unit->data.y[i];
    s->out->rmse[k] += (y - whole.mean) * (y - whole.mean);
    s->out->nlpd[k] -= distribution_log_density(distribution, y);
    s->out->coverage95[k] += s->out->covered[at] = distribution_covers(distribution, y, TAIL);
    s->rows[k]++;
}

/* Scores units from `first` on, as many as fit in a round. Returns the next. */
static size_t score_round(struct gp_call *call, const struct model *model, const struct scoring *s,
                          size_t first) {
    struct unit *units = s->ensemble->units;
    size_t last = first, count = 0;
    for (size_t numbers = 0; last < unit_count(s->ensemble) && numbers < ROUND_NUMBERS; last++) {
        count += subquery_count(&units[last]);
        numbers += units[last].mixture.count * units[last].data.n;
    }
    struct subquery *subqueries = calloc(count + 1, sizeof *subqueries), *next = subqueries;
    bool ok = subqueries || fail_memory(&call->run.error);
    for (size_t u = first; ok && u < last; u++) {
        for (size_t index = 0; index < subquery_count(&units[u]); index++)
            *next++ = units[u].cokriging.values ? partnered_subquery(&units[u], units[u].data.n, NULL)
                                                : unit_subquery(&units[u], index, units[u].data.n, NULL);
    }
    ok = ok && units_ask(call, model, NULL, subqueries, count);
    next = subqueries;
    for (size_t u = first; ok && u < last; next += subquery_count(&units[u++])) {
        for (size_t i = 0; ok && i < units[u].data.n; i++) {
            score_row(s, next, u, i);
            ok = dev_account_seconds(&call->run, 3e-7 * (double)units[u].mixture.count);
        }
        answer_copies(s, u);
    }
    subqueries_free(subqueries, count);
    return last;
}

bool ensemble_leave_one_out(struct gp_call *call, struct model *model, struct gp_loo *out) {
    struct dev_run *run = &call->run;
    const struct ensemble *ensemble = ensemble_of(model);
    size_t n = model->rows.data.n, p = model->rows.data.p, room = 1;
    for (size_t u = 0; u < unit_count(ensemble); u++)
        room = max_size(room, ensemble->units[u].mixture.count);
    *out = (struct gp_loo){.mean = dev_host_doubles(run, n * p),
                           .variance = dev_host_doubles(run, n * p),
                           .rmse = dev_host_doubles(run, p),
                           .nlpd = dev_host_doubles(run, p),
                           .coverage95 = dev_host_doubles(run, p),
                           .covered = calloc(n * p, sizeof(bool))};
    struct scoring s = {ensemble,
                        out,
                        dev_host_doubles(run, p),
                        dev_host_doubles(run, room),
                        calloc(room, sizeof *s.components),
                        calloc(room, sizeof *s.moments)};
    bool ok = dev_ok(run) && ((s.components && s.moments && out->covered) || fail_memory(&run->error));
    for (size_t i = 0; ok && i < n * p; i++) /* It stays so where an output is missing. */
        out->mean[i] = out->variance[i] = NAN;
    for (size_t u = 0; ok && u < unit_count(ensemble); ok = dev_ok(run))
        u = score_round(call, model, &s, u);
    for (size_t k = 0; ok && k < p; k++) {
        out->rmse[k] = sqrt(out->rmse[k] / s.rows[k]);
        out->nlpd[k] /= s.rows[k];
        out->coverage95[k] /= s.rows[k];
    }
    free(s.rows);
    free(s.weights);
    free(s.components);
    free(s.moments);
    return ok;
}
