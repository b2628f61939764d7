// Between dense arrays, whose element (i, j) is at i * down + j * across, and blocks.

KERNEL(ITEMS) import(__global double *matrix, int4 shape, long blocks, __global const double *dense, long down, long across) {
    EACH_OCTET(shape, 0, blocks) {
        double values[8];
        UNROLL for (int i = 0; i < 8; i++) {
            bool inside = row + i < ROWS(shape) && column < COLUMNS(shape);
            values[i] = inside ? dense[(row + i) * down + column * across] : KIND(shape) == LOWER && row + i == column;
        }
        store_octet(matrix + block, shape, r, c, vload8(0, values));
    }
}

KERNEL(ITEMS) export(__global const double *matrix, int4 shape, long blocks, __global double *dense, long down, long across) {
    bool triangle = KIND(shape) == LOWER || KIND(shape) == UPPER;
    EACH_OCTET(shape, 0, blocks) {
        double values[8];
        vstore8(load_octet(matrix + block, shape, r, c), 0, values);
        UNROLL for (int i = 0; i < 8; i++) {
            bool outside = KIND(shape) == LOWER ? row + i < column : triangle && row + i > column;
            if (outside || row + i >= ROWS(shape) || column >= COLUMNS(shape))
                continue;
            if (triangle)
                dense[column * down + (row + i) * across] = KIND(shape) == LOWER ? values[i] : 0;
            dense[(row + i) * down + column * across] = values[i];
        }
    }
}
