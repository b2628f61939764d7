#include "model/ensemble/members.h"

#include "base/util.h"
#include "gp/batch.h"
#include "model/ensemble/outliers.h"
#include "model/gaps.h"

#include <stdlib.h>
#include <string.h>

/* A batch factors its problems at each call, and gives each one work-group. That beats a launch for each
 * member while the rows and the points are few. Merged predictions stay under the second limit, so that
 * merging cannot change an answer. */
enum { MAX_BATCHED_ROWS = 256, MAX_BATCHED_POINTS = 1024, MIN_BATCHED_MEMBERS = 4 };

static bool is_grouped(const struct ensemble *ensemble) {
    return ensemble->estimator.rows.groups != NULL;
}

/* NULL when the member answers through a GP of its own. */
static const struct gp_batch_kind *batch_kind(const struct ensemble *ensemble, const struct unit *unit,
                                              const struct member_form *form) {
    bool worthwhile = is_grouped(ensemble) ||
                      (unit->mixture.count >= MIN_BATCHED_MEMBERS && unit->data.n <= MAX_BATCHED_ROWS);
    return worthwhile && spec_allows_batches(&ensemble->spec.gp)
               ? gp_batch_kind_for(&form->gp, unit->data.n, unit->data.d)
               : NULL;
}

/* The described GP may be this very member. */
static struct gp_model *described_twin(const struct ensemble *ensemble, const struct unit *unit,
                                       const struct member *member) {
    struct gp_model *described = ensemble->described;
    return described && described->data.p == 1 && member->form == unit->plain.form &&
                   memcmp(member->values, described->values, member_value_count(member) * sizeof(double)) == 0
               ? described
               : NULL;
}

static struct gp_model *cached_gp(const struct ensemble *ensemble, const struct unit *unit, size_t index) {
    struct gp_model *twin = described_twin(ensemble, unit, unit_member(unit, index));
    return twin ? twin : unit->gps[index];
}

/* Another call may have made one while this one paused. */
static struct gp_model *keep_gp(struct unit *unit, size_t index, struct gp_model *gp) {
    if (!gp)
        return NULL;
    if (unit->gps[index])
        gp_model_free(gp);
    else
        unit->gps[index] = gp;
    return unit->gps[index];
}

static struct gp_model *make_gp(struct gp_call *call, const struct ensemble *ensemble,
                                const struct columns *columns, const struct unit *unit, size_t index) {
    return member_gp(call, unit_member(unit, index), &ensemble->spec.gp, columns, &unit->data);
}

/* Of the members under Student's t, if they have most of the weight; otherwise the count. */
static size_t heaviest_robust(const struct mixture *mixture) {
    size_t heaviest = mixture->count;
    double weight = 0;
    for (size_t i = mixture->count; i-- > 0;) {
        if (mixture->members[i].form->gp.likelihood == GP_STUDENT_T) {
            weight += mixture->members[i].weight;
            heaviest = i;
        }
    }
    return weight >= 0.5 ? heaviest : mixture->count;
}

bool members_ready(struct gp_call *call, const struct ensemble *ensemble, const struct columns *columns,
                   struct unit *unit, const struct unit *older) {
    for (size_t i = 0; i < unit->mixture.count && dev_ok(&call->run); i++) {
        if (cached_gp(ensemble, unit, i) || batch_kind(ensemble, unit, unit_member(unit, i)->form))
            continue;
        struct gp_model *earlier = older && older->data.n < unit->data.n ? older->gps[i] : NULL;
        keep_gp(unit, i,
                earlier ? member_gp_append(call, unit_member(unit, i), columns, earlier, &unit->data)
                        : make_gp(call, ensemble, columns, unit, i));
    }
    size_t robust = heaviest_robust(&unit->mixture);
    if (dev_ok(&call->run) && robust < unit->mixture.count)
        unit_find_outliers(call, unit, cached_gp(ensemble, unit, robust));
    return dev_ok(&call->run);
}

/* The points as the member's GP sees them. One that it cannot read is replaced by a row of the data. */
static double *seen_points(struct dev_run *run, const struct columns *columns,
                           const struct inquiry *inquiry) {
    const struct member_form *form = inquiry_member(inquiry)->form;
    size_t d = columns->d;
    double *seen = dev_host_room(run, inquiry->m * d);
    for (size_t i = 0; seen && i < inquiry->m; i++) {
        const double *x = inquiry->x + i * d;
        form_inputs(form, columns, form_reads(form, x, d) ? x : inquiry->unit->data.x, 1, seen + i * d);
    }
    return seen;
}

static void ask_gp(struct gp_call *call, const struct columns *columns, const struct gp_query *wanted,
                   struct gp_model *gp, struct inquiry *inquiry) {
    if (wanted) {
        struct gp_query query = *wanted;
        double *seen = seen_points(&call->run, columns, inquiry);
        query.m = inquiry->m;
        if ((query.x = seen))
            gp_predict(call, gp, &query, &inquiry->answer);
        free(seen);
    } else if (!gp_likelihood_kinds[gp->spec.likelihood]->conjugate) {
        gp_cavities(call, gp, &inquiry->answer);
    } else {
        struct gp_loo loo;
        gp_leave_one_out(call, gp, &loo);
        inquiry->answer = (struct gp_prediction){.mean = loo.mean, .variance = loo.variance};
        loo.mean = loo.variance = NULL;
        gp_loo_clear(&loo);
    }
}

/* A group that is small enough for a batch keeps no GP: there may be thousands. */
static void ask_alone(struct gp_call *call, const struct model *model, const struct gp_query *wanted,
                      struct inquiry *inquiry) {
    const struct ensemble *ensemble = ensemble_of(model);
    struct unit *unit = inquiry->unit;
    bool passing = is_grouped(ensemble) && batch_kind(ensemble, unit, inquiry_member(inquiry)->form);
    struct gp_model *gp = cached_gp(ensemble, unit, inquiry->index), *made = NULL;
    if (!gp) {
        made = make_gp(call, ensemble, &model->columns, unit, inquiry->index);
        gp = passing ? made : keep_gp(unit, inquiry->index, made);
    }
    if (gp)
        ask_gp(call, &model->columns, wanted, gp, inquiry);
    if (passing)
        gp_model_free(made);
}

/* The inquiries of one form, as a batch's arguments. */
struct gathered {
    const struct gp_batch_kind *kind;
    const struct member_form *form;
    size_t count, set_count, results;
    struct inquiry **inquiries;
    struct gp_data *sets;
    struct gp_points *points;
    uint32_t *set_of;
    double *values;
};

static bool shares_set(const struct inquiry *a, const struct inquiry *b) {
    return a->unit == b->unit && a->x == b->x && inquiry_member(a)->power == inquiry_member(b)->power;
}

static bool lay_out(struct dev_run *run, const struct columns *columns, bool has_points, struct gathered *g) {
    size_t width = gp_spec_parameter_count(&g->form->gp);
    g->sets = calloc(g->count, sizeof *g->sets);
    g->points = calloc(g->count, sizeof *g->points);
    g->set_of = calloc(g->count, sizeof *g->set_of);
    g->values = dev_host_room(run, g->count * width);
    if (!g->sets || !g->points || !g->set_of || !g->values)
        return fail_memory(&run->error);
    for (size_t i = 0; i < g->count && dev_ok(run); i++) {
        const struct inquiry *inquiry = g->inquiries[i];
        const struct member *member = inquiry_member(inquiry);
        if (i == 0 || !shares_set(inquiry, g->inquiries[i - 1])) {
            size_t set = g->set_count++;
            if (form_data(g->form, member->power, columns, &inquiry->unit->data, &g->sets[set], NULL,
                          &run->error) &&
                has_points)
                g->points[set] = (struct gp_points){inquiry->m, seen_points(run, columns, inquiry)};
        }
        g->set_of[i] = (uint32_t)(g->set_count - 1);
        memcpy(g->values + i * width, member->values, width * sizeof(double));
        g->results += inquiry->m;
    }
    return dev_ok(run);
}

/* A problem that did not factor is left unanswered, for a GP of its own, which can add jitter. */
static void hand_out(struct dev_run *run, const struct gathered *g, struct gp_marginals from) {
    for (size_t i = 0; i < g->count && dev_ok(run); i++) {
        struct inquiry *inquiry = g->inquiries[i];
        size_t m = inquiry->m;
        if (!has_gaps(from.mean, m) && !has_gaps(from.variance, m) &&
            (!(inquiry->answer.mean = duplicate(from.mean, m * sizeof(double))) ||
             !(inquiry->answer.variance = duplicate(from.variance, m * sizeof(double)))))
            (void)fail_memory(&run->error);
        from.mean += m;
        from.variance += m;
    }
}

static void ask_batch(struct dev_run *run, const struct columns *columns, bool has_points,
                      struct gathered *g) {
    struct gp_batch *batch =
        lay_out(run, columns, has_points, g) ? g->kind->open(run, &g->form->gp, g->sets, g->set_count) : NULL;
    struct gp_marginals all = {dev_host_room(run, g->results), dev_host_room(run, g->results)};
    struct gp_problems problems = {g->count, g->set_of, g->values};
    if (dev_ok(run) && (has_points ? g->kind->predict(batch, run, &problems, g->points, &all)
                                   : g->kind->leave_one_out(batch, run, &problems, &all)))
        hand_out(run, g, all);
    if (batch)
        g->kind->close(batch);
    for (size_t set = 0; set < g->set_count; set++) {
        gp_data_clear(&g->sets[set]);
        free((void *)g->points[set].x);
    }
    void *spent[] = {all.mean, all.variance, g->sets, g->points, g->set_of, g->values};
    for (size_t i = 0; i < COUNT_OF(spent); i++)
        free(spent[i]);
}

static void ask_in_batches(struct dev_run *run, const struct model *model, bool has_points,
                           struct inquiry *inquiries, size_t count) {
    const struct ensemble *ensemble = ensemble_of(model);
    const struct gp_batch_kind **kinds = calloc(count + 1, sizeof(const struct gp_batch_kind *));
    struct inquiry **chosen = calloc(count + 1, sizeof(struct inquiry *));
    bool ok = (kinds && chosen) || fail_memory(&run->error);
    for (size_t i = 0; ok && i < count; i++) {
        if (!has_points || inquiries[i].m <= MAX_BATCHED_POINTS)
            kinds[i] = batch_kind(ensemble, inquiries[i].unit, inquiry_member(&inquiries[i])->form);
    }
    for (size_t first = 0; ok && first < count && dev_ok(run); first++) {
        struct gathered g = {kinds[first], inquiry_member(&inquiries[first])->form, .inquiries = chosen};
        for (size_t i = first; g.kind && i < count; i++) {
            if (kinds[i] == g.kind && inquiry_member(&inquiries[i])->form == g.form) {
                chosen[g.count++] = &inquiries[i];
                kinds[i] = NULL;
            }
        }
        if (g.count)
            ask_batch(run, &model->columns, has_points, &g);
    }
    free((void *)kinds);
    free((void *)chosen);
}

/* A NULL `wanted` is leave-one-out. */
static bool ask(struct gp_call *call, const struct model *model, const struct gp_query *wanted,
                struct inquiry *inquiries, size_t count) {
    if (dev_ok(&call->run) && (!wanted || (!wanted->covariance && !wanted->samples && !wanted->gradient)))
        ask_in_batches(&call->run, model, wanted != NULL, inquiries, count);
    for (size_t i = 0; i < count && dev_ok(&call->run); i++) {
        if (!inquiries[i].answer.mean)
            ask_alone(call, model, wanted, &inquiries[i]);
    }
    return dev_ok(&call->run);
}

bool members_predict(struct gp_call *call, const struct model *model, const struct gp_query *wanted,
                     struct inquiry *inquiries, size_t count) {
    return ask(call, model, wanted, inquiries, count);
}

bool members_leave_one_out(struct gp_call *call, const struct model *model, struct inquiry *inquiries,
                           size_t count) {
    return ask(call, model, NULL, inquiries, count);
}

void inquiries_free(struct inquiry *inquiries, size_t count) {
    for (size_t i = 0; inquiries && i < count; i++)
        gp_prediction_clear(&inquiries[i].answer);
    free(inquiries);
}

/* The first group stands for all. A member that needs another program compiles it when it is asked. */
bool members_prepare(struct gp_engine *engine, const struct ensemble *ensemble, size_t added,
                     struct error *err) {
    const struct unit *unit = ensemble->units;
    size_t n = unit->data.n + (is_grouped(ensemble) ? 0 : added);
    bool ok = true;
    for (size_t i = 0; ok && i < unit->mixture.count; i++) {
        const struct member_form *form = unit_member(unit, i)->form;
        bool is_new = true;
        for (size_t earlier = 0; earlier < i; earlier++)
            is_new &= unit_member(unit, earlier)->form != form;
        const struct gp_batch_kind *kind = is_new ? batch_kind(ensemble, unit, form) : NULL;
        if (is_new)
            ok = kind ? kind->prepare(gp_engine_device(engine), &form->gp, n, unit->data.d, err)
                      : gp_prepare(engine, &form->gp, n, err);
    }
    return ok;
}

/* The first group stands for all, with an even share of the points. */
double members_seconds(struct gp_engine *engine, const struct ensemble *ensemble, size_t points) {
    const struct unit *unit = ensemble->units;
    size_t groups = max_size(min_size(points, ensemble->group_count), 1), share = divide_up(points, groups);
    double seconds = 0, n = (double)unit->data.n, rate = dev_describe(gp_engine_device(engine))->flops;
    for (size_t i = 0; i < unit->mixture.count; i++) {
        struct gp_model *gp = cached_gp(ensemble, unit, i);
        seconds += gp ? gp_predict_seconds(engine, gp, share, true) : n * n * (n + (double)share) / rate;
    }
    return seconds * (double)(groups * ensemble->estimator.rows.data.p);
}

size_t members_cache_bytes(const struct ensemble *ensemble) {
    size_t total = 0;
    for (const struct unit *unit = ensemble->units; unit < ensemble->units + unit_count(ensemble); unit++) {
        size_t rows = model_rows_bytes(&(struct model_rows){.data = unit->data});
        for (size_t i = 0; i < unit->mixture.count; i++) {
            const struct member_form *form = unit_member(unit, i)->form;
            if (!is_grouped(ensemble) || !batch_kind(ensemble, unit, form))
                total += sizeof(struct gp_model) + rows +
                         gp_cache_bytes(&form->gp, &unit->data, ensemble_method(ensemble), unit->data.n);
        }
    }
    return total;
}
