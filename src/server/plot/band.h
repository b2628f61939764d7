/* The mean along one input, with 95% bands for the function and for a new observation. */
#pragma once

#include "server/plot/figure.h"

#define MEAN_COLOUR "#1558b0"

struct band {
    size_t count; /* evenly spaced points, from one side of the panel to the other */
    const double *mean, *deviation;
};

/* Widens `range` to hold the bands. */
void band_extent(const struct figure *figure, const struct band *band, struct range *range);
void band_draw(struct figure *figure, const struct panel *panel, const struct band *band);
void band_draw_mean(struct svg *svg, const struct panel *panel, const struct band *band);

/* In the top right corner. */
void band_legend(struct figure *figure);
