#include "plot/views.h"

#include "model/explain/inputs.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_LEVEL_PANELS = 12 };

const char *const plot_view_names[VIEWS] = {"fit", "effects", "components", "checks"};

/* The margin keeps the outermost dots off the frame. It stops short of 0, since an input may be on a log
 * scale. */
static struct range usual_range(const struct figure *figure, size_t input) {
    const double *bounds = figure->outline.bounds;
    struct range range = EMPTY_RANGE;
    if (bounds)
        return range_padded((struct range){bounds[2 * input], bounds[2 * input + 1]}, 0);
    for (size_t i = 0; i < figure->data->n; i++)
        range_include(&range, figure->data->x[i * figure->data->d + input]);
    struct range padded = range_padded(range, 0.02);
    if (range.low > 0 && padded.low <= 0)
        padded.low = range.low;
    return padded;
}

static double limit_of(const struct figure *figure, size_t input) {
    return figure->outline.geographic && figure->outline.latitude == input ? 90 : MAX_MAGNITUDE;
}

static bool choose_range(struct figure *figure, size_t input) {
    const struct plot_request *request = figure->request;
    struct range usual = usual_range(figure, input), *range = &figure->ranges[input];
    double from = request->from[input], to = request->to[input], limit = limit_of(figure, input);
    *range = (struct range){isnan(from) ? fmax(usual.low, -limit) : from,
                            isnan(to) ? fmin(usual.high, limit) : to};
    const char *field = isnan(to) || fabs(from) > limit ? "from" : "to";
    if (fmax(fabs(range->low), fabs(range->high)) > limit)
        return fail(request->error, ERROR_INVALID, "out_of_range", field,
                    "%s must be within %g of 0 on input %zu", field, limit, input);
    return !range_is_flat(*range) ||
           fail(request->error, ERROR_INVALID, "out_of_range", field,
                "from must come before to on input %zu; the one left out is the end of the data", input);
}

static bool draw_fit(struct figure *figure) {
    const struct model *model = figure->request->model;
    const struct columns *columns = &model->columns;
    bool first_is_category = columns_is_category(columns, 0);
    size_t time = 0, category = first_is_category ? 0 : 1;
    if (columns->d == 1)
        return first_is_category ? draw_slices(figure) : draw_curve(figure);
    if (inputs_find_time(model, &time))
        return draw_timeline(figure, time);
    if (columns->d > 2 || (first_is_category && columns_is_category(columns, 1)))
        return draw_slices(figure);
    if (!columns_is_category(columns, category))
        return draw_maps(figure);
    return columns->categories[category].count <= MOST_LEVEL_PANELS ? draw_levels(figure, category)
                                                                    : draw_slices(figure);
}

static bool draw(struct figure *figure) {
    static bool (*const views[VIEWS])(struct figure *) = {[VIEW_FIT] = draw_fit,
                                                          [VIEW_EFFECTS] = draw_effects,
                                                          [VIEW_COMPONENTS] = draw_components,
                                                          [VIEW_CHECKS] = draw_checks};
    for (size_t j = 0; j < figure->data->d; j++) {
        if (!choose_range(figure, j))
            return false;
    }
    return views[figure->request->view](figure);
}

char *plot_model(const struct plot_request *request, size_t *size) {
    struct figure *figure = calloc(1, sizeof *figure);
    char *bytes = NULL;
    if (figure || fail_memory(request->error)) {
        figure->request = request;
        figure->data = &request->model->rows.data;
        figure->outline = model_outline(request->model);
        if (draw(figure) && !(bytes = svg_close(&figure->svg, size)))
            (void)fail_memory(request->error);
    }
    free(figure);
    return bytes;
}
