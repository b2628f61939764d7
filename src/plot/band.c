#include "plot/band.h"

#include "base/util.h"

#include <math.h>
#include <string.h>

/* Of the room that a category's level has. */
static const double BAR_SHARE = 0.6;

bool bands_predict(const struct figure *figure, const double *x, size_t m, struct bands *out) {
    const struct plot_request *request = figure->request;
    struct model_query query = {.m = m, .x = x, .variance = true, .interval = 0.95};
    if (!request->predict(request->context, request->model, &query, &out->function))
        return false;
    if (figure->data->noise || figure->data->exposure || figure_has_classes(figure))
        return true;
    query.include_noise = true;
    if (!request->predict(request->context, request->model, &query, &out->observation))
        return false;
    if (memcmp(out->function.variance, out->observation.variance, m * figure->data->p * sizeof(double)) == 0)
        model_prediction_clear(&out->observation);
    return true;
}

struct band bands_part(const struct figure *figure, const struct bands *bands, size_t first, size_t count) {
    size_t at = first * figure->data->p + figure->request->output;
    bool outer = bands->observation.lower;
    return (struct band){.count = count,
                         .stride = figure->data->p,
                         .mean = bands->function.mean + at,
                         .lower = bands->function.lower + at,
                         .upper = bands->function.upper + at,
                         .outer_lower = outer ? bands->observation.lower + at : NULL,
                         .outer_upper = outer ? bands->observation.upper + at : NULL};
}

void bands_clear(struct bands *bands) {
    model_prediction_clear(&bands->function);
    model_prediction_clear(&bands->observation);
}

void band_extent(const struct band *band, struct range *range) {
    const double *lines[] = {band->mean, band->lower, band->upper, band->outer_lower, band->outer_upper};
    for (size_t line = 0; line < COUNT_OF(lines); line++) {
        for (size_t i = 0; lines[line] && i < band->count; i++)
            range_include(range, lines[line][i * band->stride]);
    }
}

static void print_line(struct svg *svg, const struct panel *panel, const struct band *band,
                       const double *values, bool backwards) {
    for (size_t step = 0; step < band->count; step++) {
        size_t i = backwards ? band->count - 1 - step : step;
        double y = panel_y(panel, values[i * band->stride]);
        double x = band->x ? panel_x(panel, band->x[i])
                           : panel->box.left + panel->box.width * (double)i / (double)(band->count - 1);
        if (isfinite(x + y))
            svg_print(svg, "%.1f,%.1f ", x, y);
    }
}

static void draw_bars(struct svg *svg, const struct panel *panel, const struct band *band,
                      const double *lower, const double *upper, const char *colour) {
    static const double THINNEST = 2;
    double width = BAR_SHARE * panel->box.width / (double)band->count;
    for (size_t i = 0; i < band->count; i++) {
        double top = panel_y(panel, upper[i * band->stride]),
               bottom = panel_y(panel, lower[i * band->stride]);
        double height = fmax(bottom - top, THINNEST);
        if (isfinite(top + bottom))
            svg_rectangle(svg,
                          (struct box){panel_x(panel, (double)i) - width / 2, (top + bottom - height) / 2,
                                       width, height},
                          colour);
    }
}

/* The upper edge runs backwards, so that it closes the lower one's polygon. */
static void fill(struct svg *svg, const struct panel *panel, const struct band *band, const double *lower,
                 const double *upper, const char *colour) {
    if (lower && panel->x.labels) {
        draw_bars(svg, panel, band, lower, upper, colour);
    } else if (lower) {
        svg_print(svg, "<polygon fill=\"%s\" points=\"", colour);
        print_line(svg, panel, band, lower, false);
        print_line(svg, panel, band, upper, true);
        svg_print(svg, "\"/>\n");
    }
}

void band_draw(struct svg *svg, const struct panel *panel, const struct band *band) {
    panel_grid(svg, panel);
    fill(svg, panel, band, band->outer_lower, band->outer_upper, OBSERVATION_COLOUR);
    fill(svg, panel, band, band->lower, band->upper, FUNCTION_COLOUR);
}

void band_draw_mean(struct svg *svg, const struct panel *panel, const struct band *band) {
    if (panel->x.labels) {
        draw_bars(svg, panel, band, band->mean, band->mean, MEAN_COLOUR);
        return;
    }
    svg_print(svg, "<polyline fill=\"none\" stroke=\"" MEAN_COLOUR
                   "\" stroke-width=\"1.3\" stroke-linejoin=\"round\" points=\"");
    print_line(svg, panel, band, band->mean, false);
    svg_print(svg, "\"/>\n");
}

void band_legend(struct svg *svg, const struct band *band, bool has_data) {
    const struct {
        const char *label, *colour;
        double width, height, room;
        bool shown;
    } keys[] = {
        {.label = "data", .colour = INK, .width = 4, .height = 4, .room = 52, .shown = has_data},
        {.label = "mean", .colour = MEAN_COLOUR, .width = 18, .height = 2, .room = 72, .shown = true},
        {.label = "95%: function",
         .colour = FUNCTION_COLOUR,
         .width = 18,
         .height = 12,
         .room = 120,
         .shown = band->lower},
        {.label = "95%: new observation",
         .colour = OBSERVATION_COLOUR,
         .width = 18,
         .height = 12,
         .room = 152,
         .shown = band->outer_lower},
    };
    double left = FIGURE_WIDTH - FIGURE_EDGE;
    for (size_t i = COUNT_OF(keys); i-- > 0;) {
        if (!keys[i].shown)
            continue;
        left -= keys[i].room;
        svg_rectangle(svg, (struct box){left, 22 - keys[i].height / 2, keys[i].width, keys[i].height},
                      keys[i].colour);
        svg_text(svg, left + keys[i].width + 6, 26, TEXT_START, keys[i].label, INFINITY);
    }
}
