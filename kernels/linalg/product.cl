// C = A B' or C -= A B' on a rectangle of tiles, over the tile columns [from, to) that both A and B have.
// Tasks go down bands of columns, so that the groups that run together read few different rows of A and B.

// With SUBTRACT_OR_START, an upper C counts as zeros in rows that nothing was subtracted from yet.
enum { SET, SUBTRACT, SUBTRACT_OR_START };

KERNEL(GROUP)
product(TASK_ARGUMENTS, int skipped, __global double *c, int4 c_shape, __global double *a, int4 a_shape,
        __global double *below, __global const double *b, int4 b_shape, int4 area, int band, int from, int to,
        int mode) {
    WORKSPACE(work);
    __local int shared;
    c_shape = known(c_shape), a_shape = known(a_shape), b_shape = known(b_shape);
    double sign = mode == SET ? 1 : -1;
    piece_t sum[PIECES];
    EACH_TASK (task, &shared) {
        int in_band = band * (area.y - area.x), place = (skipped + task) % in_band;
        int left = area.z + (skipped + task) / in_band * band, width = min(band, area.w - left);
        int row = area.x + place / width, column = left + place % width;
        if (has_block(c_shape, row, column)) {
            __global double *tile = row_of(c, below, c_shape, row) + (long)column * TILE;
            int first = max(from, max(first_block(a_shape, row), first_block(b_shape, column)));
            int end = min(to, min(end_block(a_shape, row), end_block(b_shape, column)));
            if (mode == SET || (mode == SUBTRACT_OR_START && KIND(c_shape) == UPPER && row >= from))
                tile_set(sum, 0);
            else
                tile_load(sum, tile, sign);
            tile_multiply(&work, sum, row_of(a, below, a_shape, row) + (long)first * TILE,
                          b + block_offset(b_shape, column, first), end - first, rows_in(a_shape, row),
                          KIND(c_shape) == LOWER && row == column ? LOWER_RESULT : WHOLE);
            tile_store(tile, sum, sign);
        }
    }
}
