/* The mean along one input, with 95% bands for the function and for a new observation. */
#pragma once

#include "plot/figure.h"

#define MEAN_COLOUR "#1558b0"

/* The predictions along one or more lines. Start it as zeros, and clear it whether or not predicting
 * succeeds. */
struct bands {
    struct model_prediction function;
    struct model_prediction
        observation; /* empty when a new observation's noise is unknown, or there is none */
};

bool bands_predict(const struct figure *figure, const double *x, size_t m, struct bands *out);
void bands_clear(struct bands *bands);

/* A run of evenly spaced points among those, from one side of a panel to the other. */
struct band {
    const struct bands *bands;
    size_t first, count;
};

/* Widens `range` to hold the bands. */
void band_extent(const struct figure *figure, const struct band *band, struct range *range);
void band_draw(struct figure *figure, const struct panel *panel, const struct band *band);
void band_draw_mean(struct figure *figure, const struct panel *panel, const struct band *band);

/* In the top right corner. */
void band_legend(struct figure *figure, const struct bands *bands);
