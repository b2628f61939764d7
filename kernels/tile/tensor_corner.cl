// Subtracts the first `done` columns of tiles from the rest of a lower matrix, when that is only a corner. As
// a product that would be a few tiles, one group's work each. Here each warp takes a 16 x 16 square, and adds
// in the same order. It keeps a ring of AHEAD runs of both operands in registers.

#define AHEAD 16

KERNEL(32) subtract_from_corner(__global double *lower, int4 shape, __global double *below, int done) {
    shape = known(shape);
    int across = (COLUMNS(shape) - done * EDGE + 15) / 16;
    int row = done * EDGE + get_group_id(0) / across * 16,
        column = done * EDGE + get_group_id(0) % across * 16;
    if (column > row || row % EDGE >= rows_in(shape, row / EDGE))
        return;
    __global double2 *a =
        (__global double2 *)(row_of(lower, below, shape, row / EDGE) + row % EDGE * 16) + LANE;
    __global double2 *b =
        (__global double2 *)(row_of(lower, below, shape, column / EDGE) + column % EDGE * 16) + LANE;
    __global double2 *square = a + column * (EDGE / 2);
    double2 sum[4], left[AHEAD], right[AHEAD];
    UNROLL
    for (int q = 0; q < 4; q++)
        sum[q] = -square[32 * q];
    ROLLED
    for (int k = 0; k <= done * EDGE; k += 4 * AHEAD, a += 2 * AHEAD * EDGE, b += 2 * AHEAD * EDGE) {
        UNROLL
        for (int run = 0; run < AHEAD; run++) {
            if (k > 0) {
                mma(sum, sum + 2, left[run], right[run].x);
                mma(sum + 1, sum + 3, left[run], right[run].y);
            }
            int at = run / 4 * 8 * EDGE + run % 4 * 32; // The last round reads on into the corner.
            left[run] = a[at], right[run] = b[at];
        }
    }
    UNROLL
    for (int q = 0; q < 4; q++)
        square[32 * q] = -sum[q];
}
