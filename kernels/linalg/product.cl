// C = A B' or C -= A B' on a rectangle of tiles, over the tile columns in `depth` that both A and B have.
// Tasks go down bands of columns, so that the groups that run together read few different rows of A and B.

// The row and column of a task's tile.
INLINE int2 tile_of_task(int task, struct range rows, struct range columns, int band) {
    int in_band = band * length_of(rows), place = task % in_band;
    int left = columns.from + task / in_band * band, width = min(band, columns.to - left);
    return (int2)(rows.from + place / width, left + place % width);
}

// The launch starts after `skipped` tasks. src/linalg/tiling.h lists the modes.
KERNEL(GROUP)
product(TASK_ARGUMENTS, int skipped, __global double *c, int4 c_shape, __global double *a, int4 a_shape,
        __global double *below, __global const double *b, int4 b_shape, int2 rows, int2 columns, int2 depths,
        int band, int mode) {
    WORKSPACE(work);
    __local int shared;
    c_shape = with_constant_edge(c_shape), a_shape = with_constant_edge(a_shape),
    b_shape = with_constant_edge(b_shape);
    struct range depth = as_range(depths);
    double sign = mode == PRODUCT_SET ? 1 : -1;
    piece_t sum[PIECES];
    EACH_TASK (task, &shared) {
        int2 at = tile_of_task(skipped + task, as_range(rows), as_range(columns), band);
        int row = at.x, column = at.y;
        if (has_block(c_shape, row, column)) {
            __global double *tile = row_of(c, below, c_shape, row) + (long)column * TILE;
            int first = max(depth.from, max(first_block(a_shape, row), first_block(b_shape, column)));
            int end = min(depth.to, min(end_block(a_shape, row), end_block(b_shape, column)));
            if (mode == PRODUCT_SET ||
                (mode == PRODUCT_SUBTRACT_OR_START && KIND(c_shape) == UPPER && row >= depth.from))
                tile_set(sum, 0);
            else
                tile_load(sum, tile, sign);
            tile_gemm(&work, sum, row_of(a, below, a_shape, row) + (long)first * TILE,
                      b + block_offset(b_shape, column, first), end - first, rows_in(a_shape, row),
                      KIND(c_shape) == LOWER && row == column ? LOWER_RESULT : WHOLE);
            tile_store(tile, sum, sign);
        }
    }
}
