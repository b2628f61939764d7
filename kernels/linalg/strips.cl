// Substitution for eight vectors at a time: the sweep again, where reading L once is all the cost.
//
// Tile columns are numbered in the order of solving. `steps` holds two ranges: the panel that the launch
// before finished, which is subtracted from every later column, and the panel to finish now. A strip's first
// task takes `serial` columns, one after the other; its other tasks take one each.
//
// One group cannot read tiles as fast as blocks are finished. With `shares` of 2, a helper takes every other
// tile of a column, and mails its sum to the group that finishes it, in the mail's second half.
//
// A path spreads a block of a strip over STRIP_GROUP work-items as PARTS vectors of part_t, and defines
//
//   struct strip_workspace, STRIP_WORKSPACE(name), part_offset(i), EACH_PART
//   strip_prepare(work, vectors, first, inverse, backward)
//                                                     hints: these tiles come first and last (or null)
//   strip_share(work, parts)                          makes `parts` the operand
//   strip_multiply(work, sum, tile, next, way)        sum += tile (or its transpose) * operand
//   strip_divide(work, sum, inverse, way)             the same, for the inverse that was prepared
//   strip_send(work, mail, parts), strip_receive(work, parts, mail, block)
//                                                     pass a finished block between groups
//
// Each tile to multiply is announced before, as `first` or as `next`.

#define PART(block, i) (*(__global part_t *)((block) + part_offset(i)))

// The tile of L that couples the column at `step` with the one at `earlier`.
INLINE __global const double *coupling(__global const double *l, int4 shape, int step, int earlier,
                                       bool backward) {
    int last = blocks_across(shape) - 1;
    return l +
           (backward ? block_offset(shape, last - earlier, last - step) : block_offset(shape, step, earlier));
}

// Replaces -R by X = D R, for D the inverse of `diagonal`. Refinement adds D (R - diagonal X).
INLINE void finish_block(struct strip_workspace *work, part_t *rest, __global const double *diagonal,
                         __global const double *inverse, bool refine, int way) {
    part_t solved[PARTS];
    EACH_PART (i)
        solved[i] = 0;
    ROLLED
    for (int pass = 0;; pass++) {
        part_t given[PARTS];
        EACH_PART (i)
            given[i] = -rest[i];
        strip_share(work, given);
        strip_divide(work, solved, inverse, way);
        if (!refine || pass == 1)
            break;
        strip_share(work, solved);
        strip_multiply(work, rest, diagonal, 0, way);
    }
    EACH_PART (i)
        rest[i] = solved[i];
}

#define SOLVE_ARGUMENTS                                                                                      \
    TASK_ARGUMENTS, __global double *x, int4 x_shape, __global double *mail, __global const double *l,       \
        int4 l_shape, __global const double *inverses, int4 steps, int serial, int shares, int refine

INLINE void solve(SOLVE_ARGUMENTS, struct strip_workspace *work, __local int *shared, int way) {
    bool backward = way == BACKWARD;
    x_shape = known(x_shape), l_shape = known(l_shape);
    int strips = (ROWS(x_shape) + 7) / 8, last = blocks_across(x_shape) - 1;
    EACH_TASK (task, shared) {
        int strip = task % strips, turn = task / strips / shares;
        bool helping = task / strips % shares < shares - 1;
        for (int step = steps.z + (turn ? serial + turn - 1 : 0); step < steps.z + serial + turn; step++) {
            bool finishing = step < steps.w && !helping;
            int end = (step < steps.w ? step : steps.y) - helping, column = backward ? last - step : step;
            int start = steps.x + (end - steps.x + shares + 1) % shares;
            long own = block_offset(x_shape, strip, column),
                 help = block_offset(x_shape, strips + strip, column);
            __global const double *diagonal = l + block_offset(l_shape, column, column);
            __global const double *inverse = inverses + (long)column * TILE;
            part_t sum[PARTS], given[PARTS];

            strip_prepare(work, min(8, ROWS(x_shape) - 8 * strip),
                          start < end ? coupling(l, l_shape, step, start, backward) : diagonal,
                          finishing ? inverse : 0, backward);
            EACH_PART (i)
                sum[i] = helping ? (part_t)0 : -PART(x + own, i);
            ROLLED
            for (int earlier = start; earlier < end; earlier += shares) {
                if (PATH_TENSOR && shares > 1 && !helping && earlier + 1 == end) {
                    strip_receive(work, given, mail + help, 0);
                    EACH_PART (i)
                        sum[i] += given[i];
                }
                long other = block_offset(x_shape, strip, backward ? last - earlier : earlier);
                strip_receive(work, given, mail + other, x + other);
                strip_share(work, given);
                strip_multiply(work, sum, coupling(l, l_shape, step, earlier, backward),
                               earlier + shares < end ? coupling(l, l_shape, step, earlier + shares, backward)
                               : refine               ? diagonal
                                                      : 0,
                               way);
            }
            if (finishing)
                finish_block(work, sum, diagonal, inverse, refine, way);
            if (finishing || helping)
                strip_send(work, mail + (helping ? help : own), sum);
            if (!helping) {
                EACH_PART (i)
                    PART(x + own, i) = finishing ? sum[i] : -sum[i];
            }
        }
    }
}

#define SOLVE_KERNEL(name, way)                                                                              \
    KERNEL(STRIP_GROUP) name(SOLVE_ARGUMENTS) {                                                              \
        STRIP_WORKSPACE(work);                                                                               \
        __local int shared;                                                                                  \
        solve(board, first_ticket, tasks, x, x_shape, mail, l, l_shape, inverses, steps, serial, shares,     \
              refine, &work, &shared, way);                                                                  \
    }

SOLVE_KERNEL(solve_forward, FORWARD)
SOLVE_KERNEL(solve_backward, BACKWARD)
#if PATH_TENSOR // The other paths always add in that order.
SOLVE_KERNEL(solve_in_order, IN_ORDER)
#endif
