/* The sets go through the search in step: rounds of candidates on a few hundred rows, the heaviest of them on
 * ever more rows, and last their weights. */
#include "model/search/tabular/tabular.h"

#include "base/util.h"
#include "cl/workers.h"
#include "gp/batch.h"
#include "gp/learn/measure.h"
#include "model/search/tabular/members.h"
#include "model/search/tabular/propose.h"
#include "model/search/tabular/score.h"
#include "model/search/tabular/weigh.h"

#include <stdlib.h>

enum {
    FEWEST_ROWS = 4,
    WHOLE_ROWS = 320,     /* up to this many are screened as they are */
    SCREENING_ROWS = 256, /* of more */
    SEMIFINALISTS = 3,
    FINALISTS = 2,
    CHEAP_FINALISTS = 4,   /* that a batch takes */
    SEMIFINAL_ROWS = 1536, /* at most, and at most a third of the set */
    LEARNING_SHARE = 5,    /* one row in this many, where the semifinal does all the learning */
    MOST_DOUBLES = 1 << 20 /* of the sets that are searched together; bounds the host's memory */
};

static const double SECONDS_PER_ROW = 2e-6;

static bool applies(const struct model_spec *spec, const struct columns *columns,
                    const struct gp_data *data) {
    (void)columns;
    return data->d > 1 || (spec->gp.levels && spec->gp.levels[0] > 0);
}

/* One program serves nearly all the candidates. */
static bool prepare(struct gp_engine *engine, const struct model_spec *spec, const struct columns *columns,
                    const struct gp_data *data, struct error *err) {
    (void)columns;
    return data->n < FEWEST_ROWS ||
           gp_dense_batch.prepare(gp_engine_device(engine), &spec->gp, data->n, data->d, err);
}

/* Sets that are searched together. */
struct slab {
    const struct search *search;
    struct search_set **sets;
    size_t count;
    struct selection *selections;
    bool (*step)(struct selection *selection);
};

static bool take_steps(void *context, size_t first, size_t last) {
    const struct slab *slab = context;
    for (size_t i = first; i < last; i++) {
        if (!slab->step(&slab->selections[i]))
            return false;
    }
    return true;
}

static bool for_each(struct slab *slab, bool (*step)(struct selection *selection)) {
    slab->step = step;
    return dev_spread(&slab->search->call->run, slab->count, SECONDS_PER_ROW * (double)slab->sets[0]->data.n,
                      take_steps, slab);
}

static bool open_for_screening(struct selection *selection) {
    size_t n = selection->set->data.n;
    return selection_open(selection, selection->search, selection->set) &&
           selection_take_rows(selection, n <= WHOLE_ROWS ? n
                                          : n < HUGE_ROWS ? SCREENING_ROWS
                                                          : GP_DENSE_BATCH_ROWS);
}

/* Keeps the baseline, and the `most` heaviest of the others or else the favourite. */
static bool narrow(struct selection *selection, size_t most, double least) {
    if (!selection_weigh(selection))
        return false;
    struct candidate *favourite = selection_favourite(selection);
    if (selection->set->data.n > GP_DENSE_BATCH_ROWS)
        selection_prefer_sum(selection);
    selection_keep_heaviest(selection, favourite ? 0 : most, least, true);
    if (favourite)
        favourite->standing = CANDIDATE_SCORED;
    return true;
}

/* The finalists then keep the values that they have. */
static bool learns_on_subset(const struct selection *selection) {
    return selection->set->data.n >= HUGE_ROWS && !selection->by_vecchia;
}

static bool promote_to_semifinal(struct selection *selection) {
    size_t n = selection->set->data.n;
    size_t rows = learns_on_subset(selection) ? n / LEARNING_SHARE : min_size(n / 3, SEMIFINAL_ROWS);
    return n < MANY_ROWS ||
           (narrow(selection, SEMIFINALISTS, LEAST_WEIGHT / 5) && selection_take_rows(selection, rows));
}

/* Past a batch's size, each finalist costs as much as the plain fit did. Under Vecchia, they are
 * compared at the values that they have, and the best is then learned again. */
static bool promote_to_final(struct selection *selection) {
    bool cheap = selection->set->data.n <= GP_DENSE_BATCH_ROWS;
    if (selection_has_all_rows(selection))
        return true;
    if (!narrow(selection, cheap ? CHEAP_FINALISTS : FINALISTS, cheap ? LEAST_WEIGHT : 2 * LEAST_WEIGHT))
        return false;
    size_t rivals = 0;
    for (size_t c = 1; c < selection->count; c++)
        rivals += selection->candidates[c].standing == CANDIDATE_SCORED;
    for (size_t c = 1; c < selection->count; c++)
        selection->candidates[c].held = selection->by_vecchia ? rivals > 1 : learns_on_subset(selection);
    return selection_take_rows(selection, selection->set->data.n);
}

static bool release_best_held(struct selection *selection) {
    struct candidate *best = NULL;
    for (struct candidate *c = selection->candidates; c < selection->candidates + selection->count; c++) {
        if (c->held && c->standing == CANDIDATE_SCORED && (!best || c->score > best->score))
            best = c;
    }
    if (best && selection->by_vecchia) {
        best->held = false;
        best->standing = CANDIDATE_WAITING;
    }
    return true;
}

static bool in_time(const struct search *search) {
    return dev_ok(&search->call->run) && clock_seconds() < search->deadline;
}

static void run_rounds(struct slab *slab) {
    const struct search *search = slab->search;
    search->call->progress.stage = "searching";
    for_each(slab, open_for_screening);
    for (size_t round = 0; round < PROPOSAL_ROUNDS && in_time(search); round++) {
        for (size_t i = 0; i < slab->count; i++)
            selection_propose(&slab->selections[i], round);
        selections_score(search, slab->selections, slab->count);
    }
    bool (*const promotions[])(struct selection *) = {promote_to_semifinal, promote_to_final,
                                                      release_best_held};
    for (size_t p = 0; p < COUNT_OF(promotions) && in_time(search) && for_each(slab, promotions[p]); p++)
        selections_score(search, slab->selections, slab->count);
    for_each(slab, selection_decide);
}

static void run_slab(struct slab *slab) {
    struct dev_run *run = &slab->search->call->run;
    if (!(slab->selections = calloc(slab->count, sizeof *slab->selections))) {
        (void)fail_memory(&run->error);
        return;
    }
    for (size_t i = 0; i < slab->count; i++)
        slab->selections[i] = (struct selection){.search = slab->search, .set = slab->sets[i]};
    run_rounds(slab);
    for (struct selection *selection = slab->selections; selection < slab->selections + slab->count;
         selection++) {
        if (dev_ok(run))
            selection_add_members(selection, &run->error);
        selection_close(selection);
        dev_account_seconds(run, 5e-5);
    }
    free(slab->selections);
}

static bool is_searchable(const struct gp_data *data) {
    return data->n >= FEWEST_ROWS && learn_measure_column(data->y, data->n, 1).range > 0;
}

static bool run(const struct search *search) {
    struct slab slab = {.search = search, .sets = calloc(search->count, sizeof(struct search_set *))};
    if (!slab.sets)
        return fail_memory(&search->call->run.error);
    for (size_t next = 0; next < search->count && in_time(search);) {
        slab.count = 0;
        for (size_t doubles = 0; next < search->count && doubles < MOST_DOUBLES; next++) {
            const struct gp_data *data = &search->sets[next]->data;
            if (is_searchable(data))
                slab.sets[slab.count++] = search->sets[next];
            doubles += (data->n + 2 * MOST_CANDIDATES) * (data->d + 4);
        }
        if (slab.count > 0)
            run_slab(&slab);
    }
    free((void *)slab.sets);
    return dev_ok(&search->call->run);
}

const struct search_kind tabular_search = {.applies = applies, .prepare = prepare, .run = run};
