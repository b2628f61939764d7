// Predictions: sets of training rows are factored once, then serve any number of points.

// Group g factors set g and puts K^-1 Y under it, unless `done` says that it has been, and sets `done` if
// that worked.
KERNEL(WIDE_TEAM)
factor_sets(__global const double *rows, __global const double *packed, int features, int width,
            double nugget, __global const int *sets, int size, double boost, __global double *spaces,
            long room, __global int *done) {
    system_t system = {rows, packed, features, width, nugget};
    int group = get_group_id(0);
    __global const int *head = sets + (long)group * (size + 2);
    int count = size && !done[group] ? head[1] : 0, sides = count ? width : 0;
    set_t set = lay_out_set(system, spaces + group * room, whole_strips(size), count);
    gather(system, set, head + 2, 0, sides, sides);
    factor(system, set, sides, boost);
    solve_sides_backward(set, sides);
    if (count && ITEM == 0)
        done[group] = !isnan(set.inverses[count - 1]);
}

INLINE void add_gradients(system_t system, set_t set, const_row_t point, const_row_t solved, int sides,
                          row_t gradients) {
    zero_cells(gradients, sides * system.features);
    for (int side = 0; side < sides; side++) {
        // The variance's gradient ends with that of k(x, x), as if x were one more row of the set.
        bool variance = side == system.width;
        for (int k = 0; k < set.count + variance; k++) {
            bool own = k == set.count;
            pair_t pair = {point, own ? point : point_row(system, set, k), own};
            real weight = own        ? (real)(2)
                          : variance ? -2 * CELL(solved, k)
                                     : (real)(panel_row(set, set.size + side)[8 * k]);
            covariance_by_features(system.packed, pair, weight, gradients + 8 * side * system.features);
        }
    }
}

// `points` and `answers` are matrices with `count` rows, and each strip is served by the set that `owners`
// names. An answer is k' K^-1 Y, the variance if it is wanted, and then the gradient by the features of each
// of the first `gradient_sides` of those.
KERNEL(TEAM)
krige(__global const double *packed, int features, int width, __global const int *sets, int size,
      __global double *spaces, long room, __global const double *points, __global const int *owners,
      int count, int variance, int gradient_sides, __global double *scratch, __global double *answers) {
    system_t system = {0, packed, features, width, 0};
    int columns = whole_strips(size), start = get_global_id(0) * LANES;
    row_t cross = ROW(scratch, columns, start);
    for (int i = start; i < count; i += get_global_size(0) * LANES) {
        int owner = owners[i / 8];
        set_t set = lay_out_set(system, spaces + owner * room, columns, sets[(long)owner * (size + 2) + 1]);
        const_row_t point = ROW(points, features, i);
        row_t answer = ROW(answers, width + 1 + gradient_sides * features, i);
        ROLLED
        for (int k = 0; k < set.count; k++)
            CELL(cross, k) = covariance(packed, (pair_t){point, point_row(system, set, k), false});
        zero_cells(cross + 8 * set.count, set.size - set.count);
        for (int w = 0; w < width; w++) {
            real sum = 0;
            for (int k = 0; k < set.count; k++)
                sum = fma(CELL(cross, k), (real)(panel_row(set, set.size + w)[8 * k]), sum);
            CELL(answer, w) = sum;
        }
        if (variance) {
            solve_forward(set, cross);
            real explained = 0;
            for (int k = 0; k < set.count; k++)
                explained = fma(CELL(cross, k), CELL(cross, k), explained);
            CELL(answer, width) = covariance(packed, (pair_t){point, point, true}) - explained;
        }
        if (gradient_sides > width)
            solve_backward(set, cross);
        add_gradients(system, set, point, cross, gradient_sides, answer + 8 * (width + 1));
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
