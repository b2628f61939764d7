/* Two inputs: maps of the mean and of the standard deviation, side by side. The mean fades where the data say
 * little. */
#include "base/util.h"
#include "model/margin.h"
#include "plot/contour.h"
#include "plot/views.h"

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

/* The mean is veiled once more past each of these shares of ignorance; see ignorance_at(). */
static const double VEILS[] = {0.5, 0.6, 0.7, 0.8};

struct map {
    const char *title;
    const palette *palette;
    struct grid grid;
    const struct grid *ignorance; /* on the coarser grid */
    struct range scale;           /* from one multiple of `step` to another */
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

static bool is_faded(const struct map *map, size_t node) {
    size_t side = map->grid.side, coarse = map->ignorance->side;
    size_t row = node / side * (coarse - 1) / (side - 1), column = node % side * (coarse - 1) / (side - 1);
    return map->ignorance->values[row * coarse + column] >= VEILS[1];
}

/* What has faded does not stretch the scale, unless all has. */
static void choose_levels(struct map *map) {
    struct range range = EMPTY_RANGE, all = EMPTY_RANGE;
    for (size_t i = 0; i < map->grid.side * map->grid.side; i++) {
        range_include(&all, map->grid.values[i]);
        if (!is_faded(map, i))
            range_include(&range, map->grid.values[i]);
    }
    range = range_is_flat(range) ? all : range;
    range = range_padded(range, 0);
    map->step = round_step((range.high - range.low) / MOST_LEVELS);
    double first = floor(range.low / map->step), last = ceil(range.high / map->step);
    map->scale = (struct range){first * map->step, last * map->step};
    map->levels = (size_t)(last - first);
}

static bool predict_grid(const struct figure *figure, const struct layout *layout, size_t side, bool spread,
                         struct model_prediction *out) {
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
    struct model_query query = {.m = side * side, .x = x, .variance = spread, .interval = spread ? 0.95 : 0};
    bool ok = figure->request->predict(figure->request->context, figure->request->model, &query, out);
    free(x);
    return ok;
}

/* How the observed values of the plotted output are spread. */
struct observed {
    struct margin margin;
    double deviation;
    double room[MARGIN_VALUES];
};

static void measure_observed(const struct figure *figure, struct observed *out) {
    double values[MARGIN_VALUES];
    size_t stride = divide_up(figure->data->n, MARGIN_VALUES), n = divide_up(figure->data->n, stride);
    for (size_t i = 0; i < n; i++)
        values[i] = figure_observed(figure, i * stride);
    out->margin = margin_measure(&(struct gp_data){.n = n, .d = 1, .x = values}, 0, out->room);
    double count = (double)out->margin.count, mean = 0;
    for (size_t i = 0; i < out->margin.count; i++)
        mean += out->room[i] / count;
    out->deviation = 0;
    for (size_t i = 0; i < out->margin.count; i++)
        out->deviation = hypot(out->deviation, (out->room[i] - mean) / sqrt(count));
}

/* Near 1 where the model knows no more than the spread of all the data: by its standard deviation, or by the
 * share of the data that its interval spans, which is what shows it among the low values of a skewed target.
 */
static double ignorance_at(const struct figure *figure, const struct observed *observed,
                           const struct model_prediction *at, size_t node) {
    static const double SPAN_WEIGHT =
        0.85; /* For normal data, the two measures then agree at the middle veils. */
    double span = margin_share(&observed->margin, figure_output(figure, at->upper, node)) -
                  margin_share(&observed->margin, figure_output(figure, at->lower, node));
    return observed->deviation > 0
               ? fmin(fmax(sqrt(figure_output(figure, at->variance, node)) / observed->deviation,
                           SPAN_WEIGHT * span),
                      1)
               : 0;
}

static bool predict_maps(const struct figure *figure, const struct layout *layout, struct grid *mean,
                         struct grid *spread, struct grid *ignorance) {
    size_t nodes = spread->side * spread->side;
    struct model_prediction coarse = {0}, fine = {0};
    struct observed observed;
    measure_observed(figure, &observed);
    mean->values = new_doubles(mean->side * mean->side);
    spread->values = new_doubles(nodes);
    ignorance->values = new_doubles(nodes);
    bool ok =
        ((mean->values && spread->values && ignorance->values) || fail_memory(figure->request->error)) &&
        predict_grid(figure, layout, spread->side, true, &coarse) &&
        (mean->side == spread->side || predict_grid(figure, layout, mean->side, false, &fine));
    for (size_t i = 0; ok && i < nodes; i++) {
        spread->values[i] = sqrt(figure_output(figure, coarse.variance, i));
        ignorance->values[i] = ignorance_at(figure, &observed, &coarse, i);
    }
    for (size_t i = 0; ok && i < mean->side * mean->side; i++)
        mean->values[i] = figure_output(figure, fine.mean ? fine.mean : coarse.mean, i);
    model_prediction_clear(&coarse);
    model_prediction_clear(&fine);
    return ok;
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

static double level_of(const struct map *map, double value) {
    return floor((value - map->scale.low) / map->step);
}

/* Light dots get a dark ring and dark ones a light ring, since each lies on about its own colour. */
static void draw_coloured_dots(struct figure *figure, const struct layout *layout, const struct panel *panel,
                               const struct map *map) {
    double radius = dot_radius(panel, figure->row_count / 2) + 1;
    for (int light = 0; light < 2; light++) {
        svg_print(&figure->svg, "<g stroke=\"%s\" stroke-width=\".8\">\n", light ? FAINT_INK : "#d0d7de");
        for (size_t i = 0; i < figure->row_count; i++) {
            size_t row = figure->rows[i];
            double level = level_of(map, figure_observed(figure, row));
            if (isfinite(level) && (2 * level >= (double)map->levels) == light)
                panel_dot(&figure->svg, panel, figure_input(figure, row, layout->across),
                          figure_input(figure, row, layout->up), radius, level_colour(map, level).text);
        }
        svg_print(&figure->svg, "</g>\n");
    }
}

static void draw_plain_dots(struct figure *figure, const struct layout *layout, const struct panel *panel) {
    double radius = dot_radius(panel, figure->row_count / 2) - 0.3;
    svg_print(&figure->svg, "<g fill-opacity=\".7\">\n");
    for (size_t i = 0; i < figure->row_count; i++)
        panel_dot(&figure->svg, panel, figure_input(figure, figure->rows[i], layout->across),
                  figure_input(figure, figure->rows[i], layout->up), radius, NULL);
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
    svg_print(svg, "<g fill-opacity=\".4\">\n");
    for (size_t veil = 0; !second && veil < COUNT_OF(VEILS); veil++)
        contour_fill(svg, map->ignorance, *box, VEILS[veil], "#fff");
    svg_print(svg, "</g>\n");
    if (second)
        draw_plain_dots(figure, layout, &panel);
    else if (figure->row_count <= COLOURED_DOTS)
        draw_coloured_dots(figure, layout, &panel, map);
    panel_frame(svg, &panel, !second);
    char title[320];
    snprintf(title, sizeof title, "%s of %s", map->title, figure_output_axis(figure, map->scale).title);
    svg_text(svg, box->left + box->width / 2, box->top - 8, TEXT_MIDDLE, title, box->width);
    draw_colour_bar(svg, map,
                    (struct box){box->left, box->top + box->height + PANEL_FOOT + 4, box->width, BAR});
}

bool draw_maps(struct figure *figure) {
    struct layout layout = lay_out(figure);
    struct grid ignorance = {.side = spread_side(figure)};
    struct map mean = {"Mean", &MEAN_PALETTE, .grid.side = SIDE, .ignorance = &ignorance};
    struct map spread = {"Standard deviation", &SPREAD_PALETTE, .grid.side = ignorance.side,
                         .ignorance = &ignorance};
    bool ok = predict_maps(figure, &layout, &mean.grid, &spread.grid, &ignorance);
    if (ok) {
        choose_levels(&mean);
        choose_levels(&spread);
        figure_thin(figure, DOTS, true);
        figure_begin(figure, layout.panel.box.top + layout.panel.box.height + PANEL_FOOT + BAR + BAR_FOOT,
                     "Dots mark the data. The mean fades where they say little.");
        draw_map(figure, &layout, &mean, false);
        draw_map(figure, &layout, &spread, true);
    }
    free(mean.grid.values);
    free(spread.grid.values);
    free(ignorance.values);
    return ok;
}
