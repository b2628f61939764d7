#include "gp/solver/state_space/segment.h"

#include "gp/solver/state_space/host.h"

#include <stdlib.h>

/* A row or a point, as the backward pass needs it. Its cells hold its features, gain and innovations. */
struct event {
    size_t place; /* of a point; otherwise SIZE_MAX */
    double gap, variance, precision;
};

struct pass {
    const struct ss_points *points;
    const struct ss_segment *segment;
    struct ss_filter filter;
    struct ss_smoother smoother;
    int width; /* of Y; for a chain the filter has a unit column for each state besides */
    size_t event_count;
    struct event *events;
    cell *history, *probes; /* for each event; for each input of each point */
};

static size_t event_size(const struct pass *pass) {
    return 2 * (size_t)pass->filter.states + (size_t)pass->width;
}

/* A probe p is the vector for which p' state is the function's derivative by one input. It is kept as P p,
 * then p' mean for each column, then p' P h. */
static size_t probe_size(const struct pass *pass) {
    return (size_t)pass->filter.states + (size_t)pass->width + 1;
}

static void copy_cells(void *to, const void *from, size_t count) {
    memcpy(to, from, count * sizeof(cell));
}

/* Adds one term's part of the probe. */
static void probe_term(const struct pass *pass, int t, int input, const cell *bare, cell *probe) {
    const struct ss_model *model = &pass->filter.model;
    const struct ss_term *term = &model->shape->term[t];
    const cell *h = model->features + term->first;
    double direction = pass->segment->mirrored ? -1 : 1, rate = direction * ss_cells_of(model, t)[RATE].v;
    double turning = 2 * M_PI * ss_cells_of(model, t)[FREQUENCY].v;
    probe += term->first;
    for (int copy = 0, i = 0; copy < term->copies; copy++, i += term->order) {
        int harmonic = (copy + 1) / 2;
        if (input == term->line_input && !term->levels)
            probe[i].v += bare[term->first + i].v;
        if (input == term->cycle_input && copy > 0)
            probe[i].v += turning * harmonic * (copy % 2 ? -h[i + term->order].v : h[i - term->order].v);
        if (input == model->shape->time && ss_fades(term, 0))
            probe[i].v -= rate * h[i].v;
        if (input == model->shape->time && term->order > 1)
            probe[i + 1].v += rate * h[i].v;
    }
}

/* White noise that enters an observed state moves the smoothed mean too, by the diffusion times r. */
static void probe_diffusion(const struct pass *pass, cell *kept) {
    const struct ss_model *model = &pass->filter.model;
    for (int t = 0; t < model->shape->terms; t++) {
        const struct ss_term *term = &model->shape->term[t];
        double power =
            (pass->segment->mirrored ? -1 : 1) * ss_cells_of(model, t)[RATE].v * ss_diffusion(term);
        for (int i = term->first; term->order == 1 && i < term->first + term->copies; i++) {
            kept[i].v += power * model->features[i].v;
            kept[probe_size(pass) - 1].v += 0.5 * power * model->features[i].v * model->features[i].v;
        }
    }
}

static __attribute__((noinline)) void keep_probes(struct pass copy, size_t place) {
    const struct pass *pass = &copy;
    const struct ss_filter *filter = &pass->filter;
    const double *x = pass->points->kriging->x;
    int states = filter->states, d = filter->model.shape->d;
    long at = (long)ss_point_at(pass->points, place) * d;
    cell *bare = pass->smoother.spare, *probe = pass->smoother.by_feature;
    ss_locate(&filter->model, x, at, true);
    copy_cells(bare, filter->model.features, (size_t)states);
    ss_locate(&filter->model, x, at, false);
    cell *kept = pass->probes + (place - pass->segment->first) * (size_t)d * probe_size(pass);
    for (int input = 0; input < d; input++, kept += probe_size(pass)) {
        ss_clear(probe, states);
        for (int t = 0; t < filter->model.shape->terms; t++)
            probe_term(pass, t, input, bare, probe);
        ss_multiply(filter->state, probe, states, kept);
        for (int c = 0; c < pass->width; c++)
            kept[states + c].v = ss_dot(probe, filter->mean + (long)c * states, states);
        kept[states + pass->width].v = ss_dot(probe, filter->gain, states);
        if (input == filter->model.shape->time)
            probe_diffusion(pass, kept);
    }
}

static __attribute__((noinline)) void add_gradients(struct pass copy, size_t place) {
    const struct pass *pass = &copy;
    const struct gp_kriging *kriging = pass->points->kriging;
    int states = pass->filter.states;
    size_t d = (size_t)pass->filter.model.shape->d, width = (size_t)pass->width;
    size_t at = ss_point_at(pass->points, place) * d;
    const cell *kept = pass->probes + (place - pass->segment->first) * d * probe_size(pass);
    for (size_t input = 0; input < d; input++, at++, kept += probe_size(pass)) {
        for (size_t c = 0; kriging->weighted_gradient && c < width; c++) {
            double later = ss_dot(kept, pass->smoother.adjoint + c * (size_t)states, states);
            kriging->weighted_gradient[at * width + c] +=
                pass->points->share * (kept[(size_t)states + c].v + later);
        }
        double covariance = kept[probe_size(pass) - 1].v - ss_dot(kept, pass->smoother.pulled, states);
        if (kriging->variance_gradient)
            kriging->variance_gradient[at] += pass->points->share * 2 * covariance;
    }
}

/* Copies out the transfer that the unit columns have gathered, unless `to` is NULL, and starts them again. */
static void take_transfer(const struct pass *pass, double *to) {
    size_t states = (size_t)pass->filter.states;
    cell *units = pass->filter.mean + (size_t)pass->width * states;
    if (to)
        copy_cells(to, units, states * states);
    for (size_t i = 0; i < states * states; i++)
        units[i].v = i % (states + 1) == 0;
}

static void meet(struct pass *pass, const double *x, size_t index, size_t place, double *time) {
    const struct ss_rows *rows = &pass->points->solver->rows;
    struct ss_filter *filter = &pass->filter;
    const struct ss_shape *shape = filter->model.shape;
    size_t states = (size_t)filter->states, at = index * (size_t)shape->d;
    struct event event = {.place = place, .gap = fabs(x[at + (size_t)shape->time] - *time)};
    *time = x[at + (size_t)shape->time];
    ss_advance(filter, event.gap, 0);
    ss_locate(&filter->model, x, (long)at, false);
    event.variance = ss_project(filter);
    ss_clear(filter->innovation, filter->width);
    if (place == SIZE_MAX) {
        double noise = pass->points->solver->numbers[shape->values] + (rows->noise ? rows->noise[index] : 0);
        event.precision = 1 / (event.variance + noise);
        copy_cells(filter->innovation, rows->columns + index * (size_t)pass->width, (size_t)pass->width);
    } else if (pass->probes) {
        keep_probes(*pass, place);
    }
    ss_observe(filter, event.precision, 1);
    if (place != SIZE_MAX && filter->width > pass->width)
        take_transfer(pass, pass->points->chain->transfers + place * states * states);
    cell *kept = pass->history + pass->event_count * event_size(pass);
    copy_cells(kept, filter->model.features, states);
    copy_cells(kept + states, filter->gain, states);
    copy_cells(kept + 2 * states, filter->innovation, (size_t)pass->width);
    pass->events[pass->event_count++] = event;
}

static void go_forward(struct pass *pass, size_t row, size_t row_end, double time) {
    const struct ss_points *points = pass->points;
    const struct ss_segment *segment = pass->segment;
    const struct ss_rows *rows = &points->solver->rows;
    const double *times = rows->x + points->solver->shape.time;
    for (size_t met = 0; met < segment->count || row < row_end;) {
        size_t place = segment->first + (segment->mirrored ? segment->count - 1 - met : met);
        bool point = met < segment->count &&
                     (row == row_end || ss_point_precedes(points, place, times[row * rows->d]));
        meet(pass, point ? points->kriging->x : rows->x, point ? ss_point_at(points, place) : row,
             point ? place : SIZE_MAX, &time);
        met += point;
        row += !point;
    }
}

static void finish_point(const struct pass *pass, const struct event *event, double taken) {
    const struct gp_kriging *kriging = pass->points->kriging;
    const struct ss_chain *chain = pass->points->chain;
    size_t point = ss_point_at(pass->points, event->place), states = (size_t)pass->filter.states;
    for (int c = 0; c < pass->width; c++)
        kriging->weighted[point * (size_t)pass->width + (size_t)c] = -pass->smoother.solved[c].v;
    if (kriging->variance)
        kriging->variance[point] = event->variance - taken;
    if (pass->probes)
        add_gradients(*pass, event->place);
    if (!chain)
        return;
    chain->variances[event->place] = event->variance - taken;
    chain->bounds[event->place] = event->variance;
    for (size_t i = 0; i < states; i++) {
        chain->leaving[event->place * states + i] = pass->filter.gain[i].v;
        chain->arriving[event->place * states + i] =
            pass->filter.model.features[i].v - pass->smoother.pulled[i].v;
    }
}

static void go_back(struct pass *pass) {
    struct ss_filter *filter = &pass->filter;
    size_t states = (size_t)filter->states;
    for (size_t left = pass->segment->count, e = pass->event_count; left > 0 && e-- > 0;) {
        const struct event *event = pass->events + e;
        const cell *kept = pass->history + e * event_size(pass);
        copy_cells(filter->model.features, kept, states);
        copy_cells(filter->gain, kept + states, states);
        copy_cells(filter->innovation, kept + 2 * states, (size_t)pass->width);
        double taken = ss_weigh(&pass->smoother, filter);
        if (event->place == SIZE_MAX) {
            ss_absorb(&pass->smoother, filter, event->precision, taken);
        } else {
            finish_point(pass, event, taken);
            left--;
        }
        ss_retreat(&pass->smoother, filter, event->gap, 0);
    }
}

static inline bool smooth(const struct ss_points *points, const struct ss_segment *segment,
                          const struct ss_shape *shape, int width, bool chained) {
    const struct ss_solver *solver = points->solver;
    const struct gp_kriging *kriging = points->kriging;
    bool has_rows = !segment->mirrored && segment->chunk < solver->chunks;
    const struct ss_job *job = solver->jobs + (has_rows ? segment->chunk : solver->chunks - 1);
    size_t states = (size_t)shape->states, size = SS_STATE_SIZE(states, (size_t)width);
    size_t events = segment->count + (has_rows ? job->count : 0),
           wide = (size_t)width + (chained ? states : 0);
    size_t filter_cells = SS_FILTER_CELLS((size_t)shape->terms, states, wide);
    size_t work = filter_cells + SS_SMOOTHER_CELLS((size_t)shape->values, states, wide);
    size_t history = events * (2 * states + (size_t)width);
    bool probed = kriging->weighted_gradient || kriging->variance_gradient;
    size_t probes = probed ? segment->count * (size_t)shape->d * (states + (size_t)width + 1) : 0;
    cell *cells = calloc(1, (work + history + probes) * sizeof *cells + events * sizeof(struct event));
    if (!cells)
        return false;
    struct pass pass = {.points = points,
                        .segment = segment,
                        .width = width,
                        .events = (struct event *)(cells + work + history + probes),
                        .history = cells + work,
                        .probes = probed ? cells + work + history : NULL};
    ss_filter_open(&pass.filter, shape, (int)wide, cells);
    ss_smoother_open(&pass.smoother, &pass.filter, cells + filter_cells);
    ss_model_set(&pass.filter.model, solver->numbers, 0, job->origins);
    ss_filter_reset(&pass.filter);
    copy_cells(pass.filter.state, segment->mirrored ? points->mirror : solver->starts + segment->chunk * size,
               size);
    if (chained)
        take_transfer(&pass, NULL);
    size_t row_end = job->first + job->count;
    double last_time = solver->rows.x[(row_end - 1) * solver->rows.d + (size_t)shape->time];
    go_forward(&pass, has_rows ? job->first : row_end, row_end,
               has_rows            ? job->time
               : segment->mirrored ? solver->origin
                                   : last_time);
    if (chained)
        take_transfer(&pass, segment->tail);
    pass.filter.width = width;
    if (has_rows)
        copy_cells(pass.smoother.state, solver->adjoints + (segment->chunk + 1) * size, size);
    go_back(&pass);
    free(cells);
    return true;
}

static FLATTENED bool smooth_default(const struct ss_points *points, const struct ss_segment *segment) {
    return smooth(points, segment, &SS_DEFAULT_SHAPE, SS_DEFAULT_WIDTH, false);
}

bool ss_smooth_segment(const struct ss_points *points, const struct ss_segment *segment) {
    const struct ss_solver *solver = points->solver;
    if (!points->chain && ss_is_default(&solver->shape, solver->rows.width))
        return smooth_default(points, segment);
    return smooth(points, segment, &solver->shape, (int)solver->rows.width, points->chain != NULL);
}
