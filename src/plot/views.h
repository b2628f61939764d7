/* The kinds of figure. Each calls figure_begin() once it can no longer fail. */
#pragma once

#include "plot/figure.h"

bool draw_curve(struct figure *figure);
/* A series with other inputs. */
bool draw_timeline(struct figure *figure, size_t time);
/* One number and one category, of few levels. */
bool draw_levels(struct figure *figure, size_t category);
bool draw_maps(struct figure *figure);
bool draw_slices(struct figure *figure);
bool draw_effects(struct figure *figure);
bool draw_components(struct figure *figure);
bool draw_checks(struct figure *figure);
