// Subtracts the first `done` columns of tiles from the rest of a lower matrix, when that is only a corner. As
// a product that would be a few tiles, one group's work each. Here each warp takes a 16 x 16 square, and adds
// in the same order. Each lane fetches its share of both operands AHEAD squares early, into a ring of its
// own.

#define AHEAD 16

INLINE void fetch_pair(__local double2 *to, __global const double2 *from) {
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(SHARED(to)), "l"(from) : "memory");
}

KERNEL(32) subtract_from_corner(__global double *lower, int4 shape, __global double *below, int done) {
    __local double2 ring[AHEAD][8][32];
    shape = with_constant_edge(shape);
    int across = (COLUMNS(shape) - done * EDGE + TENSOR_SQUARE - 1) / TENSOR_SQUARE;
    int row = done * EDGE + get_group_id(0) / across * TENSOR_SQUARE,
        column = done * EDGE + get_group_id(0) % across * TENSOR_SQUARE;
    if (column > row || row % EDGE >= rows_in(shape, row / EDGE))
        return;
    __global double2 *a =
        (__global double2 *)(row_of(lower, below, shape, row / EDGE) + row % EDGE * 16) + LANE;
    __global double2 *b =
        (__global double2 *)(row_of(lower, below, shape, column / EDGE) + column % EDGE * 16) + LANE;
    __global double2 *square = a + column * (EDGE / 2);
    double2 sum[4];
    UNROLL
    for (int q = 0; q < 4; q++)
        sum[q] = -square[32 * q];
    ROLLED
    for (int k = 0, squares = done * EDGE / 16; k < squares + AHEAD; k += 2, a += 16 * EDGE, b += 16 * EDGE) {
        asm volatile("cp.async.wait_group %0;" ::"n"(AHEAD / 2 - 1) : "memory");
        double2 left[8], right[8];
        UNROLL
        for (int run = 0; run < 8; run++)
            left[run] = ring[k % AHEAD][run][LANE], right[run] = ring[k % AHEAD + 1][run][LANE];
        UNROLL
        for (int run = 0; run < 8; run++) {
            if (k >= AHEAD) {
                mma(sum, sum + 2, left[run], right[run].x);
                mma(sum + 1, sum + 3, left[run], right[run].y);
            }
            if (k < squares) {
                fetch_pair(&ring[k % AHEAD][run][LANE], a + run / 4 * 8 * EDGE + run % 4 * 32);
                fetch_pair(&ring[k % AHEAD + 1][run][LANE], b + run / 4 * 8 * EDGE + run % 4 * 32);
            }
        }
        asm volatile("cp.async.commit_group;" ::: "memory");
    }
    UNROLL
    for (int q = 0; q < 4; q++)
        square[32 * q] = -sum[q];
}
