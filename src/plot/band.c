#include "plot/band.h"

#include "base/util.h"

#include <math.h>
#include <string.h>

#define FUNCTION_COLOUR "#9dc1ee"
#define OBSERVATION_COLOUR "#dbe9fa"

bool bands_predict(const struct figure *figure, const double *x, size_t m, struct bands *out) {
    const struct plot_request *request = figure->request;
    struct model_query query = {.m = m, .x = x, .variance = true, .interval = 0.95};
    if (!request->predict(request->context, request->model, &query, &out->function))
        return false;
    if (figure->data->noise)
        return true;
    query.include_noise = true;
    if (!request->predict(request->context, request->model, &query, &out->observation))
        return false;
    if (memcmp(out->function.variance, out->observation.variance, m * figure->data->p * sizeof(double)) == 0)
        model_prediction_clear(&out->observation);
    return true;
}

void bands_clear(struct bands *bands) {
    model_prediction_clear(&bands->function);
    model_prediction_clear(&bands->observation);
}

void band_extent(const struct figure *figure, const struct band *band, struct range *range) {
    const struct bands *bands = band->bands;
    const struct model_prediction *widest = bands->observation.lower ? &bands->observation : &bands->function;
    for (size_t i = band->first; i < band->first + band->count; i++) {
        range_include(range, figure_output(figure, widest->lower, i));
        range_include(range, figure_output(figure, widest->upper, i));
    }
}

static void print_line(struct figure *figure, const struct panel *panel, const struct band *band,
                       const double *values, bool backwards) {
    for (size_t step = 0; step < band->count; step++) {
        size_t i = backwards ? band->count - 1 - step : step;
        double y = panel_y(panel, figure_output(figure, values, band->first + i));
        if (isfinite(y))
            svg_print(&figure->svg, "%.1f,%.1f ",
                      panel->box.left + panel->box.width * (double)i / (double)(band->count - 1), y);
    }
}

/* The upper edge runs backwards, so that it closes the lower one's polygon. */
static void fill(struct figure *figure, const struct panel *panel, const struct band *band,
                 const struct model_prediction *edges, const char *colour) {
    svg_print(&figure->svg, "<polygon fill=\"%s\" points=\"", colour);
    print_line(figure, panel, band, edges->lower, false);
    print_line(figure, panel, band, edges->upper, true);
    svg_print(&figure->svg, "\"/>\n");
}

void band_draw(struct figure *figure, const struct panel *panel, const struct band *band) {
    panel_grid(&figure->svg, panel);
    if (band->bands->observation.lower)
        fill(figure, panel, band, &band->bands->observation, OBSERVATION_COLOUR);
    fill(figure, panel, band, &band->bands->function, FUNCTION_COLOUR);
}

void band_draw_mean(struct figure *figure, const struct panel *panel, const struct band *band) {
    svg_print(&figure->svg, "<polyline fill=\"none\" stroke=\"" MEAN_COLOUR
                            "\" stroke-width=\"1.3\" stroke-linejoin=\"round\" points=\"");
    print_line(figure, panel, band, band->bands->function.mean, false);
    svg_print(&figure->svg, "\"/>\n");
}

void band_legend(struct figure *figure, const struct bands *bands) {
    static const struct {
        const char *label, *colour;
        double width, height, room;
    } keys[] = {{"data", INK, 4, 4, 52},
                {"mean", MEAN_COLOUR, 18, 2, 72},
                {"95%: function", FUNCTION_COLOUR, 18, 12, 120},
                {"95%: new observation", OBSERVATION_COLOUR, 18, 12, 152}};
    double left = FIGURE_WIDTH - FIGURE_EDGE;
    for (size_t i = COUNT_OF(keys) - !bands->observation.lower; i-- > 0;) {
        left -= keys[i].room;
        svg_rectangle(&figure->svg,
                      (struct box){left, 22 - keys[i].height / 2, keys[i].width, keys[i].height},
                      keys[i].colour);
        svg_text(&figure->svg, left + keys[i].width + 6, 26, TEXT_START, keys[i].label, INFINITY);
    }
}
