// How matrices lie in memory.
//
// A matrix is a pointer and a shape: (kind, tile edge, rows, columns). Its blocks follow one another row by
// row, leaving out those that a triangle does not have:
//
//     FULL  0 1 2      LOWER  0          UPPER  0 1 2      STRIPS are like FULL, with blocks
//           3 4 5             1 2                 3 4      of eight rows instead of square ones.
//                             3 4 5                 5
//
// An octet is eight consecutive rows of one column: a double8. A strip is eight rows of a matrix, and its
// block is its octets, column after column. Off the tensor path, a tile is such blocks, one under the other.
// On it, a tile is columns of 16 x 16 squares, each in the order in which a warp hands it to mma.sync: four
// runs of 32 pairs, where lane 4g + c has, in run q, rows 2g and 2g + 1 of column 4c + q. So operands and
// results both move as whole, aligned runs.

enum { FULL = DEV_FULL, LOWER = DEV_LOWER, UPPER = DEV_UPPER, STRIPS = DEV_STRIPS };

#define KIND(shape) (shape).x
#define EDGE_OF(shape) (shape).y
#define ROWS(shape) (shape).z
#define COLUMNS(shape) (shape).w

// The size of a work-group that goes through elements or octets.
#define ITEMS DEV_GROUP_ITEMS
#if PATH_CPU
#define GROUP_SYNC()
#else
#define GROUP_SYNC() barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)
#endif

#define OCTET_ROWS ((long8)(0, 1, 2, 3, 4, 5, 6, 7))
#define EACH_LANE(X) X(0) X(1) X(2) X(3) X(4) X(5) X(6) X(7)

INLINE int tile_index(int edge, int row, int column) {
#if PATH_TENSOR
    return (column & ~15) * edge + (row & ~15) * 16 + (column & 3) * 64 + (row & 14) * 4 + (column & 12) / 2 +
           (row & 1);
#else
    return (row & ~7) * edge + column * 8 + (row & 7);
#endif
}

INLINE int blocks_across(int4 shape) {
    return (COLUMNS(shape) + EDGE_OF(shape) - 1) / EDGE_OF(shape);
}

INLINE int block_rows(int4 shape) {
    return KIND(shape) == STRIPS ? 8 : EDGE_OF(shape);
}

// The columns of blocks that a row of blocks has.
INLINE int first_block(int4 shape, int row) {
    return KIND(shape) == UPPER ? row : 0;
}

INLINE int end_block(int4 shape, int row) {
    return KIND(shape) == LOWER ? row + 1 : blocks_across(shape);
}

INLINE bool has_block(int4 shape, int row, int column) {
    return column >= first_block(shape, row) && column < end_block(shape, row);
}

INLINE long block_offset(int4 shape, long row, int column) {
    long triangle = row * (row + 1) / 2, rectangle = row * blocks_across(shape);
    long before = KIND(shape) == LOWER ? triangle : KIND(shape) == UPPER ? rectangle - triangle : rectangle;
    return (before + column) * (block_rows(shape) * EDGE_OF(shape));
}

// A lower matrix that is being factored may have further rows after its padding. They lie apart, in the full
// matrix `below`.
INLINE bool is_below(int4 shape, int row) {
    return KIND(shape) == LOWER && row >= blocks_across(shape);
}

// Where a row of tiles would have its tile in column 0.
INLINE __global double *row_of(__global double *matrix, __global double *below, int4 shape, int row) {
    long across = blocks_across(shape);
    return is_below(shape, row) ? below + (row - across) * across * (EDGE_OF(shape) * EDGE_OF(shape))
                                : matrix + block_offset(shape, row, 0);
}

// How many rows of a row of tiles are not padding.
INLINE int rows_in(int4 shape, int row) {
    int end = KIND(shape) == LOWER && !is_below(shape, row) ? COLUMNS(shape) : ROWS(shape);
    return min(EDGE_OF(shape), end - row * EDGE_OF(shape));
}

// The row and column of the block with this number. An upper triangle is a lower one read backwards.
INLINE int2 block_at(int4 shape, long number) {
    long across = blocks_across(shape);
    if (KIND(shape) == FULL || KIND(shape) == STRIPS)
        return (int2)((int)(number / across), (int)(number % across));
    if (KIND(shape) == UPPER)
        number = across * (across + 1) / 2 - 1 - number;
    long row = (long)((sqrt(8.0 * number + 1) - 1) / 2);
    int2 at = (int2)((int)row, (int)(number - row * (row + 1) / 2));
    return KIND(shape) == UPPER ? (int)across - 1 - at : at;
}

// `row` is a multiple of 8, and both it and `column` count from the corner of `block`.
INLINE double8 load_octet(__global const double *block, int4 shape, int row, int column) {
    if (KIND(shape) == STRIPS)
        return ((__global const double8 *)block)[column];
    __global const double *at = block + tile_index(EDGE_OF(shape), row, column);
#if PATH_TENSOR
    __global const double2 *pairs = (__global const double2 *)at;
    return (double8)(pairs[0], pairs[4], pairs[8], pairs[12]);
#else
    return *(__global const double8 *)at;
#endif
}

INLINE void store_octet(__global double *block, int4 shape, int row, int column, double8 value) {
    __global double *at =
        block + (KIND(shape) == STRIPS ? column * 8 : tile_index(EDGE_OF(shape), row, column));
    if (PATH_TENSOR && KIND(shape) != STRIPS) {
        __global double2 *pairs = (__global double2 *)at;
        pairs[0] = value.s01, pairs[4] = value.s23, pairs[8] = value.s45, pairs[12] = value.s67;
    } else {
        *(__global double8 *)at = value;
    }
}

// Runs the statement after it for this work-item's share of the octets in blocks [from, to). There, `block`
// is the block's offset, (r, c) the octet's place in it, and (row, column) its place in the matrix.
#if PATH_CPU
#define EACH_IN_BLOCK(shape)                                                                                 \
    for (int r = 0; r < block_rows(shape); r += 8)                                                           \
        for (int c = 0; c < EDGE_OF(shape); c++)
#else
#define EACH_IN_BLOCK(shape)                                                                                 \
    ROLLED                                                                                                   \
    for (int c = ITEM % EDGE_OF(shape), r = ITEM / EDGE_OF(shape) * 8; r < block_rows(shape);                \
         r += ITEMS / EDGE_OF(shape) * 8)
#endif
#define EACH_OCTET(shape, from, to)                                                                          \
    for (long number = (from) + get_group_id(0), block;                                                      \
         block = number * block_rows(shape) * EDGE_OF(shape), number < (to); number += get_num_groups(0))    \
        for (int2 corner = block_at(shape, number) * (int2)(block_rows(shape), EDGE_OF(shape));              \
             corner.x >= 0; corner.x = -1)                                                                   \
            EACH_IN_BLOCK (shape)                                                                            \
                for (int row = corner.x + r, column = corner.y + c, once = 1; once; once = 0)
