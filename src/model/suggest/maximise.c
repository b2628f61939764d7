/* Candidates from all over the space and from round the best trials are scored, and the best of each kind
 * climb the gradient in step, with integers taken as continuous. They then try other integers and levels, and
 * climb again with those held. */
#include "model/suggest/maximise.h"

#include "base/util.h"
#include "gp/learn/minimise.h"

#include <stdlib.h>
#include <string.h>

enum {
    STARTS = 8,
    GLOBAL_STARTS = 4,
    CANDIDATES = 256, /* of each kind */
    LEADERS = 4,      /* trials to search round */
    MOVED = 8,        /* about how many of a leader's coordinates a candidate changes */
    CLIMB_STEPS = 30,
    WALK_STEPS = 4,
    NEIGHBOURS = 2 * CANDIDATES / STARTS,
};

/* In unit coordinates: how far candidates lie from a leader, and the first step of a climb. */
static const double NEAREST = 1e-3, FARTHEST = 0.25;
/* Trials that run side by side and are closer than this would tell the same, if any other is to be had. */
static const double APART = 0.01;
static const double TOLERANCE = 0.01; /* of the logarithm of the worth */

struct search {
    struct dev_run *run;
    struct acquisition *acquisition;
    struct untried *untried;
    const struct study *study;
    size_t d, leader_count;
    const double *leaders[LEADERS];

    double *x, scores[2 * CANDIDATES], *gradients; /* the points to score */
    size_t start_count;
    double *starts, start_scores[STARTS];
    double *climbers; /* their memory */
    bool found, best_is_apart;
    double best[STUDY_MAX_DIMENSIONS], best_score;
};

static void find_leaders(struct search *search) {
    const struct acquisition *acquisition = search->acquisition;
    const struct surrogate *goal = acquisition->surrogates;
    for (double last = -INFINITY; goal->role == SURROGATE_LOSS && search->leader_count < LEADERS;) {
        double least = INFINITY;
        const double *leader = NULL;
        for (size_t i = 0; i < goal->observed; i++) {
            double fitted = acquisition_fitted(acquisition, i);
            if ((acquisition->eligible[i] || !acquisition->has_incumbent) && fitted > last &&
                fitted < least) {
                least = fitted;
                leader = goal->x + i * search->d;
            }
        }
        if (!leader)
            return;
        search->leaders[search->leader_count++] = leader;
        last = least;
    }
}

static void draw_near(struct search *search, const double *centre, double *x) {
    struct random *random = &search->untried->random;
    double radius = NEAREST * pow(FARTHEST / NEAREST, sqrt(random_uniform(random)));
    for (size_t j = 0; j < search->d; j++) {
        const struct dimension *dimension = &search->study->dimensions[j];
        bool moves = random_below(random, search->d) < MOVED;
        if (moves && dimension->levels && random_uniform(random) < radius)
            x[j] = dimension_draw(dimension, random_uniform(random));
        else
            x[j] = dimension_snap(
                dimension, centre[j] + (moves && !dimension->levels ? radius * random_normal(random) : 0));
    }
}

static bool is_apart(const struct search *search, const double *x) {
    const struct surrogate *goal = search->acquisition->surrogates;
    for (size_t i = goal->observed + search->acquisition->evidence->failure_count; i < goal->n; i++) {
        if (study_distance(search->study, x, goal->x + i * search->d) < APART * APART)
            return false;
    }
    return true;
}

/* Scores the first m of `x`, which are points of the space, and keeps the best that is untried. */
static bool offer(struct search *search, size_t m) {
    if (!acquisition_score(search->acquisition, search->run, search->x, m, search->scores, NULL))
        return false;
    for (size_t i = 0; i < m; i++) {
        const double *x = search->x + i * search->d;
        bool higher = !search->found || search->scores[i] > search->best_score;
        if (!higher && search->best_is_apart)
            continue;
        bool apart = is_apart(search, x);
        if ((apart == search->best_is_apart ? higher : apart) && untried_has(search->untried, x)) {
            search->found = true;
            search->best_is_apart = apart;
            search->best_score = search->scores[i];
            memcpy(search->best, x, search->d * sizeof *x);
        }
    }
    return true;
}

static size_t highest(const double *scores, size_t first, size_t last) {
    size_t best = first;
    for (size_t i = first; i < last; i++)
        best = scores[i] > scores[best] ? i : best;
    return best;
}

static void move_start(struct search *search, size_t start, size_t candidate) {
    search->start_scores[start] = search->scores[candidate];
    memcpy(search->starts + start * search->d, search->x + candidate * search->d, search->d * sizeof(double));
}

/* Local candidates are in one stretch for each start, and half of the stretches lie round the best trial. */
static void choose_starts(struct search *search) {
    size_t local = search->leader_count ? CANDIDATES : 0, each = CANDIDATES / (STARTS - GLOBAL_STARTS);
    for (size_t i = 0; i < local; i++) {
        size_t leader = i < local / 2 ? 0 : random_below(&search->untried->random, search->leader_count);
        draw_near(search, search->leaders[leader], search->x + i * search->d);
    }
    size_t all =
        local + untried_draw(search->untried, 2 * (size_t)CANDIDATES - local, search->x + local * search->d);
    if (!offer(search, all))
        return;
    for (size_t first = 0; first < local; first += each)
        move_start(search, search->start_count++, highest(search->scores, first, first + each));
    while (search->start_count < STARTS && all > local) {
        size_t best = highest(search->scores, local, all);
        move_start(search, search->start_count++, best);
        search->scores[best] = -INFINITY;
    }
}

/* A minimiser of minus the score, whose coordinates are in units of `scale`. That is a power of 2, so
 * that bounds and levels stay exact. */
struct climber {
    struct minimiser minimiser;
    double scale;
};

static size_t climber_doubles(size_t d) {
    return 3 * d + minimiser_doubles(d);
}

static void start_climber(const struct search *search, size_t start, bool relaxed, struct climber *climber) {
    size_t d = search->d;
    const double *x = search->starts + start * d;
    double *low = search->climbers + start * climber_doubles(d), *high = low + d, *u = high + d;
    double gap = search->leader_count ? sqrt(study_distance(search->study, x, search->leaders[0])) : INFINITY;
    climber->scale = exp2(floor(log2(fmin(fmax(gap, NEAREST), FARTHEST) / 2)));
    for (size_t j = 0; j < d; j++) {
        const struct dimension *dimension = &search->study->dimensions[j];
        bool held = dimension->levels || (dimension->integer && !relaxed);
        u[j] = x[j] / climber->scale;
        low[j] = held ? u[j] : dimension_unit(dimension, dimension->min) / climber->scale;
        high[j] = held ? u[j] : dimension_unit(dimension, dimension->max) / climber->scale;
    }
    struct minimiser_problem problem = {
        .k = d, .low = low, .high = high, .tolerance = TOLERANCE, .max_evaluations = CLIMB_STEPS};
    minimiser_start(&climber->minimiser, &problem, u, NULL, u + d);
}

/* Returns whether any climber wanted a step. */
static bool step_climbers(struct search *search, struct climber *climbers) {
    size_t d = search->d, m = 0, active[STARTS];
    for (size_t s = 0; s < search->start_count; s++) {
        const double *u = minimiser_ask(&climbers[s].minimiser);
        for (size_t j = 0; u && j < d; j++)
            search->x[m * d + j] = u[j] * climbers[s].scale;
        if (u)
            active[m++] = s;
    }
    if (m == 0 ||
        !acquisition_score(search->acquisition, search->run, search->x, m, search->scores, search->gradients))
        return false;
    for (size_t i = 0; i < m; i++) {
        double *gradient = search->gradients + i * d;
        for (size_t j = 0; j < d; j++)
            gradient[j] *= -climbers[active[i]].scale;
        minimiser_tell(&climbers[active[i]].minimiser, -search->scores[i], gradient);
    }
    return true;
}

static void climb(struct search *search, bool relaxed) {
    struct climber climbers[STARTS];
    size_t d = search->d, count = search->start_count;
    for (size_t s = 0; s < count; s++)
        start_climber(search, s, relaxed, &climbers[s]);
    while (step_climbers(search, climbers))
        continue;
    for (size_t s = 0; s < count; s++) {
        const struct minimiser *minimiser = &climbers[s].minimiser;
        for (size_t j = 0; j < d; j++)
            search->x[s * d + j] =
                dimension_snap(&search->study->dimensions[j], minimiser->x[j] * climbers[s].scale);
    }
    for (size_t s = 0, ok = offer(search, count); ok && s < count; s++)
        move_start(search, s, s);
}

/* The next integers and the other levels, one dimension at a time; or an even sample of them. */
static size_t list_neighbours(struct search *search, const double *centre, double *x) {
    size_t d = search->d, seen = 0;
    for (size_t j = 0; j < d; j++) {
        const struct dimension *dimension = &search->study->dimensions[j];
        double value = dimension_value(dimension, centre[j]);
        for (size_t k = 0; dimension->integer && k < (dimension->levels ? dimension->levels : 2); k++) {
            double other = dimension->levels ? (double)k : value + 2 * (double)k - 1;
            if (other == value || other < dimension->min || other > dimension->max)
                continue;
            size_t place = seen++ < NEIGHBOURS ? seen - 1 : random_below(&search->untried->random, seen);
            if (place < NEIGHBOURS) {
                memcpy(x + place * d, centre, d * sizeof *x);
                x[place * d + j] = dimension_unit(dimension, other);
            }
        }
    }
    return min_size(seen, NEIGHBOURS);
}

/* Moves each start to its best neighbour, and returns whether any moved. */
static bool walk(struct search *search) {
    size_t first[STARTS + 1] = {0}, count = search->start_count;
    for (size_t s = 0; s < count; s++)
        first[s + 1] = first[s] + list_neighbours(search, search->starts + s * search->d,
                                                  search->x + first[s] * search->d);
    bool moved = false, ok = first[count] > 0 && offer(search, first[count]);
    for (size_t s = 0; ok && s < count; s++) {
        size_t best = highest(search->scores, first[s], first[s + 1]);
        if (best < first[s + 1] && search->scores[best] > search->start_scores[s]) {
            move_start(search, s, best);
            moved = true;
        }
    }
    return moved;
}

static void refine(struct search *search) {
    size_t levels = 0, whole = 0;
    for (size_t j = 0; j < search->d; j++) {
        levels += search->study->dimensions[j].levels > 0;
        whole += search->study->dimensions[j].integer;
    }
    if (levels < search->d)
        climb(search, true);
    for (size_t step = 0; step < WALK_STEPS && walk(search); step++)
        continue;
    if (whole > 0 && whole < search->d)
        climb(search, false);
}

bool maximise_acquisition(struct dev_run *run, struct acquisition *acquisition, struct untried *untried) {
    size_t d = untried->study->d;
    struct search search = {
        .run = run,
        .acquisition = acquisition,
        .untried = untried,
        .study = untried->study,
        .d = d,
        .x = dev_host_room(run, 2 * d * (CANDIDATES + STARTS) + STARTS * climber_doubles(d))};
    if (!search.x)
        return false;
    search.gradients = search.x + 2 * d * CANDIDATES;
    search.starts = search.gradients + STARTS * d;
    search.climbers = search.starts + STARTS * d;
    find_leaders(&search);
    choose_starts(&search);
    if (search.start_count > 0 && !(untried->taken && untried->left <= CANDIDATES))
        refine(&search);
    if (search.found)
        untried_take(untried, search.best);
    free(search.x);
    return dev_ok(run);
}
