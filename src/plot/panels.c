#include "plot/panels.h"

#include "base/util.h"
#include "table/text/words.h"

#include <math.h>

enum { HEIGHT = 160, GAP = 24, MOST_COLUMNS = 4, RUG = 200 };

size_t panel_values(const struct figure *figure, size_t input, size_t most, double *values) {
    const struct columns *columns = &figure->request->model->columns;
    bool category = columns_is_category(columns, input);
    size_t count =
        category ? min_size(min_size(most, MAX_LEVELS_DRAWN), columns->categories[input].count) : most;
    for (size_t i = 0; i < count; i++)
        values[i] = category ? (double)i : range_at(figure->ranges[input], (double)i / (double)(count - 1));
    return count;
}

struct panels panels_lay_out(size_t count, double top, struct axis y, double foot) {
    return (struct panels){count, divide_up(count, divide_up(count, MOST_COLUMNS)), top,
                           HEIGHT + PANEL_FOOT + 8 + foot, y};
}

double panels_levels_foot(const struct figure *figure) {
    const struct columns *columns = &figure->request->model->columns;
    double foot = 0;
    for (size_t j = 0; columns->categories && j < columns->d; j++)
        foot = fmax(foot, levels_foot((const char *const *)columns->categories[j].labels,
                                      min_size(columns->categories[j].count, MAX_LEVELS_DRAWN)));
    return foot;
}

double panels_bottom(const struct panels *panels) {
    return panels->top + (double)divide_up(panels->count, panels->columns) * panels->pitch;
}

struct panel panels_at(const struct figure *figure, const struct panels *panels, size_t place, size_t input,
                       size_t values) {
    struct panel panel = {.x = figure_input_axis(figure, input), .y = panels->y};
    if (panel.x.labels) {
        size_t levels = figure->request->model->columns.categories[input].count;
        panel.x.range = (struct range){-0.5, (double)values - 0.5};
        if (values < levels)
            snprintf(panel.x.title, sizeof panel.x.title, "%s",
                     phrase("%.100s, %zu of %zu", panel.x.title, values, levels).text);
    }
    size_t column = place % panels->columns, row = place / panels->columns;
    double left = FIGURE_EDGE + axis_margin(&panel.y, HEIGHT);
    double pitch = (FIGURE_WIDTH - FIGURE_EDGE - left + GAP) / (double)panels->columns;
    panel.box = (struct box){left + (double)column * pitch, panels->top + (double)row * panels->pitch,
                             pitch - GAP, HEIGHT};
    return panel;
}

void panels_frame(struct figure *figure, const struct panels *panels, const struct panel *panel, size_t place,
                  size_t input) {
    size_t stride = divide_up(figure->row_count, RUG);
    svg_print(&figure->svg, "<path stroke=\"" INK "\" stroke-opacity=\".4\" d=\"");
    for (size_t i = 0; !panel->x.labels && i < figure->row_count; i += stride) {
        double x = figure_input(figure, figure->rows[i], input);
        if (range_holds(panel->x.range, x))
            svg_print(&figure->svg, "M%.1f %.0fv-5", panel_x(panel, x), panel->box.top + panel->box.height);
    }
    svg_print(&figure->svg, "\"/>\n");
    panel_frame(&figure->svg, panel, place % panels->columns == 0);
}
