/* What the search believes before it has seen the data. docs/forecasting.md says how these were chosen. */
#pragma once

/* Of a logarithm: its mode, and its scale on each side. */
struct belief {
    double centre, below, above;
};

struct series_priors {
    /* The unit of time is this many steps for a series of 100, and grows with this power of the length. */
    double unit_steps, unit_power;

    /* Variances are those at a lag of that unit, and only their ratios matter. Times are in that unit, but
     * the memory of a season is in its periods. */
    struct belief
        calm; /* added to the walk, the slope and the swing, and partly taken from a season's memory */
    struct belief walk, line, slope, slope_time, swing, swing_time, noise;
    struct belief season, season_scale, season_memory, cycle_memory;
    /* Added to the centres of `line` and `slope_time` under a logarithm, and half as much under a root. */
    double log_line, log_slope_time;

    /* Logarithms of odds. */
    double root, logarithm;        /* against no transform */
    double calendar_season, cycle; /* against none */
    double steady;                 /* against the likelier of a drift and a curve */
    double timed_curve;            /* against a drift, when the input is a time */
    double untimed_drift;          /* against a curve, when it is not */

    /* The future of a series is less like its past than any of the models says. So for a time: */
    double recency;   /* see struct gp_scoring */
    double sharpness; /* the power to which the likelihood is raised */
    /* the mean and deviation of what the logarithm of all variances gains */
    double widening, scale_deviation;
    /* In a long series those fade. There a trend whose level wanders may come to wander in its slope too, so
     * the slope gains up to this multiple of the walk's variance over the slope's time. */
    double latent_slope;
};

extern const struct series_priors SERIES_PRIORS;
