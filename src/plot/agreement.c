#include "plot/agreement.h"

#include "base/util.h"
#include "plot/band.h"

#include <math.h>

enum { DOTS = 2000, BINS = 10, LINE = 20 };

static double observed(const struct figure *figure, const struct agreement *agreement, size_t i) {
    return figure_output(figure, figure->data->y, agreement->rows ? agreement->rows[i] : i);
}

static double predicted(const struct agreement *agreement, size_t i) {
    return agreement->mean[i * agreement->stride];
}

static void draw_dots(struct figure *figure, const struct agreement *agreement, const struct panel *panel) {
    size_t shown = min_size(agreement->count, DOTS);
    double radius = dot_radius(panel, shown / 3);
    svg_print(&figure->svg, "<g fill-opacity=\".6\">\n");
    for (size_t dot = 0; dot < shown; dot++) {
        size_t i = dot * agreement->count / shown;
        panel_dot(&figure->svg, panel, predicted(agreement, i), observed(figure, agreement, i), radius,
                  !agreement->covered || agreement->covered[i] ? NULL : MISSED_COLOUR);
    }
    svg_print(&figure->svg, "</g>\n");
}

/* Wilson's 95% interval for a share of n. */
static struct range share_interval(double share, double n) {
    static const double Z = 1.96;
    double shrink = 1 + Z * Z / n, centre = (share + Z * Z / (2 * n)) / shrink;
    double half = Z * sqrt(share * (1 - share) / n + Z * Z / (4 * n * n)) / shrink;
    return (struct range){centre - half, centre + half};
}

static void draw_calibration(struct figure *figure, const struct agreement *agreement,
                             const struct panel *panel) {
    enum { BAR = 6, RADIUS = 4 };
    struct {
        double count, predicted, observed;
    } bins[BINS] = {0};
    for (size_t i = 0; i < agreement->count; i++) {
        if (!isfinite(predicted(agreement, i)))
            continue;
        size_t bin = (size_t)fmin(fmax(predicted(agreement, i) * BINS, 0), BINS - 1);
        bins[bin].count++;
        bins[bin].predicted += predicted(agreement, i);
        bins[bin].observed += observed(figure, agreement, i);
    }
    for (size_t bin = 0; bin < BINS; bin++) {
        if (bins[bin].count == 0)
            continue;
        double x = bins[bin].predicted / bins[bin].count, share = bins[bin].observed / bins[bin].count;
        struct range interval = share_interval(share, bins[bin].count);
        double top = panel_y(panel, interval.high), bottom = panel_y(panel, interval.low);
        svg_rectangle(&figure->svg, (struct box){panel_x(panel, x) - BAR / 2.0, top, BAR, bottom - top},
                      FUNCTION_COLOUR);
        panel_dot(&figure->svg, panel, x, share, RADIUS, NULL);
    }
}

double agreement_draw(struct figure *figure, const struct agreement *agreement, double top) {
    bool classes = figure_has_classes(figure);
    struct range extent = classes ? (struct range){0, 1} : EMPTY_RANGE;
    for (size_t i = 0; i < agreement->count; i++) {
        range_include(&extent, observed(figure, agreement, i));
        range_include(&extent, predicted(agreement, i));
    }
    struct axis axis = classes ? figure_output_axis(figure, extent) : figure_target_axis(figure, extent);
    struct panel panel = {.x = axis_after("predicted", axis), .y = axis_after("observed", axis)};
    panel.box = (struct box){FIGURE_EDGE + axis_margin(&panel.y, AGREEMENT_SIDE), top, AGREEMENT_SIDE,
                             AGREEMENT_SIDE};
    panel_grid(&figure->svg, &panel);
    svg_print(&figure->svg, "<path stroke=\"" FAINT_INK "\" d=\"M%.1f %.1fl%d -%d\"/>\n", panel.box.left,
              top + AGREEMENT_SIDE, AGREEMENT_SIDE, AGREEMENT_SIDE);
    (classes ? draw_calibration : draw_dots)(figure, agreement, &panel);
    panel_frame(&figure->svg, &panel, true);
    return panel.box.left + AGREEMENT_SIDE;
}

void agreement_describe_classes(struct figure *figure, const struct agreement *agreement, double left,
                                double top) {
    double right = 0, yeses = 0, n = (double)agreement->count;
    for (size_t i = 0; i < agreement->count; i++) {
        right += (predicted(agreement, i) > 0.5) == (observed(figure, agreement, i) > 0.5);
        yeses += observed(figure, agreement, i);
    }
    char line[96];
    snprintf(line, sizeof line, "Likelier class right: %.1f%%. Always the commoner class: %.1f%%",
             100 * right / n, 100 * fmax(yeses, n - yeses) / n);
    svg_text(&figure->svg, left, top, TEXT_START, line, INFINITY);
    svg_text(&figure->svg, left, top + 2 * LINE, TEXT_NOTE,
             "Each dot is the rows with like predictions, and its 95% interval.", INFINITY);
    svg_text(&figure->svg, left, top + 3 * LINE, TEXT_NOTE, "Honest probabilities lie along the diagonal.",
             INFINITY);
}
