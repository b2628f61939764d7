// Covariance matrices, and sums over their derivatives, which are never stored.

// Fills blocks [from, to). A lower matrix gets `nugget` and `noise`, which may be null, on its diagonal, and
// keeps what dev_cholesky_solve() takes as finished.
KERNEL(ITEMS)
fill(__global double *restrict matrix, int4 shape, long from, long to, __global const double *restrict rows,
     __global const double *restrict columns, int features, PACKED, double nugget,
     __global const double *restrict noise, int finished) {
    bool lower = KIND(shape) == LOWER;
    EACH_OCTET (shape, from, to) {
        if (row < finished && column < finished - finished % EDGE_OF(shape))
            continue;
        double8 value = 0;
        if (row < ROWS(shape) && column < COLUMNS(shape) && !(lower && row + 8 <= column))
            value = covariance(packed, pair_of(rows, columns, features, row, column));
        if (row + 8 > ROWS(shape))
            value = OCTET_ROWS < (long)(ROWS(shape) - row) ? value : (double8)0;
        if (lower && row == (column & ~7)) {
            double added = column >= COLUMNS(shape) ? 1 : noise ? nugget + noise[column] : nugget;
            value = OCTET_ROWS == (long)(column - row) ? value + added : value;
        }
        store_octet(matrix + block, shape, r, c, value);
    }
}

// Adds up W * dK / 2 over blocks [from, to), for W = B B' - weight K^-1: into the covariance's slots, and
// into `nugget_slot` for the diagonal. `low_rank` is B, stored like points with `rank` features. The sums of
// two CPU threads lie CPU_SPACING doubles apart.
KERNEL(ITEMS)
contract(__global const double *restrict inverse, int4 shape, long from, long to,
         __global const double *restrict points, int features, PACKED,
         __global const double *restrict low_rank, int rank, double weight, __global double *restrict sums,
         int nugget_slot) {
    int spacing = PATH_CPU ? CPU_SPACING : 1;
    sink_t sink = {sums + get_global_id(0) * spacing, get_global_size(0) * spacing / (PATH_CPU ? 8 : 1),
                   PATH_CPU};
    EACH_OCTET (shape, from, to) {
        if (row >= ROWS(shape) || column >= COLUMNS(shape) || row + 8 <= column)
            continue;
        pair_t factors = pair_of(low_rank, low_rank, rank, row, column);
        double8 w = -weight * load_octet(inverse + block, shape, r, c);
        for (int k = 0; k < rank; k++)
            w += first(factors, k) * second(factors, k);
        if (row <= column ||
            row + 8 > ROWS(shape)) { // What is below the diagonal stands for its mirror image too.
            long8 below = OCTET_ROWS - (long)(column - row);
            w = below < 0 || OCTET_ROWS >= (long)(ROWS(shape) - row) ? (double8)0 : below == 0 ? 0.5 * w : w;
            emit(sink, nugget_slot, below == 0 ? w : (double8)0);
        }
        covariance_by_parameters(packed, pair_of(points, points, features, row, column), w, sink);
    }
}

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
