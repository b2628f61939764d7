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

// Between strips and the rows from `first` on of a lower matrix, which go on with those below it.
KERNEL(ITEMS)
move_rows(__global double *strips, int4 shape, long blocks, __global double *lower, int4 tiled,
          __global double *below, int first, int to_tiles) {
    EACH_OCTET (shape, 0, blocks) {
        int edge = EDGE_OF(shape), padding = blocks_across(tiled) * edge - COLUMNS(tiled);
        double moved[8] = {0};
        __global double *octet = strips + block + 8 * c;
        UNROLL
        for (int i = 0; i < 8; i++) {
            int from = first + row + i, at = from < COLUMNS(tiled) ? from : from + padding;
            long inside = (long)(column - c) * edge + tile_index(edge, at % edge, c);
            if (row + i < ROWS(shape) && to_tiles)
                row_of(lower, below, tiled, at / edge)[inside] = octet[i];
            else if (row + i < ROWS(shape))
                moved[i] = row_of(lower, below, tiled, at / edge)[inside];
        }
        if (!to_tiles)
            *(__global double8 *)octet = vload8(0, moved);
    }
}
