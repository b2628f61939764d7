/* What the kinds of figure share. */
#pragma once

#include "plot/panel.h"
#include "plot/plot.h"

#define MISSED_COLOUR "#cf222e"

enum { FIGURE_WIDTH = 900, FIGURE_EDGE = 16, FIGURE_HEAD = 64, MAX_DOTS = 4000 };

struct figure {
    const struct plot_request *request;
    const struct gp_data *data;
    struct model_outline outline;
    struct range ranges[MAX_INPUTS];
    size_t rows[MAX_DOTS]; /* the rows to draw */
    size_t row_count;
    struct svg svg;
};

/* Opens the SVG and writes the heading, which ends with `note`. */
void figure_begin(struct figure *figure, double height, const char *note);

/* Picks at most `most` rows, the same ones each time. With `in_view`, only from those within the ranges. */
void figure_thin(struct figure *figure, size_t most, bool in_view);

struct axis figure_input_axis(const struct figure *figure, size_t input);
/* For y as it was given; and for what the model predicts of it, which may be a rate or a probability. */
struct axis figure_target_axis(const struct figure *figure, struct range range);
struct axis figure_output_axis(const struct figure *figure, struct range range);
/* With words before its title. */
struct axis axis_after(const char *words, struct axis axis);

bool figure_has_classes(const struct figure *figure);

bool figure_analyse(const struct figure *figure, device_work *work, void *argument);

/* The plotted output's entry in an array whose last axis is the outputs. */
double figure_output(const struct figure *figure, const double *values, size_t row);
double figure_input(const struct figure *figure, size_t row, size_t input);
/* A row's y on the output's axis: a count is divided by its exposure. */
double figure_observed(const struct figure *figure, size_t row);

/* For `count` dots on a panel: smaller when crowded. */
double dot_radius(const struct panel *panel, size_t count);
