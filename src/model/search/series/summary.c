/* One sentence on what the likeliest member of a series has found. */
#include "base/util.h"
#include "model/search/series/members.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

enum { MOST_PARTS = MOST_SEASONS + 2, PART_SIZE = 96 };

/* A term is mentioned when its variance is this many times what n rows of noise would leave in doubt. */
static const double NOTABLE = 20;

struct parts {
    size_t count;
    char texts[MOST_PARTS][PART_SIZE];
};

static const char *name_base(const struct candidate *candidate, const double *values, double least) {
    double span = candidate_axis(candidate)->span;
    if (candidate->recipe.base != BASE_DRIFT) {
        if (values[CURVE] < least)
            return NULL;
        return candidate->recipe.base == BASE_MATERN32 ? "a curve" : "a smooth curve";
    }
    double trend = (values[LINE] * span + values[SLOPE] * fmin(span, 2 * values[SLOPE_TIME])) * span,
           walk = values[WALK] * span;
    if (trend > fmax(walk, values[SWING]) && trend > 12 * least)
        return "a trend";
    if (walk > values[SWING] && walk > 6 * least)
        return "a wandering level";
    return values[SWING] > 3 * least ? "swings about a steady level" : NULL;
}

static void name_seasons(const struct candidate *candidate, const double *values, double least,
                         struct parts *parts) {
    for (size_t i = 0; i < candidate->hypothesis->count; i++) {
        const struct season *season = &candidate->hypothesis->seasons[i];
        const double *own = values + first_season_value(candidate, i);
        if (own[SEASON] / (1 + own[SEASON_SCALE] * own[SEASON_SCALE]) < least / 2)
            continue;
        char *text = parts->texts[parts->count++];
        if (season->name)
            snprintf(text, PART_SIZE, "a %s season", season->name);
        else
            snprintf(text, PART_SIZE, "a %s of period %.4g%s", season->refined ? "cycle" : "season",
                     own[PERIOD], candidate->profile->dates ? " days" : "");
    }
}

static const char *name_scale(const struct candidate *candidate, bool seasonal) {
    struct transform transform = candidate->profile->transforms[candidate->best.transform];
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
    double values[MOST_VALUES];
    struct parts parts = {0};
    series_candidate_values(candidate, candidate->best.u, 1, values);
    double noise = values[candidate->value_count - 1] + (rows->noise ? rows->noise[rows->n / 2] : 0);
    double least = NOTABLE * noise / (double)rows->n;
    const char *base = name_base(candidate, values, least);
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
    name_seasons(candidate, values, least, &parts);
    size_t length =
        (size_t)snprintf(summary, SUMMARY_SIZE, "%s", parts.count ? "" : "noise about a steady level");
    for (size_t i = 0; i < parts.count && length < SUMMARY_SIZE; i++) {
        const char *joint = i == 0 ? "" : i + 1 == parts.count ? " and " : ", ";
        length += (size_t)snprintf(summary + length, SUMMARY_SIZE - length, "%s%s", joint, parts.texts[i]);
    }
    if (length < SUMMARY_SIZE)
        snprintf(summary + length, SUMMARY_SIZE - length, "%s", name_scale(candidate, parts.count > before));
    summary[0] = (char)toupper((unsigned char)summary[0]);
}
