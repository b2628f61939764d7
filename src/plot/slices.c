/* A slice along each input through a typical row, then leave-one-out against observed. */
#include "plot/views.h"

#include "base/util.h"
#include "model/explain/inputs.h"
#include "plot/agreement.h"
#include "plot/band.h"
#include "plot/panels.h"
#include "table/text/words.h"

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

static void draw_loo(struct figure *figure, const struct gp_loo *loo, double top) {
    enum { LINE = 20 };
    struct svg *svg = &figure->svg;
    struct agreement agreement = {
        .count = figure->data->n, .stride = figure->data->p, .mean = loo->mean + figure->request->output};
    double left = agreement_draw(figure, &agreement, top) + 32, scores = top + 62;
    svg_text(svg, left, top + 14, TEXT_TITLE, "Leave-one-out", INFINITY);
    svg_text(svg, left, top + 34, TEXT_NOTE, "Each row predicted from all the others.", INFINITY);
    svg_text(svg, left, scores, TEXT_START,
             phrase("Root mean squared error: %.4g", figure_output(figure, loo->rmse, 0)).text, INFINITY);
    svg_text(svg, left, scores + LINE, TEXT_START,
             phrase("Negative log predictive density: %.4g", figure_output(figure, loo->nlpd, 0)).text,
             INFINITY);
    if (figure_has_classes(figure))
        agreement_describe_classes(figure, &agreement, left, scores + 2 * LINE);
    else
        svg_text(
            svg, left, scores + 2 * LINE, TEXT_START,
            phrase("Within the 95%% interval: %.1f%%", 100 * figure_output(figure, loo->coverage95, 0)).text,
            INFINITY);
}

/* For a model without leave-one-out, the request's error says why. */
static void draw_all(struct figure *figure, const struct slices *slices, bool has_loo) {
    struct band all = bands_part(figure, &slices->bands, 0, slices->starts[slices->count]);
    struct range extent = EMPTY_RANGE;
    band_extent(&all, &extent);
    struct panels panels = panels_lay_out(slices->count, FIGURE_HEAD, figure_output_axis(figure, extent),
                                          panels_levels_foot(figure));
    char note[128] = "";
    double top = panels_bottom(&panels) + 12;
    if (figure->data->d > 1)
        snprintf(note, sizeof note, "Along each of %s %zu inputs, with the others at typical values.",
                 slices->count < figure->data->d ? "the first" : "the", slices->count);
    figure_thin(figure, DOTS, false);
    figure_begin(figure, top + (has_loo ? AGREEMENT_SIDE + PANEL_FOOT : 16), note);
    band_legend(&figure->svg, &all, false);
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
