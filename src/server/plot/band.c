#include "server/plot/band.h"

#include "base/util.h"

#include <math.h>

#define FUNCTION_COLOUR "#9dc1ee"
#define OBSERVATION_COLOUR "#dbe9fa"

static const double Z95 = 1.959963984540054;

/* 0 when each row has its own, for then a new observation's is unknown. */
static double noise_deviation(const struct figure *figure) {
    const struct gp_model *gp = figure->request->model->gp;
    return sqrt(gp->spec.noise.value) * sqrt(gp->output_variance[figure->request->output]);
}

static double edge(const struct band *band, size_t i, double z, double noise) {
    return band->mean[i] + z * hypot(band->deviation[i], noise);
}

void band_extent(const struct figure *figure, const struct band *band, struct range *range) {
    for (size_t i = 0; i < band->count; i++) {
        range_include(range, edge(band, i, -Z95, noise_deviation(figure)));
        range_include(range, edge(band, i, Z95, noise_deviation(figure)));
    }
}

/* An upper edge runs backwards, so that it closes the lower one's polygon. */
static void print_edge(struct svg *svg, const struct panel *panel, const struct band *band, double z,
                       double noise) {
    for (size_t step = 0; step < band->count; step++) {
        size_t i = z > 0 ? band->count - 1 - step : step;
        double y = panel_y(panel, edge(band, i, z, noise));
        if (isfinite(y))
            svg_print(svg, "%.1f,%.1f ",
                      panel->box.left + panel->box.width * (double)i / (double)(band->count - 1), y);
    }
}

static void fill(struct svg *svg, const struct panel *panel, const struct band *band, double noise,
                 const char *colour) {
    svg_print(svg, "<polygon fill=\"%s\" points=\"", colour);
    print_edge(svg, panel, band, -Z95, noise);
    print_edge(svg, panel, band, Z95, noise);
    svg_print(svg, "\"/>\n");
}

void band_draw(struct figure *figure, const struct panel *panel, const struct band *band) {
    struct svg *svg = &figure->svg;
    panel_grid(svg, panel);
    if (noise_deviation(figure) > 0)
        fill(svg, panel, band, noise_deviation(figure), OBSERVATION_COLOUR);
    fill(svg, panel, band, 0, FUNCTION_COLOUR);
}

void band_draw_mean(struct svg *svg, const struct panel *panel, const struct band *band) {
    svg_print(svg, "<polyline fill=\"none\" stroke=\"" MEAN_COLOUR
                   "\" stroke-width=\"1.3\" stroke-linejoin=\"round\" points=\"");
    print_edge(svg, panel, band, 0, 0);
    svg_print(svg, "\"/>\n");
}

void band_legend(struct figure *figure) {
    static const struct {
        const char *label, *colour;
        double width, height, room;
    } keys[] = {{"data", INK, 4, 4, 52},
                {"mean", MEAN_COLOUR, 18, 2, 72},
                {"95%: function", FUNCTION_COLOUR, 18, 12, 120},
                {"95%: new observation", OBSERVATION_COLOUR, 18, 12, 152}};
    double left = FIGURE_WIDTH - FIGURE_EDGE;
    for (size_t i = COUNT_OF(keys) - (noise_deviation(figure) == 0); i-- > 0;) {
        left -= keys[i].room;
        svg_rectangle(&figure->svg,
                      (struct box){left, 22 - keys[i].height / 2, keys[i].width, keys[i].height},
                      keys[i].colour);
        svg_text(&figure->svg, left + keys[i].width + 6, 26, TEXT_START, keys[i].label, INFINITY);
    }
}
