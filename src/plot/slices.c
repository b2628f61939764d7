/* A slice along each input through a typical row, then leave-one-out against observed. */
#include "plot/views.h"

#include "base/util.h"
#include "model/explain/inputs.h"
#include "plot/band.h"
#include "plot/panels.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { POINTS = 64, MAX_SLICES = 100, DOTS = 2000 };

struct slices {
    size_t count;
    size_t starts[MAX_SLICES + 1]; /* of each one's points */
    struct bands bands;
    struct model *model;
    struct gp_loo loo;
};

static bool predict_slices(const struct figure *figure, struct slices *slices) {
    size_t d = figure->data->d, m = 0;
    double typical[MAX_INPUTS], values[POINTS], *x = new_doubles(slices->count * POINTS * d);
    if (!x)
        return fail_memory(figure->request->error);
    inputs_typical(slices->model, typical);
    for (size_t j = 0; j < slices->count; slices->starts[++j] = m) {
        for (size_t i = 0, count = panel_values(figure, j, POINTS, values); i < count; i++, m++) {
            memcpy(x + m * d, typical, d * sizeof *x);
            x[m * d + j] = values[i];
        }
    }
    bool ok = bands_predict(figure, x, m, &slices->bands);
    free(x);
    return ok;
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
    struct range extent = EMPTY_RANGE;
    for (size_t i = 0; i < figure->row_count; i++) {
        range_include(&extent, figure_output(figure, figure->data->y, figure->rows[i]));
        range_include(&extent, figure_output(figure, loo->mean, figure->rows[i]));
    }
    struct panel panel = figure_agreement(figure, extent, top);
    svg_print(&figure->svg, "<g fill-opacity=\".55\">\n");
    for (size_t i = 0; i < figure->row_count; i++)
        panel_dot(&figure->svg, &panel, figure_output(figure, loo->mean, figure->rows[i]),
                  figure_output(figure, figure->data->y, figure->rows[i]),
                  dot_radius(&panel, figure->row_count / 3), NULL);
    svg_print(&figure->svg, "</g>\n");
    draw_scores(figure, loo, panel.box.left + AGREEMENT_SIDE + 32, top);
}

/* For a model without leave-one-out, the request's error says why. */
static void draw_all(struct figure *figure, const struct slices *slices, bool has_loo) {
    struct band all = bands_part(figure, &slices->bands, 0, slices->starts[slices->count]);
    struct range extent = EMPTY_RANGE;
    band_extent(&all, &extent);
    struct panels panels =
        panels_lay_out(figure, slices->count, FIGURE_HEAD, figure_output_axis(figure, extent));
    char note[128] = "";
    double top = panels_bottom(&panels) + 12;
    if (figure->data->d > 1)
        snprintf(note, sizeof note, "Along each of %s %zu inputs, with the others at typical values.",
                 slices->count < figure->data->d ? "the first" : "the", slices->count);
    figure_thin(figure, DOTS, false);
    figure_begin(figure, top + (has_loo ? AGREEMENT_SIDE + PANEL_FOOT : 16), note);
    band_legend(&figure->svg, &all, true);
    for (size_t j = 0; j < slices->count; j++) {
        struct band band =
            bands_part(figure, &slices->bands, slices->starts[j], slices->starts[j + 1] - slices->starts[j]);
        struct panel panel = panels_at(figure, &panels, j, j, band.count);
        band_draw(&figure->svg, &panel, &band);
        band_draw_mean(&figure->svg, &panel, &band);
        panels_frame(figure, &panels, &panel, j, j);
    }
    if (has_loo)
        draw_loo(figure, &slices->loo, top);
    else
        svg_text(&figure->svg, FIGURE_EDGE, top, TEXT_NOTE, figure->request->error->message, FIGURE_WIDTH);
}

static bool leave_one_out(struct gp_call *call, void *argument) {
    struct slices *slices = argument;
    gp_loo_clear(&slices->loo);
    return model_leave_one_out(call, slices->model, &slices->loo);
}

bool draw_slices(struct figure *figure) {
    const struct plot_request *request = figure->request;
    struct slices slices = {.count = min_size(figure->data->d, MAX_SLICES), .model = request->model};
    bool ok = predict_slices(figure, &slices);
    bool has_loo = ok && figure_analyse(figure, leave_one_out, &slices);
    ok = has_loo ||
         (ok && (request->error->kind == ERROR_UNCOMPUTABLE || request->error->kind == ERROR_TOO_LARGE));
    if (ok)
        draw_all(figure, &slices, has_loo);
    gp_loo_clear(&slices.loo);
    bands_clear(&slices.bands);
    return ok;
}
