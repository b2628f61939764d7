// The portable tile path: each work-item holds an octet of four columns, and the group passes DEPTH columns
// of both operands at a time, a stage, through local memory. 32 consecutive work-items, a warp, hold a patch
// of WARP_ROWS x WARP_COLUMNS. portable_fma.cl or portable_mma.cl follows, with the product.

#define OWN_COLUMNS 4
#define OWN_OCTETS 1
#define GROUP (TILE / 8 / OWN_COLUMNS)
#define STRIP_GROUP EDGE
#define PATCH_ROW (ITEM / 32 / (EDGE / WARP_COLUMNS) * WARP_ROWS)
#define PATCH_COLUMN (ITEM / 32 % (EDGE / WARP_COLUMNS) * WARP_COLUMNS)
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

// How many of a product's `depth` columns the warp's patch needs.
INLINE int useful_depth(int depth, int rows, int hint) {
    if (PATCH_ROW >= rows || (hint == LOWER_RESULT && PATCH_COLUMN >= PATCH_ROW + WARP_ROWS))
        return 0;
    return hint == LOWER_OPERAND ? PATCH_COLUMN + WARP_COLUMNS : depth;
}

// Where this work-item's first pair of the stage from column k on lies in an operand.
INLINE long pair_in_operand(int k) {
    return (long)(k / EDGE) * TILE + tile_index(EDGE, ITEM / RUN * 8, k % EDGE) + ITEM % RUN * 2;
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
