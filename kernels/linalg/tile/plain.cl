// What the cpu and portable paths share. A work-item holds OWN_OCTETS octets of each of OWN_COLUMNS columns,
// from (FIRST_ROW, FIRST_COLUMN) on. EACH_COLUMN(j, from, to) visits at least its own columns among the
// tile's [from, to); registers cannot be indexed, so on a GPU it visits them all.
// multiply_block() is strip_gemm(), given the operand and how many of its vectors are in use.

#define TILE_FITS_LOCAL 0

typedef double8 piece_t;
#define PIECES (OWN_OCTETS * OWN_COLUMNS)
#define PIECE_ROWS OCTET_ROWS
#define EACH_PIECE(i)                                                                                        \
    UNROLL_OWN                                                                                               \
    for (int i = 0; i < PIECES; i++)

INLINE int piece_row(uint i) {
    return FIRST_ROW + i / OWN_COLUMNS * 8;
}

INLINE int piece_column(uint i) {
    return FIRST_COLUMN + i % OWN_COLUMNS;
}

INLINE int piece_offset(uint i) {
    return piece_row(i) * EDGE + piece_column(i) * 8;
}

// Subtracts column k = first + lane from those to its right, and returns its pivot.
INLINE double eliminate(double8 *sum, int rows, int first, int lane, __local double8 *octets) {
    __local double *pivot_column = (__local double *)octets;
    int k = first + lane;
    UNROLL_OWN
    for (int o = 0; o < OWN_OCTETS; o++) {
        EACH_COLUMN (j, k, k + 1) {
            if (j == lane % OWN_COLUMNS + first % OWN_COLUMNS && FIRST_COLUMN + j == k)
                octets[FIRST_ROW / 8 + o] = sum[o * OWN_COLUMNS + j];
        }
    }
    GROUP_SYNC();
    double pivot = pivot_column[k];
    UNROLL_OWN
    for (int o = 0; o < OWN_OCTETS; o++) {
        int row = FIRST_ROW + 8 * o, end = row >= rows ? 0 : row > k ? row + 8 : rows;
        long8 is_pivot = (OCTET_ROWS == (long)lane) & (long8)(row == first ? -1 : 0);
        double8 by = (is_pivot ? (double8)1 : octets[row / 8]) * (1 / pivot);
        EACH_COLUMN (j, k + 1, end) {
            // Finished columns subtract zeros: a branch for each would make a GPU take them in turn.
            bool open = FIRST_COLUMN + j > k;
            double8 *piece = sum + o * OWN_COLUMNS + j;
            double other = pivot_column[FIRST_COLUMN + j];
            *piece = (is_pivot & (long8)(open ? -1 : 0) ? (double8)0 : *piece) - by * (open ? other : 0);
        }
    }
    return pivot;
}

// Eliminates column after column, without scaling. The same steps turn the identity into the transposed
// inverse, which grows in the space above the diagonal: row k joins it at step k, as (1, 0, 0, ...).
INLINE void tile_potrf(struct workspace *work, double8 *sum, int rows, __global double *lower,
                       __global double *inverse, __global double *pivots) {
    __local double *scales = (__local double *)work->room + 2 * EDGE;
    EACH_PIECE (i)
        sum[i] = -sum[i];
    GROUP_SYNC();
    ROLLED
    for (int first = 0; first < EDGE; first += 8) {
        UNROLL_OWN
        for (int lane = 0; lane < 8; lane++) {
            double pivot = eliminate(sum, rows, first, lane, work->room + lane % 2 * EDGE / 8);
            if (ITEM == 0)
                scales[first + lane] = pivot;
        }
    }
    GROUP_SYNC();
    for (int first = 0; first < EDGE; first += GROUP) { // PoCL drops a loop here that starts from ITEM.
        int k = first + ITEM;
        if (k < EDGE)
            pivots[k] = scales[k], scales[k] = 1 / sqrt(scales[k]);
    }
    GROUP_SYNC();
    EACH_PIECE (i) {
        int row = piece_row(i), column = piece_column(i);
        long8 below = OCTET_ROWS - (long)(column - row);
        double8 scaled = sum[i] * scales[column];
        *(__global double8 *)(lower + piece_offset(i)) = below >= 0 ? scaled : (double8)0;
        double8 upper = below < 0 ? scaled : below == 0 ? (double8)scales[column] : (double8)0;
#define TRANSPOSE(lane) inverse[tile_index(EDGE, column, row + lane)] = upper.s##lane;
        EACH_LANE(TRANSPOSE)
    }
}

// Strips: a work-item holds PARTS consecutive octets of a block.

typedef double8 part_t;
#define PARTS (EDGE / STRIP_GROUP)
#define EACH_PART(i)                                                                                         \
    UNROLL_OWN                                                                                               \
    for (int i = 0; i < PARTS; i++)

struct strip_workspace {
    __local double8 *operand;
    int vectors; // in the strip
};

#define STRIP_WORKSPACE(name)                                                                                \
    __local double8 operand[EDGE];                                                                           \
    struct strip_workspace name = {operand}

INLINE int part_offset(int i) {
    return (ITEM * PARTS + i) * 8;
}

INLINE void strip_prepare(struct strip_workspace *work, int vectors, __global const double *first,
                          __global const double *inverse, bool backward) {
    work->vectors = vectors;
}

INLINE void strip_share(struct strip_workspace *work, const double8 *parts) {
    GROUP_SYNC();
    EACH_PART (i)
        work->operand[ITEM * PARTS + i] = parts[i];
    GROUP_SYNC();
}

INLINE void strip_gemm(struct strip_workspace *work, double8 *sum, __global const double *tile,
                       __global const double *next, int direction) {
    multiply_block(sum, tile, work->operand, work->vectors, next, direction == SOLVE_BACKWARD);
}

INLINE void strip_trsm(struct strip_workspace *work, double8 *sum, __global const double *inverse,
                       int direction) {
    strip_gemm(work, sum, inverse, 0, direction);
}

// Finished blocks come from an earlier launch or from this work-item, so they are simply in place.
INLINE void strip_send(struct strip_workspace *work, __global double *mailbox, const double8 *parts) {
}

INLINE void strip_receive(struct strip_workspace *work, double8 *parts, __global const double *mailbox,
                          __global const double *block) {
    EACH_PART (i)
        parts[i] = *(__global const double8 *)(block + part_offset(i));
}
