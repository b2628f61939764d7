#include "model/search/series/priors.h"

const struct series_priors SERIES_PRIORS = {
    .unit_steps = 12,
    .unit_power = 0.9,
    .calm = {0, 2, 0.3},
    .walk = {-1.9, 1.8, 1.4},
    .line = {-2.2, 1.4, 1.2},
    .slope = {-2.1, 1.6, 1.5},
    .slope_time = {0.1, 1, 0.8},
    .swing = {-2.5, 3, 2.5},
    .swing_time = {-0.7, 1, 1.4},
    .noise = {-2.7, 3.5, 2.3},
    .season = {-0.9, 1.7, 2.3},
    .season_scale = {-0.4, 0.9, 0.8},
    .season_memory = {3.4, 1.3, 1.4},
    .cycle_memory = {3, 1.5, 3},
    .log_line = -0.4,
    .log_slope_time = -1,
    .root = 1.2,
    .logarithm = -0.5,
    .calendar_season = 1.2,
    .cycle = -2,
    .steady = -2.5,
    .timed_curve = -3,
    .untimed_drift = -2,

    .recency = 1,
    .sharpness = 0.75,
    .widening = 0.35,
    .scale_deviation = 0.4,
    .latent_slope = 1,

};
