// The tensor path's diagonal tile: its factor and that factor's inverse, 16 columns at a time.
//
// The tile stays in the accumulator. Squares below the diagonal become L; those on and above it become L^-T,
// which the same steps make of the identity. Each round passes one column of squares through shared memory,
// as a panel. Warp w eliminates the diagonal square in its lanes 0 to 15, as all warps do alike, and carries
// the rows of square w along in lanes 16 to 31. Then tensor cores subtract the panel from the squares to its
// right.
//
// A panel has one more square at the bottom, for L's own diagonal one. Column 4c + q is its line 4q + c.

#define SQUARES (EDGE / 16)
#define PITCH (EDGE + 20)
#define PANEL (16 * PITCH)
#define LINE(column) (((column) % 4 * 4 + (column) / 4) * PITCH)

// Each pivot waits for the one before, so this is as short a chain as reaches full precision.
INLINE double reciprocal(double x) {
    double rough;
    asm("rcp.approx.ftz.f64 %0, %1;" : "=d"(rough) : "d"(x));
    double error = fma(-x, rough, 1.0);
    return fma(rough, fma(error, error, error), rough);
}

// `row` is this lane's row of 16 columns; `room` is the warp's own 4 x 32 doubles. Returns pivot LANE % 16.
// Every lane works out the next pivot for itself, and inverts it while the next column goes round. Nothing
// branches on the lane: the compiler would split the warp there, and run all that follows once for each part.
INLINE double eliminate(double row[16], double pivot, __local double *room) {
    double own = 0;
    UNROLL
    for (int k = 0; k < 16; k++) {
        __local double *shared = room + k % 2 * 64;
        int next = (k + 1) % 16;
        own = LANE % 16 == k ? pivot : own;
        shared[LANE] = k < 15 ? row[k] : rsqrt(own);
        shared[32 + LANE] = row[next];
        double inverse = -reciprocal(pivot), by = row[k] * inverse;
        asm volatile("bar.warp.sync -1;" ::: "memory");
        if (k < 15)
            pivot = fma(shared[next] * inverse, shared[next], shared[32 + next]);
        UNROLL
        for (int c = 0; c < 16; c++) {
            double2 pair = ((__local double2 *)shared)[c / 2];
            double other = c % 2 ? pair.y : pair.x;
            row[c] = k == 15 ? row[c] * other : c > k ? fma(by, other, row[c]) : row[c];
        }
    }
    return own;
}

// Where this lane's part of a square lies in a panel; its runs are 4 * PITCH apart.
INLINE __local double2 *lane_in(__local double *panel, int square) {
    return (__local double2 *)(panel + LANE % 4 * PITCH + square * 16 + LANE / 4 * 2);
}

#define EACH_SQUARE(s, i, j)                                                                                 \
    UNROLL                                                                                                   \
    for (int s = 0, i = warp_row() / 16, j = warp_column() / 16; s < PIECES / 4;                             \
         s++, i = warp_row() / 16 + s % SQUARES_DOWN, j = warp_column() / 16 + s / SQUARES_DOWN)

// Columns right of k have squares of the inverse in rows up to k, which starts here, and of L from the
// diagonal down.
INLINE void subtract_panel(double2 *sum, __local double *panel, int k) {
    EACH_SQUARE (s, i, j) {
        if (j > k && (i <= k || i >= j)) {
            double2 *square = sum + 4 * s;
            UNROLL
            for (int q = 0; q < 4; q++)
                square[q] = i == k ? (double2)0 : square[q];
            UNROLL
            for (int q = 0; q < 4; q++) {
                double2 pair = lane_in(panel, i)[2 * q * PITCH], by = lane_in(panel, j)[2 * q * PITCH];
                mma(square, square + 2, pair, by.x);
                mma(square + 1, square + 3, pair, by.y);
            }
        }
    }
}

// Writes out the finished panel k: a column of L, and transposed a row of the inverse. The last warps do
// this, a square each, since with a small tile they have nothing to eliminate.
INLINE void store_panel(__local double *panel, int k, __global double *lower, __global double *inverse) {
    int w = WARP - (WARPS - SQUARES), r = LANE / 4 * 2, c = LANE % 4 * 4;
    if (w < 0)
        return;
    __global double2 *to_lower = (__global double2 *)(lower + tile_index(EDGE, w * 16, k * 16)) + LANE;
    __global double2 *to_inverse = (__global double2 *)(inverse + tile_index(EDGE, k * 16, w * 16)) + LANE;
    int below = 16 * (w - k) + r - c;
    UNROLL
    for (int q = 0; q < 4; q++) {
        __local double *upper = panel + LINE(r) + w * 16 + c + q;
        double2 turned = (double2)(upper[0], upper[4 * PITCH]),
                pair = lane_in(panel, w == k ? SQUARES : w)[2 * q * PITCH];
        to_inverse[q * 32] = w <= k ? turned : (double2)0;
        to_lower[q * 32] = (double2)(below >= q ? pair.x : 0, below + 1 >= q ? pair.y : 0);
    }
}

INLINE void tile_potrf(struct workspace *work, double2 *sum, int rows, __global double *lower,
                       __global double *inverse, __global double *pivots) {
    __local double *raw = work->stages, *room = raw + 3 * PANEL + WARP * 128;
    GROUP_SYNC();
    ROLLED
    for (int k = 0; k <= SQUARES; k++) {
        __local double *panel = raw + (1 + k % 2) * PANEL;
        EACH_SQUARE (s, i, j) {
            if (j == k) {
                UNROLL
                for (int q = 0; q < 4; q++)
                    lane_in(raw, i)[2 * q * PITCH] = -sum[4 * s + q];
            }
        }
        if (k < SQUARES)
            GROUP_SYNC();
        if (k > 0)
            store_panel(raw + (2 - k % 2) * PANEL, k - 1, lower, inverse);
        if (k == SQUARES)
            break;
        if (WARP < SQUARES) {
            // Lanes 16 to 31 of warp k start as the identity; lanes 0 to 15 of all warps end as the same L.
            int from = (LANE < 16 ? k : WARP) * 16 + LANE % 16,
                to = (LANE < 16 ? SQUARES : WARP) * 16 + LANE % 16;
            int unit = WARP == k ? LANE - 16 : -1;
            double row[16];
            UNROLL
            for (int c = 0; c < 16; c++) {
                double held = raw[LINE(c) + from];
                row[c] = unit < 0 ? held : c == unit ? 1.0 : 0.0;
            }
            double pivot = eliminate(row, raw[k * 16], room);
            UNROLL
            for (int c = 0; c < 16; c++)
                panel[LINE(c) + to] = row[c];
            if (WARP == 0)
                pivots[k * 16 + LANE % 16] = pivot;
        }
        GROUP_SYNC();
        subtract_panel(sum, panel, k);
    }
}
