/* A series as its trend, each of its seasons, and the rest. */
#include "plot/views.h"

#include "base/util.h"
#include "model/explain/components.h"
#include "model/explain/inputs.h"
#include "model/explain/sobol.h"
#include "plot/band.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { POINTS = 1600, HEIGHT = 130, PITCH = HEIGHT + PANEL_FOOT + 8, LEFT = 96 };
/* A season with more cycles than can be told apart shows its last few. */
enum { MOST_CYCLES = 60, LAST_CYCLES = 8 };

struct decomposition {
    const struct figure *figure;
    size_t time;
    struct components components;
    double rest[MAX_DOTS]; /* of the figure's rows */
};

static bool decompose(struct gp_call *call, void *argument) {
    struct decomposition *parts = argument;
    const struct figure *figure = parts->figure;
    const struct plot_request *request = figure->request;
    struct range range = figure->ranges[parts->time];
    size_t d = figure->data->d;
    double *x = dev_host_room(&call->run, (figure->row_count + 1) * d);
    for (size_t i = 0; x && i < figure->row_count; i++)
        memcpy(x + i * d, figure->data->x + figure->rows[i] * d, d * sizeof *x);
    components_clear(&parts->components);
    bool ok = x &&
              (figure->row_count == 0 ||
               quick_means(call, request->model, request->output, x, figure->row_count, parts->rest)) &&
              series_components(call, request->model, request->output, parts->time, range.low, range.high,
                                &parts->components);
    for (size_t i = 0; ok && i < figure->row_count; i++)
        parts->rest[i] = figure_observed(figure, figure->rows[i]) - parts->rest[i];
    free(x);
    return ok;
}

static struct panel panel_for(const struct decomposition *parts, size_t place, struct range extent,
                              const char *title) {
    struct panel panel = {
        .box = {LEFT, FIGURE_HEAD + PITCH * (double)place, FIGURE_WIDTH - FIGURE_EDGE - LEFT, HEIGHT},
        .x = figure_input_axis(parts->figure, parts->time),
        .y.range = range_padded(extent, 0.06)};
    snprintf(panel.y.title, sizeof panel.y.title, "%s", title);
    return panel;
}

static void draw_line(struct figure *figure, const struct decomposition *parts, size_t place,
                      const double *values, struct range shown, const char *title) {
    double line[POINTS];
    for (size_t i = 0; i < POINTS; i++)
        line[i] = component_at(&parts->components, values, range_at(shown, (double)i / (POINTS - 1)));
    struct band band = {.count = POINTS, .stride = 1, .mean = line};
    struct range extent = EMPTY_RANGE;
    band_extent(&band, &extent);
    struct panel panel = panel_for(parts, place, extent, title);
    panel.x.range = shown;
    band_draw(&figure->svg, &panel, &band);
    band_draw_mean(&figure->svg, &panel, &band);
    panel_frame(&figure->svg, &panel, true);
}

static void draw_season(struct figure *figure, const struct decomposition *parts, size_t place,
                        size_t season) {
    double period = parts->components.periods[season];
    struct range shown = figure->ranges[parts->time];
    if (shown.high - shown.low > MOST_CYCLES * period)
        shown.low = shown.high - LAST_CYCLES * period;
    char title[64];
    bool dates = figure_input_axis(figure, parts->time).dates;
    snprintf(title, sizeof title, "every %.4g%s", period, !dates ? "" : period == 1 ? " day" : " days");
    draw_line(figure, parts, place, parts->components.seasons[season], shown, title);
}

static void draw_rest(struct figure *figure, const struct decomposition *parts, size_t place) {
    struct range extent = EMPTY_RANGE;
    for (size_t i = 0; i < figure->row_count; i++)
        range_include(&extent, parts->rest[i]);
    struct panel panel = panel_for(parts, place, extent, "the rest");
    panel_grid(&figure->svg, &panel);
    svg_print(&figure->svg, "<g fill-opacity=\".55\">\n");
    for (size_t i = 0; i < figure->row_count; i++)
        panel_dot(&figure->svg, &panel, figure_input(figure, figure->rows[i], parts->time), parts->rest[i],
                  dot_radius(&panel, figure->row_count), NULL);
    svg_print(&figure->svg, "</g>\n");
    panel_frame(&figure->svg, &panel, true);
}

bool draw_components(struct figure *figure) {
    const struct model *model = figure->request->model;
    struct decomposition parts = {.figure = figure};
    if (figure->data->d > 1 ? !inputs_find_time(model, &parts.time) : columns_is_category(&model->columns, 0))
        return fail(figure->request->error, ERROR_UNCOMPUTABLE, "unsupported", "view",
                    "only a series has components: a model with one numeric input, or with a date for each "
                    "row. Try view=effects");
    figure_thin(figure, MAX_DOTS, true);
    bool ok = figure_analyse(figure, decompose, &parts);
    if (ok) {
        size_t seasons = parts.components.season_count;
        char note[160];
        snprintf(note, sizeof note, "The parts of %.60s%s.", figure_output_axis(figure, EMPTY_RANGE).title,
                 figure->data->d > 1 ? ", with the other inputs at typical values" : "");
        figure_begin(figure, FIGURE_HEAD + PITCH * (double)(seasons + 2), note);
        draw_line(figure, &parts, 0, parts.components.trend, figure->ranges[parts.time], "trend");
        for (size_t s = 0; s < seasons; s++)
            draw_season(figure, &parts, seasons - s, s);
        draw_rest(figure, &parts, seasons + 1);
    }
    components_clear(&parts.components);
    return ok;
}
