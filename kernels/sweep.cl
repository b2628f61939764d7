// X <- X L^-T on a rectangle of tiles, column after column. When X is L, that is the Cholesky factorisation;
// an upper X starts as the identity. Columns left of `panel` have been subtracted already.
//
//     X[i][j] = (X[i][j] - sum over k in [panel, j) of X[i][k] L[j][k]') L[j][j]^-T

// With R in `tile`: X = R D', for D the inverse of the triangle L. Refinement adds (R - X L') D'.
INLINE void tile_divide(struct workspace *work, piece_t *sum, __global double *tile,
                        __global const double *lower, __global const double *inverse, int rows, bool refine) {
    tile_set(sum, 0);
    ROLLED
    for (int pass = 0;; pass++) {
        tile_multiply(work, sum, tile, pass == 1 ? lower : inverse, 1, rows, LOWER_OPERAND);
        if (!refine || pass == 2)
            break;
        tile_exchange(tile, sum, pass ? -1 : 1, pass ? 1 : -1);
    }
}

KERNEL(GROUP)
sweep(TASK_ARGUMENTS, ulong epoch, __global double *x, int4 x_shape, __global double *below,
      __global double *l, int4 l_shape, __global double *inverses, __global double *pivots, int4 area,
      int panel, int refine, int chase) {
    WORKSPACE(work);
    __local int shared[2];
    x_shape = known(x_shape), l_shape = known(l_shape);
    bool factoring = KIND(x_shape) == LOWER;
    piece_t sum[PIECES];
    EACH_TASK (task, shared) {
        int row = area.x + task % (area.y - area.x), column = area.z + task / (area.y - area.x);
        int rows = rows_in(x_shape, row), first = first_block(x_shape, row);
        __global double *own = row_of(x, below, x_shape, row);
        for (bool more = has_block(x_shape, row, column); more; more = chase && ++column == row) {
            __global double *tile = own + (long)column * TILE;
            __global double *diagonal = l + block_offset(l_shape, column, column);
            __global double *inverse = inverses + (long)column * TILE;
            bool on_diagonal = factoring && row == column;
            // The row of L that this tile needs is being made only if it lies in this launch's area.
            int other = factoring && column >= area.x ? column : row;

            if (KIND(x_shape) == UPPER && first >= panel)
                tile_set(sum, row == column ? -1 : 0);
            else
                tile_load(sum, tile, -1);
            for (int done = max(panel, first), upto; done < column; done = upto) {
                upto = await_rows(board, epoch, row, other, area.z, done, column, shared);
                tile_multiply(&work, sum, own + (long)done * TILE, l + block_offset(l_shape, column, done),
                              upto - done, rows, on_diagonal ? LOWER_RESULT : WHOLE);
            }

            if (on_diagonal) {
                tile_factor(&work, sum, rows, diagonal, inverse, pivots + column * EDGE);
            } else {
                tile_store(tile, sum, -1);
                if (other != row)
                    await_rows(board, epoch, other, other, area.z, column, column + 1, shared);
                tile_divide(&work, sum, tile, diagonal, inverse, rows, refine);
                tile_store(tile, sum, 1);
            }
            publish_row(board, epoch, row, column + 1);
        }
    }
}
