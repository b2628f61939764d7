/* Held-out predictions against what was observed, with their scores beside the plain model's. */
#include "plot/views.h"

#include "base/util.h"
#include "model/explain/checks.h"
#include "plot/agreement.h"
#include "plot/band.h"

#include <math.h>

enum { DOTS = 2000, FORECAST_HEIGHT = 240, LINE = 22, CELL = 82, ROW_NAME = 104 };

struct checking {
    const struct plot_request *request;
    struct checks checks;
};

static bool check(struct gp_call *call, void *argument) {
    struct checking *c = argument;
    checks_clear(&c->checks);
    return model_checks(call, c->request->model, c->request->output, &c->checks);
}

static void draw_forecast(struct figure *figure, const struct checks *checks) {
    const struct held_out *held = &checks->own;
    size_t stride = divide_up(held->count, DOTS);
    double times[DOTS], observed[DOTS];
    struct band band = {.count = divide_up(held->count, stride),
                        .stride = stride,
                        .x = times,
                        .mean = held->mean,
                        .outer_lower = figure_has_classes(figure) ? NULL : held->lower,
                        .outer_upper = held->upper};
    struct range extent = EMPTY_RANGE, span = EMPTY_RANGE;
    band_extent(&band, &extent);
    for (size_t i = 0; i < band.count; i++) {
        range_include(&span, times[i] = figure_input(figure, held->rows[i * stride], checks->time));
        range_include(&extent, observed[i] = figure_output(figure, figure->data->y, held->rows[i * stride]));
    }
    struct panel panel = {.x = figure_input_axis(figure, checks->time),
                          .y = figure_target_axis(figure, extent)};
    double left = FIGURE_EDGE + axis_margin(&panel.y, FORECAST_HEIGHT);
    panel.x.range = range_padded(span, 0.01);
    panel.box = (struct box){left, FIGURE_HEAD, FIGURE_WIDTH - FIGURE_EDGE - left, FORECAST_HEIGHT};
    band_legend(&figure->svg, &band, true);
    band_draw(&figure->svg, &panel, &band);
    svg_print(&figure->svg, "<g fill-opacity=\".65\">\n");
    for (size_t i = 0; i < band.count; i++)
        panel_dot(&figure->svg, &panel, times[i], observed[i], dot_radius(&panel, band.count),
                  held->covered[i * stride] ? NULL : MISSED_COLOUR);
    svg_print(&figure->svg, "</g>\n");
    band_draw_mean(&figure->svg, &panel, &band);
    panel_frame(&figure->svg, &panel, true);
}

/* The columns of one model. An interval says nothing of a yes or a no. */
static void draw_scores(struct figure *figure, const struct held_out *held, const char *title, double left,
                        double top) {
    struct svg *svg = &figure->svg;
    bool covers = !figure_has_classes(figure);
    svg_text(svg, left + (covers ? 2 : 1) * CELL, top, TEXT_END, title, INFINITY);
    svg_text(svg, left + CELL, top + LINE, TEXT_END, "RMSE", INFINITY);
    svg_text(svg, left + 2 * CELL, top + LINE, TEXT_END, covers ? "covered" : "", INFINITY);
    for (size_t line = 0; line <= THIRDS; line++) {
        const struct score *score = line ? &held->thirds[line - 1] : &held->overall;
        char error[32], covered[32];
        snprintf(error, sizeof error, "%.4g", score->rmse);
        snprintf(covered, sizeof covered, "%.0f%%", 100 * score->coverage95);
        svg_text(svg, left + CELL, top + LINE * (double)(line + 2), TEXT_END, score->n ? error : "",
                 INFINITY);
        svg_text(svg, left + 2 * CELL, top + LINE * (double)(line + 2), TEXT_END,
                 score->n && covers ? covered : "", INFINITY);
    }
}

static void draw_table(struct figure *figure, const struct checks *checks, double top) {
    struct svg *svg = &figure->svg;
    struct agreement agreement = {.count = checks->own.count,
                                  .stride = 1,
                                  .mean = checks->own.mean,
                                  .rows = checks->own.rows,
                                  .covered = checks->own.covered};
    double left = agreement_draw(figure, &agreement, top) + 28;
    top += 14;
    static const char *const names[] = {"all rows", "lowest third", "middle third", "highest third"};
    for (size_t line = 0; line < COUNT_OF(names); line++)
        svg_text(svg, left, top + LINE * (double)(line + 2), TEXT_START, names[line], INFINITY);
    draw_scores(figure, &checks->own, "this model", left + ROW_NAME, top);
    if (checks->plain.count)
        draw_scores(figure, &checks->plain, "the plain model", left + ROW_NAME + 2 * CELL, top);
    if (figure_has_classes(figure)) {
        agreement_describe_classes(figure, &agreement, left, top + 7 * LINE);
        return;
    }
    svg_text(svg, left, top + 7 * LINE, TEXT_NOTE,
             "The thirds are by predicted value. About 95% should be covered.", INFINITY);
    svg_text(svg, left, top + 8 * LINE, TEXT_NOTE, "Red dots lie outside their 95% interval.", INFINITY);
}

bool draw_checks(struct figure *figure) {
    struct checking c = {.request = figure->request};
    bool ok = figure_analyse(figure, check, &c);
    if (ok) {
        char note[96] = "Each row predicted from all the others.";
        if (c.checks.is_forecast)
            snprintf(note, sizeof note, "The last %zu are forecast by a fit of those before.",
                     c.checks.own.count);
        double top = FIGURE_HEAD + (c.checks.is_forecast ? FORECAST_HEIGHT + PANEL_FOOT + 12 : 0);
        figure->row_count = figure->data->n;
        figure_begin(figure, top + AGREEMENT_SIDE + PANEL_FOOT, note);
        if (c.checks.is_forecast)
            draw_forecast(figure, &c.checks);
        draw_table(figure, &c.checks, top);
    }
    checks_clear(&c.checks);
    return ok;
}
