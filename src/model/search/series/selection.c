#include "model/search/series/selection.h"

#include "base/util.h"
#include "cl/workers.h"
#include "model/search/series/sampler.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Of a periodic term's variance, what the scores may leave out. */
static const double HARMONIC_TOLERANCE = 1e-4;
/* A candidate this many nats behind the leader, even if it went on gaining as it has, is dropped. */
static const double HOPELESS = 5, ROUNDS_TO_CATCH_UP = 3;
static const double SECONDS_PER_DRAW = 4e-7;

/* Candidates that share a recipe and a number of transforms. */
struct team {
    size_t count;
    struct candidate **candidates;
    struct gp_data *sets;
    double *recency;
    struct gp_spec spec;
    struct gp_batch *batch;
};

struct selection {
    const struct search *search;
    struct entry *entries;
    size_t count, team_count;
    struct team *teams;
};

const struct candidate *series_leader(const struct entry *entry) {
    const struct candidate *best = NULL;
    for (size_t i = 0; i < entry->count; i++) {
        const struct candidate *candidate = &entry->candidates[i];
        if (isfinite(candidate->log_evidence) && (!best || log_posterior(candidate) > log_posterior(best)))
            best = candidate;
    }
    return best;
}

static bool is_dense(const struct candidate *candidate) {
    return candidate->recipe.base == BASE_RBF;
}

/* The dense batch takes one output: the first transform's. */
static struct gp_data rows_for(const struct candidate *candidate) {
    const struct profile *profile = candidate->profile;
    struct gp_data rows = profile->rows;
    rows.x = candidate->log_time ? profile->log_x : rows.x;
    if (is_dense(candidate))
        rows.y = profile->first_y, rows.p = 1;
    return rows;
}

static bool join_team(struct selection *selection, struct candidate *candidate) {
    struct team *team = selection->teams;
    while (team < selection->teams + selection->team_count &&
           (memcmp(&team->candidates[0]->recipe, &candidate->recipe, sizeof candidate->recipe) != 0 ||
            team->sets->p != rows_for(candidate).p))
        team++;
    selection->team_count += team == selection->teams + selection->team_count;
    if ((team->count & (team->count - 1)) == 0) {
        size_t room = max_size(2 * team->count, 1);
        struct candidate **candidates = realloc((void *)team->candidates, room * sizeof(struct candidate *));
        team->candidates = candidates ? candidates : team->candidates;
        struct gp_data *sets = realloc(team->sets, room * sizeof *sets);
        team->sets = sets ? sets : team->sets;
        if (!candidates || !sets)
            return false;
    }
    team->candidates[team->count] = candidate;
    team->sets[team->count++] = rows_for(candidate);
    return true;
}

static bool note_recency(struct team *team, struct dev_run *run) {
    team->recency = dev_host_doubles(run, team->count);
    for (size_t i = 0; team->recency && i < team->count; i++)
        team->recency[i] = team->candidates[i]->profile->recency;
    return dev_ok(run);
}

static bool form_teams(struct selection *selection) {
    struct dev_run *run = &selection->search->call->run;
    size_t candidates = 1;
    for (size_t e = 0; e < selection->count; e++)
        candidates += selection->entries[e].count;
    bool ok = (selection->teams = calloc(candidates, sizeof *selection->teams)) != NULL;
    for (const struct entry *entry = selection->entries; ok && entry < selection->entries + selection->count;
         entry++) {
        for (size_t i = 0; ok && i < entry->count; i++)
            ok = entry->candidates[i].done || join_team(selection, &entry->candidates[i]);
    }
    ok = ok || fail_memory(&run->error);
    for (struct team *team = selection->teams; ok && team < selection->teams + selection->team_count;
         team++) {
        const struct gp_batch_kind *kind =
            is_dense(team->candidates[0]) ? &gp_dense_batch : &gp_state_space_batch;
        ok = note_recency(team, run) &&
             series_candidate_spec(team->candidates[0], selection->search, &team->spec, &run->error) &&
             (team->batch = kind->open(run, &team->spec, team->sets, team->count));
    }
    return ok;
}

/* One round of one team. */
struct turn {
    const struct team *team;
    const struct round *round;
    size_t count, draws; /* candidates that go on; draws of each */
    uint32_t *sets;      /* for each draw */
    double *values;
    struct gp_score *scores;
};

static bool ask(void *context, size_t first, size_t last) {
    const struct turn *turn = context;
    for (size_t i = first; i < last; i++) {
        const struct candidate *candidate = turn->team->candidates[turn->sets[i * turn->draws]];
        series_sampler_ask(candidate, turn->round, turn->values + i * turn->draws * candidate->value_count);
    }
    return true;
}

static bool tell(void *context, size_t first, size_t last) {
    const struct turn *turn = context;
    bool ok = true;
    for (size_t i = first; ok && i < last; i++)
        ok = series_sampler_tell(turn->team->candidates[turn->sets[i * turn->draws]], turn->round,
                                 turn->scores + i * turn->draws);
    return ok;
}

/* The likelihood at two scales tells the misfit from the determinant; a power of 4 leaves the rounding alike.
 * With a scale that is not free, only their sum counts. */
static bool score_dense(const struct turn *turn, struct dev_run *run, const struct gp_problems *problems) {
    const double factor = 4;
    const struct candidate *first = turn->team->candidates[0];
    struct gp_batch *batch = turn->team->batch;
    double *once = dev_host_room(run, 2 * problems->count), *again = once ? once + problems->count : NULL;
    bool ok = once && batch->kind->likelihood(batch, run, problems, once, NULL);
    for (size_t i = 0; i < problems->count * first->value_count; i++)
        turn->values[i] *= first->scaled[i % first->value_count] ? factor : 1;
    ok = ok && (!first->profile->free_scale || batch->kind->likelihood(batch, run, problems, again, NULL));
    for (size_t i = 0; ok && i < problems->count; i++) {
        double n = (double)turn->team->sets[problems->sets[i]].n, sum = -2 * once[i] - n * log(2 * M_PI);
        double freedom = n - (double)gp_mean_terms(turn->team->spec.mean, 1);
        double misfit = first->profile->free_scale
                            ? (2 * (again[i] - once[i]) + freedom * log(factor)) / (1 - 1 / factor)
                            : 0;
        bool sound = isfinite(sum + misfit) && (misfit > 1e-6 || !first->profile->free_scale);
        turn->scores[i] = (struct gp_score){
            sound ? sum - misfit : INFINITY, freedom, {sound ? misfit : 1, INFINITY, INFINITY, INFINITY}};
    }
    free(once);
    return ok;
}

/* Returns how many candidates took part. */
static size_t play(const struct team *team, const struct round *round, struct gp_call *call) {
    struct dev_run *run = &call->run;
    struct turn turn = {.team = team, .round = round, .draws = series_sampler_draws(team->candidates[0])};
    for (size_t i = 0; i < team->count; i++)
        turn.count += !team->candidates[i]->done;
    if (turn.count == 0)
        return 0;
    struct gp_problems problems = {.count = turn.count * turn.draws};
    problems.values = turn.values = dev_host_room(run, problems.count * team->candidates[0]->value_count);
    problems.sets = turn.sets = malloc(problems.count * sizeof *turn.sets);
    turn.scores = malloc(problems.count * sizeof *turn.scores);
    if (turn.values && ((turn.sets && turn.scores) || fail_memory(&run->error))) {
        for (size_t i = 0, at = 0; i < team->count; i++) {
            for (size_t draw = 0; !team->candidates[i]->done && draw < turn.draws; draw++)
                turn.sets[at++] = (uint32_t)i;
        }
        double seconds = SECONDS_PER_DRAW * (double)turn.draws;
        if (dev_spread(run, turn.count, seconds / 2, ask, &turn) &&
            (is_dense(team->candidates[0])
                 ? score_dense(&turn, run, &problems)
                 : gp_state_space_scores(team->batch, run, &problems,
                                         (struct gp_scoring){HARMONIC_TOLERANCE, team->recency},
                                         turn.scores)))
            dev_spread(run, turn.count, seconds, tell, &turn);
        call->progress.evaluations += problems.count;
    }
    free(turn.values);
    free(turn.sets);
    free(turn.scores);
    return turn.count;
}

static void drop_hopeless(const struct entry *entry, size_t round) {
    const struct candidate *leader = series_leader(entry);
    for (struct candidate *candidate = entry->candidates;
         leader && candidate < entry->candidates + entry->count; candidate++) {
        /* After one round, what it may gain is judged by the rows alone. */
        double hope = round == 0 ? 0.1 * candidate->freedom * (candidate->k > 4 ? INFINITY : 1)
                                 : ROUNDS_TO_CATCH_UP * candidate->gain;
        hope += candidate->effective_draws < 8 ? (double)candidate->k : 0;
        if (log_posterior(candidate) + hope + HOPELESS < log_posterior(leader))
            candidate->done = true;
    }
}

static bool play_rounds(struct selection *selection) {
    const struct search *search = selection->search;
    struct round round = {.normals = dev_host_doubles(&search->call->run, (size_t)MOST_DRAWS * MOST_AXES)};
    size_t axes = 0, playing = 1;
    for (const struct team *team = selection->teams; team < selection->teams + selection->team_count;
         team++) {
        for (size_t i = 0; i < team->count; i++)
            axes = max_size(axes, team->candidates[i]->k);
    }
    for (; dev_ok(&search->call->run) && playing && (round.number == 0 || clock_seconds() < search->deadline);
         round.number++) {
        series_round_draw(&round, search->spec->gp.optimize.seed, axes);
        playing = 0;
        for (size_t t = 0; t < selection->team_count; t++)
            playing += play(&selection->teams[t], &round, search->call);
        for (size_t e = 0; e < selection->count; e++)
            drop_hopeless(&selection->entries[e], round.number);
    }
    free(round.normals);
    return dev_ok(&search->call->run);
}

bool series_select(const struct search *search, struct entry *entries, size_t count) {
    struct selection selection = {.search = search, .entries = entries, .count = count};
    bool ok = form_teams(&selection) && play_rounds(&selection);
    for (size_t t = 0; t < selection.team_count; t++) {
        struct team *team = &selection.teams[t];
        if (team->batch)
            team->batch->kind->close(team->batch);
        gp_spec_clear(&team->spec);
        free((void *)team->candidates);
        free(team->sets);
        free(team->recency);
    }
    free(selection.teams);
    return ok;
}
