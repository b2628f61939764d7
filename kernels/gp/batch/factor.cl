// The Cholesky factorisation of one small problem, with its mean and its solves, in one pass.
//
// With K the covariance of n rows, H the q terms of the mean and y the targets, it factors
//
//     | K   H  y |
//     | H'  0  0 | = L J L',    where J is 1 for the first n columns and -1 for the rest,
//     | y'  0  0 |
//
// eight columns at a time, left-looking. y's pivot is minus the misfit, and is replaced by 1. The first n + q
// pivots multiply to |K| |H' K^-1 H|.
//
// Further rows go through the same steps. A point's row (k', h', 0) ends with its posterior mean in y's
// column, and with the drop in its variance as the signed sum of squares of the others. The rows of the
// identity give U = L^-T J, which takes the place of L's finished rows. Then U J U' is P - a a', where P is
// the inverse of K restricted to what the mean cannot explain, and a = P y is y's column of U.

// A pivot below this share of its diagonal entry is rounding error.
#define LEAST_PIVOT 4e-15

typedef struct {
    int n, terms;
    int size;   // n + terms + 1, in whole tiles
    int height; // `size`, and the points' rows in whole tiles
    __global double *matrix;
    __global double *least; // that each pivot may be
} system_t;

// The determinant, as mantissa * 2^exponent, which is NaN after a bad pivot.
typedef struct {
    double mantissa, misfit;
    int exponent;
} pivots_t;

INLINE __global double *matrix_row(system_t system, int row) {
    return ROW_OF(system.matrix, system.size, row);
}

INLINE void multiply_pivot(pivots_t *pivots, double pivot, double least) {
    const long fraction = (1L << 52) - 1;
    pivots->exponent += (int)(as_long(pivot) >> 52) - 1023;
    pivots->mantissa *=
        pivot > least && pivot < INFINITY ? as_double((as_long(pivot) & fraction) | as_long(1.0)) : NAN;
}

// Leaves the diagonal tile's L J in `corner`, column after column, with the reciprocals on its diagonal.
INLINE void factor_corner(system_t system, int column, __local double *corner, pivots_t *pivots) {
    double tile[8][8];
    UNROLL
    for (int c = 0; c < 8; c++) {
        UNROLL
        for (int r = c; r < 8; r++)
            tile[c][r] = matrix_row(system, column)[8 * (column + c) + r];
    }
    UNROLL
    for (int c = 0; c < 8; c++) {
        int left = system.n + system.terms - column - c;
        double sign = column + c < system.n ? 1 : -1, pivot = left > 0 ? sign * tile[c][c] : 1;
        pivots->misfit = left == 0 ? -tile[c][c] : pivots->misfit;
        multiply_pivot(pivots, pivot, column + c < system.n ? system.least[column + c] : 0);
        double reciprocal = PATH_CPU ? 1 / sqrt(pivot) : rsqrt(pivot);
        corner[9 * c] = sign * reciprocal;
        UNROLL
        for (int r = c + 1; r < 8; r++) {
            corner[8 * c + r] = tile[c][r] *= reciprocal;
            UNROLL
            for (int k = c + 1; k <= r; k++)
                tile[k][r] -= sign * tile[c][r] * tile[c][k];
        }
    }
}

// Finishes eight columns of some rows, by substitution. The rows of the diagonal tile become rows of U here.
INLINE void solve_columns(system_t system, int row, int column, __local const double *corner) {
    __global double *own = matrix_row(system, row);
    rows_t sums[8];
    UNROLL
    for (int c = 0; c < 8; c++) {
        rows_t identity = LANE_NUMBERS == (long)(column + c - row) ? (rows_t)1 : (rows_t)0;
        sums[c] = (row & ~7) == column ? identity : CELLS(own, column + c);
    }
    UNROLL
    for (int c = 0; c < 8; c++) {
        rows_t solved = CELLS(own, column + c) = sums[c] * corner[9 * c];
        UNROLL
        for (int k = c + 1; k < 8; k++)
            sums[k] -= solved * corner[8 * c + k];
    }
}

// The team is one work-group. Only its first work-item gets the pivots.
OUTLINE pivots_t factor(system_t system, team_t team, bool invert, __local double *corner) {
    pivots_t pivots = {.mantissa = 1};
    for (int column = 0; column < system.size; column += 8) {
        // A row of U is 0 left of its own tile.
        for (int row = (invert ? 0 : column) + team.item / PART_ITEMS * PART_ROWS; row < system.height;
             row += team.items / PART_ITEMS * PART_ROWS) {
            __global double *own = matrix_row(system, row);
            subtract_products(own + 8 * column, row >= column, own, matrix_row(system, column),
                              row < column ? row & ~7 : 0, column, system.n);
        }
        SYNC();
        if (MEMBER == 0)
            factor_corner(system, column, corner, &pivots);
        SYNC();
        EACH_OWN_ROW(row, team, invert ? 0 : column, system.height)
        solve_columns(system, row, column, corner);
        SYNC();
    }
    return pivots;
}
