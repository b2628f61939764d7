/* Each outline is walked with the region on the left. A position on it is a node inside and the direction of
 * its neighbour outside; the outline crosses between the two, where a straight line meets the level. Nodes
 * beyond the grid are outside, which closes every outline along the edge. */
#include "plot/contour.h"

#include <math.h>
#include <stdlib.h>

struct crossing {
    long column, row;
    long across, up; /* the step outwards */
};

struct walk {
    struct svg *svg;
    const struct grid *grid;
    struct box box;
    double level;
    bool *passed; /* for each node: the crossing on its left has been drawn */
};

static double value_at(const struct grid *grid, long column, long row) {
    long side = (long)grid->side;
    return column < 0 || row < 0 || column >= side || row >= side ? NAN : grid->values[row * side + column];
}

static bool is_inside(const struct walk *walk, long column, long row) {
    return value_at(walk->grid, column, row) >= walk->level;
}

static struct crossing next_crossing(const struct walk *walk, struct crossing at) {
    long across = -at.up, up = at.across; /* forwards */
    long column = at.column + across, row = at.row + up;
    if (!is_inside(walk, column, row))
        return (struct crossing){at.column, at.row, across, up};
    if (!is_inside(walk, column + at.across, row + at.up))
        return (struct crossing){column, row, at.across, at.up};
    return (struct crossing){column + at.across, row + at.up, -across, -up};
}

/* In whole tenths of a pixel, so that relative steps are short and add up exactly. */
static void locate(const struct walk *walk, struct crossing at, long *x, long *y) {
    double inside = value_at(walk->grid, at.column, at.row);
    double outside = value_at(walk->grid, at.column + at.across, at.row + at.up);
    double share = fmax((inside - walk->level) / (inside - outside), 0); /* fmax turns NaN to 0 */
    double cells = (double)walk->grid->side - 1;
    *x = lround(10 * (walk->box.left + walk->box.width * (at.column + share * at.across) / cells));
    *y = lround(10 * (walk->box.top + walk->box.height * (1 - (at.row + share * at.up) / cells)));
}

static void trace(struct walk *walk, struct crossing at) {
    long x, y, last_x, last_y;
    locate(walk, at, &last_x, &last_y);
    svg_print(walk->svg, "M%ld %ldl0 0", last_x, last_y);
    for (;; at = next_crossing(walk, at), last_x = x, last_y = y) {
        bool *passed = &walk->passed[at.row * walk->grid->side + at.column];
        if (at.across == -1 && *passed)
            break;
        *passed |= at.across == -1;
        locate(walk, at, &x, &y);
        if (x != last_x || y != last_y)
            svg_print(walk->svg, " %ld %ld", x - last_x, y - last_y);
    }
    svg_print(walk->svg, "z");
}

void contour_fill(struct svg *svg, const struct grid *grid, struct box box, double level,
                  const char *colour) {
    long side = (long)grid->side;
    struct walk walk = {svg, grid, box, level, calloc(grid->side * grid->side, sizeof(bool))};
    svg->failed |= !walk.passed;
    svg_print(svg, "<path transform=\"scale(.1)\" fill-rule=\"evenodd\" fill=\"%s\" d=\"", colour);
    for (long row = 0; walk.passed && row < side; row++) {
        for (long column = 0; column < side; column++) {
            if (is_inside(&walk, column, row) && !is_inside(&walk, column - 1, row) &&
                !walk.passed[row * side + column])
                trace(&walk, (struct crossing){column, row, -1, 0});
        }
    }
    svg_print(svg, "\"/>\n");
    free(walk.passed);
}
