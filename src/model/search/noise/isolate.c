#include "model/search/noise/isolate.h"

#include "base/util.h"
#include "cl/workers.h"
#include "gp/inference/bulk.h"
#include "model/search/noise/diagnose.h"

#include <stdlib.h>
#include <string.h>

enum {
    MOST_PASSES = 8,
    SEASONAL_PASSES = 3, /* with many states and narrow limits, more would cost much and change little */
    NEIGHBOURS = 4,
    WITNESSES = 2,      /* among those, that bear a row out */
    MOST_DIMENSIONS = 3 /* among more inputs no row is near another, and a peak is one row */
};

/* Past this share of wild rows, it is the model that is wrong. */
static const double MOST_WILD_SHARE = 0.25;
/* Pairs of rows that the search for neighbours may compare. With more strays than that allows, none is a
 * peak.
 */
static const double MOST_PAIRS = 3e8;

/* The absent rows stay, so that they are predicted too, but with a harmless y and a vast noise. */
static bool mute_rows(struct gp_data *muted, const struct member *member, const struct gp_data *seen,
                      const bool *absent, struct error *err) {
    static const double VAST = 1e7;
    struct gp_bulk bulk;
    if (!gp_data_select(muted, seen, NULL, seen->n, err) || !gp_measure_bulk(&bulk, seen->y, seen->n, err) ||
        !((muted->noise = new_doubles(seen->n)) || fail_memory(err)))
        return false;
    double noise = member_noise(member),
           size = fmax(noise + member->values[0], bulk.deviation * bulk.deviation);
    for (size_t i = 0; i < seen->n; i++) {
        muted->y[i] = absent[i] ? bulk.median : seen->y[i];
        muted->noise[i] = absent[i] ? VAST * size : noise;
    }
    return true;
}

bool errors_without(const struct search *search, const struct member *member, const struct gp_data *seen,
                    const bool *absent, struct gp_moments *errors, bool *answered) {
    struct error *err = &search->call->run.error;
    struct member_form form = {.gp = member->form->gp};
    struct member quiet = {0};
    struct gp_data muted = {0};
    struct held_out out = {0};
    bool ok = member_copy(&quiet, member, err) && mute_rows(&muted, member, seen, absent, err);
    if (ok) {
        quiet.form = &form;
        quiet.values[member_value_count(member) - 1] = 0;
        ok = hold_out(search, &quiet, &muted, &out);
    }
    *answered = out.answer.mean != NULL;
    double noise = member_noise(member);
    for (size_t i = 0; ok && *answered && i < seen->n; i++) {
        double own =
            absent[i] ? fmax(out.answer.variance[i] - muted.noise[i], 0) + noise : out.answer.variance[i];
        errors[i] = (struct gp_moments){seen->y[i] - out.answer.mean[i], own};
    }
    held_out_clear(&out);
    gp_data_clear(&muted);
    free(quiet.values);
    return ok;
}

struct survey {
    const struct gp_data *seen;
    const size_t *levels;
    struct gp_moments *errors;
    double *scores; /* the errors over their deviations */
    struct error_limits limits;
    bool *wild;
    size_t count; /* of those */
};

/* A wild row drags the predictions of its neighbours, so a pass takes only those near the worst that is left.
 * Says whether anything changed. */
static bool mark_wildest(struct survey *s) {
    static const double NEAR_THE_WORST = 0.4;
    double worst = 0;
    for (size_t i = 0; i < s->seen->n; i++)
        worst = s->wild[i] ? worst : fmax(worst, wildness(&s->limits, s->scores[i]));
    bool changed = false;
    s->count = 0;
    for (size_t i = 0; i < s->seen->n; i++) {
        bool wild = wildness(&s->limits, s->scores[i]) > (s->wild[i] ? 1 : fmax(NEAR_THE_WORST * worst, 1));
        changed |= wild != s->wild[i];
        s->count += s->wild[i] = wild;
    }
    return changed;
}

static bool find_wild(const struct search *search, const struct held_out *leader, struct survey *s) {
    bool answered = true;
    size_t most = is_seasonal(&leader->member) ? SEASONAL_PASSES : MOST_PASSES;
    for (size_t pass = 0; answered; pass++) {
        for (size_t i = 0; i < s->seen->n; i++)
            s->scores[i] = s->errors[i].mean / sqrt(s->errors[i].variance);
        if (!find_error_limits(&s->limits, leader, s->scores))
            return fail_memory(&search->call->run.error);
        if (!(s->limits.deviation > 0) || !mark_wildest(s) || pass == most)
            break;
        if (!errors_without(search, &leader->member, s->seen, s->wild, s->errors, &answered))
            return false;
    }
    return true;
}

/* Fills `rows` with the nearest others, and returns how many there are. */
static size_t find_neighbours(const struct survey *s, const double *ranges, size_t row,
                              size_t rows[NEIGHBOURS]) {
    const struct gp_data *seen = s->seen;
    double distances[NEIGHBOURS];
    size_t count = 0;
    for (size_t i = 0; i < seen->n; i++) {
        double distance = 0;
        for (size_t j = 0; j < seen->d; j++) {
            double gap = seen->x[i * seen->d + j] - seen->x[row * seen->d + j];
            gap = gap == 0 ? 0 : s->levels && s->levels[j] ? 1 : gap / (ranges[2 * j + 1] - ranges[2 * j]);
            distance += gap * gap;
        }
        if (i == row || (count == NEIGHBOURS && distance >= distances[count - 1]))
            continue;
        size_t place = count < NEIGHBOURS ? count++ : count - 1;
        for (; place > 0 && distances[place - 1] > distance; place--) {
            distances[place] = distances[place - 1];
            rows[place] = rows[place - 1];
        }
        distances[place] = distance;
        rows[place] = i;
    }
    return count;
}

/* A neighbour bears a row out if it errs the same way, as on a peak, or has much the same y, as beside a
 * step. The very same wild y is a code for failure. */
static bool bears_out(const struct survey *s, size_t row, size_t other) {
    static const double NOTABLE = 3 /* deviations */, NEAR = 0.25 /* of the row's error */, LEAST_SHARE = 0.1;
    static const double CODE = 100; /* times the limit */
    double error = s->errors[row].mean, gap = fabs(s->seen->y[other] - s->seen->y[row]);
    double own = s->scores[row] - s->limits.middle, theirs = s->scores[other] - s->limits.middle;
    if (gap == 0 && wildness(&s->limits, s->scores[other]) > CODE)
        return false;
    return gap < NEAR * fabs(error) ||
           (fabs(theirs) > NOTABLE * s->limits.deviation && theirs / own > LEAST_SHARE);
}

/* Clears the wild rows that are borne out, and counts them. Flags those that tower over all their neighbours.
 */
static size_t clear_features(const struct survey *s, struct dev_run *run, bool *towering) {
    static const double PAIR_SECONDS = 3e-9, TOWERING = 8;
    const struct gp_data *seen = s->seen;
    if (seen->d > MOST_DIMENSIONS || (double)s->count * (double)seen->n > MOST_PAIRS)
        return 0;
    double ranges[2 * MOST_DIMENSIONS];
    gp_data_ranges(seen, ranges);
    size_t features = 0;
    for (size_t i = 0; i < seen->n; i++) {
        if (!s->wild[i] || !dev_account_seconds(run, PAIR_SECONDS * (double)seen->n))
            continue;
        size_t rows[NEIGHBOURS], witnesses = 0;
        double around = 0;
        for (size_t k = find_neighbours(s, ranges, i, rows); k-- > 0;) {
            witnesses += bears_out(s, i, rows[k]);
            around = fmax(around, fabs(s->scores[rows[k]] - s->limits.middle));
        }
        s->wild[i] = witnesses < WITNESSES;
        towering[i] = s->wild[i] && fabs(s->scores[i] - s->limits.middle) > TOWERING * around;
        features += !s->wild[i];
    }
    return features;
}

/* Where uneven noise explains the errors better than heavy tails do, only the rows that tower over their
 * neighbours are strays, and only if they matter. */
static bool sift(const struct search *search, const struct held_out *leader, const struct survey *s,
                 struct isolation *found) {
    static const double MATTERING_SHARE = 0.2; /* of the sum of squares */
    size_t n = s->seen->n;
    struct diagnosis rest; /* with the wild rows no longer dragging their neighbours */
    bool *towering = calloc(n, sizeof *towering);
    bool ok =
        (towering && diagnose_errors(leader, s->scores, &rest)) || fail_memory(&search->call->run.error);
    if (ok) {
        found->features = clear_features(s, &search->call->run, towering);
        double theirs = 0, all = 0;
        for (size_t i = 0; i < n; i++) {
            theirs += towering[i] * s->scores[i] * s->scores[i];
            all += s->scores[i] * s->scores[i];
        }
        bool uneven = rest.uneven_gain > rest.heavy_gain && !search->spec->likelihood_given;
        for (size_t i = 0; i < n; i++) {
            s->wild[i] &= !uneven || (towering[i] && theirs > MATTERING_SHARE * all);
            found->strays += s->wild[i];
        }
    }
    free(towering);
    return ok;
}

bool isolate_strays(const struct search *search, const struct held_out *leader, bool *strays,
                    struct isolation *found) {
    struct dev_run *run = &search->call->run;
    size_t n = leader->seen.n;
    struct survey s = {.seen = &leader->seen,
                       .levels = leader->member.form->gp.levels,
                       .errors = calloc(n, sizeof *s.errors),
                       .scores = new_doubles(n),
                       .wild = strays};
    bool ok = (s.errors && s.scores) || fail_memory(&run->error);
    for (size_t i = 0; ok && i < n; i++)
        s.errors[i] =
            (struct gp_moments){leader->seen.y[i] - leader->answer.mean[i], leader->answer.variance[i]};
    *found = (struct isolation){0};
    if (!ok || !find_wild(search, leader, &s) || s.count == 0 ||
        (double)s.count > MOST_WILD_SHARE * (double)n)
        memset(strays, false, n);
    else if (is_seasonal(&leader->member)) /* A holiday of several days is no peak to be kept. */
        found->strays = s.count;
    else
        sift(search, leader, &s, found);
    free(s.errors);
    free(s.scores);
    return dev_ok(run);
}
