#include "gp/learn/starts.h"

#include "base/random.h"
#include "base/util.h"

#include <math.h>
#include <string.h>

enum { DEEPEST_LEVEL = 10, SHUFFLED_STARTS = 8, PERIOD_STEPS = 20, DIRECTIONS = 6 };

static const double CLEAR_GAIN = 3; /* nats */

/* A leaf at level i has length scales of 4^-i times its inputs' extent. */
struct design {
    double levels[GP_MAX_LEAVES];
    double noise;     /* as a share of the spread */
    bool independent; /* of the user's starts */
};

struct screen {
    struct learn_objective *objective;
    double *best, *trial;
    double value;
};

static size_t ranked_leaves(const struct learn_space *space) {
    size_t count = 0;
    for (size_t l = 0; l < space->leaf_count; l++)
        count += space->leaves[l].ranked;
    return count;
}

/* Little noise and much; then, for several leaves, their order reversed and twice shuffled. */
static size_t default_families(const struct learn_space *space) {
    return learn_space_all_started(space) ? 1 : ranked_leaves(space) > 1 ? 5 : 2;
}

size_t learn_start_families(const struct learn_objective *objective) {
    return default_families(objective->space) + min_size(objective->spec->optimize.restarts, SIZE_MAX / 2);
}

/* The shortest length scale worth trying is about half the spacing of the points. */
static double deepest_level(const struct learn_space *space, size_t n) {
    double dimensions = INFINITY;
    for (size_t l = 0; l < space->leaf_count; l++) {
        if (space->leaves[l].ranked)
            dimensions = fmin(dimensions, space->leaves[l].dimensions);
    }
    return isinf(dimensions) ? 0 : fmin(fmax(floor(0.5 + log2(n) / (2 * dimensions)), 1), DEEPEST_LEVEL);
}

/* In a sum, the shorter a term's scale, the smaller it starts. */
static void lay_out(const struct learn_space *space, const struct design *design, double *u) {
    double top = INFINITY;
    for (size_t l = 0; l < space->leaf_count; l++)
        top = space->leaves[l].ranked ? fmin(top, design->levels[l]) : top;
    for (size_t a = 0; a < space->count; a++) {
        const struct learn_axis *axis = &space->axes[a];
        const struct learn_leaf *leaf = &space->leaves[axis->leaf];
        double level = leaf->ranked ? design->levels[axis->leaf] : 0, wanted = 0;
        if (axis->role == GP_ROLE_NOISE)
            wanted = log(design->noise * space->spread.noise / axis->centre);
        else if (axis->role == GP_ROLE_SCALE && leaf->cycles == 0)
            wanted = (1 - level) * log(4);
        else if (axis->role == GP_ROLE_VARIANCE && leaf->summed)
            wanted = leaf->ranked ? (top - level) * log(6) : -1;
        u[a] = axis->started && !design->independent ? axis->start : learn_axis_clamp(axis, wanted);
    }
}

static void try_trial(struct screen *screen) {
    size_t bytes = screen->objective->space->count * sizeof(double);
    if (isfinite(screen->value) && memcmp(screen->best, screen->trial, bytes) == 0)
        return;
    double value = learn_evaluate(screen->objective, screen->trial, NULL);
    if (value < screen->value) {
        screen->value = value;
        memcpy(screen->best, screen->trial, bytes);
    }
}

size_t learn_ladder_start_count(const struct learn_space *space, size_t n) {
    return (size_t)deepest_level(space, n) + (ranked_leaves(space) <= 1);
}

/* The leaves stand apart on a ladder of levels, which grows deeper with i. The third family reverses them. */
void learn_ladder_start(const struct learn_space *space, size_t family, size_t i, double *u) {
    size_t ranked = ranked_leaves(space), depth = i + (ranked > 1);
    struct design design = {.noise = family == 1 ? 0.3 : 0.001};
    for (size_t l = 0, rank = 0; l < space->leaf_count; rank += space->leaves[l++].ranked) {
        double place = ranked > 1 ? (double)rank / (double)(ranked - 1) : 1;
        design.levels[l] = (double)depth * (family == 2 ? 1 - place : place);
    }
    lay_out(space, &design, u);
}

/* Clustered points are closer than their number suggests, so it goes on past the list while that pays. */
static void screen_ladders(struct screen *screen, size_t family, size_t n) {
    const struct learn_space *space = screen->objective->space;
    size_t count = learn_ladder_start_count(space, n), most = DEEPEST_LEVEL + (ranked_leaves(space) <= 1);
    bool improving = false;
    for (size_t i = 0; i < count || (improving && i < most); i++) {
        double before = screen->value;
        learn_ladder_start(space, family, i, screen->trial);
        try_trial(screen);
        improving = screen->value < before - 1;
    }
}

/* With equal length scales an angle has no effect, and a ridge at 45 degrees gives them no reason to differ.
 * So the first axis is stretched, and turned through half a circle. */
static void screen_rotation(struct screen *screen, const struct learn_leaf *leaf) {
    const struct learn_space *space = screen->objective->space;
    const struct learn_axis *scale = &space->axes[leaf->first_scale];
    double stretched = leaf->scales ? learn_axis_clamp(scale, screen->best[leaf->first_scale] + log(3)) : 0;
    for (size_t a = leaf->first_angle; a < leaf->first_angle + leaf->angles; a++) {
        for (int i = 0; i < DIRECTIONS && !space->axes[a].started; i++) {
            memcpy(screen->trial, screen->best, space->count * sizeof(double));
            if (leaf->scales && !scale->started)
                screen->trial[leaf->first_scale] = stretched;
            screen->trial[a] = learn_axis_clamp(&space->axes[a], M_PI * ((i + 0.5) / DIRECTIONS - 0.5));
            try_trial(screen);
        }
    }
}

static void screen_shuffled(struct screen *screen, struct random *random, bool restart, double deepest) {
    const struct learn_space *space = screen->objective->space;
    for (size_t i = 0; i < (restart ? 1 : SHUFFLED_STARTS); i++) {
        struct design design = {.noise = pow(10, -0.5 - 3.5 * random_uniform(random)),
                                .independent = restart};
        for (size_t l = 0; l < space->leaf_count; l++)
            design.levels[l] = deepest * random_uniform(random);
        lay_out(space, &design, screen->trial);
        try_trial(screen);
    }
}

/* Each period that the data suggest, with a smooth cycle and with a sharp one. The user's start gives way
 * only to a clear gain. */
static void screen_suggested(struct screen *screen, size_t a) {
    const struct learn_space *space = screen->objective->space;
    const struct learn_axis *axis = &space->axes[a];
    const struct learn_leaf *leaf = &space->leaves[axis->leaf];
    double margin = axis->started ? CLEAR_GAIN : 0, bar = screen->value -= margin, sharpened = 0;
    for (size_t i = 0; i < 2 * leaf->period_count; i++) {
        double u = log(leaf->periods[i / 2] / axis->centre), sharp = i % 2 ? log(3) : 0,
               before = screen->value;
        if (u < axis->low || u > axis->high)
            continue;
        memcpy(screen->trial, screen->best, space->count * sizeof(double));
        screen->trial[a] = u;
        for (size_t b = leaf->first_scale; b < leaf->first_scale + leaf->scales; b++)
            screen->trial[b] = learn_axis_clamp(&space->axes[b], screen->trial[b] + sharpened - sharp);
        try_trial(screen);
        sharpened = screen->value < before ? sharp : sharpened;
    }
    screen->value += screen->value == bar ? margin : 0;
}

/* The likelihood has a peak about 1 / cycles wide at the right period, which a start can easily miss. */
static void screen_period(struct screen *screen, size_t a) {
    const struct learn_space *space = screen->objective->space;
    const struct learn_axis *axis = &space->axes[a];
    double from = screen->best[a], step = 0.25 / learn_cycles(space, a, from);
    for (int i = 1; i <= (axis->started ? PERIOD_STEPS : 2) && i * step <= 0.25; i++) {
        for (int sign = -1; sign <= 1; sign += 2) {
            memcpy(screen->trial, screen->best, space->count * sizeof(double));
            screen->trial[a] = learn_axis_clamp(axis, from + sign * i * step);
            try_trial(screen);
        }
    }
}

static void scatter(const struct learn_space *space, struct random *random, double *u) {
    for (size_t a = 0; a < space->count; a++) {
        double deviation = space->axes[a].role == GP_ROLE_PERIOD ? 0.1 : 1;
        u[a] = learn_axis_clamp(&space->axes[a], u[a] + deviation * random_normal(random));
    }
}

bool learn_start(struct learn_objective *objective, size_t family, size_t n, double *u, double *trial) {
    const struct learn_space *space = objective->space;
    struct screen screen = {.objective = objective, .best = u, .trial = trial, .value = INFINITY};
    struct random random = {objective->spec->optimize.seed};
    random.state = random_bits(&random) + family;
    double deepest = deepest_level(space, n);
    bool restart = family >= default_families(space);
    if (restart || family > 2)
        screen_shuffled(&screen, &random, restart, deepest);
    else
        screen_ladders(&screen, family, n);
    if (!isfinite(screen.value))
        return false;
    for (size_t l = 0; l < space->leaf_count; l++) {
        if (space->leaves[l].rotated)
            screen_rotation(&screen, &space->leaves[l]);
    }
    if (restart)
        scatter(space, &random, u);
    for (size_t a = 0; a < space->count; a++) {
        if (space->axes[a].role != GP_ROLE_PERIOD)
            continue;
        if (!restart && family >= 2) {
            u[a] = objective->best[a];
            continue;
        }
        if (space->axes[a].started)
            screen_period(&screen, a);
        if (!space->axes[a].started || family + 1 == min_size(default_families(space), 2))
            screen_suggested(&screen, a);
        if (!space->axes[a].started)
            screen_period(&screen, a);
    }
    return true;
}
