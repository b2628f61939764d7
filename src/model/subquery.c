#include "model/subquery.h"

#include "base/util.h"
#include "model/gaps.h"

#include <stdlib.h>
#include <string.h>

/* The points as the member's GP sees them. One that it cannot read is replaced by a row of the data. */
static double *seen_points(struct dev_run *run, const struct columns *columns,
                           const struct subquery *subquery) {
    const struct member_form *form = subquery->member->form;
    size_t d = columns->d;
    double *seen = dev_host_room(run, subquery->m * d);
    for (size_t i = 0; seen && i < subquery->m; i++) {
        const double *x = subquery->x + i * d;
        form_inputs(form, columns, form_reads(form, x, d) ? x : subquery->data->x, 1, seen + i * d);
    }
    return seen;
}

void subquery_gp(struct gp_call *call, const struct columns *columns, const struct gp_query *wanted,
                 struct gp_model *gp, struct subquery *subquery) {
    if (wanted) {
        struct gp_query query = *wanted;
        double *seen = seen_points(&call->run, columns, subquery);
        query.m = subquery->m;
        if ((query.x = seen))
            gp_predict(call, gp, &query, &subquery->answer);
        free(seen);
    } else if (!gp_likelihood_kinds[gp->spec.likelihood]->conjugate) {
        gp_cavities(call, gp, &subquery->answer);
    } else {
        struct gp_loo loo;
        gp_leave_one_out(call, gp, &loo);
        subquery->answer = (struct gp_prediction){.mean = loo.mean, .variance = loo.variance};
        loo.mean = loo.variance = NULL;
        gp_loo_clear(&loo);
    }
}

/* The subqueries of one form, as a batch's arguments. */
struct gathered {
    const struct gp_batch_kind *kind;
    const struct member_form *form;
    size_t count, set_count, results;
    struct subquery **subqueries;
    struct gp_data *sets;
    struct gp_points *points;
    uint32_t *set_of;
    double *values;
};

static bool shares_set(const struct subquery *a, const struct subquery *b) {
    return a->data == b->data && a->x == b->x && a->member->power == b->member->power;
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
        const struct subquery *subquery = g->subqueries[i];
        const struct member *member = subquery->member;
        if (i == 0 || !shares_set(subquery, g->subqueries[i - 1])) {
            size_t set = g->set_count++;
            if (form_data(g->form, member->power, columns, subquery->data, &g->sets[set], NULL,
                          &run->error) &&
                has_points)
                g->points[set] = (struct gp_points){subquery->m, seen_points(run, columns, subquery)};
        }
        g->set_of[i] = (uint32_t)(g->set_count - 1);
        memcpy(g->values + i * width, member->values, width * sizeof(double));
        g->results += subquery->m;
    }
    return dev_ok(run);
}

/* A problem that did not factor is left unanswered, for a GP of its own, which can add jitter. */
static void hand_out(struct dev_run *run, const struct gathered *g, struct gp_marginals from) {
    for (size_t i = 0; i < g->count && dev_ok(run); i++) {
        struct subquery *subquery = g->subqueries[i];
        size_t m = subquery->m;
        if (!has_gaps(from.mean, m) && !has_gaps(from.variance, m) &&
            (!(subquery->answer.mean = duplicate(from.mean, m * sizeof(double))) ||
             !(subquery->answer.variance = duplicate(from.variance, m * sizeof(double)))))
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

void subquery_batches(struct dev_run *run, const struct columns *columns, bool has_points,
                      struct subquery *subqueries, size_t count) {
    struct subquery **chosen = calloc(count + 1, sizeof(struct subquery *));
    bool ok = chosen || fail_memory(&run->error);
    for (size_t first = 0; ok && first < count && dev_ok(run); first++) {
        struct gathered g = {subqueries[first].batch, subqueries[first].member->form, .subqueries = chosen};
        for (size_t i = first; g.kind && i < count; i++) {
            if (subqueries[i].batch == g.kind && subqueries[i].member->form == g.form) {
                chosen[g.count++] = &subqueries[i];
                subqueries[i].batch = NULL;
            }
        }
        if (g.count)
            ask_batch(run, columns, has_points, &g);
    }
    free((void *)chosen);
}

void subqueries_free(struct subquery *subqueries, size_t count) {
    for (size_t i = 0; subqueries && i < count; i++)
        gp_prediction_clear(&subqueries[i].answer);
    free(subqueries);
}
