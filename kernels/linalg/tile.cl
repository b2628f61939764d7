// Moving tiles between memory and a work-group's accumulator, `sum`. Each path spreads that over its
// work-items as PIECES short vectors, each within one column, and defines
//
//   GROUP, PIECES, piece_t, PIECE_ROWS, piece_row(i), piece_column(i), piece_offset(i), EACH_PIECE
//   struct workspace, WORKSPACE(name)
//       declares and readies what a group's tile operations share
//   tile_gemm(work, sum, a, b, tiles, rows, hint)
//       sum += a b', over `tiles` consecutive tiles of each. Rows of `a` from `rows` on are zeros. It sees
//       what the group stored before.
//   tile_potrf(work, sum, rows, lower, inverse, pivots)
//       stores the Cholesky factor of -sum, its inverse and its pivots
//   TILE_FITS_LOCAL
//       whether local memory has room for a whole tile. If so, the path also defines
//   tile_store_local(work, sum, sign)
//       puts sign * sum there. The next tile_gemm() takes it for `a` when that is null.
//   tile_syrk_local(work, sum, rows)
//       sum += t t' for that tile t, after a barrier

#define PIECE(tile, i) (*(__global piece_t *)((tile) + piece_offset(i)))

INLINE void tile_load(piece_t *sum, __global const double *tile, double sign) {
    EACH_PIECE (i)
        sum[i] = sign * PIECE(tile, i);
}

INLINE void tile_store(__global double *tile, const piece_t *sum, double sign) {
    EACH_PIECE (i)
        PIECE(tile, i) = sign * sum[i];
}

// sum = diagonal * identity
INLINE void tile_set(piece_t *sum, double diagonal) {
    EACH_PIECE (i)
        sum[i] = PIECE_ROWS == (long)(piece_column(i) - piece_row(i)) ? (piece_t)diagonal : (piece_t)0;
}

// Stores `give` * sum, and replaces sum by `take` * what the tile loaded.
INLINE void tile_exchange(__global double *tile, piece_t *sum, double give, double take) {
    GROUP_SYNC();
    piece_t loaded[4]; // Loads that follow a store wait for it, so take a few at a time.
    EACH_PIECE (i) {
        UNROLL
        for (int j = 0; j < 4; j++)
            loaded[j] = i % 4 ? loaded[j] : PIECE(tile, i + j);
        PIECE(tile, i) = give * sum[i];
        sum[i] = take * loaded[i % 4];
    }
}
