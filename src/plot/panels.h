/* A panel for each of several inputs, in rows, on one vertical scale so that those that matter stand out. */
#pragma once

#include "plot/figure.h"

enum { MAX_LEVELS_DRAWN = 24 };

/* The values at which an input is drawn: evenly spaced across its range, or a category's first levels.
 * Returns their count, which is at most `most`. */
size_t panel_values(const struct figure *figure, size_t input, size_t most, double *values);

struct panels {
    size_t count, columns;
    double top, pitch;
    struct axis y;
};

/* `foot` is more room under each row, such as the names of the figure's levels need. */
struct panels panels_lay_out(size_t count, double top, struct axis y, double foot);
double panels_levels_foot(const struct figure *figure);
double panels_bottom(const struct panels *panels);
/* The panel in this place, for `values` of this input. */
struct panel panels_at(const struct figure *figure, const struct panels *panels, size_t place, size_t input,
                       size_t values);
/* Its frame, with marks along the bottom where the input has data. */
void panels_frame(struct figure *figure, const struct panels *panels, const struct panel *panel, size_t place,
                  size_t input);
