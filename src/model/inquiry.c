#include "model/inquiry.h"

#include "base/util.h"
#include "model/gaps.h"

#include <stdlib.h>
#include <string.h>

/* The points as the member's GP sees them. One that it cannot read is replaced by a row of the data. */
static double *seen_points(struct dev_run *run, const struct columns *columns,
                           const struct inquiry *inquiry) {
    const struct member_form *form = inquiry->member->form;
    size_t d = columns->d;
    double *seen = dev_host_room(run, inquiry->m * d);
    for (size_t i = 0; seen && i < inquiry->m; i++) {
        const double *x = inquiry->x + i * d;
        form_inputs(form, columns, form_reads(form, x, d) ? x : inquiry->data->x, 1, seen + i * d);
    }
    return seen;
}

void inquire_of_gp(struct gp_call *call, const struct columns *columns, const struct gp_query *wanted,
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
        const struct inquiry *inquiry = g->inquiries[i];
        const struct member *member = inquiry->member;
        if (i == 0 || !shares_set(inquiry, g->inquiries[i - 1])) {
            size_t set = g->set_count++;
            if (form_data(g->form, member->power, columns, inquiry->data, &g->sets[set], NULL, &run->error) &&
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

void inquire_in_batches(struct dev_run *run, const struct columns *columns, bool has_points,
                        struct inquiry *inquiries, size_t count) {
    struct inquiry **chosen = calloc(count + 1, sizeof(struct inquiry *));
    bool ok = chosen || fail_memory(&run->error);
    for (size_t first = 0; ok && first < count && dev_ok(run); first++) {
        struct gathered g = {inquiries[first].batch, inquiries[first].member->form, .inquiries = chosen};
        for (size_t i = first; g.kind && i < count; i++) {
            if (inquiries[i].batch == g.kind && inquiries[i].member->form == g.form) {
                chosen[g.count++] = &inquiries[i];
                inquiries[i].batch = NULL;
            }
        }
        if (g.count)
            ask_batch(run, columns, has_points, &g);
    }
    free((void *)chosen);
}

void inquiries_free(struct inquiry *inquiries, size_t count) {
    for (size_t i = 0; inquiries && i < count; i++)
        gp_prediction_clear(&inquiries[i].answer);
    free(inquiries);
}
