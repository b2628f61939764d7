// Covariance matrices.

// From `count` points stored one after the other. The last octet is padded with zeros.
KERNEL(ITEMS) to_octets(__global const double *points, int count, int features, __global double8 *octets) {
    long cells = (long)(count + 7) / 8 * features, each = (cells + get_num_groups(0) - 1) / get_num_groups(0);
    for (long cell = get_group_id(0) * each + ITEM; cell < min(cells, (long)(get_group_id(0) + 1) * each);
         cell += ITEMS) {
        long point = cell / features * 8, at = point * features + cell % features;
#define GATHER(lane) octet.s##lane = point + lane < count ? points[at + lane * features] : 0;
        double8 octet;
        EACH_LANE(GATHER)
        octets[cell] = octet;
    }
}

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
