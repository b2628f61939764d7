// Arrays with a row for each training row (src/gp/solver/vecchia/array.h). They lie row after row, `span`
// apart, so that a set can fetch its own. These kernels fill them, and move them to and from tiles.

// Element (i, j) of the matrix is at first + i * down + j * across. Padding becomes zero.
KERNEL(ITEMS)
array_to_tiles(__global double *matrix, int4 shape, long blocks, __global const double *array, long first,
               long down, long across) {
    EACH_OCTET (shape, 0, blocks) {
        __global const double *from = array + first + row * down + column * across;
        int rows = column < COLUMNS(shape) ? ROWS(shape) - row : 0;
        double8 octet;
#define FETCH(i) octet.s##i = i < rows ? from[i * down] : 0;
        EACH_LANE(FETCH)
        store_octet(matrix + block, shape, r, c, octet);
    }
}

KERNEL(ITEMS)
array_from_tiles(__global const double *matrix, int4 shape, long blocks, __global double *array, long first,
                 long span) {
    EACH_OCTET (shape, 0, blocks) {
        __global double *to = array + first + row * span + column;
        int rows = column < COLUMNS(shape) ? ROWS(shape) - row : 0;
        double8 octet = load_octet(matrix + block, shape, r, c);
#define PUT(i)                                                                                               \
    if (i < rows)                                                                                            \
        to[i * span] = octet.s##i;
        EACH_LANE(PUT)
    }
}

// Copies `columns` from column `source` of one array to column `target` of another.
KERNEL(TEAM)
copy_columns(__global double *to, int to_span, int target, __global const double *from, int from_span,
             int source, int columns, long rows) {
    long each = (rows + get_num_groups(0) - 1) / get_num_groups(0), first = get_group_id(0) * each;
    for (long i = first + ITEM; i < min(first + each, rows); i += TEAM) {
        for (int c = 0; c < columns; c++)
            to[i * to_span + target + c] = from[i * from_span + source + c];
    }
}

INLINE pair_t inducing_pair(const_row_t inducing, int features, int j, __global const double *row) {
    return (pair_t){.own = ROW(inducing, features, j), .other = row, .adjacent = true};
}

// The covariances of rows `first` to `end`, which lie `stride` apart, with the `rank` inducing points.
KERNEL(TEAM)
cross_covariances(__global const double *packed, int features, __global const double *inducing, int rank,
                  __global const double *rows, int stride, int first, int end, __global double *array,
                  int span) {
    for (long i = first + get_group_id(0); i < end; i += get_num_groups(0)) {
        FOR_OWN_ROWS (j, 0, rank)
            CELL(array + i * span + j, 0) =
                covariance(packed, inducing_pair(inducing, features, j, rows + i * stride));
    }
}

// Adds the derivatives of those covariances, weighted by the array, to `slots` totals for each group.
KERNEL(TEAM)
cross_derivatives(__global const double *packed, int features, __global const double *inducing, int rank,
                  __global const double *rows, int stride, int first, int end, __global const double *array,
                  int span, int slots, __global double *spaces, __global double *totals) {
    row_t all_sums = spaces + get_group_id(0) * TEAM * LANES * slots, sums = ROW(all_sums, slots, ITEM);
    zero_cells(sums, slots);
    for (long i = first + get_group_id(0); i < end; i += get_num_groups(0)) {
        FOR_OWN_ROWS (j, 0, rank)
            covariance_by_parameters(packed, inducing_pair(inducing, features, j, rows + i * stride),
                                     CELL(array + i * span + j, 0), sums);
    }
    SYNC();
    add_team_sums(all_sums, slots, totals + get_group_id(0) * slots);
}
