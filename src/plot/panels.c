#include "plot/panels.h"

#include "base/util.h"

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

struct panels panels_lay_out(const struct figure *figure, size_t count, double top, struct axis y) {
    double pitch = HEIGHT + PANEL_FOOT + 8 + (figure->request->model->columns.categories ? LEVELS_FOOT : 0);
    return (struct panels){count, divide_up(count, divide_up(count, MOST_COLUMNS)), top, pitch, y};
}

double panels_bottom(const struct panels *panels) {
    return panels->top + (double)divide_up(panels->count, panels->columns) * panels->pitch;
}

struct panel panels_at(const struct figure *figure, const struct panels *panels, size_t place, size_t input,
                       size_t values) {
    struct panel panel = {.x = figure_input_axis(figure, input), .y = panels->y};
    if (panel.x.labels)
        panel.x.range = (struct range){-0.5, (double)values - 0.5};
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
        double x = figure->data->x[figure->rows[i] * figure->data->d + input];
        if (range_holds(panel->x.range, x))
            svg_print(&figure->svg, "M%.1f %.0fv-5", panel_x(panel, x), panel->box.top + panel->box.height);
    }
    svg_print(&figure->svg, "\"/>\n");
    panel_frame(&figure->svg, panel, place % panels->columns == 0);
}
