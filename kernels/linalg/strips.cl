// Substitution for eight vectors at a time: the sweep again, where reading L once is all the cost.
//
// A step is a column of tiles, numbered in the order of solving. A launch subtracts the `previous` panel,
// which the launch before finished, from every later step, and finishes the steps of `panel`. A strip's first
// task takes `serial` steps, one after the other; its other tasks take one each.
//
// Where tasks wait, they pass finished blocks through a mailbox, which is laid out like x. One group cannot
// read tiles as fast as blocks are finished. So with `splits` of 2, a second group adds up every other term
// of a step, and sends that partial sum through the mailbox's second half.
//
// A path spreads a block of a strip over STRIP_GROUP work-items as PARTS vectors of part_t, and defines
//
//   struct strip_workspace, STRIP_WORKSPACE(name), part_offset(i), EACH_PART
//   strip_prepare(work, vectors, first, inverse, backward)
//       hints that these tiles come first and last; `inverse` may be null
//   strip_share(work, parts)
//       makes `parts` the operand
//   strip_gemm(work, sum, tile, next, direction)
//       sum += tile (or its transpose) * operand. `tile` was announced before, as `first` or as `next`.
//   strip_trsm(work, sum, inverse, direction)
//       the same, for the inverse that was prepared
//   strip_send(work, mailbox, parts), strip_receive(work, parts, mailbox, block)
//       pass a finished block between groups

#define PART(block, i) (*(__global part_t *)((block) + part_offset(i)))

struct solve {
    __global double *x, *mailbox;
    __global const double *l, *inverses;
    int4 x_shape, l_shape;
    struct range previous, panel;
    int strips, splits, direction;
    bool refine;
};

INLINE int column_at(const struct solve *s, int step) {
    return s->direction == SOLVE_BACKWARD ? blocks_across(s->x_shape) - 1 - step : step;
}

// The tile of L that couples a step with an earlier one, or with itself.
INLINE __global const double *coupling(const struct solve *s, int step, int earlier) {
    int own = column_at(s, step), other = column_at(s, earlier);
    return s->l + (s->direction == SOLVE_BACKWARD ? block_offset(s->l_shape, other, own)
                                                  : block_offset(s->l_shape, own, other));
}

// Replaces -R by X = D R, for D the inverse of `diagonal`. Refinement adds D (R - diagonal X).
INLINE void finish_block(struct strip_workspace *work, part_t *rest, __global const double *diagonal,
                         __global const double *inverse, bool refine, int direction) {
    part_t solved[PARTS];
    EACH_PART (i)
        solved[i] = 0;
    ROLLED
    for (int pass = 0;; pass++) {
        part_t given[PARTS];
        EACH_PART (i)
            given[i] = -rest[i];
        strip_share(work, given);
        strip_trsm(work, solved, inverse, direction);
        if (!refine || pass == 1)
            break;
        strip_share(work, solved);
        strip_gemm(work, rest, diagonal, 0, direction);
    }
    EACH_PART (i)
        rest[i] = solved[i];
}

// Subtracts the finished steps from a block, and finishes it if it is in the panel. A `partial` task only
// sends its share of the sum.
INLINE void solve_block(struct strip_workspace *work, const struct solve *s, int strip, int step,
                        bool partial) {
    bool finishing = step < s->panel.to && !partial;
    int column = column_at(s, step), splits = s->splits;
    // The task that finishes takes the last term, which is the one to wait for.
    int end = (step < s->panel.to ? step : s->previous.to) - (partial ? 1 : 0);
    int start = s->previous.from + (end - s->previous.from + splits + 1) % splits;
    long own = block_offset(s->x_shape, strip, column);
    long partial_sum = block_offset(s->x_shape, s->strips + strip, column);
    __global const double *diagonal = coupling(s, step, step), *inverse = s->inverses + (long)column * TILE;
    part_t sum[PARTS], given[PARTS];

    strip_prepare(work, min(8, ROWS(s->x_shape) - 8 * strip),
                  start < end ? coupling(s, step, start) : diagonal, finishing ? inverse : 0,
                  s->direction == SOLVE_BACKWARD);
    EACH_PART (i)
        sum[i] = partial ? (part_t)0 : -PART(s->x + own, i);
    ROLLED
    for (int earlier = start; earlier < end; earlier += splits) {
        if (PATH_TENSOR && splits > 1 && !partial && earlier + 1 == end) {
            strip_receive(work, given, s->mailbox + partial_sum, 0);
            EACH_PART (i)
                sum[i] += given[i];
        }
        long other = block_offset(s->x_shape, strip, column_at(s, earlier));
        strip_receive(work, given, s->mailbox + other, s->x + other);
        strip_share(work, given);
        strip_gemm(work, sum, coupling(s, step, earlier),
                   earlier + splits < end ? coupling(s, step, earlier + splits)
                   : s->refine            ? diagonal
                                          : 0,
                   s->direction);
    }
    if (finishing)
        finish_block(work, sum, diagonal, inverse, s->refine, s->direction);
    if (finishing || partial)
        strip_send(work, s->mailbox + (partial ? partial_sum : own), sum);
    if (!partial) {
        EACH_PART (i)
            PART(s->x + own, i) = finishing ? sum[i] : -sum[i];
    }
}

#define SOLVE_ARGUMENTS                                                                                      \
    TASK_ARGUMENTS, __global double *x, int4 x_shape, __global double *mailbox, __global const double *l,    \
        int4 l_shape, __global const double *inverses, int2 previous, int2 panel, int serial, int splits,    \
        int refine

// Tasks go through the strips, then the splits, then the steps.
INLINE void solve(SOLVE_ARGUMENTS, struct strip_workspace *work, __local int *shared, int direction) {
    const struct solve s = {
        .x = x,
        .mailbox = mailbox,
        .l = l,
        .inverses = inverses,
        .x_shape = with_constant_edge(x_shape),
        .l_shape = with_constant_edge(l_shape),
        .previous = as_range(previous),
        .panel = as_range(panel),
        .strips = (ROWS(x_shape) + 7) / 8,
        .splits = splits,
        .direction = direction,
        .refine = refine,
    };
    EACH_TASK (task, shared) {
        int strip = task % s.strips, split = task / s.strips % splits, turn = task / s.strips / splits;
        int end = s.panel.from + serial + turn;
        for (int step = turn == 0 ? s.panel.from : end - 1; step < end; step++)
            solve_block(work, &s, strip, step, split < splits - 1);
    }
}

#define SOLVE_KERNEL(name, direction)                                                                        \
    KERNEL(STRIP_GROUP) name(SOLVE_ARGUMENTS) {                                                              \
        STRIP_WORKSPACE(work);                                                                               \
        __local int shared;                                                                                  \
        solve(counters, first_ticket, tasks, x, x_shape, mailbox, l, l_shape, inverses, previous, panel,     \
              serial, splits, refine, &work, &shared, direction);                                            \
    }

SOLVE_KERNEL(solve_forward, SOLVE_FORWARD)
SOLVE_KERNEL(solve_backward, SOLVE_BACKWARD)
#if PATH_TENSOR // The other paths always add in that order.
SOLVE_KERNEL(solve_in_order, SOLVE_IN_ORDER)
#endif
