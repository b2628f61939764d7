// The portable tile path, in plain OpenCL C 1.2: each work-item holds an octet of four columns, and the group
// passes DEPTH columns of both operands at a time through local memory.

#define OWN_OCTETS 1
#define OWN_COLUMNS 4
#define GROUP (TILE / 8 / OWN_COLUMNS)
#define STRIP_GROUP EDGE
#define FIRST_ROW (ITEM / (EDGE / OWN_COLUMNS) * 8)
#define FIRST_COLUMN (ITEM % (EDGE / OWN_COLUMNS) * OWN_COLUMNS)
#define UNROLL_OWN UNROLL
#define EACH_COLUMN(j, from, to)                                                                             \
    UNROLL                                                                                                   \
    for (int j = 0; j < OWN_COLUMNS; j++)
#define STRIP_BATCH 1
#define PREFETCH(address)

#define DEPTH 16
#define PAIRS (EDGE * DEPTH / 2 / GROUP) // that a work-item carries, of each operand

struct workspace {
    __local double8 *room;
};

#define WORKSPACE(name)                                                                                      \
    __local double8 room[2 * DEPTH * EDGE / 8];                                                              \
    struct workspace name = {room}

// In local memory an operand is [column][row]. The second one is reordered, so that neighbouring work-items
// read neighbouring pairs: first everyone's columns 0 and 1, then everyone's 2 and 3.
INLINE void tile_multiply(struct workspace *work, double8 *sum, __global const double *a,
                          __global const double *b, int tiles, int rows, int hint) {
    __local double2 *left = (__local double2 *)work->room, *right = left + DEPTH * EDGE / 2;
    int pair = ITEM % (EDGE / 2), column = ITEM / (EDGE / 2), stride = GROUP / (EDGE / 2);
    double2 next_left[PAIRS], next_right[PAIRS];
    GROUP_SYNC();
    for (int k = 0; k <= tiles * EDGE; k += DEPTH) {
        if (k < tiles * EDGE) {
            UNROLL
            for (int p = 0; p < PAIRS; p++) {
                long at =
                    (long)(k / EDGE) * TILE + tile_index(EDGE, 2 * pair, k % EDGE + column + p * stride);
                next_left[p] = *(__global const double2 *)(a + at);
                next_right[p] = *(__global const double2 *)(b + at);
            }
        }
        if (k > 0) {
            UNROLL
            for (int step = 0; step < DEPTH; step++) {
                double8 octet = work->room[step * EDGE / 8 + FIRST_ROW / 8];
                __local double2 *by = right + step * EDGE / 2 + FIRST_COLUMN / 4;
                double2 low = by[0], high = by[EDGE / 4];
                sum[0] += octet * low.x, sum[1] += octet * low.y, sum[2] += octet * high.x,
                    sum[3] += octet * high.y;
            }
        }
        GROUP_SYNC();
        UNROLL
        for (int p = 0; p < PAIRS; p++) {
            left[(column + p * stride) * EDGE / 2 + pair] = next_left[p];
            right[(column + p * stride) * EDGE / 2 + pair % 2 * EDGE / 4 + pair / 2] = next_right[p];
        }
        GROUP_SYNC();
    }
}
