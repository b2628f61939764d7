// The tensor path's diagonal tile: its factor and that factor's inverse, 16 columns at a time.
//
// The tile lies in shared memory column after column, PITCH apart. Squares below the diagonal hold L; those on
// and above it hold L^-T, which the same steps make of the identity. In each round, warp w eliminates the
// diagonal square in its lanes 0 to 15, as all warps do alike, and carries the rows of square w along in lanes
// 16 to 31. So a round needs no barrier until tensor cores subtract it from the squares to its right.

#define PITCH (EDGE + 4)
#define SQUARES (EDGE / 16)

// x / d. Each pivot waits for the one before, so this is as short a chain as reaches full precision.
INLINE double quick_quotient(double x, double d) {
    double rough;
    asm("rcp.approx.ftz.f64 %0, %1;" : "=d"(rough) : "d"(d));
    double error = fma(-d, rough, 1.0), guess = x * rough;
    return fma(guess, fma(error, error, error), guess);
}

// `row` is this lane's row of 16 columns; `room` is the warp's own 17 x 16 doubles. Returns pivot LANE % 16.
INLINE double eliminate(double row[16], __local double *room) {
    UNROLL for (int k = 0; k < 16; k++) {
        if (LANE < 16)
            room[k * 16 + LANE] = row[k];
        asm volatile("bar.warp.sync -1;" ::: "memory");
        double column[16];
        UNROLL for (int c = 0; c < 8; c++) if (c >= k / 2) {
            double2 pair = ((__local double2 *)room)[k * 8 + c];
            column[2 * c] = pair.x, column[2 * c + 1] = pair.y;
        }
        double by = -quick_quotient(row[k], column[k]);
        UNROLL for (int c = 0; c < 16; c++) if (c > k) row[c] = fma(by, column[c], row[c]);
    }
    double pivot = room[LANE % 16 * 17];
    if (LANE < 16)
        room[256 + LANE] = rsqrt(pivot);
    asm volatile("bar.warp.sync -1;" ::: "memory");
    UNROLL for (int c = 0; c < 16; c++) row[c] *= room[256 + c];
    return pivot;
}

// square (i, j) -= square (i, k) * square (j, k)'
INLINE void subtract_square(__local double *tile, int i, int j, int k) {
    __local double *a = tile + (k * 16 + LANE % 4) * PITCH + i * 16 + LANE / 4 * 2;
    __local double *b = tile + (k * 16 + LANE % 4) * PITCH + j * 16 + LANE / 4;
    __local double *c = tile + (j * 16 + LANE % 4 * 2) * PITCH + i * 16 + LANE / 4 * 2;
    double2 sum[4];
    UNROLL for (int q = 0; q < 4; q++) sum[q] = *(__local double2 *)(c + (q / 2 * 8 + q % 2) * PITCH);
    UNROLL for (int step = 0; step < 4; step++) {
        double2 pair = *(__local double2 *)(a + step * 4 * PITCH);
        UNROLL for (int h = 0; h < 2; h++) mma(sum + 2 * h, sum + 2 * h + 1, pair, -b[step * 4 * PITCH + 8 * h]);
    }
    UNROLL for (int q = 0; q < 4; q++) *(__local double2 *)(c + (q / 2 * 8 + q % 2) * PITCH) = sum[q];
}

// Writes the finished square (WARP, k) out: as it is to L or transposed to the inverse, and zeros to the other.
INLINE void store_square(const double row[16], int k, __global double *lower, __global double *inverse) {
    int r = WARP * 16 + LANE % 16;
    lower += tile_index(EDGE, r, k * 16), inverse += tile_index(EDGE, k * 16, r);
    if ((LANE < 16) == (WARP == k)) {
        UNROLL for (int c = 0; c < 16; c++)
            lower[tile_index(EDGE, 0, c)] = k * 16 + c <= r ? row[c] : 0;
    }
    if (LANE >= 16) {
        UNROLL for (int c = 0; c < 16; c += 2)
            *(__global double2 *)(inverse + tile_index(EDGE, c, 0)) = WARP <= k ? (double2)(row[c], row[c + 1]) : (double2)0;
    }
}

INLINE void tile_factor(struct workspace *work, double2 *sum, int rows, __global double *lower,
                        __global double *inverse, __global double *pivots) {
    __local double *tile = work->stages, *room = tile + EDGE * PITCH + WARP * 17 * 16;
    GROUP_SYNC();
    EACH_PIECE(i)
        *(__local double2 *)(tile + piece_column(i) * PITCH + piece_row(i)) = piece_column(i) / 16 > piece_row(i) / 16 ? (double2)0 : -sum[i];
    ROLLED for (int k = 0; k < SQUARES; k++) {
        __local double *own = tile + k * 16 * PITCH + (LANE < 16 ? k : WARP % SQUARES) * 16 + LANE % 16;
        double row[16];
        GROUP_SYNC();
        UNROLL for (int c = 0; c < 16; c++) row[c] = LANE >= 16 && WARP == k ? c == LANE % 16 : own[c * PITCH];
        GROUP_SYNC();
        if (WARP < SQUARES) {
            double pivot = eliminate(row, room);
            if (LANE >= 16) {
                UNROLL for (int c = 0; c < 16; c++) own[c * PITCH] = row[c];
            } else if (WARP == 0) {
                pivots[k * 16 + LANE] = pivot;
            }
            store_square(row, k, lower, inverse);
        }
        GROUP_SYNC();
        // Column j has squares of the inverse in rows [0, k], and of L in rows [j, SQUARES).
        for (int j = k + 1, place = WARP; j < SQUARES; place -= k + 1 + SQUARES - j, j++) {
            for (; place < k + 1 + SQUARES - j; place += WARPS)
                subtract_square(tile, place <= k ? place : place - k - 1 + j, j, k);
        }
    }
}
