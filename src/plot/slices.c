/* Three inputs or more: a slice along each through the data's centre, then leave-one-out against observed. */
#include "base/util.h"
#include "plot/band.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { POINTS = 64, MAX_SLICES = 100, SLICE_HEIGHT = 160, GAP = 24, RUG = 200, DOTS = 2000, LOO_SIDE = 340 };

struct slices {
    size_t count, columns;
    struct bands bands;
};

static bool predict_slices(const struct figure *figure, struct slices *slices) {
    const struct gp_data *data = figure->data;
    size_t d = data->d, m = slices->count * POINTS;
    double centre[MAX_INPUTS] = {0}, *x = new_doubles(m * d);
    if (!x)
        return fail_memory(figure->request->error);
    for (size_t i = 0; i < data->n; i++) {
        for (size_t j = 0; j < d; j++)
            centre[j] += (data->x[i * d + j] - centre[j]) / (double)(i + 1);
    }
    for (size_t i = 0; i < m; i++) {
        memcpy(x + i * d, centre, d * sizeof *x);
        x[i * d + i / POINTS] = range_at(figure->ranges[i / POINTS], (double)(i % POINTS) / (POINTS - 1));
    }
    bool ok = bands_predict(figure, x, m, &slices->bands);
    free(x);
    return ok;
}

/* Marks along the bottom show where an input has data. */
static void draw_rug(struct figure *figure, const struct panel *panel, size_t input) {
    size_t stride = divide_up(figure->row_count, RUG);
    svg_print(&figure->svg, "<path stroke=\"" INK "\" stroke-opacity=\".4\" d=\"");
    for (size_t i = 0; i < figure->row_count; i += stride) {
        double x = figure->data->x[figure->rows[i] * figure->data->d + input];
        if (range_holds(panel->x.range, x))
            svg_print(&figure->svg, "M%.1f %.0fv-5", panel_x(panel, x), panel->box.top + panel->box.height);
    }
    svg_print(&figure->svg, "\"/>\n");
}

static double slices_bottom(const struct slices *slices) {
    return FIGURE_HEAD + (double)divide_up(slices->count, slices->columns) * (SLICE_HEIGHT + PANEL_FOOT + 8);
}

/* One vertical scale for all, so that the inputs that matter stand out. */
static void draw_panels(struct figure *figure, const struct slices *slices) {
    struct range extent = EMPTY_RANGE;
    band_extent(figure, &(struct band){&slices->bands, 0, slices->count * POINTS}, &extent);
    struct panel panel = {.y = figure_output_axis(figure, extent)};
    double left = FIGURE_EDGE + axis_margin(&panel.y, SLICE_HEIGHT);
    double pitch = (FIGURE_WIDTH - FIGURE_EDGE - left + GAP) / (double)slices->columns;
    for (size_t j = 0; j < slices->count; j++) {
        size_t column = j % slices->columns, row = j / slices->columns;
        panel.x = figure_input_axis(figure, j);
        panel.box = (struct box){left + (double)column * pitch,
                                 FIGURE_HEAD + (double)row * (SLICE_HEIGHT + PANEL_FOOT + 8), pitch - GAP,
                                 SLICE_HEIGHT};
        struct band band = {&slices->bands, j * POINTS, POINTS};
        band_draw(figure, &panel, &band);
        band_draw_mean(figure, &panel, &band);
        draw_rug(figure, &panel, j);
        panel_frame(&figure->svg, &panel, column == 0);
    }
}

static void draw_scores(struct figure *figure, const struct gp_loo *loo, double left, double top) {
    char lines[3][64];
    snprintf(lines[0], sizeof lines[0], "Root mean squared error: %.4g", figure_output(figure, loo->rmse, 0));
    snprintf(lines[1], sizeof lines[1], "Negative log predictive density: %.4g",
             figure_output(figure, loo->nlpd, 0));
    snprintf(lines[2], sizeof lines[2], "Within the 95%% interval: %.1f%%",
             100 * figure_output(figure, loo->coverage95, 0));
    svg_text(&figure->svg, left, top + 14, TEXT_TITLE, "Leave-one-out", INFINITY);
    svg_text(&figure->svg, left, top + 34, TEXT_NOTE, "Each row predicted from all the others.", INFINITY);
    for (size_t i = 0; i < COUNT_OF(lines); i++)
        svg_text(&figure->svg, left, top + 62 + 20 * (double)i, TEXT_START, lines[i], INFINITY);
}

static void draw_loo(struct figure *figure, const struct gp_loo *loo, double top) {
    struct svg *svg = &figure->svg;
    struct range extent = EMPTY_RANGE;
    for (size_t i = 0; i < figure->row_count; i++) {
        range_include(&extent, figure_output(figure, figure->data->y, figure->rows[i]));
        range_include(&extent, figure_output(figure, loo->mean, figure->rows[i]));
    }
    struct axis output = figure_output_axis(figure, extent);
    struct panel panel = {.x.range = output.range, .y.range = output.range};
    snprintf(panel.x.title, sizeof panel.x.title, "observed %.256s", output.title);
    snprintf(panel.y.title, sizeof panel.y.title, "predicted %.256s", output.title);
    panel.box = (struct box){FIGURE_EDGE + axis_margin(&panel.y, LOO_SIDE), top, LOO_SIDE, LOO_SIDE};
    panel_grid(svg, &panel);
    svg_print(svg, "<path stroke=\"" MEAN_COLOUR "\" d=\"M%.1f %.1fl%d -%d\"/>\n<g fill-opacity=\".55\">\n",
              panel.box.left, top + LOO_SIDE, LOO_SIDE, LOO_SIDE);
    for (size_t i = 0; i < figure->row_count; i++)
        panel_dot(svg, &panel, figure_output(figure, figure->data->y, figure->rows[i]),
                  figure_output(figure, loo->mean, figure->rows[i]),
                  dot_radius(&panel, figure->row_count / 3), NULL);
    svg_print(svg, "</g>\n");
    panel_frame(svg, &panel, true);
    draw_scores(figure, loo, panel.box.left + LOO_SIDE + 32, top);
}

/* `loo` is NULL for a model that has none; the request's error then says why. */
static void draw_all(struct figure *figure, const struct slices *slices, const struct gp_loo *loo) {
    char note[128];
    double top = slices_bottom(slices) + 12;
    snprintf(note, sizeof note, "Along each of %s %zu inputs, with the others at their averages.",
             slices->count < figure->data->d ? "the first" : "the", slices->count);
    figure_thin(figure, DOTS, false);
    figure_begin(figure, top + (loo ? LOO_SIDE + PANEL_FOOT : 16), note);
    band_legend(figure, &slices->bands);
    draw_panels(figure, slices);
    if (loo)
        draw_loo(figure, loo, top);
    else
        svg_text(&figure->svg, FIGURE_EDGE, top, TEXT_NOTE, figure->request->error->message, FIGURE_WIDTH);
}

bool draw_slices(struct figure *figure) {
    const struct plot_request *request = figure->request;
    struct slices *slices = calloc(1, sizeof *slices);
    if (!slices)
        return fail_memory(request->error);
    slices->count = min_size(figure->data->d, MAX_SLICES);
    slices->columns = divide_up(slices->count, divide_up(slices->count, 4));
    struct gp_loo loo = {0};
    bool ok = predict_slices(figure, slices);
    bool has_loo = ok && request->leave_one_out(request->context, request->model, &loo);
    ok = has_loo ||
         (ok && (request->error->kind == ERROR_UNCOMPUTABLE || request->error->kind == ERROR_TOO_LARGE));
    if (ok)
        draw_all(figure, slices, has_loo ? &loo : NULL);
    gp_loo_clear(&loo);
    bands_clear(&slices->bands);
    free(slices);
    return ok;
}
