// How the dense batch divides one problem among work-items, and how it calls covariance.cl.
//
// A work-item takes LANES neighbouring rows at a time, as one `real`. On a CPU a work-group is one work-item
// with a vector of rows; elsewhere it is GROUP work-items with one row each. The build defines GROUP.
// Matrices and points are stored eight rows at a time, as [row / 8][column][row % 8].

#if !PATH_CPU
#define LANES 1
typedef double real;
typedef long whole;
#define REAL_BITS as_long
#define BITS_REAL as_double
#define LANE_NUMBERS 0
#elif defined(__AVX512F__)
#define LANES 8
typedef double8 real;
typedef long8 whole;
#define REAL_BITS as_long8
#define BITS_REAL as_double8
#define LANE_NUMBERS ((whole)(0, 1, 2, 3, 4, 5, 6, 7))
#else
#define LANES 4
typedef double4 real;
typedef long4 whole;
#define REAL_BITS as_long4
#define BITS_REAL as_double4
#define LANE_NUMBERS ((whole)(0, 1, 2, 3))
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

#define EACH_OWN_ROW(row, from, to) for (int row = (from) + MEMBER * LANES; row < (to); row += GROUP * LANES)

// Where a row starts in an array of `width` columns. Its cells are 8 doubles apart.
#define ROW_OF(array, width, row) ((array) + ((row) & ~7) * (width) + ((row)&7))
// One column of LANES rows.
#define CELLS(row, column) (*(__global real *)((row) + 8 * (column)))

typedef struct {
    __global const double *rows, *column;
} pair_t;

INLINE real first(pair_t pair, int f) {
    return CELLS(pair.rows, f);
}

INLINE real second(pair_t pair, int f) {
    return pair.column[8 * f];
}

// Each work-item has its own sum for each slot.
typedef __global real *restrict sink_t;

INLINE void emit(sink_t sink, int slot, real term) {
    sink[slot * GROUP] += term;
}
