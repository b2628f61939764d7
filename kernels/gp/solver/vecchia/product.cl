// K times a few columns, on a CPU, where storing even a part of K would cost more than computing it. Each
// covariance serves both of its rows. The host defines PRODUCT_EDGE.
#if LANES == 8

// Multiplies by the square blocks of K that lie `offset` blocks below the diagonal, adding to `by_row`, and
// by their mirror images, adding to `by_column`. So no two blocks of a launch add to one place. All matrices
// are strips, padded with zeros to whole strips.
KERNEL(TEAM)
symmetric_product(__global const double *packed, int features, __global const double *points, int rows,
                  int offset, __global const double *weights, int width, __global double *by_row,
                  __global double *by_column) {
    for (int left = get_group_id(0) * PRODUCT_EDGE; left + offset * PRODUCT_EDGE < rows;
         left += get_num_groups(0) * PRODUCT_EDGE) {
        int top = left + offset * PRODUCT_EDGE, strips = min(PRODUCT_EDGE, rows - top) / 8;
        for (int j = left; j < min(left + PRODUCT_EDGE, rows); j++) {
            real values[PRODUCT_EDGE / 8];
            for (int s = 0; s < strips; s++)
                values[s] = covariance(
                    packed, (pair_t){ROW(points, features, top + 8 * s), ROW(points, features, j), false});
            for (int w = 0; w < width; w++) {
                real weight = ROW(weights, width, j)[8 * w], sum = 0;
                for (int s = 0; s < strips; s++) {
                    CELL(ROW(by_row, width, top + 8 * s), w) += values[s] * weight;
                    sum += values[s] * CELL(ROW(weights, width, top + 8 * s), w);
                }
                ROW(by_column, width, j)[8 * w] += offset ? lane_sum(sum) : 0;
            }
        }
    }
}

#endif
