#include "gp/learn/space.h"

#include "base/util.h"

#include <math.h>
#include <stdlib.h>

/* A length scale so long that its input has no effect, wherever a prediction is asked for. */
static const double IGNORED = 1e100;
/* Centres stay where their bounds are still valid parameters. */
static const double SMALLEST_CENTRE = 1e-185, LARGEST_CENTRE = 1e190;

struct builder {
    struct learn_space *space;
    const struct gp_spec *spec;
    const struct gp_data *data;
    const struct learn_column *columns;
    const struct gp_kernel *leaves[GP_MAX_LEAVES];
    double variances[GP_MAX_LEAVES]; /* the centre of each leaf's variance */
};

/* Bounds as multiples of the centre, and the prior's standard deviations. */
struct shape {
    double low, high, below, above;
};

static const struct shape LONE_VARIANCE = {1e-4, 1e4, 1, 3}, TERM_VARIANCE = {1e-8, 1e4, 4, 3},
                          LONE_SCALE = {1e-7, 4e3, 1, 1}, TERM_SCALE = {1e-7, 4e3, 2.5, 2.5},
                          PHASE_SCALE = {1e-2, 1e3, 1, 1}, ALPHA = {1e-3, 1e4, 1.5, 1.5},
                          PERIOD = {0.1, 10, 0.5, 0.5}, NOISE = {1e-8 / 0.02, 10 / 0.02, 3, 3};

double learn_axis_clamp(const struct learn_axis *axis, double u) {
    return fmin(fmax(u, axis->low), axis->high);
}

/* The user's bounds replace the default ones, which make way for whatever the user gave. */
static void steer(struct learn_axis *axis, const struct gp_parameter *parameter) {
    const double given[] = {parameter->min, parameter->start, parameter->max}, room = log(100);
    const double origin = log(axis->centre);
    for (size_t i = 0; i < COUNT_OF(given); i++) {
        if (given[i] > 0 && axis->role != LEARN_PERIOD) {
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

static void add(struct builder *builder, const struct gp_parameter *parameter, enum learn_role role,
                size_t leaf, double centre, struct shape shape) {
    struct learn_space *space = builder->space;
    size_t index = space->value_count++;
    centre = fmin(fmax(centre, SMALLEST_CENTRE), LARGEST_CENTRE);
    space->values[index] = parameter->fixed ? parameter->value : centre;
    if (parameter->fixed)
        return;
    struct learn_axis *axis = &space->axes[space->count++];
    *axis = (struct learn_axis){.role = role,
                                .index = index,
                                .leaf = leaf,
                                .centre = centre,
                                .low = log(shape.low),
                                .high = log(shape.high),
                                .below = shape.below,
                                .above = shape.above};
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

/* A leaf's typical k(x, x) at variance 1. An estimated mean absorbs a linear term's offset. */
static double magnitude(const struct builder *builder, const struct gp_kernel *leaf, bool multiplied) {
    if (leaf->type != GP_LINEAR)
        return 1;
    bool centred = !multiplied && builder->spec->mean != GP_MEAN_KNOWN;
    double sum = 0;
    for (size_t i = 0; i < gp_leaf_width(leaf, builder->data->d); i++) {
        const struct learn_column *column = &builder->columns[gp_leaf_input(leaf, i)];
        sum += column->variance + (centred ? 0 : column->mean * column->mean);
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
        place.seasonal |= product->terms[i].type == GP_PERIODIC;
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

static void add_scales(struct builder *builder, size_t l, double diameter) {
    const struct gp_kernel *leaf = builder->leaves[l];
    struct learn_space *space = builder->space;
    struct learn_leaf *summary = &space->leaves[l];
    struct shape shape = leaf->type == GP_PERIODIC ? PHASE_SCALE : summary->summed ? TERM_SCALE : LONE_SCALE;
    double root = sqrt(summary->dimensions);
    summary->first_scale = space->count;
    for (size_t i = 0; i < leaf->scale_count; i++) {
        bool own = leaf->scale_list && !leaf->geographic;
        double extent = own ? builder->columns[gp_leaf_input(leaf, i)].range * root : diameter;
        if (extent == 0 && !leaf->scales[i].fixed)
            ignore(space, &leaf->scales[i]);
        else
            add(builder, &leaf->scales[i], LEARN_SCALE, l, leaf->type == GP_PERIODIC ? root : extent / 4,
                shape);
    }
    summary->scales = space->count - summary->first_scale;
    summary->ranked &= summary->scales > 0;
}

static void add_leaf(struct builder *builder, size_t l) {
    const struct gp_kernel *leaf = builder->leaves[l];
    struct learn_leaf *summary = &builder->space->leaves[l];
    double diameter = 0;
    for (size_t i = 0; i < gp_leaf_width(leaf, builder->data->d); i++) {
        double range = builder->columns[gp_leaf_input(leaf, i)].range;
        diameter = hypot(diameter, range);
        summary->dimensions += range > 0;
    }
    summary->dimensions = fmax(summary->dimensions, 1);
    if (leaf->geographic)
        diameter = learn_measure_kilometres(leaf, builder->data, builder->columns);
    add(builder, &leaf->variance, LEARN_VARIANCE, l, builder->variances[l],
        summary->summed || leaf->type == GP_LINEAR ? TERM_VARIANCE : LONE_VARIANCE);
    add_scales(builder, l, diameter);
    if (leaf->type == GP_PERIODIC) {
        double period = leaf->shape.fixed ? leaf->shape.value : leaf->shape.start;
        summary->cycles = fmin(fmax(diameter / period, 1), 1e9);
        add(builder, &leaf->shape, LEARN_PERIOD, l, period, PERIOD);
    } else if (gp_kernel_kinds[leaf->type].shape) {
        add(builder, &leaf->shape, LEARN_ALPHA, l, 1, ALPHA);
    }
}

bool learn_space_build(struct learn_space *space, const struct gp_spec *spec, const struct gp_data *data,
                       struct learn_spread spread, struct error *err) {
    size_t count = gp_spec_parameter_count(spec);
    *space = (struct learn_space){
        .axes = calloc(count, sizeof *space->axes), .values = new_doubles(count), .spread = spread};
    struct learn_column *columns = learn_measure_inputs(data, spec->bounds);
    bool ok = (space->axes && space->values && columns) || fail_memory(err);
    if (ok) {
        struct builder builder = {.space = space, .spec = spec, .data = data, .columns = columns};
        space->leaf_count = gp_kernel_leaves(&spec->kernel, builder.leaves);
        share_out(&builder, &spec->kernel, spread.signal, (struct place){0});
        for (size_t l = 0; l < space->leaf_count; l++)
            add_leaf(&builder, l);
        struct shape noise = NOISE;
        noise.high *= spread.signal / spread.noise;
        add(&builder, &spec->noise, LEARN_NOISE, 0, 0.02 * spread.noise, noise);
    }
    free(columns);
    return ok;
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

/* A normal prior on the mean of a leaf's log length scales, and Student's t (4 degrees of freedom, scale 0.6)
 * about that mean: inputs are taken to matter alike until the data say otherwise. */
static double scales_penalty(const double *u, size_t count, double deviation, double *gradient) {
    double mean = 0;
    for (size_t j = 0; j < count; j++)
        mean += u[j] / count;
    double penalty = mean * mean / (2 * deviation * deviation), by_mean = mean / (deviation * deviation);
    for (size_t j = 0; j < count; j++) {
        double gap = u[j] - mean, slope = 5 * gap / (1.44 + gap * gap);
        penalty += 2.5 * log1p(gap * gap / 1.44);
        by_mean -= slope;
        if (gradient)
            gradient[j] += slope;
    }
    for (size_t j = 0; gradient && j < count; j++)
        gradient[j] += by_mean / count;
    return penalty;
}

double learn_space_penalty(const struct learn_space *space, const double *u, double *gradient) {
    double penalty = 0;
    for (size_t a = 0; a < space->count; a++) {
        const struct learn_axis *axis = &space->axes[a];
        const struct learn_leaf *leaf = &space->leaves[axis->leaf];
        if (axis->role != LEARN_SCALE) {
            double deviation = u[a] < 0 ? axis->below : axis->above;
            penalty += u[a] * u[a] / (2 * deviation * deviation);
            if (gradient)
                gradient[a] += u[a] / (deviation * deviation);
        } else if (a == leaf->first_scale) {
            penalty += scales_penalty(u + a, leaf->scales, axis->above, gradient ? gradient + a : NULL);
        }
    }
    return penalty;
}
