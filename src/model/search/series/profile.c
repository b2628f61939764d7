#include "model/search/series/profile.h"

#include "base/sort.h"
#include "base/util.h"
#include "model/search/series/priors.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    LEAST_ROWS = 4,
    LEAST_LOG_ROWS = 10, /* fewer leave a logarithm's tail so long that the mean is absurd */

    LEAST_ROWS_WITH_COVARIATES = 16,
    MOST_LEVELS = 64,
    /* Of the rows that are scored. */
    LEAST_SCORED = 1024,
    MOST_SCORED = 3072,
    STRETCHES = 6,
    SHORTEST_STRETCH = 16,
    SNAP_TENTHS = 2, /* of a step: how far a time may be moved onto the grid */
};

/* Rows times squared states. */
static const double SCORING_WORK = 5e6;
/* Of the largest to the least: below the first no transform would matter, and above the second a log scale is
 * tried for unevenly spaced x. */
static const double LEAST_Y_RATIO = 1.05, LEAST_X_RATIO = 15;
static const double WIDE_Y_RATIO = 50;
/* It resolves an hour of a week, and with two other seasons is within the filter's limit on states. */
static const double SHARP_SCALE = 0.045;
/* Box-Cox takes 1 from a power of y, in which a tiny y is lost. */
static const double LEAST_ROOTED = 1e-4;

/* Fills `times` in ascending order, and returns their rows on the heap. */
static struct keyed *sort_rows(const struct gp_data *data, size_t input, double *times) {
    struct keyed *order = malloc(data->n * sizeof *order);
    bool sorted = true;
    for (size_t i = 0; order && i < data->n; i++) {
        order[i] = (struct keyed){data->x[i * data->d + input], i};
        sorted = sorted && (i == 0 || order[i - 1].key <= order[i].key);
    }
    if (order && !sorted)
        sort_keyed(order, data->n);
    for (size_t i = 0; order && i < data->n; i++)
        times[i] = order[i].key;
    return order;
}

static size_t count_distinct(const double *sorted, size_t n) {
    size_t distinct = n > 0;
    for (size_t i = 1; i < n; i++)
        distinct += sorted[i] > sorted[i - 1];
    return distinct;
}

static size_t levels_of(const struct columns *columns, size_t input) {
    return columns->categories ? columns->categories[input].count : 0;
}

/* Whether nearly every row has a date of its own, at a regular step. */
static bool indexes_rows(const struct gp_data *data, size_t input) {
    double *times = new_doubles(data->n);
    struct keyed *order = times ? sort_rows(data, input, times) : NULL;
    struct spacing spacing = {0};
    bool indexes = order && 10 * count_distinct(times, data->n) >= 9 * data->n &&
                   calendar_spacing(times, data->n, &spacing);
    indexes = indexes && (spacing.even || spacing.step >= 27) &&
              times[data->n - 1] - times[0] < 4 * spacing.step * (double)data->n;
    free(order);
    free(times);
    return indexes;
}

size_t series_time_input(const struct columns *columns, const struct gp_data *data) {
    if (data->d == 1)
        return levels_of(columns, 0) ? SIZE_MAX : 0;
    size_t levels = 0;
    for (size_t j = 0; j < data->d; j++)
        levels += levels_of(columns, j);
    if (!columns->dates || data->d > MOST_COVARIATES + 1 || levels > MOST_LEVELS ||
        data->n < LEAST_ROWS_WITH_COVARIATES)
        return SIZE_MAX;
    for (size_t j = 0; j < data->d; j++) {
        if (columns->dates[j] && indexes_rows(data, j))
            return j;
    }
    return SIZE_MAX;
}

static void add_transform(struct profile *profile, const struct search *search, struct transform transform,
                          double log_prior) {
    if (profile->rows.p < MOST_TRANSFORMS && search_allows(search, profile->set, transform.type)) {
        profile->log_priors[profile->rows.p] = log_prior;
        profile->transforms[profile->rows.p++] = transform;
    }
}

static void add_named_transforms(struct profile *profile, const struct search *search) {
    static const double POWERS[MOST_TRANSFORMS] = {0.1, 0.35, 0.65, 1};
    const struct gp_parameter *power = &search->spec->power;
    struct transform transform = {search->spec->transform, power->value};
    bool learned = transform.type == TRANSFORM_BOX_COX && !power->fixed;
    double high = power->max > 0 ? power->max : fmax(1, fmax(2 * power->min, power->start));
    for (size_t i = 0; i < (learned && profile->free_scale ? MOST_TRANSFORMS : 1); i++) {
        if (learned)
            transform.power = power->min + (high - power->min) * (profile->free_scale ? POWERS[i] : 0.5);
        add_transform(profile, search, transform, 0);
    }
}

/* A y that piles up at 0 or 1 is taken to be bounded there, whatever the likelihood says. */
static void choose_transforms(struct profile *profile, const struct search *search) {
    const struct gp_data *data = &profile->set->data;
    double range[2];
    size_t zeros = 0, ones = 0, whole = 0;
    gp_column_range(data->y, data->n, 1, range);
    for (size_t i = 0; i < data->n; i++)
        zeros += data->y[i] == 0, ones += data->y[i] == 1, whole += data->y[i] == rint(data->y[i]);
    profile->rounded = whole == data->n;
    if (search->spec->transform_given) {
        add_named_transforms(profile, search);
        return;
    }
    if ((zeros > 1 || ones > 1) && range[1] > 0.9)
        add_transform(profile, search, (struct transform){TRANSFORM_ARCSINE, 0}, 0);
    bool roots = range[1] > LEAST_ROOTED;
    if (profile->rows.p == 0 && zeros > 1 && roots) {
        add_transform(profile, search, (struct transform){TRANSFORM_BOX_COX, 1}, 0);
        add_transform(profile, search, (struct transform){TRANSFORM_BOX_COX, 0.5}, SERIES_PRIORS.root);
    }
    if (profile->rows.p > 0)
        return;
    add_transform(profile, search, (struct transform){TRANSFORM_NONE, 0}, 0);
    if (range[0] > 0 && range[1] > LEAST_Y_RATIO * range[0]) {
        if (roots)
            add_transform(profile, search, (struct transform){TRANSFORM_BOX_COX, 0.5}, SERIES_PRIORS.root);
        if (data->n >= LEAST_LOG_ROWS || range[1] > WIDE_Y_RATIO * range[0])
            add_transform(profile, search, (struct transform){TRANSFORM_LOG, 0}, SERIES_PRIORS.logarithm);
    }
    if (range[1] > 0.5 && 1 - range[0] > LEAST_Y_RATIO * (1 - range[1]))
        add_transform(profile, search, (struct transform){TRANSFORM_LOGIT, 0}, 0);
}

static bool measure_axis(const double *times, size_t n, struct time_axis *axis) {
    axis->span = times[n - 1] - times[0];
    return calendar_spacing(times, n, &axis->spacing);
}

/* Moves times that are all nearly on a grid, such as rounded decimal years, onto it. */
static void snap(double *times, size_t n, struct time_axis *axis) {
    double step = axis->span / round(axis->span / axis->spacing.step), first = times[0];
    bool near = axis->spacing.even;
    for (size_t i = 0; near && i < n; i++)
        near = fabs(remainder(times[i] - first, step)) <= 0.1 * SNAP_TENTHS * step;
    for (size_t i = 0; near && i < n; i++)
        times[i] = first + step * round((times[i] - first) / step);
    axis->spacing.step = near ? step : axis->spacing.step;
}

/* Turns the times into what the GPs see, and measures them. */
static bool read_times(struct profile *profile, const struct search *search, double *times) {
    size_t n = profile->set->data.n;
    const bool *logs = search->spec->log_inputs;
    profile->dates =
        search->columns->dates && search->columns->dates[profile->time] && !(logs && logs[profile->time]);
    if (!measure_axis(times, n, &profile->axis))
        return false;
    double months = profile->axis.spacing.step / DAYS_IN_MONTH;
    bool four_weeks =
        profile->axis.spacing.even && fabs(remainder(profile->axis.spacing.step, 7)) < 1e-6 && n > 8;
    profile->even_months =
        profile->dates && months > 0.9 && fabs(months - round(months)) < 0.1 && !four_weeks;
    struct member_form form = {.log_inputs = search->spec->log_inputs, .even_months = profile->even_months};
    for (size_t i = 0; (logs || profile->even_months) && i < n; i++)
        times[i] = form_input(&form, search->columns, profile->time, times[i]);
    if ((logs || profile->even_months) && !measure_axis(times, n, &profile->axis))
        return false;
    snap(times, n, &profile->axis);
    double step = profile->axis.spacing.step;
    bool counted = step == round(step) && times[0] == round(times[0]),
         years = times[0] > 1000 && times[0] < 2200;
    profile->timed = profile->dates || (profile->axis.spacing.even && (counted || years));
    return true;
}

/* A season that holds a shorter one has to follow that one's shape. */
static bool holds_days(const struct hypothesis *hypothesis, size_t season) {
    const struct season *seasons = hypothesis->seasons;
    bool holds = false;
    for (size_t i = 0; i < hypothesis->count; i++)
        holds |= seasons[season].period > 1.5 * seasons[i].period &&
                 seasons[season].period < 8 * seasons[i].period && !seasons[season].refined;
    return holds;
}

double series_season_least_scale(const struct profile *profile, const struct hypothesis *hypothesis,
                                 size_t season) {
    double steps = hypothesis->seasons[season].period / profile->axis.spacing.step;
    if (hypothesis->seasons[season].smooth)
        return 1.2;
    if (hypothesis->seasons[season].sharp)
        return SHARP_SCALE;
    return fmax(profile->axis.spacing.even ? fmin(3 / steps, 0.6) : 0,
                holds_days(hypothesis, season) || steps <= FEW_PHASES ? 0.1 : 0.15);
}

double series_season_usual_scale(const struct profile *profile, const struct hypothesis *hypothesis,
                                 size_t season) {
    double usual = hypothesis->seasons[season].smooth  ? 2
                   : hypothesis->seasons[season].sharp ? 0
                   : holds_days(hypothesis, season)    ? 0.13
                                                       : exp(SERIES_PRIORS.season_scale.centre);
    return fmax(usual, 1.2 * series_season_least_scale(profile, hypothesis, season));
}

/* How many rows are scored, in how many stretches, each of which should hold every short season twice. */
static size_t plan_stretches(const struct profile *profile, size_t *stretches) {
    double states = 0, longest = SHORTEST_STRETCH;
    bool slow = false;
    for (const struct hypothesis *h = profile->hypotheses;
         h < profile->hypotheses + profile->hypothesis_count; h++) {
        double own = 4 + 3 * (double)profile->set->data.d;
        for (size_t i = 0; i < h->count; i++) {
            double steps = h->seasons[i].period / profile->axis.spacing.step;
            own += fmin(steps, 15 / series_season_usual_scale(profile, h, i));
            bool quick = steps < LEAST_SCORED / 2.0 && h->seasons[i].period != DAYS_IN_YEAR;
            longest = quick ? fmax(longest, steps) : longest;
            slow |= !quick;
        }
        states = fmax(states, own);
    }
    double rows =
        fmin(fmax(SCORING_WORK / (states * states + 1), fmax(LEAST_SCORED, 4 * longest)), MOST_SCORED);
    *stretches = profile->timed && longest > SHORTEST_STRETCH && !slow
                     ? 1
                     : (size_t)fmin(fmax(rows / (2 * longest), 2), STRETCHES);
    return (double)profile->set->data.n < 1.25 * rows ? profile->set->data.n : (size_t)rows;
}

/* A y at the very end of a transform's range stands for those within half the distance of the nearest other.
 */
static double mean_log_slope(const struct profile *profile, struct transform transform) {
    const double *y = profile->set->data.y;
    double least = INFINITY, sum = 0;
    for (size_t i = 0; i < profile->rows.n; i++)
        least = y[profile->sources[i]] > 0 ? fmin(least, y[profile->sources[i]]) : least;
    double weight = 1, total = 0, growth = exp(profile->recency / (double)profile->rows.n);
    for (size_t i = 1; i < profile->rows.n; i++) {
        total += weight *= growth;
        sum += weight * transform_log_slope(transform,
                                            y[profile->sources[i]] == 0 ? least / 2 : y[profile->sources[i]]);
    }
    return total > 0 ? sum / total : 0;
}

/* Of the least-squares line through one output, from the first row to the last. */
static double rise_of(const struct profile *profile, size_t output) {
    const struct gp_data *rows = &profile->rows;
    double n = (double)rows->n, sum_t = 0, sum_y = 0, squares = 0, products = 0;
    for (size_t i = 0; i < rows->n; i++) {
        double t = (rows->x[i * rows->d + profile->time] - rows->x[profile->time]) / profile->axis.span;
        double y = rows->y[i * rows->p + output] - rows->y[output];
        sum_t += t, sum_y += y, squares += t * t, products += t * y;
    }
    return (products - sum_t * sum_y / n) / (squares - sum_t * sum_t / n);
}

static void copy_row(const struct profile *profile, const struct search *search, size_t to, size_t row,
                     double time) {
    const struct gp_data *data = &profile->set->data, *rows = &profile->rows;
    struct member_form form = {.log_inputs = search->spec->log_inputs, .even_months = profile->even_months};
    profile->sources[to] = row;
    form_inputs(&form, search->columns, data->x + row * data->d, 1, rows->x + to * data->d);
    rows->x[to * data->d + profile->time] = time;
    for (size_t k = 0; k < rows->p; k++)
        rows->y[to * rows->p + k] = transform_forward(profile->transforms[k], data->y[row]);
    if (data->noise)
        rows->noise[to] = transform_noise(profile->transforms[0], data->y[row], data->noise[row]);
}

static bool take_rows(struct profile *profile, const struct search *search, const struct keyed *order,
                      const double *times) {
    const struct gp_data *data = &profile->set->data;
    struct gp_data *rows = &profile->rows;
    size_t stretches, n = plan_stretches(profile, &stretches);
    *rows = (struct gp_data){.n = n,
                             .d = data->d,
                             .p = rows->p,
                             .x = new_doubles(n * data->d),
                             .y = new_doubles(n * rows->p),
                             .noise = data->noise ? new_doubles(n) : NULL};
    profile->sources = malloc(n * sizeof *profile->sources);
    profile->first_y = new_doubles(n);
    if (!rows->x || !rows->y || (data->noise && !rows->noise) || !profile->sources || !profile->first_y)
        return false;
    double mean = 0;
    profile->recency = profile->timed ? SERIES_PRIORS.recency : 0;
    for (size_t i = 0; i < n; i++) {
        size_t stretch = i * stretches / n,
               skipped = stretches > 1 ? (data->n - n) * stretch / (stretches - 1) : data->n - n;
        copy_row(profile, search, i, order[i + skipped].index, times[i + skipped]);
        mean += (profile->first_y[i] = rows->y[i * rows->p]) / (double)n;
    }
    for (size_t i = 0; i < n; i++)
        profile->variance += (profile->first_y[i] - mean) * (profile->first_y[i] - mean) / (double)n;
    for (size_t k = 0; k < rows->p; k++) {
        profile->log_slopes[k] = mean_log_slope(profile, profile->transforms[k]);
        profile->rises[k] = rise_of(profile, k);
    }
    return true;
}

static bool try_log_scale(struct profile *profile, const struct search *search) {
    const double *x = profile->rows.x;
    size_t n = profile->rows.n;
    bool regular = profile->axis.spacing.even &&
                   profile->axis.span < 2 * profile->axis.spacing.step * (double)profile->set->data.n;
    if (profile->rows.d > 1 || search->spec->log_inputs || profile->dates || regular || !(x[0] > 0) ||
        x[n - 1] < LEAST_X_RATIO * x[0])
        return true;
    if (!(profile->log_x = new_doubles(n)))
        return false;
    /* Whoever spread x evenly over its logarithm had that scale in mind. */
    double odds = (double)n * log((x[n - 1] - x[0]) / log(x[n - 1] / x[0]));
    for (size_t i = 0; i < n; i++)
        odds -= profile->log_x[i] = log(x[i]);
    profile->log_scale_odds = fmin(fmax(odds - 3, -6), 1);
    return measure_axis(profile->log_x, n, &profile->log_axis);
}

/* Seasons show best under the strongest transform. */
static bool find_seasons(struct profile *profile, const struct keyed *order, const double *times, double *y) {
    const struct gp_data *data = &profile->set->data;
    for (size_t i = 0; i < data->n; i++)
        y[i] =
            transform_forward(profile->transforms[min_size(profile->rows.p, 2) - 1], data->y[order[i].index]);
    struct timeline line = {
        data->n, times, y, profile->axis.spacing, profile->dates, profile->timed && !profile->dates};
    return series_propose_seasons(&line, profile->hypotheses, &profile->hypothesis_count);
}

bool series_profile_open(struct profile *profile, const struct search *search, struct search_set *set) {
    const struct gp_data *data = &set->data;
    const struct gp_parameter *noise = &search->spec->gp.noise;
    *profile = (struct profile){.set = set,
                                .time = series_time_input(search->columns, data),
                                .free_scale =
                                    !data->noise && noise->value == 0 && noise->min == 0 && noise->max == 0};
    double range[2], *times = new_doubles(2 * data->n);
    struct keyed *order = times && profile->time != SIZE_MAX ? sort_rows(data, profile->time, times) : NULL;
    bool ok = order != NULL;
    gp_column_range(data->y, data->n, 1, range);
    choose_transforms(profile, search);
    if (ok && count_distinct(times, data->n) >= LEAST_ROWS && range[1] - range[0] > 1e-13 * fabs(range[0]) &&
        profile->rows.p > 0) {
        ok = read_times(profile, search, times) && find_seasons(profile, order, times, times + data->n) &&
             take_rows(profile, search, order, times) && try_log_scale(profile, search);
    }
    if (!(profile->variance > 1e-200 && profile->axis.span > 1e-60))
        profile->rows.n = 0;
    free(order);
    free(times);
    return ok;
}

void series_profile_clear(struct profile *profile) {
    gp_data_clear(&profile->rows);
    free(profile->sources);
    free(profile->first_y);
    free(profile->log_x);
}
