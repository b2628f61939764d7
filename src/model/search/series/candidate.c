#include "model/search/series/candidate.h"

#include "base/util.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A belief's density is hyperbolic: normal within about two of its scales, with exponential tails beyond. The
 * second is its integral at a scale of 1. */
static const double TAIL = 4, BELIEF_MASS = 2.7263;

/* How far a logarithm may go from its centre. */
static const double VARIANCE_REACH = 30, TIME_REACH = 9;
/* Of the largest variance: less noise than this is lost in the rounding of a dense solver. */
static const double LEAST_NOISE = 1e-13;
/* A periodic kernel whose period is this many ranges of its input stands for a smooth curve along it. */
static const double CURVE_PERIOD = 3;

static const double CALM_MEMORY = 0.5;
/* A trend that fades faster would fit quick swings, and then forecast a random walk where they die away. */
static const double LEAST_SLOPE_TIME = 0.05;

enum { RIPPLE_ROWS = 400 };
static const struct belief RIPPLE = {-3, 3, 2.5}, RIPPLE_STEPS = {1.7, 0.7, 1.3};

static const struct belief CURVE_VARIANCE = {0, 1, 1.5}, CURVE_LENGTH = {-1.4, 1, 1},
                           CURVE_NOISE = {-3.5, 3, 2.5};
/* Against the noise of a curve, which makes swings as likely to be smaller than the noise as larger. */
static const struct belief STEADY_VARIANCE = {-3.5, 3, 2.5}, STEADY_STEPS = {0, 1.5, 1};
static const struct belief STRAIGHT_EFFECT = {0.7, 1,
                                              1.5}; /* of the length scale, in its input's deviations */
static const struct belief CURVED_EFFECT = {-2, 3, 2}, CURVED_SCALE = {0, 0.4, 0.4};

static void hold(struct candidate *candidate, double value, bool scaled) {
    candidate->scaled[candidate->value_count] = scaled;
    candidate->values[candidate->value_count++] = value;
}

static struct axis *sample(struct candidate *candidate, struct belief belief, double unit, double reach,
                           bool scaled) {
    belief.centre += log(unit);
    struct axis *axis = &candidate->axes[candidate->k++];
    *axis = (struct axis){candidate->value_count, belief, belief.centre - reach, belief.centre + reach, 0, 0};
    hold(candidate, 0, scaled);
    return axis;
}

static struct axis *sample_variance(struct candidate *candidate, struct belief belief, double unit) {
    return sample(candidate, belief, candidate->profile->variance * unit, VARIANCE_REACH, true);
}

/* The more steps a unit of time has, the less is known of what happens within it. */
static struct belief widened(struct belief belief, double steps) {
    double deviation = 0.4 * log(fmax(steps / SERIES_PRIORS.unit_steps, 1));
    return (struct belief){belief.centre, hypot(belief.below, deviation), hypot(belief.above, deviation)};
}

static double unit_steps(const struct time_axis *axis) {
    return fmax(
        SERIES_PRIORS.unit_steps * pow(axis->span / axis->spacing.step / 100, SERIES_PRIORS.unit_power), 1);
}

static void add_drift(struct candidate *candidate) {
    const struct time_axis *axis = candidate_axis(candidate);
    double steps = unit_steps(axis), unit = steps * axis->spacing.step;
    candidate->axes[candidate->k++] =
        (struct axis){SIZE_MAX, SERIES_PRIORS.calm, -VARIANCE_REACH, VARIANCE_REACH, 0, 0};
    sample_variance(candidate, widened(SERIES_PRIORS.walk, steps), 1 / unit)->calm = 1;
    sample_variance(candidate, widened(SERIES_PRIORS.line, steps), 1 / (unit * unit))->under_log =
        SERIES_PRIORS.log_line;
    sample_variance(candidate, widened(SERIES_PRIORS.slope, steps), 1 / (unit * unit))->calm = 1;
    struct axis *time = sample(candidate, SERIES_PRIORS.slope_time, unit, TIME_REACH, false);
    time->under_log = SERIES_PRIORS.log_slope_time;
    time->low = log(unit * LEAST_SLOPE_TIME);
    sample_variance(candidate, widened(SERIES_PRIORS.swing, steps), 1)->calm = 1;
    double shorter = sqrt(fmin(SERIES_PRIORS.unit_steps / steps, 1));
    sample(candidate, widened(SERIES_PRIORS.swing_time, steps), unit * shorter, TIME_REACH, false);
}

static void add_season(struct candidate *candidate, size_t index) {
    const struct profile *profile = candidate->profile;
    const struct season *season = &candidate->hypothesis->seasons[index];
    struct belief scale = {0, SERIES_PRIORS.season_scale.below, SERIES_PRIORS.season_scale.above};
    sample_variance(candidate, widened(SERIES_PRIORS.season, unit_steps(&profile->axis)), 1);
    struct axis *axis =
        sample(candidate, scale, series_season_usual_scale(profile, candidate->hypothesis, index), 3, false);
    axis->low = log(series_season_least_scale(profile, candidate->hypothesis, index));
    double deviation = period_deviation(season->period, profile->axis.span);
    if (season->refined)
        sample(candidate, (struct belief){0, deviation, deviation}, season->period, 10 * deviation, false);
    else
        hold(candidate, season->period, false);
    hold(candidate, 1, false);
    axis = sample(candidate, season->refined ? SERIES_PRIORS.cycle_memory : SERIES_PRIORS.season_memory,
                  season->period, VARIANCE_REACH, false);
    axis->calm = candidate->recipe.base == BASE_DRIFT ? -CALM_MEMORY : 0;
}

static void add_ripples(struct candidate *candidate) {
    candidate->recipe.ripples = 1;
    sample_variance(candidate, RIPPLE, 1)->calm = 1;
    sample(candidate, RIPPLE_STEPS, candidate_axis(candidate)->spacing.step, TIME_REACH, false);
}

static size_t levels_of(const struct search *search, size_t input) {
    return search->spec->gp.levels ? search->spec->gp.levels[input] : 0;
}

/* Whether an input has more than a few values, so that a curve along it could be more than a line. */
static bool has_many_values(const struct gp_data *rows, size_t input) {
    double seen[3];
    size_t count = 0;
    for (size_t i = 0; i < rows->n; i++) {
        size_t at = 0;
        while (at < count && seen[at] != rows->x[i * rows->d + input])
            at++;
        if (at == COUNT_OF(seen))
            return true;
        seen[at] = rows->x[i * rows->d + input];
        count = max_size(count, at + 1);
    }
    return false;
}

static void add_covariates(struct candidate *candidate, const struct search *search) {
    const struct gp_data *rows = &candidate->profile->rows;
    double ranges[MOST_COVARIATES + 1][2];
    hold(candidate, candidate->profile->variance, true);
    for (size_t j = 0; j < rows->d; j++) {
        gp_column_range(rows->x + j, rows->n, rows->d, ranges[j]);
        double width = ranges[j][1] - ranges[j][0];
        if (j != candidate->profile->time)
            sample(candidate, STRAIGHT_EFFECT, levels_of(search, j) || !(width > 1e-60) ? 1 : width / 3,
                   VARIANCE_REACH / 2, false);
    }
    for (size_t j = 0, count = 0; j < rows->d && count < MOST_SMOOTH; j++) {
        if (j == candidate->profile->time || levels_of(search, j) || !has_many_values(rows, j) ||
            !(ranges[j][1] - ranges[j][0] > 1e-60) || (search->columns->dates && search->columns->dates[j]))
            continue;
        count++;
        candidate->recipe.smooth |= 1 << j;
        sample_variance(candidate, CURVED_EFFECT, 1);
        hold(candidate, exp(CURVED_SCALE.centre), false);
        hold(candidate, CURVE_PERIOD * (ranges[j][1] - ranges[j][0]), false);
    }
}

static void add_noise(struct candidate *candidate, const struct gp_parameter *given) {
    if (given->fixed || candidate->profile->rows.noise) {
        hold(candidate, given->value, false);
        return;
    }
    bool drifts = candidate->recipe.base == BASE_DRIFT;
    struct axis *axis = sample_variance(
        candidate, drifts ? widened(SERIES_PRIORS.noise, unit_steps(candidate_axis(candidate))) : CURVE_NOISE,
        1);
    axis->low = given->min > 0 ? log(given->min) : axis->low;
    axis->high = given->max > 0 ? log(given->max) : fmax(axis->high, axis->low);
    axis->low = fmin(axis->low, axis->high);
}

void series_candidate_make(struct candidate *candidate, const struct search *search,
                           const struct profile *profile, enum base base, const struct hypothesis *hypothesis,
                           bool log_time) {
    *candidate = (struct candidate){
        .profile = profile,
        .recipe = {.base = (int)base, .seasons = (int)hypothesis->count, .time = (int)profile->time},
        .hypothesis = hypothesis,
        .log_time = log_time,
        .log_prior = hypothesis->log_prior};
    if (base == BASE_DRIFT) {
        add_drift(candidate);
    } else if (base == BASE_STEADY) {
        sample_variance(candidate, STEADY_VARIANCE, 1);
        sample(candidate, STEADY_STEPS, candidate_axis(candidate)->spacing.step, TIME_REACH, false);
    } else {
        sample_variance(candidate, CURVE_VARIANCE, 1);
        sample(candidate, CURVE_LENGTH, candidate_axis(candidate)->span, 2 * TIME_REACH, false)->high -=
            TIME_REACH;
    }
    for (size_t i = 0; i < hypothesis->count; i++)
        add_season(candidate, i);
    if (base == BASE_DRIFT && profile->rows.n >= RIPPLE_ROWS)
        add_ripples(candidate);
    if (profile->rows.d > 1)
        add_covariates(candidate, search);
    add_noise(candidate, &search->spec->gp.noise);
}

void series_candidate_values(const struct candidate *candidate, const double *u, double scale,
                             double *values) {
    size_t noise = candidate->value_count - 1;
    memcpy(values, candidate->values, candidate->value_count * sizeof *values);
    for (size_t a = 0; a < candidate->k; a++) {
        const struct axis *axis = &candidate->axes[a];
        double sum = u[a] + axis->calm * u[0];
        if (axis->value != SIZE_MAX)
            values[axis->value] = exp(sum < axis->low ? axis->low : sum > axis->high ? axis->high : sum);
    }
    if (candidate->profile->free_scale && candidate->scaled[noise]) {
        double largest = candidate->recipe.base == BASE_DRIFT ? values[SWING] : values[CURVE];
        for (size_t i = 0; i < candidate->hypothesis->count; i++)
            largest = fmax(largest, values[first_season_value(candidate, i)]);
        values[noise] = fmax(values[noise], LEAST_NOISE * largest);
    }
    for (size_t i = 0; scale != 1 && i <= noise; i++)
        values[i] *= candidate->scaled[i] ? scale : 1;
}

static double log_belief(const struct belief *belief, double u) {
    double z = (u - belief->centre) / (u < belief->centre ? belief->below : belief->above);
    return TAIL - sqrt(TAIL * (TAIL + z * z));
}

static double likeness_to_log(struct transform transform) {
    return transform.type == TRANSFORM_LOG       ? 1
           : transform.type == TRANSFORM_BOX_COX ? 1 - fmin(transform.power, 1)
                                                 : 0;
}

void series_candidate_log_priors(const struct candidate *candidate, const double *u, double *log_priors) {
    const struct profile *profile = candidate->profile;
    double common = 0, mass = 1;
    memcpy(log_priors, profile->log_priors, profile->rows.p * sizeof *log_priors);
    for (size_t a = 0; a < candidate->k; a++) {
        const struct axis *axis = &candidate->axes[a];
        mass *= BELIEF_MASS * (axis->belief.below + axis->belief.above) / 2;
        common += axis->under_log == 0 ? log_belief(&axis->belief, u[a]) : 0;
        for (size_t k = 0; axis->under_log != 0 && k < profile->rows.p; k++)
            log_priors[k] +=
                log_belief(&axis->belief, u[a] - axis->under_log * likeness_to_log(profile->transforms[k]));
    }
    common -= log(mass);
    for (size_t k = 0; k < profile->rows.p; k++)
        log_priors[k] += common;
}

/* A tree that points into this. */
struct tree {
    struct gp_kernel sum, terms[GP_MAX_LEAVES], factors[MOST_SEASONS][2];
    size_t inputs[MOST_COVARIATES + 1], others[MOST_COVARIATES];
};

static struct gp_kernel leaf_on(struct tree *tree, enum gp_kernel_type type, size_t input, size_t d) {
    tree->inputs[input] = input;
    return (struct gp_kernel){.type = type,
                              .centered = type == GP_LINEAR,
                              .input_count = d > 1,
                              .inputs = d > 1 ? tree->inputs + input : NULL};
}

/* In the order in which series_candidate_make() lists the values. */
static void build_tree(struct tree *tree, struct recipe recipe, size_t d) {
    static const enum gp_kernel_type DRIFT[] = {GP_RANDOM_WALK, GP_LINEAR, GP_TREND, GP_MATERN12};
    static const enum gp_kernel_type CURVES[] = {[BASE_STEADY] = GP_MATERN12,
                                                 [BASE_MATERN32] = GP_MATERN32,
                                                 [BASE_MATERN52] = GP_MATERN52,
                                                 [BASE_RBF] = GP_RBF};
    size_t time = (size_t)recipe.time, count = 0, others = 0;
    for (size_t i = 0; recipe.base == BASE_DRIFT && i < COUNT_OF(DRIFT); i++)
        tree->terms[count++] = leaf_on(tree, DRIFT[i], time, d);
    if (recipe.base != BASE_DRIFT)
        tree->terms[count++] = leaf_on(tree, CURVES[recipe.base], time, d);
    for (int i = 0; i < recipe.seasons; i++) {
        tree->factors[i][0] = leaf_on(tree, GP_PERIODIC, time, d);
        tree->factors[i][1] = leaf_on(tree, GP_MATERN12, time, d);
        tree->terms[count++] =
            (struct gp_kernel){.type = GP_PRODUCT, .term_count = 2, .terms = tree->factors[i]};
    }
    if (recipe.ripples)
        tree->terms[count++] = leaf_on(tree, GP_MATERN32, time, d);
    for (size_t j = 0; j < d; j++) {
        if (j != time)
            tree->others[others++] = j;
    }
    if (others)
        tree->terms[count++] = (struct gp_kernel){.type = GP_LINEAR,
                                                  .centered = true,
                                                  .scale_list = true,
                                                  .input_count = others,
                                                  .inputs = tree->others};
    for (size_t j = 0; j < d; j++) {
        if (recipe.smooth >> j & 1)
            tree->terms[count++] = leaf_on(tree, GP_PERIODIC, j, d);
    }
    tree->sum = count > 1 ? (struct gp_kernel){.type = GP_SUM, .term_count = count, .terms = tree->terms}
                          : tree->terms[0];
}

bool series_candidate_spec(const struct candidate *candidate, const struct search *search,
                           struct gp_spec *spec, struct error *err) {
    const struct gp_data *data = &candidate->profile->set->data;
    struct tree tree;
    build_tree(&tree, candidate->recipe, data->d);
    struct gp_spec shape = search->plain_form->gp;
    shape.kernel = tree.sum;
    return gp_spec_copy(spec, &shape, data, err) && gp_spec_complete(spec, data, err);
}
