/* Two inputs: maps of the mean and of the standard deviation, side by side. */
#include "base/util.h"
#include "plot/contour.h"
#include "plot/figure.h"

#include <math.h>
#include <stdlib.h>

enum { SIDE = 160, LEAST_SIDE = 48, MOST_LEVELS = 24, DOTS = 1500, COLOURED_DOTS = 500 };
enum { GAP = 28, TITLE = 16, BAR = 12, BAR_FOOT = 34, TALLEST = 520, STOPS = 5 };

/* Both change steadily in lightness, so they survive grey printing and colour blindness. */
typedef unsigned char palette[STOPS][3];
static const palette MEAN_PALETTE = {
    {68, 1, 84}, {59, 82, 139}, {33, 145, 140}, {94, 201, 98}, {253, 231, 37}};
static const palette SPREAD_PALETTE = {
    {255, 250, 235}, {252, 214, 150}, {243, 150, 84}, {203, 76, 60}, {116, 24, 60}};

struct map {
    const char *title;
    const palette *palette;
    struct grid grid;
    struct range scale; /* from one multiple of `step` to another */
    double step;
    size_t levels;
};

struct layout {
    size_t across, up;  /* the input on each axis */
    struct panel panel; /* the left one */
};

struct colour {
    char text[8];
};

static struct colour level_colour(const struct map *map, double level) {
    double at =
        fmin(fmax(level, 0), (double)map->levels - 1) / fmax((double)map->levels - 1, 1) * (STOPS - 1);
    size_t stop = min_size((size_t)at, STOPS - 2);
    struct colour colour = {"#"};
    for (size_t c = 0; c < 3; c++) {
        struct range channel = {(*map->palette)[stop][c], (*map->palette)[stop + 1][c]};
        snprintf(colour.text + 1 + 2 * c, 3, "%02x",
                 (unsigned char)lround(range_at(channel, at - (double)stop)));
    }
    return colour;
}

static void choose_levels(struct map *map) {
    struct range range = EMPTY_RANGE;
    for (size_t i = 0; i < map->grid.side * map->grid.side; i++)
        range_include(&range, map->grid.values[i]);
    range = range_padded(range, 0);
    map->step = round_step((range.high - range.low) / MOST_LEVELS);
    double first = floor(range.low / map->step), last = ceil(range.high / map->step);
    map->scale = (struct range){first * map->step, last * map->step};
    map->levels = (size_t)(last - first);
}

/* `mean` or `spread` may be NULL. */
static bool predict_grid(const struct figure *figure, const struct layout *layout, size_t side, double *mean,
                         double *spread) {
    double *x = new_doubles(2 * side * side);
    if (!x)
        return fail_memory(figure->request->error);
    for (size_t row = 0; row < side; row++) {
        for (size_t column = 0; column < side; column++) {
            double *point = x + 2 * (row * side + column);
            point[layout->across] = range_at(layout->panel.x.range, (double)column / (double)(side - 1));
            point[layout->up] = range_at(layout->panel.y.range, (double)row / (double)(side - 1));
        }
    }
    bool ok = figure_predict(figure, x, side * side, mean, spread);
    free(x);
    return ok;
}

static bool predict_maps(const struct figure *figure, const struct layout *layout, struct grid *mean,
                         struct grid *spread) {
    mean->values = new_doubles(mean->side * mean->side);
    spread->values = new_doubles(spread->side * spread->side);
    if (!mean->values || !spread->values)
        return fail_memory(figure->request->error);
    if (mean->side == spread->side)
        return predict_grid(figure, layout, mean->side, mean->values, spread->values);
    return predict_grid(figure, layout, mean->side, mean->values, NULL) &&
           predict_grid(figure, layout, spread->side, NULL, spread->values);
}

/* An exact variance costs n^2 flops, so large models get a coarser grid: about 3e11 flops in all. */
static size_t spread_side(const struct figure *figure) {
    return figure->outline.method == GP_METHOD_EXACT
               ? min_size(SIDE, max_size(LEAST_SIDE, 550000 / figure->data->n))
               : SIDE;
}

/* Height over width. Inputs of like extent may well be coordinates, and are drawn to one scale. */
static double shape_of(const struct panel *panel, bool geographic) {
    struct range x = panel->x.range, y = panel->y.range;
    double shape = (y.high - y.low) / (x.high - x.low);
    if (geographic)
        return fmin(3, fmax(1 / 3.0, shape / cos(range_at(y, 0.5) * M_PI / 180)));
    return !panel->x.dates && !panel->y.dates && shape > 0.45 && shape < 1.8 ? shape : 1;
}

static struct layout lay_out(const struct figure *figure) {
    bool globe = figure->outline.geographic;
    size_t across = globe ? figure->outline.longitude : 0, up = 1 - across;
    struct panel panel = {.x = figure_input_axis(figure, across), .y = figure_input_axis(figure, up)};
    double shape = shape_of(&panel, globe), left = FIGURE_EDGE + axis_margin(&panel.y, TALLEST);
    double width = fmin((FIGURE_WIDTH - FIGURE_EDGE - left - GAP) / 2, TALLEST / shape);
    panel.box = (struct box){left, FIGURE_HEAD + TITLE, width, width * shape};
    return (struct layout){across, up, panel};
}

static void draw_colour_bar(struct svg *svg, const struct map *map, struct box bar) {
    for (size_t level = 0; level < map->levels; level++) {
        double skipped = bar.width * (double)level / (double)map->levels;
        svg_rectangle(svg, (struct box){bar.left + skipped, bar.top, bar.width - skipped, bar.height},
                      level_colour(map, (double)level).text);
    }
    struct panel scale = {.box = bar, .x.range = map->scale};
    panel_scale(svg, &scale);
}

static void draw_dots(struct figure *figure, const struct layout *layout, const struct panel *panel,
                      const struct map *colours) {
    const struct gp_data *data = figure->data;
    double radius = dot_radius(panel, figure->row_count / 2) + (colours ? 1 : -0.3);
    svg_print(&figure->svg,
              colours ? "<g stroke=\"#fff\" stroke-width=\".8\">\n" : "<g fill-opacity=\".7\">\n");
    for (size_t i = 0; i < figure->row_count; i++) {
        const double *x = data->x + 2 * figure->rows[i];
        double y = figure_output(figure, data->y, figure->rows[i]);
        panel_dot(&figure->svg, panel, x[layout->across], x[layout->up], radius,
                  colours ? level_colour(colours, floor((y - colours->scale.low) / colours->step)).text
                          : NULL);
    }
    svg_print(&figure->svg, "</g>\n");
}

static void draw_map(struct figure *figure, const struct layout *layout, const struct map *map, bool second) {
    struct svg *svg = &figure->svg;
    struct panel panel = layout->panel;
    struct box *box = &panel.box;
    box->left += second ? box->width + GAP : 0;
    svg_rectangle(svg, *box, level_colour(map, 0).text);
    for (size_t level = 1; level < map->levels; level++)
        contour_fill(svg, &map->grid, *box, map->scale.low + (double)level * map->step,
                     level_colour(map, (double)level).text);
    if (second || figure->row_count <= COLOURED_DOTS)
        draw_dots(figure, layout, &panel, second ? NULL : map);
    panel_frame(svg, &panel, !second);
    char title[320];
    snprintf(title, sizeof title, "%s of %s", map->title, figure_output_axis(figure, map->scale).title);
    svg_text(svg, box->left + box->width / 2, box->top - 8, TEXT_MIDDLE, title, box->width);
    draw_colour_bar(svg, map,
                    (struct box){box->left, box->top + box->height + PANEL_FOOT + 4, box->width, BAR});
}

bool draw_maps(struct figure *figure) {
    struct layout layout = lay_out(figure);
    struct map mean = {"Mean", &MEAN_PALETTE, .grid.side = SIDE};
    struct map spread = {"Standard deviation", &SPREAD_PALETTE, .grid.side = spread_side(figure)};
    bool ok = predict_maps(figure, &layout, &mean.grid, &spread.grid);
    if (ok) {
        choose_levels(&mean);
        choose_levels(&spread);
        figure_thin(figure, DOTS, true);
        figure_begin(figure, layout.panel.box.top + layout.panel.box.height + PANEL_FOOT + BAR + BAR_FOOT,
                     "Dots mark the data.");
        draw_map(figure, &layout, &mean, false);
        draw_map(figure, &layout, &spread, true);
    }
    free(mean.grid.values);
    free(spread.grid.values);
    return ok;
}
