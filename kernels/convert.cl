// Between layouts. A dense array has element (i, j) at i * down + j * across.

INLINE double fetch_element(__global const double *dense, long down, long across, int4 shape, int row,
                            int column) {
    if (row < ROWS(shape) && column < COLUMNS(shape))
        return dense[row * down + column * across];
    return KIND(shape) == LOWER && row == column;
}

KERNEL(ITEMS)
from_dense(__global double *matrix, int4 shape, long blocks, __global const double *dense, long down,
           long across) {
    EACH_OCTET (shape, 0, blocks) {
        double8 octet;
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
to_dense(__global const double *matrix, int4 shape, long blocks, __global double *dense, long down,
         long across) {
    EACH_OCTET (shape, 0, blocks) {
        double8 octet = load_octet(matrix + block, shape, r, c);
#define PUT(i) put_element(dense, down, across, shape, row + i, column, octet.s##i);
        EACH_LANE(PUT)
    }
}

// Between strips and the rows from `first` on of a tiled matrix.
KERNEL(ITEMS)
move_rows(__global double *strips, int4 shape, long blocks, __global double *tiles, int4 tiled, int first,
          int to_tiles) {
    EACH_OCTET (shape, 0, blocks) {
        int edge = EDGE_OF(shape), inside = (first + row) % edge;
        __global double *tile = tiles + block_offset(tiled, (first + row) / edge, column / edge);
        if (to_tiles)
            store_octet(tile, tiled, inside, c, load_octet(strips + block, shape, r, c));
        else
            store_octet(strips + block, shape, r, c, load_octet(tile, tiled, inside, c));
    }
}
