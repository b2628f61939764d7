#include "plot/panel.h"

#include <math.h>

#define GRID_COLOUR "#e8ebee"

enum { TICK = 4, TITLE_ROOM = 22, SLANTED_WIDTH = 108 };

static struct ticks x_ticks(const struct panel *panel) {
    struct ticks ticks = {0};
    if (!panel->x.labels)
        ticks_choose(&ticks, panel->x.range, panel->x.dates, panel->box.width, true);
    return ticks;
}

static struct ticks y_ticks(const struct axis *y, double height) {
    struct ticks ticks;
    ticks_choose(&ticks, y->range, y->dates, height, false);
    return ticks;
}

double axis_margin(const struct axis *y, double height) {
    return y_ticks(y, height).label_width + 2 * TICK + TITLE_ROOM;
}

double panel_x(const struct panel *panel, double x) {
    return panel->box.left + panel->box.width * range_share(panel->x.range, x);
}

double panel_y(const struct panel *panel, double y) {
    return panel->box.top + panel->box.height * (1 - range_share(panel->y.range, y));
}

/* A line from each tick, starting at the frame's bottom or left edge. Positive lengths go inwards. */
static void rule_x(struct svg *svg, const struct panel *panel, double length, const char *colour) {
    struct ticks ticks = x_ticks(panel);
    svg_print(svg, "<path stroke=\"%s\" d=\"", colour);
    for (size_t i = 0; i < ticks.count; i++)
        svg_print(svg, "M%.1f %.1fv%.1f", panel_x(panel, ticks.values[i]), panel->box.top + panel->box.height,
                  -length);
    svg_print(svg, "\"/>\n");
}

static void rule_y(struct svg *svg, const struct panel *panel, double length, const char *colour) {
    struct ticks ticks = y_ticks(&panel->y, panel->box.height);
    svg_print(svg, "<path stroke=\"%s\" d=\"", colour);
    for (size_t i = 0; i < ticks.count; i++)
        svg_print(svg, "M%.1f %.1fh%.1f", panel->box.left, panel_y(panel, ticks.values[i]), length);
    svg_print(svg, "\"/>\n");
}

void panel_grid(struct svg *svg, const struct panel *panel) {
    rule_x(svg, panel, panel->box.height, GRID_COLOUR);
    rule_y(svg, panel, panel->box.width, GRID_COLOUR);
}

static double widest_of(const char *const *labels, size_t count) {
    double widest = 0;
    for (size_t level = 0; level < count; level++)
        widest = fmax(widest, svg_text_width(labels[level]));
    return widest;
}

double levels_foot(const char *const *labels, size_t count) {
    static const double RISE = 0.8; /* of slanted text, for each pixel of its width */
    return fmax(RISE * fmin(widest_of(labels, count), SLANTED_WIDTH) - 8, 0);
}

/* Names slant if that shows more of them. Returns the room that this takes beyond the usual. */
static double label_levels(struct svg *svg, const struct panel *panel) {
    enum { LEAST_PITCH = 12 };
    double pitch = panel_x(panel, 1) - panel_x(panel, 0), bottom = panel->box.top + panel->box.height;
    size_t count = (size_t)ceil(panel->x.range.high);
    double room = pitch * (CHARACTER_WIDTH - 1) / CHARACTER_WIDTH - TICK;
    bool flat = room >= fmin(widest_of(panel->x.labels, count), SLANTED_WIDTH);
    for (size_t level = 0; level < count; level += (size_t)ceil(LEAST_PITCH / pitch)) {
        if (flat)
            svg_text(svg, panel_x(panel, (double)level), bottom + 18, TEXT_MIDDLE, panel->x.labels[level],
                     room);
        else
            svg_text(svg, panel_x(panel, (double)level) + 4, bottom + 10, TEXT_SLANTED,
                     panel->x.labels[level], SLANTED_WIDTH);
    }
    return flat ? 0 : levels_foot(panel->x.labels, count);
}

/* A label at the very end of the axis moves inwards, clear of the next panel or the page's edge, and is left
 * out if it would then touch its neighbour. */
static void label_x_axis(struct svg *svg, const struct panel *panel) {
    const struct box *box = &panel->box;
    struct ticks ticks = x_ticks(panel);
    double bottom = box->top + box->height, inset = fmax(ticks.label_width / 2 - 12, 0);
    double pitch =
        ticks.count > 1 ? panel_x(panel, ticks.values[1]) - panel_x(panel, ticks.values[0]) : INFINITY;
    for (size_t i = 0; i < ticks.count; i++) {
        double tick = panel_x(panel, ticks.values[i]);
        double x = fmax(box->left + inset, fmin(tick, box->left + box->width - inset));
        if (pitch - fabs(x - tick) > ticks.label_width + 6)
            svg_text(svg, x, bottom + 18, TEXT_MIDDLE, ticks.labels[i], INFINITY);
    }
    if (panel->x.labels)
        bottom += label_levels(svg, panel);
    svg_text(svg, box->left + box->width / 2, bottom + 37, TEXT_MIDDLE, panel->x.title, box->width);
}

static void label_y_axis(struct svg *svg, const struct panel *panel) {
    const struct box *box = &panel->box;
    struct ticks ticks = y_ticks(&panel->y, box->height);
    for (size_t i = 0; i < ticks.count; i++)
        svg_text(svg, box->left - 2 * TICK, panel_y(panel, ticks.values[i]) + 4, TEXT_END, ticks.labels[i],
                 INFINITY);
    svg_text(svg, box->left - axis_margin(&panel->y, box->height) + 12, box->top + box->height / 2,
             TEXT_UPWARD, panel->y.title, box->height);
}

void panel_scale(struct svg *svg, const struct panel *panel) {
    svg_print(svg, "<g stroke=\"" FAINT_INK "\">");
    svg_rectangle(svg, panel->box, "none");
    svg_print(svg, "</g>");
    rule_x(svg, panel, -TICK, FAINT_INK);
    label_x_axis(svg, panel);
}

void panel_frame(struct svg *svg, const struct panel *panel, bool label_y) {
    panel_scale(svg, panel);
    rule_y(svg, panel, -TICK, FAINT_INK);
    if (label_y)
        label_y_axis(svg, panel);
}

void panel_dot(struct svg *svg, const struct panel *panel, double x, double y, double radius,
               const char *fill) {
    if (!range_holds(panel->x.range, x) || !range_holds(panel->y.range, y))
        return;
    svg_print(svg, "<circle cx=\"%.1f\" cy=\"%.1f\" r=\"%.1f\"", panel_x(panel, x), panel_y(panel, y),
              radius);
    if (fill)
        svg_print(svg, " fill=\"%s\"", fill);
    svg_print(svg, "/>\n");
}
