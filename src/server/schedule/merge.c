#include "server/schedule/merge.h"

#include "base/util.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_BATCH_POINTS = 1024 };

struct batch {
    const struct prediction_work *first;
    size_t points;
};

/* Each point's results must be independent of the others', and its query must have no list but x. */
static bool is_pointwise(const struct model_query *query) {
    return !query->covariance && !query->output_covariance && !query->samples && !query->gradient &&
           !query->noise && !query->exposure && !query->average && !query->groups && !query->quantile_count &&
           !query->has_exceed;
}

static bool join_batch(void *context, const struct task *task) {
    struct batch *batch = context;
    const struct prediction_work *work = task->context;
    const struct model_query *ours = batch->first->query, *theirs = work->query;
    bool joins = work->model == batch->first->model && is_pointwise(theirs) &&
                 theirs->variance == ours->variance && theirs->plug_in == ours->plug_in &&
                 theirs->include_noise == ours->include_noise && theirs->interval == ours->interval &&
                 batch->points + theirs->m <= MAX_BATCH_POINTS;
    batch->points += joins ? theirs->m : 0;
    return joins;
}

/* The batch is the task, then those merged with it. */
static struct task *next_in_batch(const struct task *first, const struct task *task) {
    return task == first ? first->merged : task->next;
}

static void pack_points(const struct task *first, double *x, size_t d) {
    for (const struct task *task = first; task; task = next_in_batch(first, task)) {
        const struct model_query *query = ((const struct prediction_work *)task->context)->query;
        x = mempcpy(x, query->x, query->m * d * sizeof *x);
    }
}

static bool copy_part(double **to, const double *from, size_t offset, size_t count) {
    return !from || (*to = duplicate(from + offset, count * sizeof *from));
}

static bool share_results(const struct task *first, const struct model_prediction *all, size_t p) {
    size_t offset = 0;
    for (const struct task *task = first; task; task = next_in_batch(first, task)) {
        const struct prediction_work *work = task->context;
        struct model_prediction *out = work->out;
        size_t count = work->query->m * p;
        model_prediction_clear(out);
        if (!copy_part(&out->mean, all->mean, offset, count) ||
            !copy_part(&out->variance, all->variance, offset, count) ||
            !copy_part(&out->lower, all->lower, offset, count) ||
            !copy_part(&out->upper, all->upper, offset, count))
            return false;
        offset += count;
    }
    return true;
}

static bool predict_batch(struct task *task, struct gp_call *call, const struct batch *batch) {
    struct model *model = batch->first->model;
    double *x = new_doubles(batch->points * model->rows.data.d);
    if (!x)
        return fail_memory(&call->run.error);
    pack_points(task, x, model->rows.data.d);
    struct model_query query = *batch->first->query;
    query.m = batch->points;
    query.x = x;
    struct model_prediction all = {0};
    bool ok = model_predict(call, model, &query, &all) &&
              (share_results(task, &all, model->rows.data.p) || fail_memory(&call->run.error));
    model_prediction_clear(&all);
    free(x);
    return ok;
}

static bool predict(struct task *task, struct gp_call *call) {
    const struct prediction_work *work = task->context;
    struct batch batch = {work, work->query->m};
    if (is_pointwise(work->query) && task_gather(task, join_batch, &batch))
        return predict_batch(task, call, &batch);
    model_prediction_clear(work->out);
    return model_predict(call, work->model, work->query, work->out);
}

struct task prediction_task(struct gp_engine *engine, struct prediction_work *work) {
    return (struct task){
        .work = predict, .context = work, .seconds = model_predict_seconds(engine, work->model, work->query)};
}
