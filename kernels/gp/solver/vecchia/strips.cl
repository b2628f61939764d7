// Small matrices for the Vecchia kernels, and what covariance.cl needs defined.
//
// A matrix lies in global memory in strips of 8 rows, a column after a column:
//
//     strip 0: (0,0) (1,0) .. (7,0)  (0,1) .. (7,1)  ...      strip 1: (8,0) .. (15,0)  (8,1) ...
//
// One work-group handles one matrix. Each lane owns a row: on a CPU the group is one item whose vectors are a
// strip high, and on a GPU it is TEAM items with a row each, or WIDE_TEAM for the large sets of predictions.
// The host defines those and LANES.
#if LANES == 8
typedef double8 real;
#define REAL_BITS(x) as_long8(x)
#define BITS_REAL(x) as_double8(x)
#define LANE ((double8)(0, 1, 2, 3, 4, 5, 6, 7))
#define SYNC()
#define PREFETCH(address) __builtin_prefetch(address)
#else
typedef double real;
#define REAL_BITS(x) as_long(x)
#define BITS_REAL(x) as_double(x)
#define LANE 0.0
#define SYNC() barrier(CLK_GLOBAL_MEM_FENCE)
#define PREFETCH(address)
#endif

#define MATES ((int)get_local_size(0)) // either team

// A team may also work on a single strip. Each row of it then has a CREW of items, of which this is HAND.
#define CREW (MATES * LANES / 8)
#define HAND (ITEM * LANES / 8)
#define CREW_ROW (ITEM * LANES % 8)

// The rows from `first` to `end` that this item owns.
#define FOR_OWN_ROWS(i, first, end) for (int i = (first) + ITEM * LANES; i < (end); i += MATES * LANES)

typedef __global double *row_t; // column k of a row is at [8 * k]
typedef __global const double *const_row_t;

#define CELL(row, k) (*(__global real *)((row) + 8 * (k)))
#define ROW(matrix, columns, i) ((matrix) + (long)((i) & ~7) * (columns) + ((i)&7))

INLINE int whole_strips(int rows) {
    return (rows + 7) & ~7;
}

// The lanes' points against one point, or with `paired` against one for each lane. The one point is a row of
// a strip, or with `adjacent` a plain array.
typedef struct {
    const_row_t own, other;
    bool paired, adjacent;
} pair_t;

#define first(pair, f) CELL((pair).own, f)
#define second(pair, f)                                                                                      \
    ((pair).paired ? CELL((pair).other, f) : (real)((pair).other[((pair).adjacent ? 1 : 8) * (f)]))

typedef row_t sink_t;
#define emit(sink, slot, value) (CELL(sink, slot) += (value))

// One column of a strip, the same for every lane.
INLINE void load_column(double column[8], const_row_t from) {
#if LANES == 8
    UNROLL
    for (int r = 0; r < 8; r++)
        column[r] = from[r];
#else
    UNROLL
    for (int r = 0; r < 4; r++) {
        double2 two = ((__global const double2 *)from)[r];
        column[2 * r] = two.x;
        column[2 * r + 1] = two.y;
    }
#endif
}

INLINE void load_cells(real cells[8], const_row_t row) {
    UNROLL
    for (int c = 0; c < 8; c++)
        cells[c] = CELL(row, c);
}

INLINE void store_cells(const real cells[8], row_t row) {
    UNROLL
    for (int c = 0; c < 8; c++)
        CELL(row, c) = cells[c];
}

INLINE void zero_cells(row_t row, int columns) {
    for (int k = 0; k < columns; k++)
        CELL(row, k) = 0;
}

// cells[c] -= row . (row c of the strip), over `depth` columns, a multiple of 4.
INLINE void subtract_products(real cells[8], const_row_t row, const_row_t strip, int depth) {
    ROLLED
    for (int first = 0; first < depth; first += 4) {
        UNROLL
        for (int k = 0; k < 4; k++) {
            real own = -CELL(row, first + k);
            double column[8];
            load_column(column, strip + 8 * (first + k));
            UNROLL
            for (int c = 0; c < 8; c++)
                cells[c] = fma(own, (real)(column[c]), cells[c]);
        }
    }
}

// cells[c] -= row . (column c of the 8 x 8 tile).
INLINE void subtract_tile_products(real cells[8], const_row_t row, const_row_t tile) {
    real own[8];
    load_cells(own, row);
    UNROLL
    for (int c = 0; c < 8; c++) {
        double column[8];
        load_column(column, tile + 8 * c);
        UNROLL
        for (int r = 0; r < 8; r++)
            cells[c] = fma(-own[r], (real)(column[r]), cells[c]);
    }
}

// Each lane of the team has a row of `count` sums. Adds them all to `totals`.
INLINE void add_team_sums(const_row_t sums, int count, __global double *totals) {
    for (int slot = ITEM; slot < count; slot += TEAM) {
        double sum = 0;
        for (int i = 0; i < TEAM * LANES; i++)
            sum += ROW(sums, count, i)[8 * slot];
        totals[slot] += sum;
    }
}
