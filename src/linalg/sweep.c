/* Factoring, solving and inverting are one algorithm, X <- X L^-T, with X being L itself, full or the
 * identity. It goes through panels of columns: `sweep` finishes a panel, left-looking, and `product`
 * subtracts it from all that lies to its right. On the tensor path tiles wait for one another inside a
 * launch; the other paths launch a wave of independent tiles for each column. */
#include "linalg/blocked.h"

/* The rows, from `first` on, that have a tile in any of `columns`. */
static struct range rows_with(const struct dev_matrix *matrix, struct range columns, size_t first) {
    return (struct range){max_size(first, matrix->shape == DEV_LOWER ? columns.from : 0),
                          matrix->shape == DEV_UPPER ? columns.to : tiles_down(matrix)};
}

/* How many tasks of `flops` each make a step: a whole number for each work-group. */
static size_t tasks_in_step(const struct dev_run *run, const struct dev_tiling *tiling, double flops) {
    return round_up((size_t)(dev_step_flops(run->device) / flops) + 1, resident_groups(run, tiling));
}

struct sweep {
    const struct dev_factor *factor;
    struct dev_matrix *x;
    const struct dev_buffer *below; /* the rows that a lower x has after its triangle, or NULL */
    size_t first_row;               /* those above are finished */
    struct range panel;
};

static double column_flops(const struct sweep *s, size_t column) {
    size_t rows = length_of(rows_with(s->x, (struct range){column, column + 1}, s->first_row));
    return (double)(rows * (column - s->panel.from + 1)) * tile_flops(s->x->tiling);
}

/* With `look_ahead`, the group that finishes the tile left of a diagonal tile goes on to factor that one. */
static void launch_sweep(struct dev_run *run, const struct sweep *s, struct range rows, struct range columns,
                         bool look_ahead) {
    if (!dev_begin_launch(run))
        return;
    const struct dev_factor *factor = s->factor;
    struct task_counters *counters = &linalg_of(run->device)->counters;
    uint64_t epoch = counters->epoch;
    counters->epoch += tiles_across(s->x);
    LAUNCH_TASKS(run, s->x->tiling, "sweep", s->x->tiling->groups, length_of(rows) * length_of(columns),
                 DEV_LONG(epoch), DEV_MATRIX(s->x), DEV_BUFFER(s->below), DEV_MATRIX(&factor->lower),
                 DEV_BUFFER(factor->inverses), DEV_BUFFER(factor->pivots), range_argument(rows),
                 range_argument(columns), DEV_INT(s->panel.from), DEV_INT(factor->refine),
                 DEV_INT(look_ahead));
    dev_end_launch(run);
}

/* Each launch takes as many columns as make a step. */
static void sweep_with_waits(struct dev_run *run, const struct sweep *s) {
    for (struct range columns = {s->panel.from, s->panel.from}; columns.to < s->panel.to;
         columns.from = columns.to) {
        double flops = 0;
        while (columns.to < s->panel.to && flops < dev_step_flops(run->device))
            flops += column_flops(s, columns.to++);
        launch_sweep(run, s, rows_with(s->x, columns, s->first_row), columns, false);
        dev_account(run, flops);
    }
}

/* Each launch takes tiles of one column. After the panel's first, diagonal tiles are factored by look-ahead.
 */
static void sweep_in_waves(struct dev_run *run, const struct sweep *s) {
    bool factoring = s->x->shape == DEV_LOWER;
    for (size_t column = s->panel.from; column < s->panel.to; column++) {
        struct range columns = {column, column + 1}, rows = rows_with(s->x, columns, s->first_row);
        if (factoring && rows.from == column) {
            if (column == s->panel.from)
                launch_sweep(run, s, columns, columns, false);
            rows.from++;
        }
        double flops = (double)(column - s->panel.from + 1) * tile_flops(s->x->tiling);
        for (size_t step = tasks_in_step(run, s->x->tiling, flops); rows.from < rows.to; rows.from += step) {
            struct range some = {rows.from, min_size(rows.from + step, rows.to)};
            launch_sweep(run, s, some, columns, factoring && columns.to < s->panel.to);
            dev_account(run, flops * (double)length_of(some));
        }
    }
}

/* Subtracts the finished `columns` from those after them, up to `end`. */
static void subtract_columns(struct dev_run *run, const struct sweep *s, struct range columns, size_t end) {
    struct range rest = {columns.to, min_size(end, tiles_across(s->x))};
    struct range rows = rows_with(s->x, s->x->shape == DEV_UPPER ? columns : rest, s->first_row);
    run_product(run, &(struct product){.c = s->x,
                                       .a = s->x,
                                       .b = &s->factor->lower,
                                       .rows = rows,
                                       .columns = rest,
                                       .depth = columns,
                                       .mode = PRODUCT_SUBTRACT_OR_START,
                                       .below = s->below});
}

/* Goes through the panels after that of `s`. Deep products are the efficient ones, so panels pair up as in a
 * binary tree: each left half is subtracted from its right half, and the widest from all the rest. */
static void sweep_panels(struct dev_run *run, struct sweep s) {
    const struct dev_tiling *tiling = s.x->tiling;
    for (size_t count = 1, tiles = tiles_across(s.x); s.panel.to < tiles && dev_ok(run); count++) {
        s.panel = (struct range){s.panel.to, min_size(s.panel.to + tiling->panel, tiles)};
        (tasks_can_wait(run) ? sweep_with_waits : sweep_in_waves)(run, &s);
        size_t paired = count & -count; /* the largest power of 2 that divides it */
        size_t width = min_size(paired * tiling->panel, tiling->max_depth), end = s.panel.to;
        if (end < tiles)
            subtract_columns(run, &s, (struct range){end - width, end},
                             width < tiling->max_depth ? end + width : tiles);
    }
}

static void move_rows(struct dev_run *run, const struct dev_matrix *strips, const struct sweep *s,
                      size_t first, bool to_tiles) {
    size_t blocks = dev_matrix_blocks(strips);
    dev_launch(run, linalg_of(run->device)->elementwise, "move_rows", dev_groups_for(run->device, blocks),
               DEV_MATRIX(strips), DEV_LONG(blocks), DEV_MATRIX(s->x), DEV_BUFFER(s->below), DEV_INT(first),
               DEV_INT(to_tiles));
}

/* A few new rows would make one tile a column, each waiting for the one before. As strips they take no longer
 * than a variance, and leave only the corner to be swept. */
static void sweep_to_corner(struct dev_run *run, struct sweep *s, size_t first, size_t count) {
    const struct dev_tiling *tiling = s->x->tiling;
    size_t kept = s->first_row * tiling->edge;
    struct dev_matrix rows = dev_matrix_new(run, tiling, DEV_STRIPS, count, kept);
    move_rows(run, &rows, s, first, false);
    solve_strips(run, s->factor, &rows, tasks_can_wait(run) ? SOLVE_IN_ORDER : SOLVE_FORWARD);
    move_rows(run, &rows, s, first, true);
    dev_matrix_free(&rows);
    s->panel.to = s->first_row;
    size_t squares =
        divide_up(s->x->rows - kept, TENSOR_SQUARE) * divide_up(s->x->columns - kept, TENSOR_SQUARE);
    if (tasks_can_wait(run))
        dev_launch(run, tiling->program, "subtract_from_corner", squares, DEV_MATRIX(s->x),
                   DEV_BUFFER(s->below), DEV_INT(s->first_row));
    else
        subtract_columns(run, s, s->panel, SIZE_MAX);
}

void dev_cholesky(struct dev_run *run, struct dev_factor *factor) {
    sweep_panels(run, (struct sweep){.factor = factor, .x = &factor->lower});
}

/* On a GPU the right-hand sides go through the sweep as extra rows of the matrix, which spares them a second
 * pass along the diagonal. */
struct dev_matrix dev_cholesky_solve(struct dev_run *run, struct dev_factor *factor, size_t finished,
                                     const double *sides, size_t width) {
    struct dev_matrix x = factor->lower;
    size_t n = x.rows, extra_rows = dev_describe(run->device)->path == DEV_PATH_CPU ? 0 : width;
    struct dev_matrix solved = dev_matrix_new(run, x.tiling, DEV_STRIPS, width, n), below = {0};
    if (extra_rows) {
        below = dev_matrix_new(run, x.tiling, DEV_FULL, width, n);
        x.rows = round_up(n, x.tiling->edge) + width;
    }
    dev_import(run, extra_rows ? &below : &solved, sides, true);
    struct sweep s = {
        .factor = factor, .x = &x, .below = below.buffer, .first_row = finished / x.tiling->edge};
    if (s.first_row && dev_shape_for(x.tiling, n - finished) == DEV_STRIPS)
        sweep_to_corner(run, &s, finished, n - finished + extra_rows);
    sweep_panels(run, s);
    if (extra_rows)
        move_rows(run, &solved, &s, n, false);
    else
        dev_solve(run, factor, &solved);
    dev_matrix_free(&below);
    return solved;
}

void dev_solve(struct dev_run *run, const struct dev_factor *factor, struct dev_matrix *x) {
    if (x->shape == DEV_STRIPS)
        solve_strips(run, factor, x, SOLVE_FORWARD);
    else
        sweep_panels(run, (struct sweep){.factor = factor, .x = x});
}

struct dev_matrix dev_invert(struct dev_run *run, const struct dev_factor *factor) {
    const struct dev_matrix *lower = &factor->lower;
    struct dev_matrix upper = dev_matrix_new(run, lower->tiling, DEV_UPPER, lower->rows, lower->columns);
    sweep_panels(run, (struct sweep){.factor = factor, .x = &upper});
    return upper;
}
