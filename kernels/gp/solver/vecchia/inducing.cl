// What inducing points add to a prediction. With v a point's row of the basis, V the rows of its set, and a
// the weights that the set's residual covariance gives, g = v - V'a is what is left to the inducing values.
// Their posterior is N(mean, covariance), so the point's mean gains g'mean, and its variance g'covariance g.

// What vecchia_inducing_summary() lays out. The two square matrices are negated.
typedef struct {
    int rank;
    const_row_t points, whitening, covariance; // strips
    __global const double *means;              // width x rank
    row_t v, g, h, spare;                      // the workspace of a strip of points
} inducing_t;

INLINE inducing_t lay_out_inducing(system_t system, __global const double *summary, row_t space) {
    int rank = system.rank;
    inducing_t u = {.rank = rank, .points = summary, .whitening = summary + rank * system.features};
    u.covariance = u.whitening + rank * rank;
    u.means = u.covariance + rank * rank;
    u.v = space, u.g = u.v + 8 * rank, u.h = u.g + 8 * rank, u.spare = u.h + 8 * rank;
    return u;
}

// out -= matrix row, or with `transposed` matrix' row. `out` has `count` cells and `row` has `depth`.
INLINE void subtract_times(row_t out, int count, const_row_t matrix, const_row_t row, int depth,
                           bool transposed) {
    SYNC();
    for (int j = 8 * HAND; j < count; j += 8 * CREW) {
        real cells[8];
        load_cells(cells, out + 8 * j);
        if (!transposed)
            subtract_products(cells, row, ROW(matrix, depth, j), depth);
        ROLLED
        for (int i = 0; transposed && i < depth; i += 8)
            subtract_tile_products(cells, row + 8 * i, ROW(matrix, count, i) + 8 * j);
        store_cells(cells, out + 8 * j);
    }
    SYNC();
}

INLINE pair_t with_inducing(system_t system, inducing_t u, const_row_t point, int j) {
    return (pair_t){point, ROW(u.points, system.features, j), false};
}

// Finds v, and takes from `cross` what the inducing points explain.
INLINE void project_point(system_t system, set_t set, inducing_t u, const_row_t point, row_t cross) {
    ROLLED
    for (int j = HAND; j < u.rank; j += CREW) {
        CELL(u.g, j) = covariance(system.packed, with_inducing(system, u, point, j));
        CELL(u.v, j) = 0;
    }
    subtract_times(u.v, u.rank, u.whitening, u.g, u.rank, false);
    subtract_times(cross, set.size, set.basis, u.v, u.rank, false);
}

// Adds this hand's share to the means and the variance in `part`. It leaves h = covariance g.
INLINE void add_inducing(system_t system, set_t set, inducing_t u, const_row_t weights, row_t part) {
    for (int j = HAND; j < u.rank; j += CREW) {
        CELL(u.g, j) = CELL(u.v, j);
        CELL(u.h, j) = 0;
    }
    subtract_times(u.g, u.rank, set.basis, weights, set.size, true);
    subtract_times(u.h, u.rank, u.covariance, u.g, u.rank, false);
    for (int w = 0; w <= system.width; w++) {
        real sum = 0;
        for (int j = HAND; j < u.rank; j += CREW)
            sum += w < system.width ? CELL(u.g, j) * u.means[w * u.rank + j]
                                    : CELL(u.g, j) * CELL(u.h, j) - CELL(u.v, j) * CELL(u.v, j);
        CELL(part, w) += sum;
    }
}

// A side's gradient is the sum of `weights` times the slopes of the set's covariances. The inducing points
// change those weights, and add slopes of their own to `part`.
INLINE void add_inducing_gradient(system_t system, set_t set, inducing_t u, const_row_t point, int side,
                                  row_t weights, row_t change, row_t part) {
    bool variance = side == system.width;
    for (int j = HAND; j < u.rank; j += CREW) {
        CELL(u.g, j) = variance ? 2 * CELL(u.h, j) : (real)(u.means[side * u.rank + j]);
        CELL(u.spare, j) = 0;
    }
    for (int k = HAND; k < set.size; k += CREW)
        CELL(change, k) = 0;
    subtract_times(change, set.size, set.basis, u.g, u.rank, false);
    if (HAND == 0) { // With more loops of barriers in one kernel, PoCL takes minutes to compile it.
        substitute(set, change, false, false);
        substitute(set, change, true, false);
    }
    SYNC();
    for (int k = HAND; k < set.size; k += CREW)
        CELL(weights, k) += CELL(change, k);
    for (int j = HAND; variance && j < u.rank; j += CREW)
        CELL(u.g, j) -= 2 * CELL(u.v, j);
    subtract_times(u.g, u.rank, set.basis, weights, set.size, true);
    subtract_times(u.spare, u.rank, u.whitening, u.g, u.rank, true);
    for (int j = HAND; j < u.rank; j += CREW)
        covariance_by_features(system.packed, with_inducing(system, u, point, j), CELL(u.spare, j), part);
}
