#include "model/ensemble/members.h"

#include "base/util.h"
#include "gp/batch.h"
#include "gp/parallel.h"
#include "model/ensemble/outliers.h"

#include <stdlib.h>
#include <string.h>

/* A batch factors its problems at each call, and gives each one work-group. That beats a launch for each
 * member while the rows and the points are few. Merged predictions stay under the second limit, so that
 * merging cannot change an answer. */
enum { MAX_BATCHED_ROWS = 256, MAX_BATCHED_POINTS = 1024, MIN_BATCHED_MEMBERS = 4 };

enum { SHARE_SUBQUERIES = 12288 }; /* are worth a thread of their own */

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
    return described && !unit->places && described->data.p == 1 && member->form == unit->plain.form &&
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
    struct gp_spec request = ensemble->spec.gp;
    request.one_of_many = is_grouped(ensemble);
    return member_gp(call, unit_member(unit, index), &request, columns, &unit->data);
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

struct readying {
    const struct ensemble *ensemble;
    const struct columns *columns;
    struct unit *unit;
    const struct unit *older;
};

static void ready_member(struct gp_call *call, void *context, size_t i) {
    const struct readying *r = context;
    struct unit *unit = r->unit;
    /* Without noise, only a GP of its own finds that appended rows conflict. */
    bool checks = i == 0 && r->older && !unit->data.noise && member_noise(unit_member(unit, i)) == 0;
    if (cached_gp(r->ensemble, unit, i) ||
        (!checks && batch_kind(r->ensemble, unit, unit_member(unit, i)->form)))
        return;
    struct gp_model *earlier = r->older && r->older->data.n < unit->data.n ? r->older->gps[i] : NULL;
    keep_gp(unit, i,
            earlier ? member_gp_append(call, unit_member(unit, i), r->columns, earlier, &unit->data)
                    : make_gp(call, r->ensemble, r->columns, unit, i));
}

/* Approximate inference is mostly the host's work, so such members of a new unit are made at once. */
bool members_ready(struct gp_call *call, const struct ensemble *ensemble, const struct columns *columns,
                   struct unit *unit, const struct unit *older) {
    struct readying readying = {ensemble, columns, unit, older};
    bool at_once =
        !older && unit->mixture.count > 0 && unit->mixture.members->form->gp.likelihood != GP_GAUSSIAN;
    gp_parallel(call, unit->mixture.count, at_once ? unit->data.n : SIZE_MAX, ready_member, &readying);
    size_t robust = heaviest_robust(&unit->mixture);
    if (dev_ok(&call->run) && robust < unit->mixture.count)
        unit_find_outliers(call, unit, cached_gp(ensemble, unit, robust));
    return dev_ok(&call->run);
}

/* A group that is small enough for a batch keeps no GP: there may be thousands. */
static void ask_alone(struct gp_call *call, const struct ensemble *ensemble, const struct columns *columns,
                      const struct gp_query *wanted, struct subquery *subquery) {
    struct unit *unit = subquery->unit;
    bool passing = is_grouped(ensemble) && batch_kind(ensemble, unit, subquery->member->form);
    struct gp_model *gp = cached_gp(ensemble, unit, subquery->index), *made = NULL;
    if (!gp) {
        made = make_gp(call, ensemble, columns, unit, subquery->index);
        gp = passing ? made : keep_gp(unit, subquery->index, made);
    }
    if (gp)
        subquery_gp(call, columns, wanted, gp, subquery);
    if (passing)
        gp_model_free(made);
}

struct asking {
    const struct ensemble *ensemble;
    const struct columns *columns;
    const struct gp_query *wanted;
    struct subquery *subqueries;
    size_t count, shares;
};

static void ask_batches(struct gp_call *call, void *context, size_t share) {
    const struct asking *a = context;
    size_t first = share * a->count / a->shares, last = (share + 1) * a->count / a->shares;
    bool marginal = !a->wanted || (!a->wanted->covariance && !a->wanted->samples && !a->wanted->gradient);
    for (struct subquery *subquery = a->subqueries + first; subquery < a->subqueries + last; subquery++) {
        bool few = !a->wanted || subquery->m <= MAX_BATCHED_POINTS;
        subquery->batch = marginal && few && !subquery->answer.mean
                              ? batch_kind(a->ensemble, subquery->unit, subquery->member->form)
                              : NULL;
    }
    subquery_batches(&call->run, a->columns, a->wanted != NULL, a->subqueries + first, last - first);
}

bool members_ask(struct gp_call *call, const struct ensemble *ensemble, const struct columns *columns,
                 const struct gp_query *wanted, struct subquery *subqueries, size_t count) {
    struct asking asking = {ensemble, columns, wanted, subqueries, count, divide_up(count, SHARE_SUBQUERIES)};
    size_t rows = 0;
    for (size_t i = 0; i < count; i++)
        rows = max_size(rows, subqueries[i].data->n);
    gp_parallel(call, asking.shares, rows, ask_batches, &asking);
    for (size_t i = 0; i < count && dev_ok(&call->run); i++) {
        if (!subqueries[i].answer.mean)
            ask_alone(call, ensemble, columns, wanted, &subqueries[i]);
    }
    return dev_ok(&call->run);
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
                      : gp_prepare(engine, &form->gp, n, false, err);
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
