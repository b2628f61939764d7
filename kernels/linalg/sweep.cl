// X <- X L^-T on a rectangle of tiles, left-looking. When X is L, that is the Cholesky factorisation; an
// upper X starts as the identity. Columns left of `panel` have been subtracted already. Each task finishes
// one tile:
//
//     gemm    R = X[i][j] - sum over k in [panel, j) of X[i][k] L[j][k]'
//     potrf   L[j][j] = chol(R)           on the diagonal of L
//     trsm    X[i][j] = R L[j][j]^-T      anywhere else
//
// Products can only be added to the accumulator, so `sum` holds -R.

struct sweep {
    __global double *x, *below, *l, *inverses, *pivots;
    int4 x_shape, l_shape;
    struct range rows, columns; // the rectangle
    int panel;
    bool refine;
    struct progress progress;
};

// A tile of X.
struct tile {
    int row, column;
    int height;             // its rows that are not padding
    __global double *start; // of its row of tiles
};

INLINE __global double *x_tile(struct tile t, int column) {
    return t.start + (long)column * TILE;
}

INLINE __global double *l_tile(const struct sweep *s, int row, int column) {
    return s->l + block_offset(s->l_shape, row, column);
}

INLINE __global double *inverse_tile(const struct sweep *s, int column) {
    return s->inverses + (long)column * TILE;
}

INLINE bool is_factoring(const struct sweep *s) {
    return KIND(s->x_shape) == LOWER;
}

INLINE bool is_diagonal(const struct sweep *s, struct tile t) {
    return is_factoring(s) && t.row == t.column;
}

// The row of L that the tile needs, if this launch is still making it. Otherwise the tile's own row.
INLINE int row_to_await(const struct sweep *s, struct tile t) {
    return is_factoring(s) && t.column >= s->rows.from ? t.column : t.row;
}

// ---- The three steps

// Over the columns left of `end`, as many at a time as are finished.
INLINE void gemm(struct workspace *work, piece_t *sum, const struct sweep *s, struct tile t, int end) {
    int first = first_block(s->x_shape, t.row);
    if (KIND(s->x_shape) == UPPER && first >= s->panel)
        tile_set(sum, t.row == t.column ? -1 : 0);
    else
        tile_load(sum, x_tile(t, t.column), -1);
    for (int k = max(s->panel, first), ready; k < end; k = ready) {
        ready = await_rows(&s->progress, t.row, row_to_await(s, t), k, end);
        tile_gemm(work, sum, x_tile(t, k), l_tile(s, t.column, k), ready - k, t.height,
                  is_diagonal(s, t) ? LOWER_RESULT : WHOLE);
    }
}

// Also stores D = L[j][j]^-1, so that trsm is a product too.
INLINE void potrf(struct workspace *work, piece_t *sum, const struct sweep *s, struct tile t) {
    tile_potrf(work, sum, t.height, l_tile(s, t.column, t.column), inverse_tile(s, t.column),
               s->pivots + t.column * EDGE);
}

// The products of a trsm: X = R D', and then for a step of iterative refinement E = R - X L' and X += E D'.
enum { SOLUTION, RESIDUAL, CORRECTION };

// Leaves X in `sum`. R is in the tile's place, or in local memory if `is_local`; refinement needs it in its
// place. The products share one loop, so that tile_gemm() is compiled once.
INLINE void multiply_by_inverse(struct workspace *work, piece_t *sum, const struct sweep *s, struct tile t,
                                bool is_local) {
    __global double *place = x_tile(t, t.column);
    __global const double *lower = l_tile(s, t.column, t.column), *inverse = inverse_tile(s, t.column);
    tile_set(sum, 0);
    ROLLED
    for (int pass = SOLUTION;; pass++) {
        tile_gemm(work, sum, is_local && pass == SOLUTION ? 0 : place, pass == RESIDUAL ? lower : inverse, 1,
                  t.height, LOWER_OPERAND);
        if (!s->refine || pass == CORRECTION)
            break;
        double sign = pass == SOLUTION ? 1 : -1; // X changes places with -R, and then E with X.
        tile_exchange(place, sum, sign, -sign);
    }
}

INLINE void trsm(struct workspace *work, piece_t *sum, const struct sweep *s, struct tile t) {
    if (!TILE_FITS_LOCAL || s->refine)
        tile_store(x_tile(t, t.column), sum, -1);
#if TILE_FITS_LOCAL
    tile_store_local(work, sum, -1);
#endif
    if (row_to_await(s, t) != t.row)
        await_rows(&s->progress, t.column, t.column, t.column, t.column + 1);
    multiply_by_inverse(work, sum, s, t, TILE_FITS_LOCAL);
    tile_store(x_tile(t, t.column), sum, 1);
}

// ---- Look-ahead
//
// The critical path of a factorisation is potrf of (j, j), trsm of (j + 1, j), potrf of (j + 1, j + 1), and
// so on. Both forms of look-ahead give that trsm and the potrf after it to one work-group. Neither changes a
// sum.
//
// Where each column is a launch, the task of (j + 1, j) simply goes on to (j + 1, j + 1): see sweep().
//
// Where tasks wait and a tile fits in local memory, the task of (j + 1, j) stops after its gemm, and hands R
// over to the task of (j + 1, j + 1), which has done the rest of its own gemm meanwhile.

INLINE bool hands_over(const struct sweep *s, struct tile t) {
    return TILE_FITS_LOCAL && is_factoring(s) && t.row == t.column + 1 && t.row < s->columns.to;
}

INLINE bool takes_over(const struct sweep *s, struct tile t) {
    return TILE_FITS_LOCAL && is_diagonal(s, t) && t.column > s->columns.from;
}

// A hand-over is published on a second set of counters, after those of the rows.
INLINE int hand_over_counter(const struct sweep *s, int row) {
    return s->rows.to + row;
}

// The trsm of the tile left of the diagonal tile `t`, and with it the last term of the gemm of `t`.
INLINE void take_over(struct workspace *work, piece_t *sum, const struct sweep *s, struct tile t) {
#if TILE_FITS_LOCAL
    struct tile left = {t.row, t.column - 1, t.height, t.start};
    int handed = hand_over_counter(s, t.row), above = t.row > s->rows.from ? t.row - 1 : handed;
    piece_t solved[PIECES];
    await_rows(&s->progress, handed, above, left.column, t.column);
    multiply_by_inverse(work, solved, s, left, false);
    tile_store_local(work, solved, 1);
    tile_store(x_tile(t, left.column), solved, 1);
    publish_row(&s->progress, t.row, t.column);
    tile_syrk_local(work, sum, t.height);
#endif
}

// ---- The kernel

INLINE void finish_tile(struct workspace *work, piece_t *sum, const struct sweep *s, struct tile t) {
    gemm(work, sum, s, t, takes_over(s, t) ? t.column - 1 : t.column);
    if (takes_over(s, t))
        take_over(work, sum, s, t);
    if (is_diagonal(s, t))
        potrf(work, sum, s, t);
    else if (hands_over(s, t))
        tile_store(x_tile(t, t.column), sum, -1);
    else
        trsm(work, sum, s, t);
    publish_row(&s->progress, hands_over(s, t) ? hand_over_counter(s, t.row) : t.row, t.column + 1);
}

// Tasks go down one column after another.
KERNEL(GROUP)
sweep(TASK_ARGUMENTS, ulong epoch, __global double *x, int4 x_shape, __global double *below,
      __global double *l, int4 l_shape, __global double *inverses, __global double *pivots, int2 rows,
      int2 columns, int panel, int refine, int look_ahead) {
    WORKSPACE(work);
    __local int shared[2];
    const struct sweep s = {
        .x = x,
        .below = below,
        .l = l,
        .inverses = inverses,
        .pivots = pivots,
        .x_shape = with_constant_edge(x_shape),
        .l_shape = with_constant_edge(l_shape),
        .rows = as_range(rows),
        .columns = as_range(columns),
        .panel = panel,
        .refine = refine,
        .progress = {.rows = counters + 1,
                     .epoch = epoch,
                     .settled = as_range(columns).from,
                     .shared = shared},
    };
    piece_t sum[PIECES];
    EACH_TASK (task, shared) {
        int row = s.rows.from + task % length_of(s.rows), column = s.columns.from + task / length_of(s.rows);
        struct tile t = {row, column, rows_in(s.x_shape, row), row_of(s.x, s.below, s.x_shape, row)};
        for (bool more = has_block(s.x_shape, row, column); more; more = look_ahead && ++t.column == row)
            finish_tile(&work, sum, &s, t);
    }
}
