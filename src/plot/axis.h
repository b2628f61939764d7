/* Ranges, and ticks at round numbers or round dates. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct range {
    double low, high;
};

extern const struct range EMPTY_RANGE;

/* Widens a range to hold `value`, if that is finite. */
void range_include(struct range *range, double value);
/* With `margin` of its width added at each end. An empty or flat range first gets a width that can be drawn.
 */
struct range range_padded(struct range range, double margin);
bool range_is_flat(struct range range);

static inline bool range_holds(struct range range, double value) {
    return value >= range.low && value <= range.high;
}

/* 0 at the low end and 1 at the high; and the reverse. */
static inline double range_share(struct range range, double value) {
    return (value - range.low) / (range.high - range.low);
}

static inline double range_at(struct range range, double share) {
    return range.low + share * (range.high - range.low);
}

/* The least of 1, 2 and 5 times a power of ten that is at least `least`. */
double round_step(double least);

enum { MAX_TICKS = 32, LABEL_SIZE = 48 };

struct ticks {
    size_t count;
    double values[MAX_TICKS];
    char labels[MAX_TICKS][LABEL_SIZE];
    double label_width; /* of the widest, in pixels */
};

/* As many as read well along `length` pixels. With `dates`, values are days since 1970-01-01 UTC. */
void ticks_choose(struct ticks *ticks, struct range range, bool dates, double length, bool horizontal);
