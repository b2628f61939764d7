// X <- X L^-T on a rectangle of tiles, column after column. When X is L, that is the Cholesky factorisation;
// an upper X starts as the identity. Columns left of `panel` have been subtracted already.
//
//     X[i][j] = (X[i][j] - sum over k in [panel, j) of X[i][k] L[j][k]') L[j][j]^-T

// With R in `tile`, or `held`: X = R D', for D the inverse of the triangle L. Refinement, which needs it in
// `tile`, adds (R - X L') D'.
INLINE void tile_divide(struct workspace *work, piece_t *sum, __global double *tile,
                        __global const double *lower, __global const double *inverse, int rows, bool refine,
                        bool held) {
    tile_set(sum, 0);
    ROLLED
    for (int pass = 0;; pass++) {
        tile_multiply(work, sum, held && pass == 0 ? 0 : tile, pass == 1 ? lower : inverse, 1, rows,
                      LOWER_OPERAND);
        if (!refine || pass == 2)
            break;
        tile_exchange(tile, sum, pass ? -1 : 1, pass ? 1 : -1);
    }
}

// Each diagonal tile waits for the tile beside it, and that for the diagonal tile before. With HOLDS the
// first wait is spared: the task beside hands over its R, on a line of the board after those of the rows, and
// the diagonal's task divides it.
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
            bool hands_over = HOLDS && factoring && row == column + 1 && row < area.w;
            bool takes_over = HOLDS && on_diagonal && column > area.z;

            if (KIND(x_shape) == UPPER && first >= panel)
                tile_set(sum, row == column ? -1 : 0);
            else
                tile_load(sum, tile, -1);
            for (int done = max(panel, first), upto; done < column - takes_over; done = upto) {
                upto = await_rows(board, epoch, row, other, area.z, done, column - takes_over, shared);
                tile_multiply(&work, sum, own + (long)done * TILE, l + block_offset(l_shape, column, done),
                              upto - done, rows, on_diagonal ? LOWER_RESULT : WHOLE);
            }

#if HOLDS
            if (takes_over) {
                piece_t beside[PIECES];
                await_rows(board, epoch, area.y + row, row > area.x ? row - 1 : area.y + row, area.z,
                           column - 1, column, shared);
                tile_divide(&work, beside, tile - TILE, l + block_offset(l_shape, row - 1, row - 1),
                            inverse - TILE, rows, refine, false);
                tile_hold(&work, beside, 1);
                tile_store(tile - TILE, beside, 1);
                publish_row(board, epoch, row, column);
                tile_square_held(&work, sum, rows);
            }
#endif
            if (on_diagonal) {
                tile_factor(&work, sum, rows, diagonal, inverse, pivots + column * EDGE);
            } else if (hands_over) {
                tile_store(tile, sum, -1);
            } else {
                if (!HOLDS || refine)
                    tile_store(tile, sum, -1);
#if HOLDS
                tile_hold(&work, sum, -1);
#endif
                if (other != row)
                    await_rows(board, epoch, other, other, area.z, column, column + 1, shared);
                tile_divide(&work, sum, tile, diagonal, inverse, rows, refine, HOLDS);
                tile_store(tile, sum, 1);
            }
            publish_row(board, epoch, hands_over ? area.y + row : row, column + 1);
        }
    }
}
