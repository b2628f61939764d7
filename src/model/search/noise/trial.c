#include "model/search/noise/trial.h"

#include "base/random.h"
#include "base/util.h"
#include "cl/workers.h"
#include "model/predictive.h"
#include "model/search/automatic.h"
#include "model/search/learn_member.h"
#include "model/search/series/profile.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

bool is_costly(const struct search *search, const struct gp_data *data) {
    enum { COSTLY_ROWS = 2048 };
    return data->n > COSTLY_ROWS && series_time_input(search->columns, data) == SIZE_MAX;
}

bool is_a_walk(const struct member *member) {
    const struct gp_kernel *leaves[GP_MAX_LEAVES];
    bool found = false;
    for (size_t l = gp_kernel_leaves(&member->form->gp.kernel, leaves); l-- > 0;)
        found |= leaves[l]->type == GP_RANDOM_WALK;
    return found;
}

bool is_seasonal(const struct member *member) {
    const struct gp_kernel *kernel = &member->form->gp.kernel;
    bool found = false;
    for (size_t t = 0; t < kernel->term_count; t++)
        found |= kernel->terms[t].type == GP_PRODUCT;
    return found && is_a_walk(member);
}

void held_out_clear(struct held_out *held_out) {
    free(held_out->member.values);
    gp_data_clear(&held_out->seen);
    gp_prediction_clear(&held_out->answer);
    *held_out = (struct held_out){0};
}

static bool is_alike(const struct member *a, const struct member *b) {
    return a->form == b->form && a->power == b->power;
}

const struct member *mixture_leader(const struct mixture *mixture) {
    const struct member *end = mixture->members + mixture->count, *best = NULL;
    double heaviest = 0, nearest = INFINITY;
    for (const struct member *member = mixture->members; member < end; member++) {
        double weight = 0;
        for (const struct member *other = mixture->members; other < end; other++)
            weight += is_alike(member, other) ? other->weight : 0;
        best = weight > heaviest ? member : best;
        heaviest = fmax(heaviest, weight);
    }
    const struct member *kin = best;
    for (const struct member *member = kin; member && member < end; member++) {
        double distance = 0;
        for (const struct member *other = kin; is_alike(member, kin) && other < end; other++) {
            for (size_t i = is_alike(other, kin) ? member_value_count(kin) : 0; i-- > 0;) {
                double a = member->values[i], b = other->values[i];
                distance += a == b ? 0 : other->weight * fabs(a - b) / (a + b);
            }
        }
        if (is_alike(member, kin) && distance < nearest) {
            best = member;
            nearest = distance;
        }
    }
    return best;
}

static bool open_held_out(const struct search *search, const struct member *member,
                          const struct gp_data *data, struct held_out *out, struct subquery *subquery) {
    struct error *err = &search->call->run.error;
    struct member own = {0};
    bool copied = member_copy(&own, member, err);
    held_out_clear(out);
    out->member = own;
    *subquery = (struct subquery){.member = &out->member, .data = data, .m = data->n};
    if (spec_allows_batches(&search->spec->gp))
        subquery->batch = gp_batch_kind_for(&own.form->gp, data->n, data->d);
    return copied && form_data(own.form, own.power, search->columns, data, &out->seen, NULL, err);
}

/* A comparison needs less precision than a model that is kept, and the solver that learns is near enough. */
static struct gp_model *trial_gp(const struct search *search, const struct subquery *subquery) {
    static const double TOLERANCE = 1e-3; /* nats a row */
    struct gp_spec request = subquery->member->form->gp;
    spec_take_method(&request, &search->spec->gp);
    request.solver = gp_quickest_solver(search->call->engine, &request, subquery->data->n);
    request.optimize.tolerance = TOLERANCE;
    return member_gp(search->call, subquery->member, &request, search->columns, subquery->data);
}

static bool answer(const struct search *search, struct subquery *subqueries, struct held_out **outs,
                   size_t count) {
    struct gp_call *call = search->call;
    struct gp_progress progress = call->progress;
    subquery_batches(&call->run, search->columns, false, subqueries, count);
    for (size_t i = 0; i < count; i++) {
        struct subquery *subquery = &subqueries[i];
        struct gp_model *gp =
            dev_ok(&call->run) && !subquery->answer.mean ? trial_gp(search, subquery) : NULL;
        if (gp)
            subquery_gp(call, search->columns, NULL, gp, subquery);
        gp_model_free(gp);
        if (!dev_ok(&call->run))
            gp_prediction_clear(&subquery->answer);
        outs[i]->answer = subquery->answer;
        error_forgive(&call->run.error);
    }
    call->progress = progress;
    return dev_ok(&call->run);
}

bool hold_out_leaders(const struct search *search, struct search_set *const *sets, struct held_out **outs,
                      size_t count) {
    struct subquery *subqueries = calloc(count + 1, sizeof *subqueries);
    bool ok = subqueries || fail_memory(&search->call->run.error);
    for (size_t i = 0; ok && i < count; i++)
        ok =
            open_held_out(search, mixture_leader(&sets[i]->mixture), &sets[i]->data, outs[i], &subqueries[i]);
    ok = ok && answer(search, subqueries, outs, count);
    free(subqueries);
    return ok;
}

bool hold_out(const struct search *search, const struct member *member, const struct gp_data *data,
              struct held_out *out) {
    struct subquery subquery;
    return open_held_out(search, member, data, out, &subquery) && answer(search, &subquery, &out, 1);
}

struct gp_moments *held_out_cavities(const struct held_out *held_out) {
    static const double NO_IDEA = 1e6; /* times the noise, where no row can be left out */
    const struct gp_prediction *answer = &held_out->answer;
    struct gp_moments *cavities = calloc(held_out->seen.n, sizeof *cavities);
    double noise = answer->noise ? 0 : member_noise(&held_out->member);
    for (size_t i = 0; cavities && i < held_out->seen.n; i++)
        cavities[i] = answer->mean
                          ? (struct gp_moments){answer->mean[i], fmax(answer->variance[i] - noise, 0)}
                          : (struct gp_moments){held_out->seen.y[i], NO_IDEA * noise};
    return cavities;
}

/* Where the interval is so narrow, or so far out, that a difference of tails has no digits, the density
 * serves. */
static double log_probability_of_rounding(const struct component *component, double y) {
    static const double LEAST = 1e-9;
    struct distribution alone = {1, component};
    double mass = distribution_above(alone, y - 0.5) - distribution_above(alone, y + 0.5);
    return mass > LEAST ? log(mass) : fmin(component_log_density(component, y > 0 ? y : 0.5), log(LEAST));
}

static struct component observed_at(const struct held_out *held_out, const struct gp_data *data, size_t row) {
    const struct member *member = &held_out->member;
    return predictive_of(member, latent_held_out(member, &held_out->answer, data, row), true).observed;
}

enum { MOST_SCORED_ROWS = 2048 };

struct interval_scoring {
    const struct held_out *held_out;
    const struct gp_data *data;
    size_t stride;
    double scores[MOST_SCORED_ROWS];
};

static bool score_intervals(void *context, size_t first, size_t last) {
    static const double TAIL = 0.025;
    struct interval_scoring *s = context;
    double reach = -normal_quantile(TAIL);
    for (size_t k = first; k < last; k++) {
        struct component observed = observed_at(s->held_out, s->data, k * s->stride);
        double low = distribution_quantile((struct distribution){1, &observed}, -reach),
               high = distribution_quantile((struct distribution){1, &observed}, reach),
               y = s->data->y[k * s->stride];
        s->scores[k] = high - low + (fmax(low - y, 0) + fmax(y - high, 0)) / TAIL;
    }
    return true;
}

double held_out_interval_score(struct dev_run *run, const struct held_out *held_out,
                               const struct gp_data *data) {
    static const double ROW_SECONDS = 4e-6;
    struct interval_scoring scoring = {held_out, data, divide_up(data->n, MOST_SCORED_ROWS), {0}};
    size_t count = divide_up(data->n, scoring.stride);
    dev_spread(run, count, ROW_SECONDS, score_intervals, &scoring);
    double sum = 0;
    for (size_t k = 0; k < count; k++)
        sum += scoring.scores[k];
    return sum;
}

struct scores held_out_scores(const struct held_out *held_out, const struct gp_data *data, bool whole) {
    if (!held_out->answer.mean)
        return (struct scores){-INFINITY, INFINITY};
    const struct member *member = &held_out->member;
    bool rounds = whole && gp_support_of(member->form->gp.likelihood) == GP_REALS;
    struct scores scores = {0, 0};
    for (size_t i = 0; i < data->n; i++) {
        struct component observed = observed_at(held_out, data, i);
        double miss = data->y[i] - component_moments(&observed).mean;
        scores.log_density += rounds ? log_probability_of_rounding(&observed, data->y[i])
                                     : component_log_density(&observed, data->y[i]);
        scores.squared_error += miss * miss;
    }
    return scores;
}

bool search_afresh(const struct search *search, struct search_set **sets, size_t count, bool transforms) {
    if (count == 0)
        return true;
    struct model_spec spec = *search->spec;
    spec.gp = gaussian_spec(&spec.gp);
    if (sets[0]->data.noise) { /* They are sites, on the scale of the request's own GP. */
        spec.gp.noise = (struct gp_parameter){.fixed = true};
        spec.gp.mean = search->spec->gp.mean;
    }
    if (!transforms) {
        spec.transform_given = true;
        spec.transform = TRANSFORM_NONE;
    }
    struct search again = *search;
    again.spec = &spec;
    again.sets = sets;
    again.count = count;
    struct member *plain = calloc(count, sizeof *plain);
    bool ok = (plain || fail_memory(&search->call->run.error)) &&
              learn_members(&again, &(struct model_spec){.gp = spec.gp}, plain, &(struct error){0});
    for (size_t i = 0; ok && i < count; i++) {
        sets[i]->plain = plain[i].values;
        again.plain_form = plain[i].values ? plain[i].form : again.plain_form;
    }
    ok = ok && automatic_search(&again);
    for (size_t i = 0; plain && i < count; i++) {
        sets[i]->plain = NULL;
        free(plain[i].values);
    }
    free(plain);
    return ok;
}

void search_set_clear(struct search_set *set) {
    gp_data_clear(&set->data);
    mixture_clear(&set->mixture);
    *set = (struct search_set){0};
}

void add_to_summary(struct search_set *set, const char *words) {
    size_t used = strlen(set->summary);
    snprintf(set->summary + used, sizeof set->summary - used, "%s; %s",
             used ? "" : "A Mat\u00e9rn-3/2 kernel", words);
}
