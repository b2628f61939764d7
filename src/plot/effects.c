/* The inputs that matter most: bars for their Sobol indices, and a panel for each one's main effect. */
#include "plot/views.h"

#include "base/util.h"
#include "model/explain/effects.h"
#include "model/explain/sobol.h"
#include "plot/band.h"
#include "plot/panels.h"

#include <math.h>

enum { MAX_EFFECTS = 12, BAR_PITCH = 20, BAR_HEIGHT = 13, NAME_ROOM = 250, SHARE_ROOM = 250 };

struct effects {
    const struct figure *figure;
    size_t count;
    struct sobol_index indices[MAX_INPUTS];
    struct effect effects[MAX_EFFECTS];
};

static bool find_effects(struct gp_call *call, void *argument) {
    struct effects *e = argument;
    const struct plot_request *request = e->figure->request;
    bool ok = sobol_indices(call, request->model, request->output, e->indices);
    for (size_t i = 0; ok && i < e->count; i++) {
        struct effect *effect = &e->effects[i];
        effect->count = panel_values(e->figure, e->indices[i].input, EFFECT_VALUES, effect->values);
        ok = main_effect(call, request->model, request->output, e->indices[i].input, effect);
    }
    return ok;
}

static void draw_shares(struct figure *figure, const struct effects *e) {
    struct svg *svg = &figure->svg;
    double left = FIGURE_EDGE + NAME_ROOM, width = FIGURE_WIDTH - FIGURE_EDGE - SHARE_ROOM - left;
    for (size_t i = 0; i < e->count; i++) {
        const struct sobol_index *index = &e->indices[i];
        double top = FIGURE_HEAD + BAR_PITCH * (double)i;
        char shares[64];
        snprintf(shares, sizeof shares, "%.0f%% alone, %.0f%% with interactions", 100 * index->first_order,
                 100 * index->total);
        svg_text(svg, left - 8, top + 11, TEXT_END, figure_input_axis(figure, index->input).title,
                 NAME_ROOM - 8);
        svg_rectangle(svg, (struct box){left, top, fmax(width * index->total, 1), BAR_HEIGHT},
                      FUNCTION_COLOUR);
        svg_rectangle(svg, (struct box){left, top, width * index->first_order, BAR_HEIGHT}, MEAN_COLOUR);
        svg_text(svg, left + width * index->total + 8, top + 11, TEXT_NOTE, shares, INFINITY);
    }
}

static struct band band_of(const struct effect *effect) {
    return (struct band){.count = effect->count,
                         .stride = 1,
                         .mean = effect->mean,
                         .lower = effect->has_band ? effect->lower : NULL,
                         .upper = effect->has_band ? effect->upper : NULL};
}

bool draw_effects(struct figure *figure) {
    struct effects e = {.figure = figure, .count = min_size(figure->data->d, MAX_EFFECTS)};
    if (!figure_analyse(figure, find_effects, &e))
        return false;
    struct range extent = EMPTY_RANGE;
    struct band bands[MAX_EFFECTS] = {0};
    for (size_t i = 0; i < e.count; i++) {
        bands[i] = band_of(&e.effects[i]);
        band_extent(&bands[i], &extent);
    }
    struct panels panels = panels_lay_out(e.count, FIGURE_HEAD + BAR_PITCH * (double)(e.count + 1),
                                          axis_after("change in", figure_output_axis(figure, extent)),
                                          panels_levels_foot(figure));
    figure_thin(figure, MAX_DOTS, false);
    figure_begin(figure, panels_bottom(&panels),
                 "Each input's share of the variation, and its effect averaged over the others.");
    band_legend(&figure->svg, bands, false);
    draw_shares(figure, &e);
    for (size_t i = 0; i < e.count; i++) {
        struct panel panel = panels_at(figure, &panels, i, e.indices[i].input, bands[i].count);
        band_draw(&figure->svg, &panel, &bands[i]);
        band_draw_mean(&figure->svg, &panel, &bands[i]);
        panels_frame(figure, &panels, &panel, i, e.indices[i].input);
    }
    return true;
}
