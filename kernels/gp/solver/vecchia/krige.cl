// Predictions: sets of training rows are factored once, then serve any number of points.

// Group g factors set g and puts K^-1 Y under it, unless `done` says that it has been, and sets `done` if
// that worked.
KERNEL(WIDE_TEAM)
factor_sets(SYSTEM_ARGUMENTS, __global const int *sets, int size, double boost, __global double *spaces,
            long room, __global int *done) {
    system_t system = SYSTEM;
    int group = get_group_id(0);
    __global const int *head = sets + (long)group * (size + SET_HEAD);
    int count = size && !done[group] ? head[SET_ROWS] : 0, sides = count ? width : 0;
    set_t set = lay_out_set(system, spaces + group * room, whole_strips(size), count);
    gather(system, set, head + SET_HEAD, 0, sides, sides);
    factor(system, set, sides, boost);
    for (int side = 0; side < sides; side += 8)
        substitute(set, panel_row(set, set.size + side + CREW_ROW), true, true);
    if (count && ITEM == 0)
        done[group] = !isnan(set.inverses[count - 1]);
}

// Each hand has `count` cells of `parts`, one hand after the other. Their sums go to `sums`.
INLINE void add_up(const_row_t parts, int count, row_t sums) {
    SYNC();
    for (int i = HAND; i < count; i += CREW) {
        real sum = 0;
        for (int hand = 0; hand < CREW; hand++)
            sum += CELL(parts, hand * count + i);
        CELL(sums, i) = sum;
    }
    SYNC();
}

// `solved` is K^-1 k, and `weights` has room for two such rows.
INLINE void add_gradients(system_t system, set_t set, inducing_t u, const_row_t point, const_row_t solved,
                          int sides, row_t weights, row_t parts, row_t gradients) {
    for (int side = 0; side < sides; side++) {
        row_t part = parts + 8 * HAND * system.features;
        zero_cells(part, system.features);
        bool variance = side == system.width;
        for (int k = HAND; k < set.size; k += CREW)
            CELL(weights, k) =
                variance ? -2 * CELL(solved, k) : (real)(panel_row(set, set.size + side)[8 * k]);
        if (INDUCING)
            add_inducing_gradient(system, set, u, point, side, weights, weights + 8 * set.columns, part);
        // The variance's gradient ends with that of k(x, x), as if x were one more row of the set.
        for (int k = HAND; k < set.count + variance; k += CREW) {
            bool own = k == set.count;
            pair_t pair = {point, own ? point : point_row(system, set, k), own};
            covariance_by_features(system.packed, pair, own ? (real)(2) : CELL(weights, k), part);
        }
        add_up(parts, system.features, gradients + 8 * side * system.features);
    }
}

// `points` and `answers` are matrices with `count` rows, and each strip is served by the set that `owners`
// names. An answer is k' K^-1 Y, the variance if it is wanted, and then the gradient by the features of each
// of the first `gradient_sides` of those. A team takes a strip at a time, and has a strip of `scratch`.
KERNEL(TEAM)
krige(SYSTEM_ARGUMENTS, __global const double *summary, __global const int *sets, int size,
      __global double *spaces, long room, __global const double *points, __global const int *owners,
      int count, int variance, int gradient_sides, __global double *scratch, int scratch_columns,
      __global double *answers) {
    system_t system = SYSTEM;
    int columns = whole_strips(size);
    row_t cross = ROW(scratch, scratch_columns, 8 * get_group_id(0) + CREW_ROW),
          weights = cross + 8 * columns;
    row_t parts = weights + 16 * columns;
    inducing_t u = lay_out_inducing(system, summary, parts + 8 * CREW * max(features, width + 1));
    for (int strip = get_group_id(0); 8 * strip < count; strip += get_num_groups(0)) {
        int owner = owners[strip];
        set_t set = lay_out_set(system, spaces + owner * room, columns,
                                sets[(long)owner * (size + SET_HEAD) + SET_ROWS]);
        const_row_t point = ROW(points, features, 8 * strip + CREW_ROW);
        row_t answer = ROW(answers, width + 1 + gradient_sides * features, 8 * strip + CREW_ROW);
        row_t part = parts + 8 * HAND * (width + 1);
        ROLLED
        for (int k = HAND; k < set.size; k += CREW) {
            real value = covariance(packed, (pair_t){point, point_row(system, set, k), false});
            CELL(cross, k) = k < set.count ? value : (real)(0);
        }
        if (INDUCING)
            project_point(system, set, u, point, cross);
        for (int w = 0; w < width; w++) {
            real sum = 0;
            for (int k = HAND; k < set.count; k += CREW)
                sum = fma(CELL(cross, k), (real)(panel_row(set, set.size + w)[8 * k]), sum);
            CELL(part, w) = sum;
        }
        SYNC();
        // Barriers stay outside conditions: what is not wanted is done with an empty set.
        set_t wanted = set;
        wanted.size = INDUCING || variance ? set.size : 0;
        substitute(wanted, cross, false, true);
        real explained = 0;
        for (int k = HAND; k < wanted.size; k += CREW)
            explained = fma(CELL(cross, k), CELL(cross, k), explained);
        CELL(part, width) = (HAND ? (real)(0) : covariance(packed, (pair_t){point, point, true})) - explained;
        SYNC();
        wanted.size = INDUCING || gradient_sides > width ? set.size : 0;
        substitute(wanted, cross, true, true);
        if (INDUCING)
            add_inducing(system, set, u, cross, part);
        add_up(parts, width + 1, answer);
        add_gradients(system, set, u, point, cross, gradient_sides, weights, parts, answer + 8 * (width + 1));
    }
}

// Each of the `count` rows of `triples` is three points, each its features and then a coefficient. Gives the
// variance of that combination of the function's values, plus a bound on its rounding error.
KERNEL(TEAM)
contrast_variances(__global const double *packed, int features, __global const double *triples, int count,
                   __global double *variances) {
    for (int i = get_global_id(0) * LANES; i < count; i += get_global_size(0) * LANES) {
        const_row_t triple = ROW(triples, 3 * (features + 1), i);
        real sum = 0;
        ROLLED
        for (int a = 0; a < 3; a++) {
            ROLLED
            for (int b = 0; b <= a; b++) {
                pair_t pair = {triple + 8 * a * (features + 1), triple + 8 * b * (features + 1), true};
                real term = CELL(pair.own, features) * CELL(pair.other, features) * covariance(packed, pair);
                sum += (a == b ? 1 : 2) * (term + 0x1p-52 * fabs(term));
            }
        }
        CELL(variances + i, 0) = sum;
    }
}
