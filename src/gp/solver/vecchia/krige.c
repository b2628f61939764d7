/* Predictions from sets of sites: the host's side of kernels/gp/solver/vecchia/krige.cl. */
#include "cl/workers.h"
#include "gp/solver/vecchia/state.h"

#include <stdlib.h>

/* Points are visited in the order of their cells, so their memory is fetched this many ahead. */
enum { BATCH_NUMBERS = 1 << 19, NO_POINT = -1, AHEAD = 24 };

/* A set for predictions is denser than any of the fit's, so without noise it may be singular to rounding
 * where they were not. Its diagonal is then raised by the least of these shares that works. */
static const double BOOSTS[] = {0, 1e-14, 1e-13, 1e-12, 1e-10, 1e-8, 1e-6};

struct batch {
    const struct vecchia *vecchia;
    const struct gp_kriging *kriging;
    const struct vecchia_cells *cells;
    const struct vecchia_rows *sites;
    struct dev_program *program;
    size_t features, width;
    bool variance;
    size_t gradient_sides, answer_columns;

    size_t room, set_capacity;
    int32_t *done;
    struct dev_buffer *sets, *spaces, *device_done;

    size_t capacity, count; /* of rows of points, padding included */
    size_t groups, scratch_columns;
    double point_flops;
    int64_t *numbers; /* each row's point, or NO_POINT */
    int32_t *owners;
    double *points, *answers, *by_feature;
    struct dev_buffer *device_points, *device_owners, *device_answers, *scratch;
};

static bool begin_batch(struct batch *batch, struct dev_run *run) {
    const struct vecchia *vecchia = batch->vecchia;
    const struct vecchia_cells *cells = batch->cells;
    size_t size = cells->size, rank = batch->sites->rank;
    size_t crew = vecchia->context.team * vecchia->context.lanes / VECCHIA_STRIP;
    /* As the kernel `krige` lays it out. */
    batch->scratch_columns =
        3 * round_up(size, VECCHIA_STRIP) + crew * max_size(batch->features, batch->width + 1) + 4 * rank;
    size_t scratch = VECCHIA_STRIP * batch->scratch_columns;
    batch->room = vecchia_set_room(&vecchia->context, size, batch->width, rank);
    batch->set_capacity = vecchia_groups(run->device, batch->room, cells->count);
    batch->point_flops = vecchia_set_flops(run->device, batch->features * (1 + batch->gradient_sides),
                                           size + rank, batch->width) *
                         6 / (double)(size + rank);
    size_t wanted = cells->starts[cells->count] + (VECCHIA_STRIP - 1) * cells->count;
    size_t allowed = min_size(BATCH_NUMBERS / (batch->features + batch->answer_columns),
                              (size_t)(dev_step_flops(run->device) / batch->point_flops));
    batch->capacity = round_up(min_size(wanted, allowed + 1), VECCHIA_STRIP);
    batch->groups = vecchia_groups(run->device, scratch, batch->capacity / VECCHIA_STRIP);

    batch->done = calloc(batch->set_capacity, sizeof *batch->done);
    batch->numbers = calloc(batch->capacity, sizeof *batch->numbers);
    batch->owners = calloc(batch->capacity / VECCHIA_STRIP, sizeof *batch->owners);
    batch->points = new_doubles(batch->capacity * batch->features);
    batch->answers = new_doubles(batch->capacity * batch->answer_columns);
    batch->by_feature = new_doubles(batch->features);
    if (!batch->done || !batch->numbers || !batch->owners || !batch->points || !batch->answers ||
        !batch->by_feature)
        return fail_memory(&run->error);
    batch->sets = dev_alloc(run, batch->set_capacity * (VECCHIA_SET_HEAD + size) * sizeof *cells->sets);
    batch->spaces = dev_alloc(run, batch->set_capacity * batch->room * sizeof(double));
    batch->device_done = dev_alloc(run, batch->set_capacity * sizeof *batch->done);
    batch->device_points = dev_alloc(run, batch->capacity * batch->features * sizeof(double));
    batch->device_owners = dev_alloc(run, batch->capacity / VECCHIA_STRIP * sizeof *batch->owners);
    batch->device_answers = dev_alloc(run, batch->capacity * batch->answer_columns * sizeof(double));
    batch->scratch = dev_alloc(run, batch->groups * scratch * sizeof(double));
    return dev_ok(run);
}

static void end_batch(struct batch *batch) {
    void *arrays[] = {batch->done,   batch->numbers, batch->owners,
                      batch->points, batch->answers, batch->by_feature};
    struct dev_buffer *buffers[] = {batch->sets,         batch->spaces,        batch->device_done,
                                    batch->scratch,      batch->device_points, batch->device_answers,
                                    batch->device_owners};
    for (size_t i = 0; i < COUNT_OF(arrays); i++)
        free(arrays[i]);
    for (size_t i = 0; i < COUNT_OF(buffers); i++)
        dev_free(buffers[i]);
}

static bool factor_sets(const struct batch *batch, struct dev_run *run, size_t first, size_t count) {
    const struct vecchia *vecchia = batch->vecchia;
    size_t size = batch->cells->size, ints = VECCHIA_SET_HEAD + size;
    dev_write(run, batch->sets, 0, batch->cells->sets + first * ints, count * ints * sizeof(int32_t));
    dev_fill(run, batch->device_done, 0, 0, count * sizeof *batch->done);
    for (size_t attempt = 0; attempt < COUNT_OF(BOOSTS); attempt++) {
        dev_launch(run, batch->program, "factor_sets", count, VECCHIA_SYSTEM(&vecchia->context, batch->sites),
                   DEV_BUFFER(batch->sets), DEV_INT(size), DEV_DOUBLE(BOOSTS[attempt]),
                   DEV_BUFFER(batch->spaces), DEV_LONG(batch->room), DEV_BUFFER(batch->device_done));
        if (!dev_read(run, batch->done, batch->device_done, 0, count * sizeof *batch->done) ||
            !dev_account(run, (double)count * vecchia_set_flops(run->device, batch->features, size,
                                                                batch->width + batch->sites->rank)))
            return false;
        size_t done = 0;
        while (done < count && batch->done[done])
            done++;
        if (done == count)
            return true;
    }
    return fail(
        &run->error, ERROR_UNCOMPUTABLE, "not_positive_definite", "x",
        "the covariance of a point's neighbours is not positive definite; fit with some noise_variance");
}

static void take_answer(const struct batch *batch, size_t point, const double *answer) {
    const struct gp_kriging *kriging = batch->kriging;
    const struct gp_covariance *covariance = batch->vecchia->system->covariance;
    size_t width = batch->width, d = covariance->d;
    for (size_t w = 0; w < width; w++)
        kriging->weighted[point * width + w] = answer[VECCHIA_STRIP * w];
    if (kriging->variance)
        kriging->variance[point] = answer[VECCHIA_STRIP * width];
    for (size_t side = kriging->weighted_gradient ? 0 : width; side < batch->gradient_sides; side++) {
        for (size_t f = 0; f < batch->features; f++)
            batch->by_feature[f] = answer[VECCHIA_STRIP * (width + 1 + side * batch->features + f)];
        double *by_input = side < width ? kriging->weighted_gradient + point * d * width + side
                                        : kriging->variance_gradient + point * d;
        gp_covariance_fold_features(covariance, kriging->x + point * d, batch->by_feature, by_input,
                                    side < width ? width : 1);
    }
}

static void answer_points(struct batch *batch, struct dev_run *run) {
    size_t count = batch->count;
    batch->count = 0;
    if (count == 0)
        return;
    dev_write(run, batch->device_points, 0, batch->points, count * batch->features * sizeof(double));
    dev_write(run, batch->device_owners, 0, batch->owners, count / VECCHIA_STRIP * sizeof *batch->owners);
    dev_launch(run, batch->program, "krige", batch->groups,
               VECCHIA_SYSTEM(&batch->vecchia->context, batch->sites),
               DEV_BUFFER(batch->vecchia->sites->summary), DEV_BUFFER(batch->sets),
               DEV_INT(batch->cells->size), DEV_BUFFER(batch->spaces), DEV_LONG(batch->room),
               DEV_BUFFER(batch->device_points), DEV_BUFFER(batch->device_owners), DEV_INT(count),
               DEV_INT(batch->variance), DEV_INT(batch->gradient_sides), DEV_BUFFER(batch->scratch),
               DEV_INT(batch->scratch_columns), DEV_BUFFER(batch->device_answers));
    if (!dev_read(run, batch->answers, batch->device_answers, 0,
                  count * batch->answer_columns * sizeof(double)))
        return;
    for (size_t i = 0; i < count; i++) {
        size_t coming = (size_t)batch->numbers[min_size(i + AHEAD, count - 1)];
        if (coming < batch->kriging->m) {
            __builtin_prefetch(batch->kriging->weighted + coming * batch->width);
            if (batch->kriging->variance)
                __builtin_prefetch(batch->kriging->variance + coming);
        }
        if (batch->numbers[i] != NO_POINT)
            take_answer(batch, (size_t)batch->numbers[i],
                        batch->answers + vecchia_row_offset(i, batch->answer_columns));
    }
    dev_account(run, (double)count * batch->point_flops);
    dev_account_seconds(run, 5e-8 * (double)count);
}

/* Pads the cell's points to whole strips with copies of the last. */
static void add_points(struct batch *batch, struct dev_run *run, size_t cell, size_t owner) {
    const struct gp_covariance *covariance = batch->vecchia->system->covariance;
    const uint64_t *points = batch->cells->points + batch->cells->starts[cell];
    size_t count = batch->cells->starts[cell + 1] - batch->cells->starts[cell];
    size_t left = batch->cells->starts[batch->cells->count] - batch->cells->starts[cell];
    for (size_t i = 0; i < round_up(count, VECCHIA_STRIP) && dev_ok(run); i++) {
        size_t point = (uint32_t)points[min_size(i, count - 1)], row = batch->count++;
        __builtin_prefetch(batch->kriging->x +
                           (uint32_t)points[min_size(i + AHEAD, left - 1)] * covariance->d);
        batch->numbers[row] = i < count ? (int64_t)point : NO_POINT;
        batch->owners[row / VECCHIA_STRIP] = (int32_t)owner;
        gp_covariance_features(covariance, batch->kriging->x + point * covariance->d,
                               batch->points + vecchia_row_offset(row, batch->features), VECCHIA_STRIP);
        if (batch->count == batch->capacity)
            answer_points(batch, run);
    }
}

bool vecchia_krige_cells(const struct vecchia *vecchia, struct dev_run *run, const struct gp_kriging *kriging,
                         const struct vecchia_cells *cells) {
    if (cells->count == 0)
        return dev_ok(run);
    size_t features = vecchia->system->covariance->features, width = vecchia->system->width;
    size_t gradient_sides = kriging->variance_gradient ? width + 1 : kriging->weighted_gradient ? width : 0;
    struct batch batch = {.vecchia = vecchia,
                          .kriging = kriging,
                          .cells = cells,
                          .sites = &vecchia->sites->rows,
                          .program = vecchia->context.programs[vecchia_krige_program(vecchia)],
                          .features = features,
                          .width = width,
                          .variance = kriging->variance || kriging->variance_gradient,
                          .gradient_sides = gradient_sides,
                          .answer_columns = width + 1 + gradient_sides * features};
    bool ok = begin_batch(&batch, run);
    for (size_t first = 0; ok && first < cells->count; first += batch.set_capacity) {
        size_t count = min_size(batch.set_capacity, cells->count - first);
        ok = factor_sets(&batch, run, first, count);
        for (size_t i = 0; ok && i < count; i++)
            add_points(&batch, run, first + i, i);
        answer_points(&batch, run);
    }
    end_batch(&batch);
    return dev_ok(run);
}
