/* The spacing of a series, with dates as days since 1970-01-01 UTC. Any thread. */
#pragma once

#include "base/error.h"

/* The means of the Gregorian calendar. */
#define DAYS_IN_YEAR 365.2425
#define DAYS_IN_MONTH (DAYS_IN_YEAR / 12)

/* A continuous, increasing map under which every month has DAYS_IN_MONTH days. The 1st to the 27th of
 * successive months are evenly spaced under it, and so are their last days. */
double calendar_even_months(double days);

struct spacing {
    double step; /* 0 when there are not two distinct values */
    bool even;   /* the gaps are whole steps, give or take a tenth of one; else `step` is the median gap */
};

/* Of n values in ascending order, which may repeat. False means out of memory. */
bool calendar_spacing(const double *sorted, size_t n, struct spacing *spacing);

/* The next `steps` values after the n in `x`, which are `stride` apart, in any order and may have gaps. Dates
 * follow calendar months, quarters and years, and skip the days and hours that no week of the data has. */
bool calendar_continue(const double *x, size_t n, size_t stride, bool dates, size_t steps, double *next,
                       struct error *err);
