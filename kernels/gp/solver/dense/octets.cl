// How the dense solver calls covariance.cl: on octets, eight points against one.
// Points are stored eight at a time, as [point / 8][feature][point % 8].

typedef double8 real;
#define REAL_BITS as_long8
#define BITS_REAL as_double8

typedef struct {
    __global const double8 *rows;
    __global const double *column;
} pair_t;

INLINE pair_t pair_of(__global const double *rows, __global const double *columns, int features, int row,
                      int column) {
    return (pair_t){(__global const double8 *)(rows + (long)row * features),
                    columns + (long)(column & ~7) * features + (column & 7)};
}

INLINE real first(pair_t pair, int f) {
    return pair.rows[f];
}

INLINE real second(pair_t pair, int f) {
    return pair.column[8 * f];
}

// Each work-item has its own sum for each slot, `stride` apart: an octet, or without `lanes` one double.
typedef struct {
    __global double *sums;
    int stride;
    bool lanes;
} sink_t;

INLINE void emit(sink_t sink, int slot, real term) {
    if (sink.lanes) {
        ((__global double8 *)sink.sums)[slot * sink.stride] += term;
    } else {
        double4 four = term.lo + term.hi;
        sink.sums[slot * sink.stride] += four.x + four.y + (four.z + four.w);
    }
}
