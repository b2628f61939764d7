// The portable tile path, in plain OpenCL C 1.2: each work-item holds an octet of four columns, and
// the group passes DEPTH columns of both operands at a time through local memory.
//
// 32 consecutive work-items hold a patch, four octets down and eight work-items across. Neighbours share
// either rows or columns, so that local memory can serve them together.

#define DEPTH 16
#define OWN_COLUMNS 4
#define OWN_OCTETS 1
#define GROUP (TILE / 8 / OWN_COLUMNS)
#define STRIP_GROUP EDGE
#define PATCH_COLUMNS (8 * OWN_COLUMNS)
#define PATCH_ROW (ITEM / 32 / (EDGE / PATCH_COLUMNS) * 32)
#define PATCH_COLUMN (ITEM / 32 % (EDGE / PATCH_COLUMNS) * PATCH_COLUMNS)
#define FIRST_ROW (PATCH_ROW + ((ITEM & 1) | (ITEM >> 2 & 2)) * 8)
#define FIRST_COLUMN (PATCH_COLUMN + ((ITEM >> 1 & 3) | (ITEM >> 2 & 4)) * OWN_COLUMNS)
#define UNROLL_OWN UNROLL
#define EACH_COLUMN(j, from, to)                                                                             \
    UNROLL                                                                                                   \
    for (int j = 0; j < OWN_COLUMNS; j++)

// In pairs of doubles. A stage of an operand lies as in a tile, with a pair of padding after each row of
// octets, which puts those rows in different banks.
#define RUN (4 * DEPTH)
#define OPERAND (EDGE / 8 * (RUN + 1))
#define CARRIED (EDGE / 8 * RUN / GROUP) // by a work-item

struct workspace {
    __local double8 *room;
};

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

INLINE void tile_multiply(struct workspace *work, double8 *sum, __global const double *a,
                          __global const double *b, int tiles, int rows, int hint) {
    __local double2 *stage = (__local double2 *)work->room;
    int octet = ITEM / RUN, pair = ITEM % RUN, depth = tiles * EDGE;
    int useful = hint == LOWER_OPERAND ? PATCH_COLUMN + PATCH_COLUMNS : depth;
    if (PATCH_ROW >= rows || (hint == LOWER_RESULT && PATCH_COLUMN >= PATCH_ROW + 32))
        useful = 0;
    GROUP_SYNC();
    ROLLED
    for (int k = 0; k <= depth; k += DEPTH) {
        long at = (long)(k / EDGE) * TILE + tile_index(EDGE, 8 * octet, k % EDGE) + 2 * pair;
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
            __local double2 *room = stage + octet * (RUN + 1) + pair;
            UNROLL
            for (int i = 0; i < CARRIED; i++) {
                room[i * (GROUP / RUN) * (RUN + 1)] = left[i];
                room[i * (GROUP / RUN) * (RUN + 1) + OPERAND] = right[i];
            }
        }
        GROUP_SYNC();
    }
}

// A work-item has one row of the tile. The barrier keeps its loads together, so that it waits only once.
INLINE void multiply_block(double8 *sum, __global const double *tile, __local const double8 *operand,
                           int vectors, __global const double *next, bool backward) {
    __global const double *start = tile + (backward ? tile_index(EDGE, 0, ITEM) : tile_index(EDGE, ITEM, 0));
    double line[EDGE];
    UNROLL
    for (int k = 0; k < EDGE; k++)
        line[k] = start[backward ? tile_index(EDGE, k, 0) : tile_index(EDGE, 0, k)];
    GROUP_SYNC();
    UNROLL
    for (int k = 0; k < EDGE; k++)
        *sum += operand[k] * line[k];
}
