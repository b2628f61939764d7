// Between dense arrays, whose element (i, j) is at i * down + j * across, and blocks.

INLINE double fetch_element(__global const double *dense, long down, long across, int4 shape, int row,
                            int column) {
    if (row < ROWS(shape) && column < COLUMNS(shape))
        return dense[row * down + column * across];
    return KIND(shape) == LOWER && row == column;
}

KERNEL(ITEMS)
import(__global double *matrix, int4 shape, long blocks, __global const double *dense, long down,
       long across){EACH_OCTET (shape, 0, blocks){double8 octet;
#define FETCH(i) octet.s##i = fetch_element(dense, down, across, shape, row + i, column);
EACH_LANE(FETCH)
store_octet(matrix + block, shape, r, c, octet);
}
}

INLINE void put_element(__global double *dense, long down, long across, int4 shape, int row, int column,
                        double value) {
    bool lower = KIND(shape) == LOWER, upper = KIND(shape) == UPPER;
    if (row >= ROWS(shape) || column >= COLUMNS(shape) || (lower && row < column) || (upper && row > column))
        return;
    if ((lower || upper) && row != column)
        dense[column * down + row * across] = lower ? value : 0;
    dense[row * down + column * across] = value;
}

KERNEL(ITEMS)
export(__global const double *matrix, int4 shape, long blocks, __global double *dense, long down,
       long across) {
    EACH_OCTET (shape, 0, blocks) {
        double8 octet = load_octet(matrix + block, shape, r, c);
#define PUT(i) put_element(dense, down, across, shape, row + i, column, octet.s##i);
        EACH_LANE(PUT)
    }
}
