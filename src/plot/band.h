/* The mean along one input, with 95% bands for the function and for a new observation. */
#pragma once

#include "plot/figure.h"

#define MEAN_COLOUR "#1558b0"
#define FUNCTION_COLOUR "#9dc1ee"
#define OBSERVATION_COLOUR "#dbe9fa"

/* Values along a panel, or at the levels of a category. An array of limits may be NULL. */
struct band {
    size_t count, stride;
    const double *x; /* ascending; NULL is evenly spaced from one side of the panel to the other */
    const double *mean;
    const double *lower, *upper;             /* of the function */
    const double *outer_lower, *outer_upper; /* of a new observation */
};

/* The predictions for one or more bands. Start it as zeros, and clear it whether or not predicting succeeds.
 */
struct bands {
    struct model_prediction function;
    struct model_prediction
        observation; /* empty when a new observation's noise is unknown, or there is none */
};

bool bands_predict(const struct figure *figure, const double *x, size_t m, struct bands *out);
/* The plotted output at `count` of those points. */
struct band bands_part(const struct figure *figure, const struct bands *bands, size_t first, size_t count);
void bands_clear(struct bands *bands);

/* Widens `range` to hold the band. */
void band_extent(const struct band *band, struct range *range);
void band_draw(struct svg *svg, const struct panel *panel, const struct band *band);
void band_draw_mean(struct svg *svg, const struct panel *panel, const struct band *band);

/* In the top right corner. */
void band_legend(struct svg *svg, const struct band *band, bool has_data);
