// The sums over a covariance's derivatives by a point, which are never stored.

// For each query q and each feature of it: the sum over training points i of weight(q, i) dk(q, i). A task is
// eight queries and one set of weights: a row of the strips `shared`, or after those the queries' own rows of
// the strips `own`. It writes [feature][work-item] octets.
KERNEL(ITEMS)
slopes(int4 shape, long tasks, __global const double *restrict queries,
       __global const double *restrict points, int features, PACKED, __global const double *restrict shared,
       int width, __global const double *restrict own, __global double8 *restrict sums) {
    for (long task = get_group_id(0); task < tasks; task += get_num_groups(0)) {
        int sets = width + (own != 0), strip = task / sets, set = task % sets;
        __global double8 *mine = sums + task * features * ITEMS + ITEM;
        for (int f = 0; f < features; f++)
            mine[f * ITEMS] = 0;
        for (int column = ITEM; column < COLUMNS(shape); column += ITEMS) {
            double8 weight = set < width
                                 ? (double8)shared[block_offset(shape, set / 8, 0) + column * 8 + set % 8]
                                 : load_octet(own + block_offset(shape, strip, 0), shape, 0, column);
            covariance_by_features(packed, pair_of(queries, points, features, strip * 8, column), weight,
                                   (sink_t){(__global double *)mine, ITEMS, true});
        }
    }
}
