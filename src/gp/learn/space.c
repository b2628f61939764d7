#include "gp/learn/space.h"

#include "base/util.h"
#include "gp/learn/period.h"

#include <math.h>
#include <stdlib.h>

/* A length scale so long that its input has no effect, wherever a prediction is asked for. */
static const double IGNORED = 1e100;
/* The standard deviation of a prior that says nothing. */
static const double FLAT = 1e3;
/* Centres stay where their bounds are still valid parameters. */
static const double SMALLEST_CENTRE = 1e-185, LARGEST_CENTRE = 1e190;

/* With no noise, the least jitter that works jumps from one step to the next, and the likelihood with it.
 * This much of the spread is nearly always enough, and keeps the objective smooth. */
static const double STEADY_JITTER = 1e-10;

struct builder {
    struct learn_space *space;
    const struct gp_spec *spec;
    const struct gp_data *data;
    const struct learn_column *columns;
    bool whole_ranges;
    struct error *err;
    bool failed;
    double periods[GP_MAX_LEAVES]; /* the centre of each that has been added */
    const struct gp_kernel *leaves[GP_MAX_LEAVES];
    double variances[GP_MAX_LEAVES]; /* the centre of each leaf's variance */
};

double learn_axis_clamp(const struct learn_axis *axis, double u) {
    return fmin(fmax(u, axis->low), axis->high);
}

/* The user's bounds replace the default ones, which make way for whatever the user gave. */
static void steer(struct learn_axis *axis, const struct gp_parameter *parameter) {
    const double given[] = {parameter->min, parameter->start, parameter->max}, room = log(100);
    const double origin = log(axis->centre);
    for (size_t i = 0; i < COUNT_OF(given); i++) {
        if (given[i] > 0 && axis->role != GP_ROLE_PERIOD) {
            axis->low = fmin(axis->low, log(fmax(given[i], 1e-197)) - origin - room);
            axis->high = fmax(axis->high, log(fmin(given[i], 1e197)) - origin + room);
        }
    }
    if (parameter->min > 0)
        axis->low = log(parameter->min) - origin;
    if (parameter->max > 0)
        axis->high = log(parameter->max) - origin;
    axis->started = parameter->start > 0;
    axis->start = learn_axis_clamp(axis, axis->started ? log(parameter->start) - origin : 0);
}

static void add(struct builder *builder, const struct gp_parameter *parameter,
                const struct gp_declaration *declared, size_t leaf, double centre, struct gp_prior prior) {
    struct learn_space *space = builder->space;
    size_t index = space->value_count++;
    centre = fmin(fmax(centre, SMALLEST_CENTRE), LARGEST_CENTRE);
    space->values[index] = parameter->fixed ? parameter->value : centre;
    if (parameter->fixed)
        return;
    struct learn_axis *axis = &space->axes[space->count++];
    *axis = (struct learn_axis){.role = declared->role,
                                .name = declared->name,
                                .index = index,
                                .leaf = leaf,
                                .centre = centre,
                                .low = log(prior.low),
                                .high = log(prior.high),
                                .below = prior.below,
                                .above = prior.above};
    steer(axis, parameter);
}

/* The data say nothing about this length scale, so it gets no axis. */
static void ignore(struct learn_space *space, const struct gp_parameter *scale) {
    space->values[space->value_count++] = scale->start > 0 ? scale->start
                                          : scale->max > 0 ? scale->max
                                                           : fmax(IGNORED, scale->min);
}

static size_t leaf_index(const struct builder *builder, const struct gp_kernel *leaf) {
    size_t l = 0;
    while (builder->leaves[l] != leaf)
        l++;
    return l;
}

/* The size of the region that a leaf's inputs cover, with their voids or without. */
struct region {
    double diameter, dimensions;
    bool whole;
};

static double range_of(const struct builder *builder, const struct gp_kernel *leaf, size_t i, bool whole) {
    const struct learn_column *column = &builder->columns[gp_leaf_input(leaf, i)];
    if (gp_leaf_reads_category(leaf, i)) /* A mismatch then counts as much as a typical gap in a number. */
        return column->range > 0 ? 2 : 0;
    return whole || gp_kernel_kinds[leaf->type].diagonal ? column->range : column->occupied;
}

static struct region region_of(const struct builder *builder, const struct gp_kernel *leaf, bool whole) {
    struct region region = {.whole = whole};
    for (size_t i = 0; i < gp_leaf_width(leaf, builder->data->d); i++) {
        double range = range_of(builder, leaf, i, whole);
        region.diameter = hypot(region.diameter, range);
        region.dimensions += range > 0;
    }
    region.dimensions = fmax(region.dimensions, 1);
    if (leaf->geographic)
        region.diameter = learn_measure_kilometres(leaf, builder->data, builder->columns);
    return region;
}

/* Of the leaf's i-th length scale; 0 when the data say nothing about it. */
static double scale_centre(const struct builder *builder, const struct gp_kernel *leaf, size_t i,
                           struct region region) {
    double root = sqrt(region.dimensions), unitless = gp_kernel_kinds[leaf->type].scale->centre;
    bool own = leaf->scale_list && !leaf->geographic && !leaf->rotated;
    double extent = own ? range_of(builder, leaf, i, region.whole) * root : region.diameter;
    return extent > 0 && unitless > 0 ? unitless * root : extent / 4 * (leaf->manhattan ? root : 1);
}

/* A leaf's typical k(x, x) at variance 1. An estimated mean absorbs a linear term's offset. */
static double magnitude(const struct builder *builder, const struct gp_kernel *leaf, bool multiplied) {
    if (!gp_kernel_kinds[leaf->type].diagonal)
        return 1;
    bool absorbed = gp_leaf_metric(leaf) == GP_DOT && !multiplied && builder->spec->mean != GP_MEAN_KNOWN;
    struct region region = region_of(builder, leaf, true);
    double sum = 0;
    for (size_t i = 0; i < gp_leaf_width(leaf, builder->data->d); i++) {
        const struct learn_column *column = &builder->columns[gp_leaf_input(leaf, i)];
        const struct gp_parameter *scale =
            leaf->scale_count ? &leaf->scales[leaf->scale_count > 1 ? i : 0] : NULL;
        double offset =
            absorbed ? 0 : column->mean - gp_leaf_origin(leaf, i, column->low, column->low + column->range);
        double length = !scale ? 1 : scale->fixed ? scale->value : scale_centre(builder, leaf, i, region);
        if (length > 0)
            sum += gp_leaf_diagonal(leaf, i, 1, sqrt(column->variance + offset * offset), length).value;
    }
    return sum > 0 ? sum : 1;
}

static const struct gp_kernel *first_leaf(const struct gp_kernel *kernel) {
    return gp_kernel_is_leaf(kernel) ? kernel : first_leaf(&kernel->terms[0]);
}

/* Where a subtree lies. */
struct place {
    bool summed, multiplied, seasonal;
};

static double share_out(struct builder *builder, const struct gp_kernel *kernel, double size,
                        struct place place);

/* One factor carries the product's size; the others keep the size of their first leaf. */
static double share_product(struct builder *builder, const struct gp_kernel *product, double size,
                            struct place place) {
    size_t carrier = 0;
    place.multiplied = true;
    for (size_t i = product->term_count; i-- > 0;) {
        carrier = first_leaf(&product->terms[i])->variance.fixed ? carrier : i;
        place.seasonal |= gp_kernel_kinds[product->terms[i].type].metric == GP_SQUARED_SINE;
    }
    double others = 1;
    for (size_t i = 0; i < product->term_count; i++) {
        const struct gp_kernel *first = first_leaf(&product->terms[i]);
        double own = first->variance.fixed ? first->variance.value * magnitude(builder, first, true) : 1;
        if (i != carrier)
            others *= share_out(builder, &product->terms[i], own, place);
    }
    return others * share_out(builder, &product->terms[carrier], size / others, place);
}

/* Centres the free variances so that k(x, x) is about `size`, and returns what it then is. */
static double share_out(struct builder *builder, const struct gp_kernel *kernel, double size,
                        struct place place) {
    if (kernel->type == GP_PRODUCT)
        return share_product(builder, kernel, size, place);
    if (kernel->type == GP_SUM) {
        double largest = 0;
        place.summed |= kernel->term_count > 1;
        for (size_t i = 0; i < kernel->term_count; i++)
            largest = fmax(largest, share_out(builder, &kernel->terms[i], size, place));
        return largest;
    }
    size_t l = leaf_index(builder, kernel);
    double unit = magnitude(builder, kernel, place.multiplied);
    builder->variances[l] = size / unit;
    builder->space->leaves[l].summed = place.summed;
    builder->space->leaves[l].ranked =
        gp_kernel_kinds[kernel->type].metric == GP_SQUARED_GAP && !place.seasonal;
    return kernel->variance.fixed ? kernel->variance.value * unit : size;
}

static struct gp_prior prior_of(const struct gp_declaration *declared, const struct learn_leaf *leaf) {
    return leaf->summed && declared->in_a_sum ? *declared->in_a_sum : declared->prior;
}

/* The upper bound is that of the whole region, voids and all. */
static void add_scales(struct builder *builder, size_t l, struct region region) {
    const struct gp_kernel *leaf = builder->leaves[l];
    const struct gp_declaration *declared = gp_kernel_kinds[leaf->type].scale;
    struct learn_space *space = builder->space;
    struct learn_leaf *summary = &space->leaves[l];
    struct region whole = region_of(builder, leaf, true);
    summary->first_scale = space->count;
    for (size_t i = 0; i < leaf->scale_count; i++) {
        double centre = scale_centre(builder, leaf, i, region),
               widest = scale_centre(builder, leaf, i, whole);
        struct gp_prior prior = prior_of(declared, summary);
        if (centre == 0 && !leaf->scales[i].fixed) {
            ignore(space, &leaf->scales[i]);
            continue;
        }
        if (widest > 2 * centre && !leaf->scales[i].fixed) {
            prior.high *= widest / centre;
            space->closed_up = true;
        }
        add(builder, &leaf->scales[i], declared, l, centre, prior);
    }
    summary->scales = space->count - summary->first_scale;
    summary->ranked &= summary->scales > 0;
}

/* Unless it is out of bounds, or listed, or is that of another leaf on the same input. */
static void suggest_period(struct builder *builder, size_t l, double period) {
    const struct gp_kernel *leaf = builder->leaves[l];
    struct learn_leaf *summary = &builder->space->leaves[l];
    bool wanted = summary->period_count < LEARN_PERIODS && period >= leaf->shape.min &&
                  (leaf->shape.max == 0 || period <= leaf->shape.max);
    for (size_t i = 0; i < summary->period_count; i++)
        wanted &= fabs(summary->periods[i] / period - 1) > 1e-4;
    for (size_t other = 0; other < builder->space->leaf_count; other++) {
        const struct gp_kernel *rival = builder->leaves[other];
        double taken = other < l            ? builder->periods[other]
                       : rival->shape.fixed ? rival->shape.value
                                            : rival->shape.start;
        wanted &= other == l || gp_leaf_metric(rival) != GP_SQUARED_SINE ||
                  gp_leaf_input(rival, 0) != gp_leaf_input(leaf, 0) || fabs(taken / period - 1) > 0.03;
    }
    if (wanted)
        summary->periods[summary->period_count++] = period;
}

/* The peaks of the periodogram along its first few inputs, and multiples of the best, since the strongest may
 * be a harmonic. */
static void suggest_periods(struct builder *builder, size_t l) {
    enum { PEAKS = 8, MOST_INPUTS = 4, MOST_HARMONIC = 5 };
    const struct gp_kernel *leaf = builder->leaves[l];
    const struct gp_data *data = builder->data;
    struct learn_leaf *summary = &builder->space->leaves[l];
    size_t inputs = min_size(gp_leaf_width(leaf, data->d), MOST_INPUTS), count;
    for (size_t i = 0; i < inputs; i++) {
        struct gp_period peaks[PEAKS];
        struct gp_series series = {.n = gp_leaf_reads_category(leaf, i) ? 0 : data->n,
                                   .t = data->x + gp_leaf_input(leaf, i),
                                   .y = data->y,
                                   .t_stride = data->d,
                                   .y_stride = data->p};
        builder->failed |= !gp_find_periods(&series, peaks, PEAKS / inputs, &count, builder->err);
        for (size_t k = 0; k < count; k++)
            suggest_period(builder, l, peaks[k].period);
    }
    for (int harmonic = 2; summary->period_count > 0 && harmonic <= MOST_HARMONIC; harmonic++)
        suggest_period(builder, l, harmonic * summary->periods[0]);
}

/* With no start it is centred on the likeliest, under a flat prior that reaches all the others. */
static void add_period(struct builder *builder, size_t l, struct region region) {
    const struct gp_kernel *leaf = builder->leaves[l];
    const struct gp_declaration *declared = gp_kernel_kinds[leaf->type].shape_declaration;
    struct learn_leaf *summary = &builder->space->leaves[l];
    struct gp_prior prior = declared->prior;
    double period = leaf->shape.fixed ? leaf->shape.value : leaf->shape.start;
    if (!leaf->shape.fixed)
        suggest_periods(builder, l);
    if (period == 0) {
        period = summary->period_count ? summary->periods[0] : region.diameter > 0 ? region.diameter / 2 : 1;
        period = fmin(fmax(period, leaf->shape.min), leaf->shape.max > 0 ? leaf->shape.max : INFINITY);
        prior.below = prior.above = FLAT;
        for (size_t i = 0; i < summary->period_count; i++) {
            prior.low = fmin(prior.low, summary->periods[i] / period / 2);
            prior.high = fmax(prior.high, summary->periods[i] / period * 2);
        }
    }
    builder->periods[l] = period;
    summary->cycles = fmin(fmax(region.diameter / period, 1), 1e9);
    add(builder, &leaf->shape, declared, l, period, prior);
}

static void add_leaf(struct builder *builder, size_t l) {
    const struct gp_kernel *leaf = builder->leaves[l];
    const struct gp_kernel_kind *kind = &gp_kernel_kinds[leaf->type];
    struct learn_leaf *summary = &builder->space->leaves[l];
    struct region region = region_of(builder, leaf, builder->whole_ranges);
    summary->dimensions = region.dimensions;
    summary->rotated = leaf->rotated;
    add(builder, &leaf->variance, kind->variance, l, builder->variances[l],
        prior_of(kind->variance, summary));
    add_scales(builder, l, region);
    const struct gp_declaration *shape = kind->shape_declaration;
    if (shape && shape->role == GP_ROLE_PERIOD) {
        add_period(builder, l, region);
    } else if (shape) {
        add(builder, &leaf->shape, shape, l, shape->centre, prior_of(shape, summary));
    }
    summary->first_angle = builder->space->count;
    for (size_t i = 0; i < leaf->angle_count; i++)
        add(builder, &leaf->angles[i], kind->angle, l, kind->angle->centre, kind->angle->prior);
    summary->angles = builder->space->count - summary->first_angle;
}

/* With a known mean that is far off, a noise may have to be as large as the signal. */
static void add_likelihood(struct builder *builder) {
    const struct gp_likelihood_kind *kind = gp_likelihood_kinds[builder->spec->likelihood];
    struct learn_spread spread = builder->space->spread;
    for (size_t i = 0; i < kind->parameter_count; i++) {
        const struct gp_declaration *declared = kind->parameters[i];
        struct gp_prior prior = declared->prior;
        bool noise = declared->role == GP_ROLE_NOISE;
        prior.high *= noise ? spread.signal / spread.noise : 1;
        add(builder, gp_spec_parameter(builder->spec, builder->space->value_count), declared, 0,
            declared->centre * (noise ? spread.noise : 1), prior);
    }
}

/* The most noise that the least noisy row can have. */
static double noise_ceiling(const struct gp_spec *spec, const struct gp_data *data) {
    if (data->noise)
        return learn_measure_column(data->noise, data->n, 1).low;
    return spec->noise.fixed ? spec->noise.value : spec->noise.max > 0 ? spec->noise.max : INFINITY;
}

static void set_spread(struct learn_space *space, const struct gp_spec *spec, const struct gp_data *data,
                       struct learn_spread spread) {
    space->explained = !(spread.signal > 0);
    if (space->explained)
        spread.signal = learn_fallback_spread(spec, data);
    if (!(spread.noise > 0))
        spread.noise = spread.signal;
    space->spread = gp_spec_learns_outputs(spec, data) ? (struct learn_spread){1, 1} : spread;
    bool noiseless = noise_ceiling(spec, data) < 1e-14 * space->spread.noise;
    space->find_jitter = spec->noise.fixed || noiseless;
    space->jitter = noiseless ? STEADY_JITTER * space->spread.noise : 0;
}

bool learn_space_build(struct learn_space *space, const struct gp_spec *spec, const struct gp_data *data,
                       struct learn_spread spread, bool whole_ranges, struct error *err) {
    size_t count = gp_spec_parameter_count(spec);
    *space =
        (struct learn_space){.axes = calloc(count, sizeof *space->axes), .values = new_doubles(3 * count)};
    struct learn_column *columns = learn_measure_inputs(data, spec->bounds);
    bool ok = (space->axes && space->values && columns) || fail_memory(err);
    if (ok) {
        struct builder builder = {.space = space,
                                  .spec = spec,
                                  .data = data,
                                  .columns = columns,
                                  .whole_ranges = whole_ranges,
                                  .err = err};
        set_spread(space, spec, data, spread);
        space->leaf_count = gp_kernel_leaves(&spec->kernel, builder.leaves);
        share_out(&builder, &spec->kernel, space->spread.signal, (struct place){0});
        for (size_t l = 0; l < space->leaf_count; l++)
            add_leaf(&builder, l);
        add_likelihood(&builder);
        ok = !builder.failed;
        space->low = space->values + count;
        space->high = space->low + count;
        for (size_t a = 0; a < space->count; a++) {
            space->low[a] = space->axes[a].low;
            space->high[a] = space->axes[a].high;
        }
    }
    free(columns);
    return ok;
}

bool learn_space_open(struct learn_space *space, const struct gp_spec *spec, const struct gp_data *data,
                      struct error *err) {
    struct learn_spread spread = learn_measure_spread(spec, data);
    *space = (struct learn_space){0};
    return learn_measure_about_trend(&spread, spec, data, NULL, err) &&
           learn_space_build(space, spec, data, spread, false, err);
}

void learn_space_clear(struct learn_space *space) {
    free(space->axes);
    free(space->values);
    *space = (struct learn_space){0};
}

void learn_space_values(const struct learn_space *space, const double *u, double *values) {
    for (size_t i = 0; i < space->value_count; i++)
        values[i] = space->values[i];
    for (size_t a = 0; a < space->count; a++)
        values[space->axes[a].index] = exp(log(space->axes[a].centre) + u[a]);
}

double learn_cycles(const struct learn_space *space, size_t a, double u) {
    return fmax(space->leaves[space->axes[a].leaf].cycles * exp(-u), 1);
}

bool learn_space_all_started(const struct learn_space *space) {
    for (size_t a = 0; a < space->count; a++) {
        if (!space->axes[a].started)
            return false;
    }
    return true;
}
