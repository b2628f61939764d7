// The conditionals as a stored sparse matrix U, with K^-1 = U'U (src/gp/solver/vecchia/sparse.h). A set's
// block of it is size x height: for each of its rows, a coefficient in the conditional of each target.
// `height` is a multiple of 4.

#define MOST_TOGETHER 12 // targets whose sums are kept in registers

// Copies the first `height` rows under the panel to a block.
INLINE void write_block(set_t set, int height, double scale, __global double *block) {
    for (int k = ITEM; k < set.count; k += TEAM) {
        for (int t = 0; t < height; t++)
            block[k * height + t] = scale * panel_row(set, set.size + t)[8 * k];
    }
}

// The blocks of sets `first` to `end`, and each one's share of log|K|. `weights` may be null.
KERNEL(TEAM)
coefficients(SYSTEM_ARGUMENTS, __global const int *sets, __global const double *weights, int first, int end,
             int size, int height, double boost, __global double *spaces, long room, __global double *blocks,
             __global double *logs) {
    system_t system = SYSTEM;
    for (int index = first + get_group_id(0); index < end; index += get_num_groups(0)) {
        __global const int *head = sets + (long)index * (size + SET_HEAD);
        set_t set = lay_out_set(system, spaces + get_group_id(0) * room, whole_strips(size), head[SET_ROWS]);
        double weight = weights ? weights[index] : 1;
        gather(system, set, head + SET_HEAD, 0, 0, height);
        factor(system, set, 0, boost);
        solve_terms(set, head[SET_NEIGHBORS], 0);
        write_block(set, height, sqrt(weight), blocks + (long)index * size * height);
        if (ITEM == 0)
            logs[index] = weight * log_determinant(set, head[SET_NEIGHBORS]);
        SYNC();
    }
}

// Adds `count` targets' share of a block's product to `out`, at one column.
INLINE void multiply_block(__global const int *head, __global const double *block, int height, int count,
                           __global const double *from, int span, __global double *out) {
    real sums[MOST_TOGETHER];
    UNROLL
    for (int t = 0; t < MOST_TOGETHER; t++)
        sums[t] = t < count ? CELL(out + t * span, 0) : (real)(0);
    for (int k = 0; k < head[SET_ROWS]; k++) {
        __global const double *row = from + (long)head[SET_HEAD + k] * span;
        real value = CELL(row, 0);
        PREFETCH(row + 16);
        UNROLL
        for (int t = 0; t < MOST_TOGETHER; t++) {
            if (t < count)
                sums[t] = fma(value, (real)(block[k * height + t]), sums[t]);
        }
    }
    UNROLL
    for (int t = 0; t < MOST_TOGETHER; t++) {
        if (t < count)
            CELL(out + t * span, 0) = sums[t];
    }
}

// to += B from, for the sets' blocks B: `to` has `height` rows for each set.
KERNEL(TEAM)
sparse_times(__global const int *sets, int first, int end, int size, int height,
             __global const double *blocks, __global const double *from, int span, __global double *to) {
    int together = height % MOST_TOGETHER ? 4 : MOST_TOGETHER;
    for (long index = first + get_group_id(0); index < end; index += get_num_groups(0)) {
        __global const int *head = sets + index * (size + SET_HEAD);
        FOR_OWN_ROWS (cell, 0, span * (height / together)) {
            int column = cell % span, t = cell / span * together;
            __global const double *block = blocks + index * size * height + t;
            __global double *out = to + (index * height + t) * span + column;
            if (together == MOST_TOGETHER)
                multiply_block(head, block, height, MOST_TOGETHER, from + column, span, out);
            else
                multiply_block(head, block, height, 4, from + column, span, out);
        }
    }
}

// to += B' from. Sets overlap, so a group takes `slice` of the columns through all of them in turn.
KERNEL(WIDE_TEAM)
sparse_transposed_times(__global const int *sets, int first, int end, int size, int height,
                        __global const double *blocks, __global const double *from, int span, int slice,
                        __global double *to) {
    int left = get_group_id(0) * slice, columns = min(slice, span - left);
    for (long index = first; index < end; index++) {
        __global const int *head = sets + index * (size + SET_HEAD);
        for (int k = HAND; k < head[SET_ROWS]; k += CREW) {
            __global const double *block = blocks + (index * size + k) * height;
            for (int column = left + CREW_ROW; column < left + columns; column += 8) {
                real sum = 0;
                for (int t = 0; t < height; t++)
                    sum = fma(CELL(from + (index * height + t) * span + column, 0), (real)(block[t]), sum);
                CELL(to + (long)head[SET_HEAD + k] * span + column, 0) += sum;
            }
        }
        SYNC();
    }
}

// One group adds the diagonal of U'U to `diagonal`.
KERNEL(TEAM)
sparse_diagonal(__global const int *sets, int first, int end, int size, int height,
                __global const double *blocks, __global double *diagonal) {
    for (long index = first; index < end; index++) {
        __global const int *head = sets + index * (size + SET_HEAD);
        for (int k = ITEM; k < head[SET_ROWS]; k += TEAM) {
            double sum = 0;
            for (long at = (index * size + k) * height, t = 0; t < height; t++)
                sum = fma(blocks[at + t], blocks[at + t], sum);
            diagonal[head[SET_HEAD + k]] += sum;
        }
        SYNC();
    }
}

INLINE double lane_sum(real value) {
    double sum = 0;
    UNROLL
    for (int lane = 0; lane < LANES; lane++)
        sum += ((double *)&value)[lane];
    return sum;
}

// Puts P X' under the panel, for the set's rows X of the system's array and `height` rows P.
INLINE void multiply_members(system_t system, set_t set, __global const int *members,
                             __global const double *p, int height) {
    for (int k = ITEM; k < set.count; k += TEAM) {
        __global const double *x = system.array + (long)members[k] * system.span;
        for (int t = 0; t < height; t += 4) {
            real sums[4] = {0, 0, 0, 0};
            for (int c = 0; c < system.span; c += LANES) {
                UNROLL
                for (int j = 0; j < 4; j++)
                    sums[j] = fma(CELL(x + c, 0), CELL(p + (t + j) * system.span + c, 0), sums[j]);
            }
            UNROLL
            for (int j = 0; j < 4; j++)
                panel_row(set, set.size + t + j)[8 * k] = lane_sum(sums[j]);
        }
    }
    SYNC();
}

// Turns those rows, G, into H = L^-T D (L^-1 G - shift E), where E picks out the targets and D halves them.
// The `height` rows after them become U.
INLINE void solve_adjoints(set_t set, int neighbors, int height, double shift) {
    FOR_OWN_ROWS (i, 0, height)
        substitute(set, panel_row(set, set.size + i), false, false);
    SYNC();
    for (int t = ITEM; t < height; t += TEAM) {
        bool target = neighbors + t < set.count;
        row_t h = panel_row(set, set.size + t), u = panel_row(set, set.size + height + t);
        for (int k = 0; k < set.size; k++) {
            bool own = target && k == neighbors + t;
            h[8 * k] = k < neighbors ? h[8 * k] : (h[8 * k] - (own ? shift : 0)) / 2;
            u[8 * k] = own;
        }
    }
    SYNC();
    FOR_OWN_ROWS (i, 0, 2 * height)
        substitute(set, panel_row(set, set.size + i), true, false);
    SYNC();
}

// The derivative of -(determinant_weight log|K| + trace(X' K^-1 X S)) / 2, given `mixed` = U X S. By each
// set's covariance it is (H'U + U'H) / 2. This writes the blocks of H, and adds the derivatives by the
// kernel's own share to `totals`, slots + 1 for each group.
KERNEL(TEAM)
adjoints(SYSTEM_ARGUMENTS, __global const int *sets, __global const double *weights, int first, int end,
         int size, int height, __global const double *mixed, double determinant_weight, int slots,
         __global double *spaces, long room, __global double *blocks, __global double *totals) {
    system_t system = SYSTEM;
    int group = get_group_id(0), columns = whole_strips(size), depth = 2 * height;
    int sum_count = slots ? slots + 1 : 0;
    row_t all_sums = spaces + group * room, sums = ROW(all_sums, sum_count, ITEM);
    row_t left = all_sums + TEAM * LANES * sum_count, right = left + columns * depth;
    zero_cells(sums, sum_count);
    SYNC();
    for (long index = first + group; index < end; index += get_num_groups(0)) {
        __global const int *head = sets + index * (size + SET_HEAD);
        set_t set = lay_out_set(system, right + columns * depth, columns, head[SET_ROWS]);
        double root = sqrt(weights[index]);
        gather(system, set, head + SET_HEAD, 0, 0, depth);
        factor(system, set, 0, 0);
        multiply_members(system, set, head + SET_HEAD, mixed + index * height * span, height);
        solve_adjoints(set, head[SET_NEIGHBORS], height, root * determinant_weight);
        write_block(set, height, 1, blocks + index * size * height);
        for (int term = 0; term < depth; term++)
            transpose_term(set, term, (term + height) % depth, depth, -root, left, right);
        SYNC();
        add_derivatives(system, set, depth, left, right, sums, slots);
        SYNC();
    }
    add_team_sums(all_sums, sum_count, totals + group * sum_count);
}
