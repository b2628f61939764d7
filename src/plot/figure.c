#include "plot/figure.h"

#include "base/random.h"
#include "table/text/words.h"

#include <math.h>

static bool is_in_view(const struct figure *figure, size_t row) {
    const struct gp_data *data = figure->data;
    for (size_t j = 0; j < data->d; j++) {
        double x = data->x[row * data->d + j];
        if (!isnan(x) && !range_holds(figure->ranges[j], x))
            return false;
    }
    return true;
}

/* Reservoir sampling. Taking every k-th row instead could beat against a season or a grid. */
void figure_thin(struct figure *figure, size_t most, bool in_view) {
    struct random random = {0};
    size_t seen = 0;
    for (size_t row = 0; row < figure->data->n; row++) {
        if (in_view && !is_in_view(figure, row))
            continue;
        size_t slot = seen < most ? seen : random_below(&random, seen + 1);
        if (slot < most)
            figure->rows[slot] = row;
        seen++;
    }
    figure->row_count = seen < most ? seen : most;
}

void figure_begin(struct figure *figure, double height, const char *note) {
    const struct model *model = figure->request->model;
    size_t n = figure->data->n;
    char shown[48] = "", line[320];
    if (figure->row_count < n)
        snprintf(shown, sizeof shown, ", %zu shown", figure->row_count);
    snprintf(line, sizeof line, "%s Gaussian process on %zu row%s%s. %s",
             figure->outline.method == GP_METHOD_EXACT ? "Exact" : "Vecchia", n, n == 1 ? "" : "s", shown,
             note);
    const char *group = figure->request->group;
    struct phrase title = phrase("%s%s%.100s", model->name, group ? ": " : "", group ? group : "");
    struct svg *svg = &figure->svg;
    svg_open(svg, FIGURE_WIDTH, height);
    svg_print(svg, "<title>");
    svg_escape(svg, title.text, INFINITY);
    svg_print(svg, "</title>\n");
    svg_text(svg, FIGURE_EDGE, 26, TEXT_TITLE, title.text, FIGURE_WIDTH / 2.0 - 60);
    svg_text(svg, FIGURE_EDGE, 46, TEXT_NOTE, line, FIGURE_WIDTH);
}

/* Without a header, columns go by the names that the interface gives them: x, or x[1]. */
static void set_title(struct axis *axis, char *const *names, size_t index, size_t count, const char *field) {
    if (names && names[index][0])
        snprintf(axis->title, sizeof axis->title, "%s", names[index]);
    else if (count > 1)
        snprintf(axis->title, sizeof axis->title, "%s[%zu]", field, index);
    else
        snprintf(axis->title, sizeof axis->title, "%s", field);
}

struct axis figure_input_axis(const struct figure *figure, size_t input) {
    const struct columns *columns = &figure->request->model->columns;
    struct axis axis = {.range = figure->ranges[input], .dates = columns->dates && columns->dates[input]};
    if (columns_is_category(columns, input))
        axis.labels = (const char *const *)columns->categories[input].labels;
    set_title(&axis, columns->inputs, input, figure->data->d, "x");
    return axis;
}

struct axis figure_output_axis(const struct figure *figure, struct range range) {
    struct axis axis = {.range = range_padded(range, 0.04)};
    const struct columns *columns = &figure->request->model->columns;
    set_title(&axis, columns->targets, figure->request->output, figure->data->p, "y");
    if (columns->classes.count == 2)
        snprintf(axis.title, sizeof axis.title, "%s",
                 phrase("P(%.60s is %.60s)", axis.title, columns->classes.labels[1]).text);
    return axis;
}

double figure_output(const struct figure *figure, const double *values, size_t row) {
    return values[row * figure->data->p + figure->request->output];
}

struct axis figure_titled_axis(const struct figure *figure, struct range range, const char *words) {
    struct axis plain = figure_output_axis(figure, range), axis = plain;
    snprintf(axis.title, sizeof axis.title, "%.14s %.256s", words, plain.title);
    return axis;
}

struct panel figure_agreement(struct figure *figure, struct range extent, double top) {
    struct panel panel = {.x = figure_titled_axis(figure, extent, "predicted"),
                          .y = figure_titled_axis(figure, extent, "observed")};
    panel.box = (struct box){FIGURE_EDGE + axis_margin(&panel.y, AGREEMENT_SIDE), top, AGREEMENT_SIDE,
                             AGREEMENT_SIDE};
    panel_grid(&figure->svg, &panel);
    svg_print(&figure->svg, "<path stroke=\"" FAINT_INK "\" d=\"M%.1f %.1fl%d -%d\"/>\n", panel.box.left,
              top + AGREEMENT_SIDE, AGREEMENT_SIDE, AGREEMENT_SIDE);
    panel_frame(&figure->svg, &panel, true);
    return panel;
}

bool figure_analyse(const struct figure *figure, device_work *work, void *argument) {
    const struct plot_request *request = figure->request;
    return request->analyse(request->context, request->model, work, argument);
}

double dot_radius(const struct panel *panel, size_t count) {
    return fmin(3, fmax(1, 0.11 * sqrt(panel->box.width * panel->box.height / (double)(count + 1))));
}
