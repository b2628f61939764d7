// The Cholesky factor L of one set of training rows, and solves with it. The host defines CORNER, and the
// places in a set's list of SET_NEIGHBORS and SET_ROWS, which come before the SET_HEAD at which its rows
// start.

// Each training row is its features, its own noise, then `width` values of Y. With inducing points it also
// has a row of `array`, which starts with its `rank` values of the basis V, and what is factored is K - V V'.
// The host defines INDUCING as 0 for a program that has no use for that.
typedef struct {
    __global const double *rows, *packed;
    int features, width;
    double nugget;
    __global const double *array;
    int rank, span;
} system_t;

#define SYSTEM_ARGUMENTS                                                                                     \
    __global const double *rows, __global const double *packed, int features, int width, double nugget,      \
        __global const double *array, int rank, int span
#define SYSTEM                                                                                               \
    { rows, packed, features, width, nugget, array, INDUCING ? rank : 0, span }

// A set in its workspace, which vecchia_set_room() sizes. The rows are padded to whole strips with rows of
// the identity. Right-hand sides lie under the factor as further rows.
typedef struct {
    int count, size; // rows, and rows with the padding
    int columns;     // of `panel`: the largest size of any set
    row_t points;    // features and noise
    row_t inverses;  // 1 / L[k][k]
    row_t corner;    // the diagonal tile being factored, then the least that its pivots may be
    row_t basis;
    row_t panel;
} set_t;

// A pivot below this share of its diagonal entry is rounding error.
#define LEAST_PIVOT 0x1p-48

INLINE set_t lay_out_set(system_t system, __global double *space, int columns, int count) {
    set_t set = {.count = count, .size = whole_strips(count), .columns = columns, .points = space};
    set.inverses = set.points + columns * (system.features + 1);
    set.corner = set.inverses + columns;
    set.basis = set.corner + CORNER;
    set.panel = set.basis + columns * system.rank;
    return set;
}

INLINE row_t panel_row(set_t set, int i) {
    return ROW(set.panel, set.columns, i);
}

INLINE row_t point_row(system_t system, set_t set, int i) {
    return ROW(set.points, system.features + 1, i);
}

INLINE row_t basis_row(system_t system, set_t set, int i) {
    return ROW(set.basis, system.rank, i);
}

// Fetches the set's points, and puts Y `mix` under the panel, as `sides` rows; Y itself without `mix`. The
// other rows up to `height` are zeroed.
INLINE void gather(system_t system, set_t set, __global const int *members, __global const double *mix,
                   int sides, int height) {
    FOR_OWN_ROWS (i, 0, whole_strips(height))
        zero_cells(panel_row(set, set.size + i), set.size);
    SYNC();
    for (int i = ITEM; i < set.size; i += MATES) {
        __global const double *row =
            system.rows + (long)members[min(i, set.count - 1)] * (system.features + 1 + system.width);
        for (int f = 0; f <= system.features; f++)
            point_row(system, set, i)[8 * f] = row[f];
        for (int j = 0; j < system.rank; j++)
            basis_row(system, set, i)[8 * j] =
                i < set.count ? system.array[(long)members[i] * system.span + j] : 0;
        __global const double *y = row + system.features + 1;
        for (int side = 0; side < (i < set.count ? sides : 0); side++) {
            double sum = mix ? 0 : y[side];
            for (int w = 0; w < (mix ? system.width : 0); w++)
                sum = fma(y[w], mix[w * sides + side], sum);
            panel_row(set, set.size + side)[8 * i] = sum;
        }
    }
    SYNC();
}

// Columns j to j + 8 of K, for the rows from i. The diagonal is raised by the share `boost`.
INLINE void fill_covariances(system_t system, set_t set, int i, int j, double boost) {
    row_t cells = panel_row(set, i) + 8 * j;
    ROLLED
    for (int c = 0; c < 8; c++) {
        pair_t pair = {point_row(system, set, i), point_row(system, set, j) + c, false};
        real value = covariance(system.packed, pair);
        CELL(cells, c) = i + LANE < set.count ? value : (real)(0);
    }
    for (int k = i; k < min(i + LANES, j + 8); k++) {
        row_t diagonal = panel_row(set, k) + 8 * k;
        double noise = point_row(system, set, k)[8 * system.features] + system.nugget;
        *diagonal = k < set.count ? fma(*diagonal, boost, *diagonal + noise) : 1;
        set.corner[64 + k - j] = *diagonal * LEAST_PIVOT;
    }
}

// A diagonal tile of L, with the inverses of its diagonal in their place.
typedef struct {
    double column[8][8];
} tile_t;

// Every item factors the tile for itself, which is quicker than waiting for one another. A pivot that is too
// small turns into NaN, as does all that follows from it.
INLINE void factor_corner(tile_t *tile, const_row_t corner) {
    UNROLL
    for (int c = 0; c < 8; c++) {
        double *column = tile->column[c];
        load_column(column, corner + 8 * c);
        UNROLL
        for (int k = 0; k < 8; k++) {
            UNROLL
            for (int r = 0; r < 8; r++) {
                if (k < c && r >= c)
                    column[r] = fma(-tile->column[k][r], tile->column[k][c], column[r]);
            }
        }
        column[c] = rsqrt(column[c] > corner[64 + c] ? column[c] : (double)NAN);
        UNROLL
        for (int r = 0; r < 8; r++) {
            if (r > c)
                column[r] *= column[c];
        }
    }
}

INLINE void load_tile(tile_t *tile, set_t set, int j) {
    UNROLL
    for (int c = 0; c < 8; c++) {
        load_column(tile->column[c], panel_row(set, j) + 8 * (j + c));
        tile->column[c][c] = set.inverses[j + c];
    }
}

// cells = tile^-1 cells, or with `transposed` tile^-T cells.
INLINE void solve_tile(real cells[8], const tile_t *tile, bool transposed) {
    UNROLL
    for (int step = 0; step < 8; step++) {
        int c = transposed ? 7 - step : step;
        cells[c] *= tile->column[c][c];
        UNROLL
        for (int r = 0; r < 8; r++) {
            if (transposed ? r < c : r > c)
                cells[r] =
                    fma(cells[c], (real)(transposed ? -tile->column[r][c] : -tile->column[c][r]), cells[r]);
        }
    }
}

// Left-looking, 8 columns at a time. The first `sides` rows under the panel become L^-1 times themselves.
INLINE void factor(system_t system, set_t set, int sides, double boost) {
    for (int j = 0; j < set.size; j += 8) {
        real cells[8];
        FOR_OWN_ROWS (i, j, set.size + sides) {
            if (i < set.size)
                fill_covariances(system, set, i, j, boost);
            load_cells(cells, panel_row(set, i) + 8 * j);
            if (INDUCING && i < set.size)
                subtract_products(cells, basis_row(system, set, i), basis_row(system, set, j), system.rank);
            subtract_products(cells, panel_row(set, i), panel_row(set, j), j);
            store_cells(cells, i < j + 8 ? set.corner + (i - j) : panel_row(set, i) + 8 * j);
        }
        SYNC();
        tile_t tile;
        factor_corner(&tile, set.corner);
        if (ITEM == 0) {
            UNROLL
            for (int c = 0; c < 8; c++)
                set.inverses[j + c] = tile.column[c][c];
        }
        FOR_OWN_ROWS (i, j, set.size + sides) {
            load_cells(cells, i < j + 8 ? set.corner + (i - j) : panel_row(set, i) + 8 * j);
            solve_tile(cells, &tile, false);
            store_cells(cells, panel_row(set, i) + 8 * j);
        }
        SYNC();
    }
}

// Where block number `step` of a substitution starts.
INLINE int block_start(set_t set, int step, bool backward) {
    return backward ? set.size - 8 - 8 * step : 8 * step;
}

// Subtracts from `cells`, the block at column j, what the solved blocks [from, to) account for.
INLINE void subtract_solved(real cells[8], set_t set, const_row_t row, int j, int from, int to,
                            bool backward) {
    if (!backward)
        subtract_products(cells, row + 64 * from, panel_row(set, j) + 64 * from, 8 * (to - from));
    ROLLED
    for (int step = from; backward && step < to; step++) {
        int i = block_start(set, step, true);
        subtract_tile_products(cells, row + 8 * i, panel_row(set, i) + 8 * j);
    }
}

// row = L^-1 row, or L^-T row, in blocks of 8 columns. With `together` the row's crew deals them out; else
// it is this item's alone.
INLINE void substitute(set_t set, row_t row, bool backward, bool together) {
    int blocks = set.size / 8, crew = together ? CREW : 1;
    for (int first = 0; first < blocks; first += crew) {
        int own = first + (together ? HAND : 0), j = block_start(set, own, backward);
        real cells[8];
        if (own < blocks) {
            load_cells(cells, row + 8 * j);
            subtract_solved(cells, set, row, j, 0, first, backward);
        }
        ROLLED
        for (int step = first; step < min(first + crew, blocks); step++) {
            if (own == step) {
                tile_t tile;
                load_tile(&tile, set, j);
                solve_tile(cells, &tile, backward);
                store_cells(cells, row + 8 * j);
            }
            if (together)
                SYNC();
            if (own > step && own < blocks)
                subtract_solved(cells, set, row, j, step, step + 1, backward);
        }
    }
}
