// Sums along rows, always in the same order.

// Adds up `value` over the work-group and stores the sum. `room` has an octet for each work-item.
INLINE void store_sum(__global double8 *to, double8 value, __local double8 *room) {
#if PATH_CPU
    *to = value;
#else
    // Eight work-items share each lane, and then one adds up their eight sums.
    __local double *cells = (__local double *)room;
    double sum = 0;
    room[ITEM] = value;
    GROUP_SYNC();
    if (ITEM < 64) {
        UNROLL
        for (int i = 0; i < ITEMS / 8; i++)
            sum += cells[i * 64 + ITEM];
        cells[ITEM] = sum;
    }
    GROUP_SYNC();
    if (ITEM < 8) {
        UNROLL
        for (int i = 1; i < 8; i++)
            sum += cells[i * 8 + ITEM];
        ((__global double *)to)[ITEM] = sum;
    }
    GROUP_SYNC();
#endif
}

// A task is eight rows of x and one segment of its columns. It writes 1 + width octets: the sums of squares,
// then the products with each row of the strips `weights`.
KERNEL(ITEMS)
project(__global const double *x, int4 shape, __global const double *weights, int width, int segments,
        long tasks, __global double8 *sums) {
    __local double8 room[ITEMS];
    for (long task = get_group_id(0); task < tasks; task += get_num_groups(0)) {
        int edge = EDGE_OF(shape), across = blocks_across(shape), segment = task % segments;
        int row = task / segments * 8, down = row / block_rows(shape), r = row % block_rows(shape);
        int from = max(across * segment / segments, first_block(shape, down));
        int to = min(across * (segment + 1) / segments, end_block(shape, down));
        __global double8 *out = sums + task * (1 + width);
        for (int w = 0; w < max(width, 1); w += 4) {
            __global const double *weight = weights + (long)(w / 8) * across * edge * 8 + w % 8;
            double8 squares = 0, products[4] = {0, 0, 0, 0};
            for (int b = from + ITEM / edge; b < to; b += max(ITEMS / edge, 1)) {
                __global const double *block = x + block_offset(shape, down, b);
                for (int c = ITEM % edge; c < min(edge, COLUMNS(shape) - b * edge); c += ITEMS) {
                    double8 value = load_octet(block, shape, r, c);
                    double4 by = width ? *(__global const double4 *)(weight + (b * edge + c) * 8) : 0;
                    squares += value * value;
                    products[0] += value * by.x, products[1] += value * by.y;
                    products[2] += value * by.z, products[3] += value * by.w;
                }
            }
            ROLLED
            for (int i = w ? 0 : -1; i < min(4, width - w); i++) {
                double8 sum = i < 0    ? squares
                              : i == 0 ? products[0]
                              : i == 1 ? products[1]
                              : i == 2 ? products[2]
                                       : products[3];
                store_sum(out + 1 + w + i, sum, room);
            }
        }
    }
}

KERNEL(ITEMS) total(__global const double8 *parts, long count, int length, __global double8 *sums) {
    __local double8 room[ITEMS];
    for (long run = get_group_id(0); run < count; run += get_num_groups(0)) {
        double8 sum = 0;
        for (int i = ITEM; i < length; i += ITEMS)
            sum += parts[run * length + i];
        store_sum(sums + run, sum, room);
    }
}
