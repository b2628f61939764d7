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
        if (isnan(figure_output(figure, figure->data->y, row)) || (in_view && !is_in_view(figure, row)))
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
    snprintf(line, sizeof line, "%zu row%s%s%s. %s", n, n == 1 ? "" : "s", shown,
             figure->outline.method == GP_METHOD_EXACT ? "" : ", by the Vecchia approximation", note);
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

struct axis figure_target_axis(const struct figure *figure, struct range range) {
    struct axis axis = {.range = range_padded(range, 0.04)};
    set_title(&axis, figure->request->model->columns.targets, figure->request->output, figure->data->p, "y");
    return axis;
}

struct axis figure_output_axis(const struct figure *figure, struct range range) {
    const struct columns *columns = &figure->request->model->columns;
    struct axis target = figure_target_axis(figure, range), axis = target;
    if (figure_has_classes(figure))
        snprintf(axis.title, sizeof axis.title, "P(%.120s is %.120s)", target.title,
                 columns->classes.labels[1]);
    else if (figure->data->exposure)
        snprintf(axis.title, sizeof axis.title, "%.120s / %.120s", target.title,
                 columns->exposure ? columns->exposure : "exposure");
    return axis;
}

struct axis axis_after(const char *words, struct axis axis) {
    struct axis titled = axis;
    snprintf(titled.title, sizeof titled.title, "%.14s %.256s", words, axis.title);
    return titled;
}

bool figure_has_classes(const struct figure *figure) {
    return figure->request->model->columns.classes.count == 2;
}

double figure_output(const struct figure *figure, const double *values, size_t row) {
    return values[row * figure->data->p + figure->request->output];
}

double figure_input(const struct figure *figure, size_t row, size_t input) {
    return figure->data->x[row * figure->data->d + input];
}

double figure_observed(const struct figure *figure, size_t row) {
    const struct gp_data *data = figure->data;
    return figure_output(figure, data->y, row) / (data->exposure ? data->exposure[row] : 1);
}

bool figure_analyse(const struct figure *figure, device_work *work, void *argument) {
    const struct plot_request *request = figure->request;
    return request->analyse(request->context, request->model, work, argument);
}

double dot_radius(const struct panel *panel, size_t count) {
    return fmin(3, fmax(1, 0.11 * sqrt(panel->box.width * panel->box.height / (double)(count + 1))));
}
