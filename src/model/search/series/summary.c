/* One sentence on what the leading candidate of a series has found. */
#include "base/util.h"
#include "model/search/series/members.h"
#include "model/search/series/sampler.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

enum { MOST_PARTS = MOST_SEASONS + 2, PART_SIZE = 96 };

/* A term counts when its variance is this many times what the noise leaves in doubt about a mean. */
static const double NOTABLE = 20;
/* Of the posterior, for something to be said. */
static const double MAJORITY = 0.6, BEYOND_DOUBT = 0.95;

enum level { STEADY, SWINGS, WANDERS, TRENDS, LEVELS };

struct parts {
    size_t count;
    char texts[MOST_PARTS][PART_SIZE];
};

/* The shares of the particles that have each thing. */
struct votes {
    double levels[LEVELS], seasons[MOST_SEASONS], transformed;
};

static enum level swings_or_not(const struct candidate *candidate, double variance, double time,
                                double noise) {
    double correlation = exp(-candidate_axis(candidate)->spacing.step / time) * variance / (variance + noise);
    return correlation * correlation * (double)candidate->profile->rows.n > NOTABLE / 2 ? SWINGS : STEADY;
}

/* Swings blur a trend or a season much as noise does, and the more the longer they last. */
static enum level level_of(const struct candidate *candidate, const double *values, double noise,
                           double rise) {
    const struct time_axis *axis = candidate_axis(candidate);
    double n = (double)candidate->profile->rows.n, span = axis->span;
    if (candidate->recipe.base == BASE_STEADY)
        return swings_or_not(candidate, values[CURVE], values[CURVE_SCALE], noise);
    if (candidate->recipe.base != BASE_DRIFT)
        return values[CURVE] > NOTABLE * noise / n && values[CURVE_SCALE] > span / n / 2 ? SWINGS : STEADY;
    double lasting = fmin(2 * values[SWING_TIME] / span, 1),
           least = NOTABLE * (noise / n + values[SWING] * fmax(lasting, 1 / n));
    double bends = values[SLOPE] * fmin(span, 2 * values[SLOPE_TIME]) * span, walk = values[WALK] * span;
    if (rise * rise > 3 * walk + 5 * least)
        return TRENDS;
    if (walk + bends > 10 * least)
        return WANDERS;
    return swings_or_not(candidate, values[SWING], values[SWING_TIME], noise);
}

static struct votes count_votes(const struct candidate *candidate) {
    const struct profile *profile = candidate->profile;
    const struct gp_data *rows = &profile->rows;
    struct votes votes = {0};
    double values[MOST_VALUES];
    for (const struct particle *particle = candidate->particles; particle < candidate->particles + PARTICLES;
         particle++) {
        series_candidate_values(candidate, particle->u, particle->scale, values);
        double noise = values[candidate->value_count - 1] + (rows->noise ? rows->noise[rows->n / 2] : 0);
        votes.levels[level_of(candidate, values, noise, profile->rises[particle->transform])] +=
            1.0 / PARTICLES;
        votes.transformed += particle->transform > 0 ? 1.0 / PARTICLES : 0;
        noise += candidate->recipe.base == BASE_DRIFT
                     ? values[SWING] * fmin(profile->axis.spacing.step / values[SWING_TIME], 1)
                     : 0;
        for (size_t i = 0; i < candidate->hypothesis->count; i++) {
            const double *own = values + first_season_value(candidate, i);
            double variance = own[SEASON] / (1 + own[SEASON_SCALE] * own[SEASON_SCALE]);
            votes.seasons[i] += variance > NOTABLE / 2 * noise / (double)rows->n ? 1.0 / PARTICLES : 0;
        }
    }
    return votes;
}

static const char *name_level(const struct candidate *candidate, const struct votes *votes) {
    const double *levels = votes->levels;
    if (1 - levels[STEADY] < MAJORITY)
        return NULL;
    if (candidate->recipe.base != BASE_DRIFT && candidate->recipe.base != BASE_STEADY)
        return candidate->recipe.base == BASE_MATERN32 ? "a curve" : "a smooth curve";
    if (!candidate->profile->timed && levels[TRENDS] > levels[WANDERS] + levels[SWINGS])
        return "a curve";
    if (levels[TRENDS] + levels[WANDERS] < MAJORITY)
        return "swings about a steady level";
    return levels[TRENDS] > levels[WANDERS] ? "a trend" : "a wandering level";
}

static void name_seasons(const struct candidate *candidate, const struct votes *votes, struct parts *parts) {
    double values[MOST_VALUES];
    series_candidate_values(candidate, candidate->best.u, 1, values);
    for (size_t i = 0; i < candidate->hypothesis->count; i++) {
        const struct season *season = &candidate->hypothesis->seasons[i];
        const double *own = values + first_season_value(candidate, i);
        if (votes->seasons[i] < MAJORITY)
            continue;
        char *text = parts->texts[parts->count++];
        if (season->name)
            snprintf(text, PART_SIZE, "a %s season", season->name);
        else
            snprintf(text, PART_SIZE, "a %s of period %.4g%s", season->refined ? "cycle" : "season",
                     own[PERIOD], candidate->profile->dates ? " days" : "");
    }
}

static const char *name_scale(const struct candidate *candidate, const struct votes *votes, bool seasonal) {
    struct transform transform =
        candidate->profile->transforms[votes->transformed > BEYOND_DOUBT ? candidate->best.transform : 0];
    if (transform.type == TRANSFORM_NONE)
        return "";
    if (transform.type != TRANSFORM_LOG && transform.type != TRANSFORM_BOX_COX)
        return ", between 0 and 1";
    if (transform.type == TRANSFORM_BOX_COX && transform.power >= 1)
        return ", never below 0";
    return seasonal ? " that grows with the level" : ", with changes that grow with the level";
}

void series_summarise(const struct candidate *candidate, const struct columns *columns,
                      char summary[SUMMARY_SIZE]) {
    const struct gp_data *rows = &candidate->profile->rows;
    struct parts parts = {0};
    struct votes votes = count_votes(candidate);
    const char *base = name_level(candidate, &votes);
    if (base)
        snprintf(parts.texts[parts.count++], PART_SIZE, "%s%s", base,
                 candidate->log_time ? " in the input's logarithm" : "");
    if (rows->d > 1) {
        const char *name = rows->d == 2 && columns->inputs ? columns->inputs[1 - candidate->profile->time]
                                                           : "the other inputs";
        snprintf(parts.texts[parts.count++], PART_SIZE, "the effect of %s",
                 strlen(name) < PART_SIZE / 2 ? name : "the other input");
    }
    size_t before = parts.count;
    name_seasons(candidate, &votes, &parts);
    size_t length =
        (size_t)snprintf(summary, SUMMARY_SIZE, "%s", parts.count ? "" : "noise about a steady level");
    for (size_t i = 0; i < parts.count && length < SUMMARY_SIZE; i++) {
        const char *joint = i == 0 ? "" : i + 1 == parts.count ? " and " : ", ";
        length += (size_t)snprintf(summary + length, SUMMARY_SIZE - length, "%s%s", joint, parts.texts[i]);
    }
    if (length < SUMMARY_SIZE)
        snprintf(summary + length, SUMMARY_SIZE - length, "%s",
                 name_scale(candidate, &votes, parts.count > before));
    summary[0] = (char)toupper((unsigned char)summary[0]);
}
