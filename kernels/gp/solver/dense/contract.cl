// The sums over a covariance's derivatives by its parameters, which are never stored.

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
