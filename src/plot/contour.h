/* Filled contours of values on a grid. */
#pragma once

#include "plot/svg.h"

struct grid {
    size_t side;    /* nodes along each axis; the outer ones lie on the edges of the box */
    double *values; /* side x side, the bottom row first */
};

/* Paints the part of `box` where the grid is at least `level`. */
void contour_fill(struct svg *svg, const struct grid *grid, struct box box, double level, const char *colour);
