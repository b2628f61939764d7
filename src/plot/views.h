/* The kinds of figure. Each calls figure_begin() once it can no longer fail. */
#pragma once

#include "plot/figure.h"

bool draw_curve(struct figure *figure);
bool draw_maps(struct figure *figure);
bool draw_slices(struct figure *figure);
bool draw_effects(struct figure *figure);
bool draw_components(struct figure *figure);
bool draw_checks(struct figure *figure);
