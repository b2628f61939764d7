// The portable path's product in plain OpenCL C 1.2. The next stage waits in registers.

// Neighbouring work-items share either rows or columns, so that local memory can serve them together.
#define FIRST_ROW (PATCH_ROW + ((ITEM & 1) | (ITEM >> 2 & 2)) * 8)
#define FIRST_COLUMN (PATCH_COLUMN + ((ITEM >> 1 & 3) | (ITEM >> 2 & 4)) * OWN_COLUMNS)

#define WORKSPACE(name)                                                                                      \
    __local double8 room[2 * OPERAND / 4];                                                                   \
    struct workspace name = {room}

INLINE void multiply_stage(double8 *sum, __local const double2 *stage) {
    __local const double2 *a = stage + FIRST_ROW / 8 * (RUN + 1);
    __local const double2 *b = stage + OPERAND + FIRST_COLUMN / 8 * (RUN + 1) + FIRST_COLUMN % 8 / 2;
    UNROLL
    for (int k = 0; k < RUN; k += 4) {
        double8 octet = (double8)(a[k], a[k + 1], a[k + 2], a[k + 3]);
        UNROLL
        for (int j = 0; j < OWN_COLUMNS; j += 2)
            sum[j] += octet * b[k + j / 2].x, sum[j + 1] += octet * b[k + j / 2].y;
    }
}

INLINE void tile_gemm(struct workspace *work, double8 *sum, __global const double *a,
                      __global const double *b, int tiles, int rows, int hint) {
    __local double2 *stage = (__local double2 *)work->room;
    int depth = tiles * EDGE, useful = useful_depth(depth, rows, hint);
    GROUP_SYNC();
    ROLLED
    for (int k = 0; k <= depth; k += DEPTH) {
        long at = pair_in_operand(k);
        double2 left[CARRIED], right[CARRIED];
        if (k < depth) {
            UNROLL
            for (int i = 0; i < CARRIED; i++) {
                left[i] = *(__global const double2 *)(a + at + i * (GROUP / RUN) * 8 * EDGE);
                right[i] = *(__global const double2 *)(b + at + i * (GROUP / RUN) * 8 * EDGE);
            }
        }
        if (k > 0 && k <= useful)
            multiply_stage(sum, stage);
        GROUP_SYNC();
        if (k < depth) {
            __local double2 *room = stage + ITEM / RUN * (RUN + 1) + ITEM % RUN;
            UNROLL
            for (int i = 0; i < CARRIED; i++) {
                room[i * (GROUP / RUN) * (RUN + 1)] = left[i];
                room[i * (GROUP / RUN) * (RUN + 1) + OPERAND] = right[i];
            }
        }
        GROUP_SYNC();
    }
}
