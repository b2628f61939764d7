/* What the search believes before it has seen the data. docs/forecasting.md gives the units and the reasons.
 */
#pragma once

/* Of a logarithm: its mode, and its scale on each side. */
struct belief {
    double centre, below, above;
};

struct series_priors {
    /* The unit of time is this many steps for a series of 100, and grows with this power of the length. */
    double unit_steps, unit_power;
    /* Variances are those at a lag of that unit; times are in it, but a season's memory is in its periods. */
    struct belief calm; /* added to the walk, the slope and the swing, and taken from a season's memory */
    struct belief walk, line, slope, slope_time, swing, swing_time, noise;
    struct belief season, season_scale, season_memory, cycle_memory;
    /* Added to the centres of `line` and `slope_time` under a logarithm, and in proportion under a root. */
    double log_line, log_slope_time;

    /* Log odds: of a transform against none; of a season or cycle against none; of a curve against a series.
     */
    double root, logarithm, calendar_season, cycle, even_curve, uneven_drift;
    double whole_tolerance, least_strength;

    double sharpness; /* the power to which the likelihood is raised */
    /* The mean and deviation that are added to the logarithm of a series' overall variance. */
    double widening, scale_doubt;
    double draws, enough, members;
};

extern const struct series_priors PRIORS;
