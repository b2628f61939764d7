/* Held-out predictions against what was observed, with their scores beside the plain model's. */
#include "plot/views.h"

#include "base/util.h"
#include "model/explain/checks.h"
#include "plot/band.h"

#include <math.h>

#define MISSED_COLOUR "#cf222e"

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

static double observed(const struct figure *figure, const struct held_out *held, size_t i) {
    return figure_output(figure, figure->data->y, held->rows[i]);
}

static struct range extent_of(const struct figure *figure, const struct held_out *held) {
    struct range extent = EMPTY_RANGE;
    for (size_t i = 0; i < held->count; i++) {
        range_include(&extent, observed(figure, held, i));
        range_include(&extent, held->mean[i]);
    }
    return extent;
}

static double time_of(const struct figure *figure, const struct checks *checks, size_t i) {
    return figure->data->x[checks->own.rows[i] * figure->data->d + checks->time];
}

static void draw_observations(struct figure *figure, const struct panel *panel, const struct checks *checks,
                              bool by_time) {
    const struct held_out *held = &checks->own;
    svg_print(&figure->svg, "<g fill-opacity=\".65\">\n");
    for (size_t i = 0; i < held->count; i += divide_up(held->count, DOTS))
        panel_dot(&figure->svg, panel, by_time ? time_of(figure, checks, i) : held->mean[i],
                  observed(figure, held, i), dot_radius(panel, min_size(held->count, DOTS) / 3),
                  held->covered[i] ? NULL : MISSED_COLOUR);
    svg_print(&figure->svg, "</g>\n");
}

static void print_path(struct figure *figure, const struct panel *panel, const struct checks *checks,
                       const double *values, bool backwards) {
    size_t count = checks->own.count, stride = divide_up(count, DOTS);
    for (size_t step = 0; step < count; step += stride) {
        size_t i = backwards ? count - 1 - step : step;
        double x = panel_x(panel, time_of(figure, checks, i)), y = panel_y(panel, values[i]);
        if (isfinite(x + y))
            svg_print(&figure->svg, "%.1f,%.1f ", x, y);
    }
}

static void draw_forecast(struct figure *figure, const struct checks *checks) {
    const struct held_out *held = &checks->own;
    struct range extent = extent_of(figure, held), times = EMPTY_RANGE;
    for (size_t i = 0; i < held->count; i++) {
        range_include(&extent, held->lower[i]);
        range_include(&extent, held->upper[i]);
        range_include(&times, time_of(figure, checks, i));
    }
    struct panel panel = {.x = figure_input_axis(figure, checks->time),
                          .y = figure_output_axis(figure, extent)};
    double left = FIGURE_EDGE + axis_margin(&panel.y, FORECAST_HEIGHT);
    panel.x.range = range_padded(times, 0.01);
    panel.box = (struct box){left, FIGURE_HEAD, FIGURE_WIDTH - FIGURE_EDGE - left, FORECAST_HEIGHT};
    panel_grid(&figure->svg, &panel);
    svg_print(&figure->svg, "<polygon fill=\"" OBSERVATION_COLOUR "\" points=\"");
    print_path(figure, &panel, checks, held->lower, false);
    print_path(figure, &panel, checks, held->upper, true);
    svg_print(&figure->svg, "\"/>\n<polyline fill=\"none\" stroke=\"" MEAN_COLOUR "\" points=\"");
    print_path(figure, &panel, checks, held->mean, false);
    svg_print(&figure->svg, "\"/>\n");
    draw_observations(figure, &panel, checks, true);
    panel_frame(&figure->svg, &panel, true);
}

/* The two columns of one model. */
static void draw_scores(struct svg *svg, const struct held_out *held, const char *title, double left,
                        double top) {
    svg_text(svg, left + 2 * CELL, top, TEXT_END, title, INFINITY);
    svg_text(svg, left + CELL, top + LINE, TEXT_END, "RMSE", INFINITY);
    svg_text(svg, left + 2 * CELL, top + LINE, TEXT_END, "covered", INFINITY);
    for (size_t line = 0; line <= THIRDS; line++) {
        const struct score *score = line ? &held->thirds[line - 1] : &held->overall;
        char error[32], covered[32];
        snprintf(error, sizeof error, "%.4g", score->rmse);
        snprintf(covered, sizeof covered, "%.0f%%", 100 * score->coverage95);
        svg_text(svg, left + CELL, top + LINE * (double)(line + 2), TEXT_END, score->n ? error : "",
                 INFINITY);
        svg_text(svg, left + 2 * CELL, top + LINE * (double)(line + 2), TEXT_END, score->n ? covered : "",
                 INFINITY);
    }
}

static void draw_table(struct svg *svg, const struct checks *checks, double left, double top) {
    static const char *const names[] = {"all rows", "lowest third", "middle third", "highest third"};
    for (size_t line = 0; line < COUNT_OF(names); line++)
        svg_text(svg, left, top + LINE * (double)(line + 2), TEXT_START, names[line], INFINITY);
    draw_scores(svg, &checks->own, "this model", left + ROW_NAME, top);
    if (checks->plain.count)
        draw_scores(svg, &checks->plain, "the plain model", left + ROW_NAME + 2 * CELL, top);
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
            snprintf(note, sizeof note, "The last %zu forecast by a fit of those before.",
                     c.checks.own.count);
        double top = FIGURE_HEAD + (c.checks.is_forecast ? FORECAST_HEIGHT + PANEL_FOOT + 12 : 0);
        figure->row_count = figure->data->n;
        figure_begin(figure, top + AGREEMENT_SIDE + PANEL_FOOT, note);
        if (c.checks.is_forecast)
            draw_forecast(figure, &c.checks);
        struct panel panel = figure_agreement(figure, extent_of(figure, &c.checks.own), top);
        draw_observations(figure, &panel, &c.checks, false);
        draw_table(&figure->svg, &c.checks, panel.box.left + AGREEMENT_SIDE + 28, top + 14);
    }
    checks_clear(&c.checks);
    return ok;
}
