// What a factored set says about its targets, given its neighbours.

INLINE double log_determinant(set_t set, int neighbors) {
    double sum = 0;
    for (int k = neighbors; k < set.count; k++)
        sum -= 2 * log(set.inverses[k]);
    return sum;
}

// The set's share of the objective is that of all its rows less that of its neighbours, so its derivative is
// half the sum of dK times
//     W = sum over the sides (a a' - b b') - determinant_weight * sum over the targets u u'
// where a = K^-1 y, b is the same for the neighbours alone, and u is the target's row of L^-1. This puts all
// a, all b, then all u under the panel.
INLINE void solve_terms(set_t set, int neighbors, int sides) {
    for (int side = 0; side < sides; side++) {
        for (int k = ITEM; k < neighbors; k += TEAM)
            panel_row(set, set.size + sides + side)[8 * k] = panel_row(set, set.size + side)[8 * k];
    }
    for (int t = ITEM; t < set.count - neighbors; t += TEAM)
        panel_row(set, set.size + 2 * sides + t)[8 * (neighbors + t)] = 1;
    SYNC();
    FOR_OWN_ROWS (i, 0, 2 * sides + set.count - neighbors)
        substitute(set, panel_row(set, set.size + i), true, false);
    SYNC();
}

// Row `term` under the panel becomes that column of `left`, and times `scale` column `partner` of `right`.
INLINE void transpose_term(set_t set, int term, int partner, int depth, double scale, row_t left,
                           row_t right) {
    const_row_t from = panel_row(set, set.size + term);
    FOR_OWN_ROWS (i, 0, set.size) {
        real value;
        UNROLL
        for (int lane = 0; lane < LANES; lane++)
            ((double *)&value)[lane] = from[8 * (i + lane)];
        CELL(ROW(left, depth, i), term) = value;
        CELL(ROW(right, depth, i), partner) = value * scale;
    }
}

// Adds half the sum of dK times W = -left right'.
// The sum after the covariance's `slots` is the derivative by the nugget.
INLINE void add_derivatives(system_t system, set_t set, int depth, const_row_t left, const_row_t right,
                            row_t sums, int slots) {
    for (int j = 0; j < set.size; j += 8) {
        FOR_OWN_ROWS (i, j, set.size) {
            real cells[8];
            UNROLL
            for (int c = 0; c < 8; c++)
                cells[c] = 0;
            subtract_products(cells, ROW(left, depth, i), ROW(right, depth, j), depth);
            row_t weights = panel_row(set, i) + 8 * j; // The factor is no longer needed.
            store_cells(cells, weights);
            ROLLED
            for (int c = 0; c < 8; c++) {
                real weight = CELL(weights, c);
                if (i < j + 8) {
                    real diagonal = i + LANE == j + c ? weight / 2 : (real)(0);
                    emit(sums, slots, diagonal);
                    weight = i + LANE > j + c ? weight : diagonal;
                }
                pair_t pair = {point_row(system, set, i), point_row(system, set, j) + c, false};
                covariance_by_parameters(system.packed, pair, weight, sums);
            }
        }
    }
}
