/* Which seasons and cycles a series might have. The evidence decides among them later. Any thread. */
#pragma once

#include "model/calendar.h"

enum { MOST_SEASONS = 3, MOST_HYPOTHESES = 8 };
/* A season of up to so many steps can take any shape without being sharp. */
enum { FEW_PHASES = 48 };

struct season {
    double period;

    const char *name; /* such as "weekly", or NULL */
    bool refined;     /* the period is a first estimate, and a parameter of the model */
    bool smooth;      /* no harmonics of it were seen, so it is close to a sine */
    bool sharp;       /* it is long, and much of it changes from one step to the next */
};

struct hypothesis {
    size_t count;
    struct season seasons[MOST_SEASONS];
    double log_prior; /* against no season */
};

/* In order of time. */
struct timeline {
    size_t n;
    const double *t, *y;
    struct spacing spacing;
    bool dates;
    bool numbered; /* the times count periods of some calendar, or are years with fractions */
};

/* Each hypothesis has at least one season. False means out of memory. */
bool series_propose_seasons(const struct timeline *line, struct hypothesis hypotheses[MOST_HYPOTHESES],
                            size_t *count);

/* The standard deviation of the logarithm of a refined period, before the likelihood is known. */
static inline double period_deviation(double period, double span) {
    return 0.1 * period / span;
}
