/* One pair of axes. */
#pragma once

#include "plot/axis.h"
#include "plot/svg.h"

struct axis {
    struct range range;
    bool dates;
    const char *const *labels; /* of a category, for each whole number in the range; or NULL */
    char title[272];           /* may be empty */
};

struct panel {
    struct box box; /* inside the frame */
    struct axis x, y;
};

/* The room under the frame for labels and a title. */
enum { PANEL_FOOT = 46 };

/* How much more these levels of a category need when their names slant. */
double levels_foot(const char *const *labels, size_t count);

/* The room to the left of a frame of this height. */
double axis_margin(const struct axis *y, double height);

/* Where a value falls. */
double panel_x(const struct panel *panel, double x);
double panel_y(const struct panel *panel, double y);

/* The grid goes under the contents, and the frame with its labels over them. */
void panel_grid(struct svg *svg, const struct panel *panel);
void panel_frame(struct svg *svg, const struct panel *panel, bool label_y);
/* The frame with its horizontal axis alone. */
void panel_scale(struct svg *svg, const struct panel *panel);

/* A dot, if the point is within the axes. A NULL `fill` takes the enclosing group's. */
void panel_dot(struct svg *svg, const struct panel *panel, double x, double y, double radius,
               const char *fill);
