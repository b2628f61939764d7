/* One input: the data, the mean and the bands. */
#include "plot/band.h"
#include "plot/views.h"

enum { POINTS = 1600, HEIGHT = 500 }; /* two points a pixel, for seasons that are a few pixels long */

static void draw(struct figure *figure, const struct bands *bands) {
    const struct gp_data *data = figure->data;
    struct band band = bands_part(figure, bands, 0, POINTS);
    struct range extent = EMPTY_RANGE;
    band_extent(&band, &extent);
    figure_thin(figure, MAX_DOTS, true);
    for (size_t i = 0; i < figure->row_count; i++)
        range_include(&extent, figure_output(figure, data->y, figure->rows[i]));

    struct panel panel = {.x = figure_input_axis(figure, 0), .y = figure_output_axis(figure, extent)};
    double height = HEIGHT - FIGURE_HEAD - PANEL_FOOT, left = FIGURE_EDGE + axis_margin(&panel.y, height);
    panel.box = (struct box){left, FIGURE_HEAD, FIGURE_WIDTH - FIGURE_EDGE - left, height};

    figure_begin(figure, HEIGHT, "");
    band_legend(&figure->svg, &band, true);
    band_draw(&figure->svg, &panel, &band);
    svg_print(&figure->svg, "<g fill-opacity=\"%.2f\">\n", figure->row_count > 500 ? 0.4 : 0.8);
    for (size_t i = 0; i < figure->row_count; i++)
        panel_dot(&figure->svg, &panel, data->x[figure->rows[i]],
                  figure_output(figure, data->y, figure->rows[i]), dot_radius(&panel, figure->row_count),
                  NULL);
    svg_print(&figure->svg, "</g>\n");
    band_draw_mean(&figure->svg, &panel, &band);
    panel_frame(&figure->svg, &panel, true);
}

bool draw_curve(struct figure *figure) {
    double x[POINTS];
    for (size_t i = 0; i < POINTS; i++)
        x[i] = range_at(figure->ranges[0], (double)i / (POINTS - 1));
    struct bands bands = {0};
    bool ok = bands_predict(figure, x, POINTS, &bands);
    if (ok)
        draw(figure, &bands);
    bands_clear(&bands);
    return ok;
}
