// How the dense batch divides one problem among work-items, and how it calls covariance.cl.
//
// A work-item takes LANES neighbouring rows at a time, as a `rows_t`. On a CPU a work-group is one work-item
// with a vector of rows; elsewhere it is GROUP work-items with one row each. The build defines GROUP.
// A `real` holds those rows against ABREAST columns, which share the loops, the loads and the sums.
// Matrices and points are stored eight rows at a time, as [row / 8][column][row % 8].

#if !PATH_CPU
#define LANES 1
#define ABREAST 4
typedef double rows_t;
typedef long mask_t;
typedef double4 real;
#define REAL_BITS as_long4
#define BITS_REAL as_double4
#define LANE_NUMBERS 0
#elif defined(__AVX512F__)
#define LANES 8
#define ABREAST 2
typedef double8 rows_t;
typedef long8 mask_t;
typedef double16 real;
#define REAL_BITS as_long16
#define BITS_REAL as_double16
#define LANE_NUMBERS ((mask_t)(0, 1, 2, 3, 4, 5, 6, 7))
#else
#define LANES 4
#define ABREAST 2
typedef double4 rows_t;
typedef long4 mask_t;
typedef double8 real;
#define REAL_BITS as_long8
#define BITS_REAL as_double8
#define LANE_NUMBERS ((mask_t)(0, 1, 2, 3))
#endif

// A `real` from its columns, and one column of it.
#if ABREAST == 4
#define JOIN(columns) ((real)((columns)[0], (columns)[1], (columns)[2], (columns)[3]))
#define COLUMN_OF(value, c) ((c) == 0 ? (value).x : (c) == 1 ? (value).y : (c) == 2 ? (value).z : (value).w)
#else
#define JOIN(columns) ((real)((rows_t)((columns)[0]), (rows_t)((columns)[1])))
#define COLUMN_OF(value, c) ((c) == 0 ? (value).lo : (value).hi)
#endif

#if PATH_CPU
#define SYNC()
#define MEMBER 0
#define OUTLINE static __attribute__((noinline))
#else
#define SYNC() barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)
#define MEMBER ITEM
#define OUTLINE INLINE
#endif

// This work-item's place among those that share a problem: its work-group's, or those of several.
typedef struct {
    int item, items;
} team_t;
#define ONE_GROUP ((team_t){MEMBER, GROUP})

#define EACH_OWN_ROW(row, team, from, to)                                                                    \
    for (int row = (from) + (team).item * LANES; row < (to); row += (team).items * LANES)

// Where a row starts in an array of `width` columns. Its cells are 8 doubles apart.
#define ROW_OF(array, width, row) ((array) + ((row) & ~7) * (width) + ((row)&7))
// One column of LANES rows.
#define CELLS(row, column) (*(__global rows_t *)((row) + 8 * (column)))

typedef struct {
    __global const double *rows, *columns;
} pair_t;

INLINE real first(pair_t pair, int f) {
    rows_t cells = CELLS(pair.rows, f), columns[4] = {cells, cells, cells, cells};
    return JOIN(columns);
}

INLINE real second(pair_t pair, int f) {
#if PATH_CPU
    return JOIN(pair.columns + 8 * f);
#else
    return *(__global const real *)(pair.columns + 8 * f);
#endif
}

// Each work-item has its own sum for each slot.
typedef __global rows_t *restrict sink_t;

// NVIDIA's reduction does not wait for the sum to come from memory. It passes by the first cache, and so must
// whatever reads a sum as SUMMED.
#if DEV_HAS_MMA
#define SUMMED volatile
INLINE void add_to_slot(sink_t sink, int slot, rows_t term) {
    asm volatile("red.global.add.f64 [%0], %1;" ::"l"(sink + slot * GROUP), "d"(term));
}
#else
#define SUMMED
INLINE void add_to_slot(sink_t sink, int slot, rows_t term) {
    sink[slot * GROUP] += term;
}
#endif

INLINE void emit(sink_t sink, int slot, real term) {
    rows_t sum = COLUMN_OF(term, 0);
    UNROLL
    for (int c = 1; c < ABREAST; c++)
        sum += COLUMN_OF(term, c);
    add_to_slot(sink, slot, sum);
}
