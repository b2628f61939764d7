// The matrix product of the dense batch. A part is the PART_ROWS rows that a work-item takes, or with
// NVIDIA's mma.sync a warp. Each pointer is to the start of a part's first row, or of the eight rows of `b`.
//
// subtract_products() takes the sum over columns k in [from, to) of a[k] J[k] b[c][k] from column c of `out`,
// for the eight rows c of `b`; or unless `keeps`, from 0. J is 1 for the first n columns, and -1 for the
// rest. `from` is a multiple of 8.

// sums[c] -= sign times the sum of a[k] b[c][k], for a work-item's own rows.
INLINE void subtract_columns(rows_t sums[8], __global const double *a, __global const double *b, int from,
                             int to, double sign) {
    _Pragma("unroll 4") for (int k = from; k < to; k++) {
        rows_t own = sign * CELLS(a, k);
#if PATH_CPU
        __global const double *others = b + 8 * k;
#else
        double others[8];
        vstore8(((__global const double8 *)b)[k], 0, others);
#endif
        UNROLL
        for (int c = 0; c < 8; c++)
            sums[c] -= own * others[c];
    }
}

#if DEV_HAS_MMA
#define PART_ROWS 8
#define PART_ITEMS 32

// The instruction adds an (8 x 4) (4 x 8) product to an 8 x 8 result. Lane 4g + c gives element (g, c) of the
// first factor and (c, g) of the second, and holds (g, 2c) and (g, 2c + 1) of the result.
INLINE void multiply_add(double sums[2], double a, double b) {
    asm volatile("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0, %1}, {%2}, {%3}, {%0, %1};"
                 : "+d"(sums[0]), "+d"(sums[1])
                 : "d"(a), "d"(b));
}

// The loads of DEPTH columns are under way together, which hides the cache's latency.
INLINE void subtract_products(__global double *out, bool keeps, __global const double *a,
                              __global const double *b, int from, int to, int n) {
    enum { STEPS = 8, DEPTH = 4 * STEPS };
    int g = MEMBER % 32 / 4, c = MEMBER % 4;
    double sums[2] = {keeps ? out[16 * c + g] : 0, keeps ? out[16 * c + 8 + g] : 0};
    ROLLED
    for (; from < to; from += DEPTH) {
        double own[STEPS], others[STEPS];
        UNROLL
        for (int s = 0, k = from + c; s < STEPS; s++, k += 4) {
            own[s] = k < to ? a[8 * k + g] : 0;
            others[s] = k < to ? b[8 * k + g] : 0;
        }
        UNROLL
        for (int s = 0; s < STEPS; s++) {
            if (from + 4 * s < to)
                multiply_add(sums, own[s], from + 4 * s + c < n ? -others[s] : others[s]);
        }
    }
    out[16 * c + g] = sums[0];
    out[16 * c + 8 + g] = sums[1];
}
#else
#define PART_ROWS LANES
#define PART_ITEMS 1

INLINE void subtract_products(__global double *out, bool keeps, __global const double *a,
                              __global const double *b, int from, int to, int n) {
    rows_t sums[8];
    UNROLL
    for (int c = 0; c < 8; c++)
        sums[c] = keeps ? CELLS(out, c) : (rows_t)0;
    subtract_columns(sums, a, b, from, min(to, n), 1);
    subtract_columns(sums, a, b, max(from, n), to, -1);
    UNROLL
    for (int c = 0; c < 8; c++)
        CELLS(out, c) = sums[c];
}
#endif
