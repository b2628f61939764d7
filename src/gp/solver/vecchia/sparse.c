#include "gp/solver/vecchia/sparse.h"

/* What a multiply-add costs here in flops of a matrix product, and the seconds that a GPU takes for a set
 * when it goes through them in turn. */
enum { SPARSE_FLOPS = 8 };
static const double TURN_SECONDS = 3e-6;

/* The arguments that start the kernels which multiply. */
#define PATTERN(pattern, first, end)                                                                         \
    DEV_BUFFER((pattern)->sets), DEV_INT(first), DEV_INT(end), DEV_INT((pattern)->size),                     \
        DEV_INT(vecchia_height(pattern))

struct dev_buffer *vecchia_sparse_factor(const struct vecchia_context *context, struct dev_run *run,
                                         const struct vecchia_pattern *pattern,
                                         const struct vecchia_rows *rows, double boost,
                                         double *log_determinant) {
    size_t height = vecchia_height(pattern), count = pattern->count;
    size_t room = vecchia_set_room(context, pattern->size, height, rows->rank);
    size_t groups = vecchia_groups(run->device, room, count);
    double flops =
        vecchia_set_flops(run->device, context->covariance->features, pattern->size, height + rows->rank);
    struct dev_buffer *blocks = dev_alloc(run, count * vecchia_block_bytes(pattern));
    struct dev_buffer *spaces = dev_alloc(run, groups * room * sizeof(double));
    struct dev_buffer *logs = dev_alloc(run, count * sizeof(double));
    for (size_t first = 0, end; first < count && dev_ok(run); first = end) {
        end = min_size(count, first + vecchia_step(run->device, flops, groups));
        dev_launch(run, context->programs[VECCHIA_STORED], "coefficients", groups,
                   VECCHIA_SYSTEM(context, rows), DEV_BUFFER(pattern->sets), DEV_BUFFER(pattern->weights),
                   DEV_INT(first), DEV_INT(end), DEV_INT(pattern->size), DEV_INT(height), DEV_DOUBLE(boost),
                   DEV_BUFFER(spaces), DEV_LONG(room), DEV_BUFFER(blocks), DEV_BUFFER(logs));
        dev_account(run, (double)(end - first) * flops);
    }
    *log_determinant = 0;
    vecchia_add_totals(run, logs, count, 1, log_determinant);
    dev_free(spaces);
    dev_free(logs);
    return blocks;
}

struct dev_buffer *vecchia_sparse_adjoints(const struct vecchia_context *context, struct dev_run *run,
                                           const struct vecchia_pattern *pattern,
                                           const struct vecchia_rows *rows, struct vecchia_array mixed,
                                           double determinant_weight, double *sums) {
    size_t depth = 2 * vecchia_height(pattern), count = pattern->count, slots = context->covariance->slots;
    size_t room = vecchia_set_room(context, pattern->size, depth, rows->rank) +
                  vecchia_derivative_room(context, pattern->size, depth, slots);
    size_t groups = vecchia_groups(run->device, room, count);
    double flops =
        2 * vecchia_set_flops(run->device, context->covariance->features, pattern->size, depth + rows->span);
    struct dev_buffer *blocks = dev_alloc(run, count * vecchia_block_bytes(pattern));
    struct dev_buffer *spaces = dev_alloc(run, groups * room * sizeof(double));
    struct dev_buffer *totals = vecchia_zeros(run, groups * (slots + 1));
    for (size_t first = 0, end; first < count && dev_ok(run); first = end) {
        end = min_size(count, first + vecchia_step(run->device, flops, groups));
        dev_launch(run, context->programs[VECCHIA_STORED], "adjoints", groups, VECCHIA_SYSTEM(context, rows),
                   DEV_BUFFER(pattern->sets), DEV_BUFFER(pattern->weights), DEV_INT(first), DEV_INT(end),
                   DEV_INT(pattern->size), DEV_INT(depth / 2), DEV_BUFFER(mixed.buffer),
                   DEV_DOUBLE(determinant_weight), DEV_INT(slots), DEV_BUFFER(spaces), DEV_LONG(room),
                   DEV_BUFFER(blocks), DEV_BUFFER(totals));
        dev_account(run, (double)(end - first) * flops);
    }
    vecchia_add_totals(run, totals, groups, slots + 1, sums);
    dev_free(spaces);
    dev_free(totals);
    return blocks;
}

static double product_flops(const struct dev_device *device, const struct vecchia_pattern *pattern,
                            size_t span, bool in_turn) {
    const struct dev_info *info = dev_describe(device);
    return SPARSE_FLOPS * (double)(pattern->size * vecchia_height(pattern) * span) +
           (in_turn && info->is_gpu ? TURN_SECONDS * info->flops : 0);
}

void vecchia_sparse_add(const struct vecchia_context *context, struct dev_run *run,
                        const struct vecchia_pattern *pattern, const struct dev_buffer *blocks,
                        bool transposed, struct vecchia_array from, struct vecchia_array to) {
    const struct dev_info *info = dev_describe(run->device);
    struct dev_program *program = context->programs[VECCHIA_STORED];
    size_t groups = vecchia_groups(run->device, 1, pattern->count);
    size_t slice = round_up(divide_up(from.span, info->units), VECCHIA_STRIP);
    double flops = product_flops(run->device, pattern, from.span, transposed);
    for (size_t first = 0, end; first < pattern->count && dev_ok(run); first = end) {
        end = min_size(pattern->count, first + vecchia_step(run->device, flops, groups));
        if (transposed)
            dev_launch(run, program, "sparse_transposed_times", divide_up(from.span, slice),
                       PATTERN(pattern, first, end), DEV_BUFFER(blocks), DEV_BUFFER(from.buffer),
                       DEV_INT(from.span), DEV_INT(slice), DEV_BUFFER(to.buffer));
        else
            dev_launch(run, program, "sparse_times", groups, PATTERN(pattern, first, end), DEV_BUFFER(blocks),
                       DEV_BUFFER(from.buffer), DEV_INT(from.span), DEV_BUFFER(to.buffer));
        dev_account(run, (double)(end - first) * flops);
    }
}

struct vecchia_array vecchia_sparse_times(const struct vecchia_context *context, struct dev_run *run,
                                          const struct vecchia_pattern *pattern,
                                          const struct dev_buffer *blocks, struct vecchia_array from) {
    struct vecchia_array to = vecchia_array_new(run, pattern->count * vecchia_height(pattern), from.span);
    to.columns = from.columns;
    vecchia_sparse_add(context, run, pattern, blocks, false, from, to);
    return to;
}

bool vecchia_sparse_diagonal(const struct vecchia_context *context, struct dev_run *run,
                             const struct vecchia_pattern *pattern, const struct dev_buffer *blocks, size_t n,
                             double *diagonal) {
    struct dev_buffer *sums = vecchia_zeros(run, n);
    double flops = product_flops(run->device, pattern, VECCHIA_STRIP, true);
    for (size_t first = 0, end; first < pattern->count && dev_ok(run); first = end) {
        end = min_size(pattern->count, first + vecchia_step(run->device, flops, 1));
        dev_launch(run, context->programs[VECCHIA_STORED], "sparse_diagonal", 1, PATTERN(pattern, first, end),
                   DEV_BUFFER(blocks), DEV_BUFFER(sums));
        dev_account(run, (double)(end - first) * flops);
    }
    dev_read(run, diagonal, sums, 0, n * sizeof *diagonal);
    dev_free(sums);
    return dev_ok(run);
}
