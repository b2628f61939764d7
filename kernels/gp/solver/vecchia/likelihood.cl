// Sums over the conditionals of a plan (src/gp/solver/vecchia/plan.h). Group g takes sets g, g + groups, and
// so on, and adds to totals of its own, so the order of every sum is fixed.

// Adds log|K| and then the lower triangle of Y' K^-1 Y, for the targets given the neighbours.
INLINE void add_values(set_t set, int neighbors, int width, double weight, __global double *totals) {
    for (int entry = ITEM; entry <= width * width; entry += TEAM) {
        int a = (entry - 1) / width, b = (entry - 1) % width;
        double sum = entry == 0 ? log_determinant(set, neighbors) : 0;
        for (int k = neighbors; entry > 0 && b <= a && k < set.count; k++)
            sum = fma(panel_row(set, set.size + a)[8 * k], panel_row(set, set.size + b)[8 * k], sum);
        totals[entry] += weight * sum;
    }
}

// Makes W = -left right', each with `depth` columns.
INLINE void transpose_terms(set_t set, int sides, int depth, double weight, double determinant_weight,
                            row_t left, row_t right) {
    for (int term = 0; term < depth; term++) {
        double scale = weight * (term < sides ? -1 : term < 2 * sides ? 1 : determinant_weight);
        transpose_term(set, term, term, depth, scale, left, right);
    }
    SYNC();
}

// Writes for each row of the set its share of the diagonal of K^-1, then of K^-1 Y.
INLINE void write_precision(set_t set, int neighbors, int width, __global double *shares) {
    for (int k = ITEM; k < set.count; k += TEAM) {
        for (int w = -1; w < width; w++) {
            double sum = 0;
            for (int t = 0; w < 0 && t < set.count - neighbors; t++) {
                double u = panel_row(set, set.size + 2 * width + t)[8 * k];
                sum = fma(u, u, sum);
            }
            if (w >= 0)
                sum = panel_row(set, set.size + w)[8 * k] - panel_row(set, set.size + width + w)[8 * k];
            shares[k * (width + 1) + w + 1] = sum;
        }
    }
}

// Sets first_set to end_set, of `size` rows at most. What it computes depends on what it is given:
//   `values`              adds log|K| and Y' K^-1 Y to them, 1 + width^2 for each group
//   `depth` and `slots`   adds the derivatives for Y `mix` to `totals`, slots + 1 for each group
//   `depth` alone         writes the precision to `totals`, size x (width + 1) for each set
// `depth` is twice `sides` plus the most targets, rounded up to a multiple of 4.
KERNEL(TEAM)
conditionals(SYSTEM_ARGUMENTS, __global const int *sets, __global const double *weights, int first_set,
             int end_set, int size, __global const double *mix, int sides, int depth, int slots,
             double determinant_weight, __global double *spaces, long room, __global double *values,
             __global double *totals) {
    system_t system = SYSTEM;
    int group = get_group_id(0), columns = whole_strips(size), height = max(depth, sides);
    int sum_count = slots ? slots + 1 : 0;
    row_t all_sums = spaces + group * room, sums = ROW(all_sums, sum_count, ITEM);
    row_t left = all_sums + TEAM * LANES * sum_count, right = left + columns * depth;
    zero_cells(sums, sum_count);
    SYNC();
    for (int index = first_set + group; index < end_set; index += get_num_groups(0)) {
        __global const int *head = sets + (long)index * (size + SET_HEAD);
        int neighbors = head[SET_NEIGHBORS];
        set_t set = lay_out_set(system, right + columns * depth, columns, head[SET_ROWS]);
        gather(system, set, head + SET_HEAD, mix, sides, height);
        factor(system, set, sides, 0);
        if (values)
            add_values(set, neighbors, width, weights[index], values + (long)group * (1 + width * width));
        // Barriers stay outside conditions: where there are no terms, the loops are empty.
        solve_terms(set, depth ? neighbors : set.count, depth ? sides : 0);
        transpose_terms(set, sides, slots ? depth : 0, weights[index], determinant_weight, left, right);
        if (slots)
            add_derivatives(system, set, depth, left, right, sums, slots);
        else if (depth)
            write_precision(set, neighbors, width, totals + (long)(index - first_set) * size * (width + 1));
        SYNC();
    }
    add_team_sums(all_sums, sum_count, totals + group * sum_count);
}
