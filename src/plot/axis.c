#include "plot/axis.h"

#include "base/util.h"
#include "plot/svg.h"

#include <math.h>
#include <string.h>
#include <time.h>

const struct range EMPTY_RANGE = {INFINITY, -INFINITY};

void range_include(struct range *range, double value) {
    if (isfinite(value))
        *range = (struct range){fmin(range->low, value), fmax(range->high, value)};
}

static double magnitude(struct range range) {
    return fmax(fabs(range.low), fabs(range.high));
}

/* Narrower than this, ticks and pixels would fall between neighbouring doubles. */
bool range_is_flat(struct range range) {
    return !(range.high - range.low > fmax(1e-13 * magnitude(range), 1e-290));
}

struct range range_padded(struct range range, double margin) {
    if (range.low > range.high)
        range = (struct range){0, 0};
    if (range_is_flat(range)) {
        double half = magnitude(range) > 1e-200 ? magnitude(range) / 20 : 1;
        range = (struct range){range.low - half, range.high + half};
    }
    return (struct range){range_at(range, -margin), range_at(range, 1 + margin)};
}

double round_step(double least) {
    double power = pow(10, floor(log10(least))), ratio = least / power;
    return power * (ratio <= 1 ? 1 : ratio <= 2 ? 2 : ratio <= 5 ? 5 : 10);
}

static void add_tick(struct ticks *ticks, double value, const char *label) {
    if (ticks->count == MAX_TICKS)
        return;
    ticks->values[ticks->count] = value;
    snprintf(ticks->labels[ticks->count++], LABEL_SIZE, "%s", label);
    ticks->label_width = fmax(ticks->label_width, (double)strlen(label) * CHARACTER_WIDTH);
}

static int exponent_of(double value) {
    return (int)floor(log10(value) + 1e-9);
}

/* Ticks at the multiples of `step` in a range that is not flat. All the labels share their decimals and their
 * power of ten. */
static void ticks_at_step(struct ticks *ticks, struct range range, double step) {
    int last = exponent_of(step), first = exponent_of(fmax(magnitude(range), step));
    int power = first < -3 || (first > 5 && last > 2) ? first : 0;
    *ticks = (struct ticks){0};
    double start = ceil(range.low / step - 1e-9);
    for (int i = 0; i < MAX_TICKS && start + i <= range.high / step + 1e-9; i++) {
        double value = (start + i) * step;
        char label[LABEL_SIZE];
        int length = snprintf(label, sizeof label - 8, "%.*f", power > last ? power - last : 0,
                              (value == 0 ? 0 : value) / pow(10, power));
        if (power && value == 0)
            stpcpy(label, "0");
        else if (power)
            snprintf(label + min_size(length, sizeof label - 9), 8, "e%d", power % 1000);
        add_tick(ticks, value, label);
    }
}

enum {
    MINUTE = 60,
    HOUR = 3600,
    DAY = 86400,
    MONTH = 2629746,
    YEAR = 12 * MONTH
}; /* in seconds, on average */

static const double FIRST_DAY = -354285, LAST_DAY = 2932896; /* of the years 1000 to 9999 */

static void add_date(struct ticks *ticks, struct range range, time_t when, time_t step) {
    struct tm date;
    char label[LABEL_SIZE];
    if (!range_holds(range, (double)when / DAY) || !gmtime_r(&when, &date))
        return;
    strftime(label, sizeof label, "%Y-%m-%d %H:%M:%S", &date);
    label[step >= YEAR ? 4 : step >= MONTH ? 7 : step >= DAY ? 10 : step >= MINUTE ? 16 : 19] = '\0';
    bool same_day = step < DAY && ticks->count > 0 && when / DAY == (when - step) / DAY && when > step;
    add_tick(ticks, (double)when / DAY, same_day ? label + 11 : label);
}

/* Months and years are counted on the calendar, and weeks start on Mondays. */
static void ticks_at_dates(struct ticks *ticks, struct range range, time_t step) {
    time_t start = (time_t)floor(range.low * DAY), monday = step >= 7 * DAY ? 4 * DAY : 0;
    struct tm date;
    gmtime_r(&start, &date);
    int months = (int)(step / MONTH), month = (date.tm_year + 1900) * 12 + date.tm_mon;
    *ticks = (struct ticks){0};
    for (int i = 0; i < MAX_TICKS; i++) {
        struct tm first = {
            .tm_year = -1900, .tm_mon = months ? (month / months + i) * months : 0, .tm_mday = 1};
        add_date(ticks, range, months ? timegm(&first) : ((start - monday) / step + i) * step + monday, step);
    }
}

static time_t round_duration(double least) {
    static const time_t steps[] = {1,         2,          5,          10,          15,          30,
                                   MINUTE,    2 * MINUTE, 5 * MINUTE, 10 * MINUTE, 15 * MINUTE, 30 * MINUTE,
                                   HOUR,      2 * HOUR,   3 * HOUR,   6 * HOUR,    12 * HOUR,   DAY,
                                   2 * DAY,   4 * DAY,    7 * DAY,    14 * DAY,    MONTH,       2 * MONTH,
                                   3 * MONTH, 6 * MONTH,  YEAR};
    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        if ((double)steps[i] >= least)
            return steps[i];
    }
    return (time_t)llround(round_step(least / YEAR)) * YEAR;
}

void ticks_choose(struct ticks *ticks, struct range range, bool dates, double length, bool horizontal) {
    double width = range.high - range.low, gap = fmin(horizontal ? 44 : 34, fmax(length / 8, 18));
    dates = dates && range.low >= FIRST_DAY && range.high <= LAST_DAY && width * DAY >= 2;
    for (int tries = 0; tries < 16; tries++, gap *= 1.25) {
        double least = width * fmin(gap / length, 0.5);
        if (dates)
            ticks_at_dates(ticks, range, round_duration(least * DAY));
        else
            ticks_at_step(ticks, range, round_step(least));
        if (!horizontal || ticks->count < 2 ||
            (ticks->values[1] - ticks->values[0]) / width * length >= ticks->label_width + 12)
            return;
    }
}
