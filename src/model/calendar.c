#include "model/calendar.h"

#include "base/sort.h"
#include "base/util.h"

#include <math.h>
#include <stdint.h>
#include <stdlib.h>

enum {
    COMMON_DAYS = 26,         /* a month's days that lie before the eve of February's last */
    MOST_SLOTS = 7 * 24 * 60, /* in a week whose pattern is followed */
};

static const double MILLISECONDS_IN_DAY = 864e5;
static const double FARTHEST_DATE = 1e9;

/* The first day of a month, counted from January 1970. The calendar repeats, so it counts from whole cycles
 * before any date. */
static double month_start(double month) {
    enum { CYCLES = 8000, YEARS_IN_CYCLE = 400, DAYS_IN_CYCLE = 146097, DAYS_TO_1970 = 719468 };
    uint64_t from_march = (uint64_t)((int64_t)month + (int64_t)(1970 + CYCLES * YEARS_IN_CYCLE) * 12 - 2);
    uint64_t year = from_march / 12, leap_days = year / 4 - year / 100 + year / YEARS_IN_CYCLE;
    int64_t days = (int64_t)(365 * year + leap_days + (153 * (from_march % 12) + 2) / 5);
    return (double)(days - (int64_t)CYCLES * DAYS_IN_CYCLE - DAYS_TO_1970);
}

static double month_length(double month) {
    return month_start(month + 1) - month_start(month);
}

static double month_of(double days) {
    double month = floor(days / DAYS_IN_MONTH);
    return month + (days >= month_start(month + 1)) - (days < month_start(month));
}

double calendar_even_months(double days) {
    if (!(fabs(days) < FARTHEST_DATE))
        return days;
    double month = month_of(days), day = days - month_start(month), last = month_length(month) - 1;
    double stretched = fmin(fmax((day - COMMON_DAYS) / (last - COMMON_DAYS), 0), 1);
    return month * DAYS_IN_MONTH + day + stretched * (DAYS_IN_MONTH - 1 - last);
}

/* The step near `guess` of which the gaps are multiples, or 0. One gap in twenty may stray. */
static double common_step(const double *gaps, size_t count, double guess) {
    double span = 0, steps = 0;
    size_t strays = 0;
    double tolerance = count < 8 ? 0.02 : 0.1; /* A few gaps may be near multiples by chance. */
    for (size_t i = 0; i < count; i++) {
        double whole = round(gaps[i] / guess);
        if (whole < 1 || fabs(gaps[i] / guess - whole) > tolerance) {
            strays++;
            continue;
        }
        span += gaps[i];
        steps += whole;
        guess = span / steps;
    }
    return strays * 20 <= count ? guess : 0;
}

bool calendar_spacing(const double *sorted, size_t n, struct spacing *spacing) {
    double *gaps = new_doubles(n + 1);
    if (!gaps)
        return false;
    size_t count = 0;
    bool alike = true;
    for (size_t i = 1; i < n; i++) {
        if (sorted[i] > sorted[i - 1]) {
            gaps[count++] = sorted[i] - sorted[i - 1];
            alike = alike && fabs(gaps[count - 1] - gaps[0]) < 1e-6 * gaps[0];
        }
    }
    if (!alike)
        sort_doubles(gaps, count);
    double median = gaps[count ? (count - 1) / 2 : 0], step = count ? common_step(gaps, count, median) : 0;
    if (count && !step)
        step = common_step(gaps, count, gaps[count / 10]);
    *spacing = (struct spacing){.step = step ? step : median, .even = step > 0};
    free(gaps);
    return true;
}

static double to_millisecond(double days) {
    return round(days * MILLISECONDS_IN_DAY) / MILLISECONDS_IN_DAY;
}

/* Monday is 0. */
static double day_of_week(double days) {
    return days + 3 - 7 * floor((days + 3) / 7);
}

/* Where in their months dates lie. */
struct month_day {
    bool alike;   /* all within a few days of each other */
    bool at_end;  /* all in the last days of the month */
    bool working; /* they keep to the month's first or last working day */
    double day;   /* from the start of the month */
};

static double place_in_month(struct month_day place, double month) {
    double start = month_start(month), last = month_length(month) - 1;
    double date = start + (place.at_end ? last : fmin(floor(place.day), last));
    while (place.working && day_of_week(date) >= 5)
        date += place.at_end ? -1 : 1;
    return date + (place.day - floor(place.day));
}

static bool all_placed(struct month_day place, const double *x, size_t n) {
    for (size_t i = 0; i < n; i++) {
        if (floor(place_in_month(place, month_of(x[i]))) != floor(x[i]))
            return false;
    }
    return true;
}

static struct month_day month_day_of(const double *x, size_t n) {
    double earliest = INFINITY, latest = 0, last = x[n - 1] - month_start(month_of(x[n - 1]));
    bool weeks = n > 2;
    for (size_t i = 0; i < n; i++) {
        double day = x[i] - month_start(month_of(x[i]));
        earliest = fmin(earliest, day);
        latest = fmax(latest, day);
        weeks = weeks && x[i] - x[0] == 28 * (double)i;
    }
    const struct month_day rules[] = {
        {.alike = true, .at_end = true, .day = last},
        {.alike = true, .day = latest},
        {.alike = true, .at_end = true, .working = true, .day = last},
        {.alike = true, .working = true, .day = earliest},
    };
    for (size_t i = 0; i < COUNT_OF(rules); i++) {
        if (all_placed(rules[i], x, n))
            return rules[i];
    }
    return (struct month_day){.alike = !weeks && latest - earliest <= 6, .day = last};
}

/* Overwrites `x`. */
static bool continue_months(double *x, size_t n, struct month_day place, size_t steps, double *next) {
    struct spacing months;
    for (size_t i = 0; i < n; i++)
        x[i] = month_of(x[i]);
    if (!calendar_spacing(x, n, &months))
        return false;
    for (size_t k = 0; k < steps; k++)
        next[k] = to_millisecond(place_in_month(place, x[n - 1] + (double)(k + 1) * round(months.step)));
    return true;
}

/* Marks the steps of a week, counted from the last date, that hold no date although the data pass them often
 * enough to tell. Leaves none marked unless the other steps are mostly taken. */
static void find_closed(const double *x, size_t n, double step, size_t slots, bool *closed) {
    double span = round((x[n - 1] - x[0]) / step) + 1, open = 0;
    for (size_t slot = 0; slot < slots; slot++)
        closed[slot] = true;
    for (size_t i = 0; i < n; i++)
        closed[(slots - (size_t)fmod(round((x[n - 1] - x[i]) / step), (double)slots)) % slots] = false;
    for (size_t slot = 0; slot < slots; slot++)
        open += !closed[slot];
    bool pattern = span >= 2 * (double)slots - 2 && (double)n >= 0.7 * span * open / (double)slots;
    /* One weekend is enough for days, when it is all that is missing. */
    bool weekend = slots == 7 && open == 5 && span >= 7;
    for (size_t slot = 0; slot < slots; slot++)
        weekend = weekend && closed[slot] == (day_of_week(x[n - 1] + (double)slot) >= 5);
    for (size_t slot = 0; slot < slots; slot++)
        closed[slot] = closed[slot] && (pattern || weekend);
}

static void continue_dates(const double *x, size_t n, struct spacing spacing, size_t steps, double *next) {
    bool closed[MOST_SLOTS] = {false};
    double step = spacing.step, in_week = round(7 / step);
    size_t slots = 1;
    if (spacing.even && in_week >= 7 && in_week <= MOST_SLOTS && fabs(in_week * step - 7) < 0.01 * step) {
        slots = max_size((size_t)in_week, 1);
        step = 7 / in_week;
        find_closed(x, n, step, slots, closed);
    }
    for (size_t k = 0, ahead = 1; k < steps; ahead++) {
        double date = x[n - 1] + (double)ahead * step;
        if (!closed[ahead % slots])
            next[k++] = step * MILLISECONDS_IN_DAY < 1 ? date : to_millisecond(date);
    }
}

static bool continue_sorted(double *x, size_t n, bool dates, struct spacing spacing, size_t steps,
                            double *next) {
    if (!dates || !(fmax(-x[0], x[n - 1]) < FARTHEST_DATE)) {
        for (size_t k = 0; k < steps; k++)
            next[k] = x[n - 1] + (double)(k + 1) * spacing.step;
        return true;
    }
    struct month_day place = spacing.step >= 27 ? month_day_of(x, n) : (struct month_day){0};
    if (place.alike)
        return continue_months(x, n, place, steps, next);
    continue_dates(x, n, spacing, steps, next);
    return true;
}

bool calendar_continue(const double *x, size_t n, size_t stride, bool dates, size_t steps, double *next,
                       struct error *err) {
    double *sorted = new_doubles(n + 1);
    if (!sorted)
        return fail_memory(err);
    size_t known = 0, distinct = 0;
    bool in_order = true;
    for (size_t i = 0; i < n; i++) {
        if (!isnan(x[i * stride])) {
            in_order = in_order && (!known || sorted[known - 1] <= x[i * stride]);
            sorted[known++] = x[i * stride];
        }
    }
    if (!in_order)
        sort_doubles(sorted, known);
    for (size_t i = 0; i < known; i++) {
        if (!distinct || sorted[i] > sorted[distinct - 1])
            sorted[distinct++] = sorted[i];
    }
    struct spacing spacing;
    bool ok = distinct < 2 || (calendar_spacing(sorted, distinct, &spacing) &&
                               continue_sorted(sorted, distinct, dates, spacing, steps, next));
    free(sorted);
    if (distinct < 2)
        return fail(err, ERROR_UNCOMPUTABLE, "no_spacing", "horizon",
                    "a horizon needs rows at two or more times, to know their spacing; give x instead");
    return ok || fail_memory(err);
}
