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

/* The two kernels that every table tries. */
static bool prepare(struct gp_engine *engine, const struct model_spec *spec, const struct columns *columns,
                    const struct gp_data *data, struct error *err) {
    const struct design *designs[] = {&MATERN_DESIGN, &MANHATTAN_DESIGN};
    struct search search = {.spec = spec, .columns = columns};
    struct search_set set = {.data = *data};
    struct contest contest = {.search = &search, .set = &set, .rows = data};
    bool ok = true;
    for (size_t i = 0; ok && data->n >= FEWEST_ROWS && i < COUNT_OF(designs); i++) {
        struct member_form form;
        ok = design_form(&contest, designs[i], &form, err) &&
             gp_dense_batch.prepare(gp_engine_device(engine), &form.gp, data->n, data->d, err);
        gp_spec_clear(&form.gp);
    }
    return ok;
}

/* Sets that are searched together. */
struct heat {
    const struct search *search;
    struct search_set **sets;
    size_t count;
    struct contest *contests;
    bool (*step)(struct contest *contest);
};

static bool take_steps(void *context, size_t first, size_t last) {
    const struct heat *heat = context;
    for (size_t i = first; i < last; i++) {
        if (!heat->step(&heat->contests[i]))
            return false;
    }
    return true;
}

static bool for_each(struct heat *heat, bool (*step)(struct contest *contest)) {
    heat->step = step;
    return dev_spread(&heat->search->call->run, heat->count, SECONDS_PER_ROW * (double)heat->sets[0]->data.n,
                      take_steps, heat);
}

static bool open_for_screening(struct contest *contest) {
    size_t n = contest->set->data.n;
    return contest_open(contest, contest->search, contest->set) &&
           contest_take_rows(contest, n <= WHOLE_ROWS ? n
                                      : n < HUGE_ROWS ? SCREENING_ROWS
                                                      : GP_DENSE_BATCH_ROWS);
}

/* Keeps the yardstick, and the `most` heaviest of the others or else the favourite. */
static bool narrow(struct contest *contest, size_t most, double least) {
    if (!contest_weigh(contest))
        return false;
    struct candidate *favourite = contest_favourite(contest);
    if (contest->set->data.n > GP_DENSE_BATCH_ROWS)
        contest_prefer_sum(contest);
    contest_keep_heaviest(contest, favourite ? 0 : most, least, true);
    if (favourite)
        favourite->standing = CANDIDATE_SCORED;
    return true;
}

/* Then a challenger costs one factorisation of all the rows, which its member needs anyway. */
static bool learns_on_subset(const struct contest *contest) {
    return contest->one_winner && !contest->by_vecchia;
}

static bool promote_to_semifinal(struct contest *contest) {
    size_t n = contest->set->data.n;
    size_t rows = learns_on_subset(contest) ? n / LEARNING_SHARE : min_size(n / 3, SEMIFINAL_ROWS);
    return n < MANY_ROWS ||
           (narrow(contest, SEMIFINALISTS, LEAST_WEIGHT / 5) && contest_take_rows(contest, rows));
}

/* Past a batch's size, each finalist costs as much as the plain fit did. Under Vecchia, they are
 * compared at the values that they have, and the best is then learned again. */
static bool promote_to_final(struct contest *contest) {
    bool cheap = contest->set->data.n <= GP_DENSE_BATCH_ROWS;
    if (contest_has_all_rows(contest))
        return true;
    size_t finalists = cheap ? CHEAP_FINALISTS : learns_on_subset(contest) ? 1 : FINALISTS;
    if (!narrow(contest, finalists, cheap ? LEAST_WEIGHT : 2 * LEAST_WEIGHT))
        return false;
    size_t rivals = 0;
    for (size_t c = 1; c < contest->count; c++)
        rivals += contest->candidates[c].standing == CANDIDATE_SCORED;
    for (size_t c = 1; c < contest->count; c++)
        contest->candidates[c].held = contest->by_vecchia ? rivals > 1 : contest->one_winner;
    return contest_take_rows(contest, contest->set->data.n);
}

static bool release_best_held(struct contest *contest) {
    struct candidate *best = NULL;
    for (struct candidate *c = contest->candidates; c < contest->candidates + contest->count; c++) {
        if (c->held && c->standing == CANDIDATE_SCORED && (!best || c->score > best->score))
            best = c;
    }
    if (best && contest->by_vecchia) {
        best->held = false;
        best->standing = CANDIDATE_WAITING;
    }
    return true;
}

static bool in_time(const struct search *search) {
    return dev_ok(&search->call->run) && clock_seconds() < search->deadline;
}

static void run_rounds(struct heat *heat) {
    const struct search *search = heat->search;
    search->call->progress.stage = "searching";
    for_each(heat, open_for_screening);
    for (size_t round = 0; round < PROPOSAL_ROUNDS && in_time(search); round++) {
        for (size_t i = 0; i < heat->count; i++)
            contest_propose(&heat->contests[i], round);
        contests_score(search, heat->contests, heat->count);
    }
    bool (*const promotions[])(struct contest *) = {promote_to_semifinal, promote_to_final,
                                                    release_best_held};
    for (size_t p = 0; p < COUNT_OF(promotions) && in_time(search) && for_each(heat, promotions[p]); p++)
        contests_score(search, heat->contests, heat->count);
    for_each(heat, contest_decide);
}

static void run_heat(struct heat *heat) {
    struct dev_run *run = &heat->search->call->run;
    if (!(heat->contests = calloc(heat->count, sizeof *heat->contests))) {
        (void)fail_memory(&run->error);
        return;
    }
    for (size_t i = 0; i < heat->count; i++)
        heat->contests[i] = (struct contest){.search = heat->search, .set = heat->sets[i]};
    run_rounds(heat);
    for (struct contest *contest = heat->contests; contest < heat->contests + heat->count; contest++) {
        if (dev_ok(run))
            contest_add_members(contest, &run->error);
        contest_close(contest);
        dev_account_seconds(run, 5e-5);
    }
    free(heat->contests);
}

static bool is_searchable(const struct gp_data *data) {
    return data->n >= FEWEST_ROWS && learn_measure_column(data->y, data->n, 1).range > 0;
}

static bool run(const struct search *search) {
    struct heat heat = {.search = search, .sets = calloc(search->count, sizeof(struct search_set *))};
    if (!heat.sets)
        return fail_memory(&search->call->run.error);
    for (size_t next = 0; next < search->count && in_time(search);) {
        heat.count = 0;
        for (size_t doubles = 0; next < search->count && doubles < MOST_DOUBLES; next++) {
            const struct gp_data *data = &search->sets[next]->data;
            if (is_searchable(data))
                heat.sets[heat.count++] = search->sets[next];
            doubles += (data->n + 2 * MOST_CANDIDATES) * (data->d + 4);
        }
        if (heat.count > 0)
            run_heat(&heat);
    }
    free((void *)heat.sets);
    return dev_ok(&search->call->run);
}

const struct search_kind tabular_search = {.applies = applies, .prepare = prepare, .run = run};
