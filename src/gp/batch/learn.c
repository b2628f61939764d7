/* Advancing thousands of learners in step, through whichever batch takes their sets. */
#include "base/util.h"
#include "cl/workers.h"
#include "gp/batch/learner.h"

#include <math.h>
#include <stdlib.h>

/* Bounds the host's memory: the doubles of the data and the minimisers that are learned together. */
enum { MOST_DOUBLES = 1 << 23 };

/* Host time, to decide on threads. */
static const double SECONDS_PER_CELL = 3e-8, SECONDS_PER_PARAMETER = 1e-7;

/* Learners that share a batch. */
struct cohort {
    const struct gp_batch_kind *kind;
    size_t count, width;
    struct gp_learning **tasks;
    struct gp_data *sets;
    struct learner *learners;
    struct gp_batch *batch;

    /* Of the present round: the learners that want something, and where their problems start. */
    size_t active_count;
    struct active {
        uint32_t learner;
        size_t first;
    } * active;
    double *values, *likelihoods, *gradients;
};

static bool open_learners(void *context, size_t first, size_t last) {
    struct cohort *cohort = context;
    for (size_t i = first; i < last; i++) {
        if (!learner_open(&cohort->learners[i], cohort->tasks[i]))
            return false;
    }
    return true;
}

static bool start_descents(void *context, size_t first, size_t last) {
    for (size_t i = first; i < last; i++)
        learner_descend(&((struct cohort *)context)->learners[i]);
    return true;
}

static bool finish_learners(void *context, size_t first, size_t last) {
    for (size_t i = first; i < last; i++)
        learner_finish(&((struct cohort *)context)->learners[i]);
    return true;
}

static bool ask(void *context, size_t first, size_t last) {
    struct cohort *cohort = context;
    for (const struct active *at = cohort->active + first; at < cohort->active + last; at++)
        learner_ask(&cohort->learners[at->learner], cohort->values + at->first * cohort->width);
    return true;
}

static bool tell(void *context, size_t first, size_t last) {
    struct cohort *cohort = context;
    for (const struct active *at = cohort->active + first; at < cohort->active + last; at++)
        learner_tell(&cohort->learners[at->learner], cohort->likelihoods + at->first,
                     cohort->gradients ? cohort->gradients + at->first * cohort->width : NULL);
    return true;
}

/* Drops the learners that want nothing more, and returns how many problems the others have. */
static size_t list_problems(struct cohort *cohort) {
    size_t kept = 0, problems = 0;
    for (size_t i = 0; i < cohort->active_count; i++) {
        uint32_t learner = cohort->active[i].learner;
        size_t wanted = learner_count(&cohort->learners[learner]);
        if (wanted > 0)
            cohort->active[kept++] = (struct active){learner, problems};
        problems += wanted;
    }
    cohort->active_count = kept;
    return problems;
}

static void run_round(struct gp_call *call, struct cohort *cohort, size_t count, bool descending) {
    struct dev_run *run = &call->run;
    uint32_t *sets = malloc(count * sizeof *sets);
    cohort->values = dev_host_room(run, count * (2 * cohort->width + 1));
    if (cohort->values && (sets || fail_memory(&run->error))) {
        cohort->likelihoods = cohort->values + count * cohort->width;
        cohort->gradients = descending ? cohort->likelihoods + count : NULL;
        for (size_t i = count, a = cohort->active_count - 1; i-- > 0;) {
            a -= i < cohort->active[a].first;
            sets[i] = cohort->active[a].learner;
        }
        double seconds = SECONDS_PER_PARAMETER * (double)cohort->width;
        if (dev_spread(run, cohort->active_count, seconds / 2, ask, cohort) &&
            cohort->kind->likelihood(cohort->batch, run, &(struct gp_problems){count, sets, cohort->values},
                                     cohort->likelihoods, cohort->gradients))
            dev_spread(run, cohort->active_count, 2 * seconds, tell, cohort);
        call->progress.evaluations += count;
    }
    free(sets);
    free(cohort->values);
}

/* The first round without gradients is made whatever the time, so that each set has a sound answer. */
static void run_rounds(struct gp_call *call, struct cohort *cohort, bool descending, double deadline) {
    for (cohort->active_count = 0; cohort->active_count < cohort->count; cohort->active_count++)
        cohort->active[cohort->active_count].learner = (uint32_t)cohort->active_count;
    size_t count = descending && clock_seconds() > deadline ? 0 : list_problems(cohort);
    while (count > 0 && dev_ok(&call->run)) {
        run_round(call, cohort, count, descending);
        count = clock_seconds() > deadline ? 0 : list_problems(cohort);
    }
}

static void learn_cohort(struct gp_call *call, struct cohort *cohort, double deadline) {
    struct dev_run *run = &call->run;
    size_t count = cohort->count;
    double cells = (double)(cohort->tasks[0]->data->n * (cohort->tasks[0]->data->d + 1));
    cohort->sets = calloc(count, sizeof *cohort->sets);
    cohort->learners = calloc(count, sizeof *cohort->learners);
    cohort->active = calloc(count, sizeof *cohort->active);
    bool ok = (cohort->sets && cohort->learners && cohort->active) || fail_memory(&run->error);
    for (size_t i = 0; ok && i < count; i++)
        cohort->sets[i] = *cohort->tasks[i]->data;
    if (ok && dev_spread(run, count, SECONDS_PER_CELL * cells, open_learners, cohort) &&
        (cohort->batch = cohort->kind->open(run, cohort->tasks[0]->spec, cohort->sets, count))) {
        double seconds = SECONDS_PER_PARAMETER * (double)cohort->width;
        run_rounds(call, cohort, false, deadline);
        dev_spread(run, count, seconds, start_descents, cohort);
        run_rounds(call, cohort, true, deadline);
        dev_spread(run, count, seconds * (double)(1 + cohort->tasks[0]->draws), finish_learners, cohort);
        run_rounds(call, cohort, false, deadline);
        cohort->kind->close(cohort->batch);
    }
    for (size_t i = 0; cohort->learners && i < count; i++)
        learner_close(&cohort->learners[i]);
    free(cohort->sets);
    free(cohort->learners);
    free(cohort->active);
}

/* Takes tasks of the same kind as the first that is waiting, and returns false when none is. */
static bool gather(struct cohort *cohort, struct gp_learning *each, const struct gp_batch_kind **kinds,
                   size_t count) {
    cohort->kind = NULL;
    cohort->count = 0;
    for (size_t i = 0, doubles = 0; i < count && doubles < MOST_DOUBLES; i++) {
        cohort->kind = cohort->kind ? cohort->kind : kinds[i];
        if (!kinds[i] || kinds[i] != cohort->kind)
            continue;
        kinds[i] = NULL;
        cohort->tasks[cohort->count++] = &each[i];
        doubles +=
            each[i].data->n * (each[i].data->d + 3) + LEARNER_FAMILIES * minimiser_doubles(cohort->width);
    }
    return cohort->count > 0;
}

bool gp_batch_learn_each(struct gp_call *call, struct gp_learning *each, size_t count, double deadline) {
    if (count == 0)
        return dev_ok(&call->run);
    const struct gp_batch_kind **kinds = calloc(count, sizeof(const struct gp_batch_kind *));
    struct cohort cohort = {.width = gp_spec_parameter_count(each->spec),
                            .tasks = calloc(count, sizeof(struct gp_learning *))};
    bool ok = (kinds && cohort.tasks) || fail_memory(&call->run.error);
    for (size_t i = 0; ok && i < count; i++) {
        each[i].done = false;
        each[i].evaluations = 0;
        if (learner_takes(each[i].spec))
            kinds[i] = gp_batch_kind_for(each[i].spec, each[i].data->n, each[i].data->d);
    }
    while (ok && dev_ok(&call->run) && gather(&cohort, each, kinds, count))
        learn_cohort(call, &cohort, deadline);
    free((void *)kinds);
    free((void *)cohort.tasks);
    return dev_ok(&call->run);
}

bool gp_batch_learn(struct gp_call *call, const struct gp_spec *spec, const struct gp_data *sets,
                    size_t count, double deadline, const struct gp_learned *out) {
    struct gp_learning *each = calloc(count + 1, sizeof *each);
    if (!each)
        return fail_memory(&call->run.error);
    size_t width = gp_spec_parameter_count(spec);
    for (size_t i = 0; i < count; i++)
        each[i] = (struct gp_learning){.spec = spec, .data = &sets[i], .values = out->values + i * width};
    bool ok = gp_batch_learn_each(call, each, count, deadline);
    for (size_t i = 0; i < count; i++)
        out->done[i] = each[i].done;
    free(each);
    return ok;
}
