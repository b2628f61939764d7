#include "model/search/series/seasons.h"

#include "base/util.h"
#include "gp/learn/period.h"
#include "gp/small.h"
#include "model/search/series/priors.h"

#include <math.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_PHASES = 400,

    SHORT_PERIOD = 24, /* in steps: up to this, one season can take any pattern at little cost */
    SCANNED_ROWS = 8192,
    FOUND_ROWS = 65536,
    PEAKS = 4,
    COMMON_PERIODS = 3,    /* the first of the usual periods, which are tried on little evidence */
    ALTERNATING_ROWS = 30, /* in fewer, a period under 3 steps cannot be told from noise that alternates */
    HARMONICS = 12,
    MOST_SHARP_ROWS = 10000, /* its hundreds of states make each row slow */
};

/* Log odds from the quick screen: above the first a period is tried, and above the second taken for granted.
 */
static const double WORTH_TRYING = -3, CONVINCING = 6;

/* By how much a peak must pass the strength that noise reaches. */
static const double LEAST_STRENGTH = 3;
/* Two periods that part by less than this many cycles over the data are one. */
static const double SAME_CYCLES = 0.1;
/* Of the variance that is left, what a further period must explain. */
static const double LEAST_SHARE = 0.04;
/* Of the variance that a season leaves, how much of its own must be rough for it to be sharp. */
static const double SHARP_SHARE = 0.08;
/* Of a pattern, how much alternation is nearly all. */
static const double ALTERNATING_SHARE = 0.85;

static const struct {
    struct season season;
    double least_cycles;
} CALENDAR[] = {{{.period = 1, .name = "daily"}, 1.5},
                {{.period = 7, .name = "weekly"}, 1.9},
                {{.period = DAYS_IN_YEAR, .name = "yearly"}, 1.2}};

/* The prior odds of the periods, in steps, that calendars give to rows that are merely numbered. */
static const struct {
    size_t phases;
    double odds;
} USUAL_PERIODS[] = {{12, 1},   {4, 0.7},   {7, 0.2},    {24, 0.1},  {52, 0.05},
                     {5, 0.02}, {48, 0.02}, {168, 0.02}, {336, 0.02}};

struct survey {
    const struct timeline *line;
    double span;
    double *residuals, *whitened; /* of y, about a line and the seasons taken so far */
    struct hypothesis *hypotheses;
    size_t count;
};

static void remove_line(const struct survey *survey) {
    const struct timeline *line = survey->line;
    double n = (double)line->n, mean_t = 0, mean_y = 0, spread = 0, product = 0;
    for (size_t i = 0; i < line->n; i++)
        mean_t += (line->t[i] - line->t[0]) / n, mean_y += line->y[i] / n;
    for (size_t i = 0; i < line->n; i++) {
        double t = (line->t[i] - line->t[0] - mean_t) / survey->span;
        spread += t * t, product += t * (line->y[i] - mean_y);
    }
    for (size_t i = 0; i < line->n; i++)
        survey->residuals[i] =
            line->y[i] - mean_y - product / spread * (line->t[i] - line->t[0] - mean_t) / survey->span;
}

static size_t phase_of(const struct timeline *line, size_t row, double period, size_t phases) {
    double turns = (line->t[row] - line->t[0]) / period + 0.5 / (double)phases;
    return min_size((size_t)((turns - floor(turns)) * (double)phases), phases - 1);
}

/* The variance of white noise with fourth differences as large as those of these values. */
static double roughness(const double *values, size_t count) {
    static const double WHITE = 70; /* the sum of the squared weights */
    double sum = 0;
    for (const double *v = values; v + 4 < values + count; v++)
        sum += pow(v[0] - 4 * v[1] + 6 * v[2] - 4 * v[3] + v[4], 2);
    return sum / WHITE / (double)(count - 4);
}

/* Whether the means that were just taken away are rough, beyond chance and beside all that is left. */
static bool is_sharp(const struct survey *survey, const double *means, size_t phases) {
    size_t n = survey->line->n;
    double left = small_dot(survey->residuals, survey->residuals, n) / (double)n;
    double chance = roughness(survey->residuals, n) * (double)phases / (double)(n - phases);
    return roughness(means, phases) - 2 * chance > SHARP_SHARE * left;
}

/* Takes away the mean at each phase, and says whether those make a sharp season. */
static bool remove_season(const struct survey *survey, double period) {
    const struct timeline *line = survey->line;
    double sums[MOST_PHASES] = {0}, counts[MOST_PHASES] = {0}, steps = period / line->spacing.step;
    bool whole = line->spacing.even && fabs(steps - round(steps)) < 1e-3 && steps < MOST_PHASES;
    size_t phases = (size_t)(whole ? round(steps) : fmax(fmin(steps, SHORT_PERIOD), 2));
    for (size_t i = 0; i < line->n; i++) {
        sums[phase_of(line, i, period, phases)] += survey->residuals[i];
        counts[phase_of(line, i, period, phases)]++;
    }
    for (size_t phase = 0; phase < phases; phase++)
        sums[phase] /= fmax(counts[phase], 1);
    for (size_t i = 0; i < line->n; i++)
        survey->residuals[i] -= sums[phase_of(line, i, period, phases)];
    return phases > FEW_PHASES && line->n >= 3 * phases && line->n <= MOST_SHARP_ROWS &&
           is_sharp(survey, sums, phases);
}

static double prior_odds(const struct timeline *line, size_t phases) {
    bool years = line->spacing.step == 1 && line->t[0] > 1500 && line->t[line->n - 1] < 2200;
    for (size_t i = 0; line->numbered && !years && i < COUNT_OF(USUAL_PERIODS); i++) {
        if (USUAL_PERIODS[i].phases == phases)
            return USUAL_PERIODS[i].odds;
    }
    return 0.02 / (double)(phases * phases);
}

/* What the last rows say for each whole number of steps as a period. */
struct scan {
    size_t most;
    uint32_t steps[SCANNED_ROWS]; /* to each of them from the one before */
    double log_odds[MOST_PHASES + 1], explained[MOST_PHASES + 1];
};

/* Leaves in `whitened` what a first-order autoregression does not predict, and returns its sum of squares. */
static double whiten(const struct survey *survey, size_t first) {
    const double *r = survey->residuals;
    size_t n = survey->line->n;
    double square = 0, lagged = 0, mean = 0, total = 0;
    for (size_t i = first + 1; i < n; i++)
        square += r[i] * r[i], lagged += r[i] * r[i - 1];
    double correlation = square > 0 ? fmin(fmax(lagged / square, 0), 1) : 0;
    for (size_t i = first + 1; i < n; i++)
        mean += (survey->whitened[i] = r[i] - correlation * r[i - 1]) / (double)(n - first - 1);
    for (size_t i = first + 1; i < n; i++) {
        survey->whitened[i] -= mean;
        total += survey->whitened[i] * survey->whitened[i];
    }
    return total;
}

/* The Bayes factor of an analysis of variance whose means have a normal prior, of a few sizes. */
static void score_period(const struct survey *survey, size_t first, double total, size_t phases,
                         struct scan *scan) {
    static const double SIZES[] = {0.1, 0.5, 3, 30, 1000};
    const struct timeline *line = survey->line;
    double sums[MOST_PHASES], counts[MOST_PHASES], n = (double)(line->n - first - 1), best = -INFINITY;
    memset(sums, 0, phases * sizeof *sums);
    memset(counts, 0, phases * sizeof *counts);
    for (size_t i = first + 1, phase = 0; i < line->n; i++) {
        phase += scan->steps[i - first];
        phase = phase < phases ? phase : phase % phases;
        sums[phase] += survey->whitened[i], counts[phase]++;
    }
    for (size_t k = 0; k < COUNT_OF(SIZES); k++) {
        double explained = 0;
        for (size_t phase = 0; phase < phases; phase++)
            explained += sums[phase] * sums[phase] / (counts[phase] + 1 / SIZES[k]) / total;
        double factor = -(double)(phases - 1) / 2 * log1p(SIZES[k] * n / (double)phases) -
                        (n - 1) / 2 * log1p(-explained);
        scan->explained[phases] = factor > best ? explained : scan->explained[phases];
        best = fmax(best, factor);
    }
    scan->log_odds[phases] = best + log(prior_odds(line, phases));
}

/* Returns the likeliest number of steps, or 0. A long period gives way to a divisor that explains most of it.
 */
static size_t scan_periods(const struct survey *survey, struct scan *scan) {
    const struct timeline *line = survey->line;
    size_t first = line->n - min_size(line->n, SCANNED_ROWS), best = 0;
    double total = whiten(survey, first);
    scan->most = line->spacing.even && total > 0 ? min_size((line->n - first) * 2 / 3, MOST_PHASES) : 0;
    for (size_t i = first + 1; scan->most && i < line->n; i++)
        scan->steps[i - first] =
            (uint32_t)fmin((line->t[i] - line->t[i - 1]) / line->spacing.step + 0.5, UINT32_MAX);
    for (size_t phases = 2; phases <= scan->most; phases++) {
        score_period(survey, first, total, phases, scan);
        best = !best || scan->log_odds[phases] > scan->log_odds[best] ? phases : best;
    }
    size_t chosen = best;
    for (size_t part = 2; best > SHORT_PERIOD && part <= best / 4; part++) {
        bool likelier = chosen == best || scan->log_odds[part] > scan->log_odds[chosen];
        if (best % part == 0 && scan->explained[part] > 0.5 * scan->explained[best] && likelier)
            chosen = part;
    }
    return chosen;
}

static struct hypothesis with(struct hypothesis hypothesis, struct season season, double log_prior) {
    if (hypothesis.count < MOST_SEASONS) {
        hypothesis.seasons[hypothesis.count++] = season;
        hypothesis.log_prior += log_prior;
    }
    return hypothesis;
}

static struct hypothesis with_steps(const struct survey *survey, struct hypothesis hypothesis,
                                    size_t phases) {
    struct season season = {.period = (double)phases * survey->line->spacing.step};
    return with(hypothesis, season, log(prior_odds(survey->line, phases)));
}

static void propose(struct survey *survey, struct hypothesis hypothesis) {
    bool known = hypothesis.count == 0;
    for (const struct hypothesis *other = survey->hypotheses; other < survey->hypotheses + survey->count;
         other++) {
        bool same = other->count == hypothesis.count;
        for (size_t i = 0; same && i < hypothesis.count; i++)
            same = other->seasons[i].period == hypothesis.seasons[i].period;
        known |= same;
    }
    if (!known && survey->count < MOST_HYPOTHESES)
        survey->hypotheses[survey->count++] = hypothesis;
}

static struct hypothesis from_calendar(struct survey *survey) {
    const struct timeline *line = survey->line;
    struct hypothesis all = {0};
    for (size_t i = 0; line->dates && i < COUNT_OF(CALENDAR); i++) {
        double period = CALENDAR[i].season.period;
        if (period < 1.9 * line->spacing.step || survey->span < CALENDAR[i].least_cycles * period)
            continue;
        /* Few years tell a yearly season from a drift poorly, so the shorter seasons are tried alone too. */
        if (period == DAYS_IN_YEAR && survey->span < 4 * period)
            propose(survey, all);
        struct season season = CALENDAR[i].season;
        season.sharp = remove_season(survey, period);
        all = with(all, season, all.count ? 0 : SERIES_PRIORS.calendar_season);
    }
    propose(survey, all);
    return all;
}

/* Numbered hours have weeks as well as days, and days have years. The screen is blind to such slow, smooth
 * seasons. */
static void propose_nested(struct survey *survey, struct hypothesis one) {
    static const struct { double steps, longer; } NESTS[] = {{24, 168}, {48, 336}, {7, DAYS_IN_YEAR}};
    double step = survey->line->spacing.step;
    for (size_t i = 0; survey->line->numbered && i < COUNT_OF(NESTS); i++) {
        if (one.seasons->period == NESTS[i].steps * step && survey->span >= 2 * NESTS[i].longer * step)
            propose(survey, with(one, (struct season){.period = NESTS[i].longer * step}, 0));
    }
}

/* Returns `base` with those of the short periods that are beyond doubt. */
static struct hypothesis from_steps(struct survey *survey, struct hypothesis base) {
    struct scan scan = {0};
    struct hypothesis all = base, sure = base;
    size_t phases = base.count ? 0 : scan_periods(survey, &scan);
    if (!phases || (survey->line->n < ALTERNATING_ROWS &&
                    scan.explained[2] > ALTERNATING_SHARE * scan.explained[phases]))
        return base;
    double floor = fmax(WORTH_TRYING, scan.log_odds[phases] - 2 * CONVINCING);
    for (size_t i = 0; i < COMMON_PERIODS; i++) {
        size_t usual = USUAL_PERIODS[i].phases;
        if (usual <= scan.most &&
            (scan.log_odds[usual] > floor || (usual % phases == 0 && scan.log_odds[usual] > 0)))
            propose(survey, with_steps(survey, base, usual));
    }
    for (double least = WORTH_TRYING;
         phases && scan.log_odds[phases] > least && scan.explained[phases] > (all.count ? LEAST_SHARE : 0) &&
         all.count < MOST_SEASONS;
         least = CONVINCING) {
        propose(survey, all);
        all = with_steps(survey, all, phases);
        if (scan.log_odds[phases] < CONVINCING)
            break;
        sure = phases <= 2 * (size_t)SHORT_PERIOD ? with_steps(survey, sure, phases) : sure;
        all.seasons[all.count - 1].sharp = remove_season(survey, (double)phases * survey->line->spacing.step);
        phases = scan_periods(survey, &scan);
    }
    propose(survey, all);
    if (all.count == 1 && sure.count == 1)
        propose_nested(survey, sure);
    return sure;
}

/* Whether a period keeps within `cycles`, over the whole span, of a harmonic of one of the seasons. */
static bool is_harmonic(const struct survey *survey, const struct hypothesis *of, double period,
                        double cycles) {
    for (size_t i = 0; i < of->count; i++) {
        double harmonic = fmax(round(of->seasons[i].period / period), 1);
        if (harmonic <= HARMONICS &&
            fabs(harmonic / of->seasons[i].period - 1 / period) * survey->span < cycles)
            return true;
    }
    return false;
}

static struct hypothesis with_cycle(const struct survey *survey, struct hypothesis hypothesis,
                                    struct season cycle) {
    double share =
        sqrt(2 * M_PI) * period_deviation(cycle.period, survey->span) / log((double)survey->line->n);
    return with(hypothesis, cycle, SERIES_PRIORS.cycle + log(share));
}

/* A drift has most of its power in a few slow cycles, so those must explain nearly all. */
static bool stands_out(const struct survey *survey, struct gp_period peak) {
    double cycles = survey->span / peak.period;
    if (peak.period < 3 * survey->line->spacing.step && survey->line->n < ALTERNATING_ROWS)
        return false;
    return (cycles > 4.5 && peak.share > LEAST_SHARE &&
            (peak.strength > log((double)survey->line->n) + LEAST_STRENGTH || peak.share > 0.4)) ||
           (cycles > 2 && peak.share > 0.75);
}

/* The peaks that stand out, each in place of its harmonics. */
static size_t find_cycles(const struct survey *survey, const struct gp_period *peaks, size_t count,
                          struct season *cycles) {
    size_t kept = 0;
    for (const struct gp_period *peak = peaks; peak < peaks + count; peak++) {
        struct season *cycle = cycles;
        if (!stands_out(survey, *peak))
            continue;
        for (; cycle < cycles + kept; cycle++) {
            double longer = fmax(peak->period, cycle->period), shorter = fmin(peak->period, cycle->period);
            struct hypothesis one = {.count = 1, .seasons = {{.period = longer}}};
            if (longer < 4.5 * shorter &&
                is_harmonic(survey, &one, shorter, longer < 1.5 * shorter ? 2 : 0.3)) {
                cycle->smooth &= longer < 1.5 * shorter;
                cycle->period = longer < 1.5 * shorter ? cycle->period : longer;
                break;
            }
        }
        if (cycle == cycles + kept)
            cycles[kept++] = (struct season){.period = peak->period, .refined = true, .smooth = true};
    }
    return kept;
}

static void from_cycles(struct survey *survey, struct hypothesis calendar, struct hypothesis sure,
                        const struct season *cycles, size_t count) {
    struct hypothesis all = sure;
    for (size_t i = 0, taken = 0; i < count && taken < 2; i++) {
        double period = cycles[i].period;
        if (is_harmonic(survey, &calendar, period, 1.5) ||
            (survey->line->numbered && is_harmonic(survey, &sure, period, SAME_CYCLES)))
            continue;
        bool rival = is_harmonic(survey, &sure, period, 1.5);
        if (taken++ == 0 || rival)
            propose(survey, with_cycle(survey, calendar, cycles[i]));
        if (!rival)
            propose(survey, all = with_cycle(survey, all, cycles[i]));
    }
}

bool series_propose_seasons(const struct timeline *line, struct hypothesis hypotheses[MOST_HYPOTHESES],
                            size_t *count) {
    struct survey survey = {.line = line,
                            .span = line->t[line->n - 1] - line->t[0],
                            .residuals = new_doubles(2 * line->n),
                            .hypotheses = hypotheses};
    if (!survey.residuals)
        return false;
    survey.whitened = survey.residuals + line->n;
    remove_line(&survey);
    struct hypothesis calendar = from_calendar(&survey);
    size_t first = line->n - min_size(line->n, FOUND_ROWS), found = 0;
    struct gp_series rest = {line->n - first, line->t + first, survey.residuals + first, 1, 1};
    struct gp_period peaks[PEAKS];
    struct season cycles[PEAKS];
    struct error err = {0};
    bool ok = gp_find_periods(&rest, peaks, PEAKS, &found, &err);
    if (ok)
        from_cycles(&survey, calendar, from_steps(&survey, calendar), cycles,
                    find_cycles(&survey, peaks, found, cycles));
    *count = survey.count;
    free(survey.residuals);
    return ok;
}
