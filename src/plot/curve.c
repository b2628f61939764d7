/* The data, the mean and the bands along one input: alone, through a series' rows, or at each level of a
 * category. */
#include "plot/views.h"

#include "base/sort.h"
#include "base/util.h"
#include "plot/band.h"
#include "plot/panels.h"
#include "table/text/words.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Two points a pixel, for seasons that are a few pixels long. */
enum { POINTS = 1600, LEVEL_POINTS = 400, HEIGHT = 500, CROWD = 500 };

/* Holds the band and the data, but for a few rows so far out that the rest would be flat. */
static struct range extent_of(const struct figure *figure, const struct band *band) {
    static const double REACH = 2, FEW = 0.02;
    struct range extent = EMPTY_RANGE;
    band_extent(band, &extent);
    struct range near = range_padded(extent, REACH), all = extent;
    size_t far = 0;
    for (size_t i = 0; i < figure->row_count; i++) {
        double y = figure_observed(figure, figure->rows[i]);
        range_include(&all, y);
        if (range_holds(near, y))
            range_include(&extent, y);
        else
            far++;
    }
    return band->outer_lower && (double)far <= FEW * (double)figure->row_count ? extent : all;
}

/* A row beyond the scale is an arrowhead at the edge, with its value beside the first few. */
static void draw_row(struct figure *figure, const struct panel *panel, double x, double y, size_t *beyond) {
    enum { ARROW = 8, LABELLED = 5 };
    if (range_holds(panel->y.range, y) || !isfinite(x + y)) {
        panel_dot(&figure->svg, panel, x, y, dot_radius(panel, figure->row_count), NULL);
        return;
    }
    bool above = y > panel->y.range.high;
    double across = panel_x(panel, x), edge = panel->box.top + (above ? 0 : panel->box.height);
    bool on_right = range_share(panel->x.range, x) > 0.5;
    svg_print(&figure->svg,
              "<g fill-opacity=\"1\" fill=\"" MISSED_COLOUR "\"><path d=\"M%.1f %.1fl%d %dh%dz\"/>", across,
              edge, ARROW / 2, above ? ARROW : -ARROW, -ARROW);
    if (++*beyond <= LABELLED)
        svg_text(&figure->svg, across + (on_right ? -ARROW : ARROW), edge + (above ? 12 : -4),
                 on_right ? TEXT_END : TEXT_START, phrase("%.4g", y).text, INFINITY);
    svg_print(&figure->svg, "</g>\n");
}

/* `level` picks the rows by the other of two inputs; NaN takes them all. */
static void draw_contents(struct figure *figure, const struct panel *panel, const struct band *band,
                          size_t input, double level) {
    size_t beyond = 0;
    band_draw(&figure->svg, panel, band);
    svg_print(&figure->svg, "<g fill-opacity=\"%.2f\">\n", figure->row_count > CROWD ? 0.4 : 0.8);
    for (size_t i = 0; i < figure->row_count; i++) {
        size_t row = figure->rows[i];
        if (isnan(level) || figure_input(figure, row, 1 - input) == level)
            draw_row(figure, panel, figure_input(figure, row, input), figure_observed(figure, row), &beyond);
    }
    svg_print(&figure->svg, "</g>\n");
    band_draw_mean(&figure->svg, panel, band);
}

static void draw_one_panel(struct figure *figure, const struct band *band, size_t input, const char *note) {
    struct panel panel = {.x = figure_input_axis(figure, input),
                          .y = figure_output_axis(figure, extent_of(figure, band))};
    double height = HEIGHT - FIGURE_HEAD - PANEL_FOOT, left = FIGURE_EDGE + axis_margin(&panel.y, height);
    panel.box = (struct box){left, FIGURE_HEAD, FIGURE_WIDTH - FIGURE_EDGE - left, height};
    figure_begin(figure, HEIGHT, note);
    band_legend(&figure->svg, band, true);
    draw_contents(figure, &panel, band, input, NAN);
    panel_frame(&figure->svg, &panel, true);
}

bool draw_curve(struct figure *figure) {
    double x[POINTS];
    panel_values(figure, 0, POINTS, x);
    figure_thin(figure, MAX_DOTS, true);
    struct bands bands = {0};
    bool ok = bands_predict(figure, x, POINTS, &bands);
    if (ok) {
        struct band band = bands_part(figure, &bands, 0, POINTS);
        draw_one_panel(figure, &band, 0, "");
    }
    bands_clear(&bands);
    return ok;
}

struct moment {
    double time;
    size_t row;
};

static int compare_moments(const void *a, const void *b) {
    return compare_doubles(&((const struct moment *)a)->time, &((const struct moment *)b)->time);
}

bool draw_timeline(struct figure *figure, size_t time) {
    struct moment moments[POINTS];
    double times[POINTS];
    figure_thin(figure, POINTS, true);
    size_t d = figure->data->d, m = figure->row_count;
    if (m < 2)
        return draw_slices(figure);
    for (size_t i = 0; i < m; i++)
        moments[i] = (struct moment){figure_input(figure, figure->rows[i], time), figure->rows[i]};
    qsort(moments, m, sizeof *moments, compare_moments);
    double *x = new_doubles(m * d);
    for (size_t i = 0; x && i < m; i++) {
        times[i] = moments[i].time;
        memcpy(x + i * d, figure->data->x + moments[i].row * d, d * sizeof *x);
    }
    struct bands bands = {0};
    bool ok = x ? bands_predict(figure, x, m, &bands) : fail_memory(figure->request->error);
    if (ok) {
        struct band band = bands_part(figure, &bands, 0, m);
        band.x = times;
        draw_one_panel(figure, &band, time, "The model is drawn at each row's own inputs.");
    }
    bands_clear(&bands);
    free(x);
    return ok;
}

static void draw_level_panels(struct figure *figure, const struct bands *bands, size_t category,
                              size_t count) {
    enum { TITLE = 16 };
    size_t input = 1 - category;
    struct axis levels = figure_input_axis(figure, category);
    struct band all = bands_part(figure, bands, 0, count * LEVEL_POINTS);
    struct panels panels = panels_lay_out(count, FIGURE_HEAD + TITLE,
                                          figure_output_axis(figure, extent_of(figure, &all)), TITLE);
    figure_begin(figure, panels_bottom(&panels) - TITLE,
                 phrase("A panel for each level of %.100s.", levels.title).text);
    band_legend(&figure->svg, &all, true);
    for (size_t level = 0; level < count; level++) {
        struct band band = bands_part(figure, bands, level * LEVEL_POINTS, LEVEL_POINTS);
        struct panel panel = panels_at(figure, &panels, level, input, LEVEL_POINTS);
        draw_contents(figure, &panel, &band, input, (double)level);
        panel_frame(&figure->svg, &panel, level % panels.columns == 0);
        svg_text(&figure->svg, panel.box.left + panel.box.width / 2, panel.box.top - 6, TEXT_MIDDLE,
                 levels.labels[level], panel.box.width);
    }
}

bool draw_levels(struct figure *figure, size_t category) {
    size_t count = figure->request->model->columns.categories[category].count;
    double values[LEVEL_POINTS], *x = new_doubles(2 * count * LEVEL_POINTS);
    panel_values(figure, 1 - category, LEVEL_POINTS, values);
    for (size_t level = 0, m = 0; x && level < count; level++) {
        for (size_t i = 0; i < LEVEL_POINTS; i++, m++) {
            x[2 * m + category] = (double)level;
            x[2 * m + 1 - category] = values[i];
        }
    }
    figure_thin(figure, MAX_DOTS, true);
    struct bands bands = {0};
    bool ok =
        x ? bands_predict(figure, x, count * LEVEL_POINTS, &bands) : fail_memory(figure->request->error);
    if (ok)
        draw_level_panels(figure, &bands, category, count);
    bands_clear(&bands);
    free(x);
    return ok;
}
