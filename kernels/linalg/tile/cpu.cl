// The cpu tile path: one work-item holds a whole tile, and multiplies it in patches that fill the registers.
// A patch is PATCH_OCTETS octets down and PATCH_COLUMNS across; both operands stream through it in order.

#define GROUP 1
#define STRIP_GROUP 1
#define OWN_OCTETS (EDGE / 8)
#define OWN_COLUMNS EDGE
#define FIRST_ROW 0
#define FIRST_COLUMN 0
#define UNROLL_OWN ROLLED
#define EACH_COLUMN(j, from, to)                                                                             \
    ROLLED                                                                                                   \
    for (int j = (from); j < (to); j++)

// The width that a driver reports need not be the one it compiles for.
#ifdef __AVX512F__
#define PATCH_OCTETS 3
#define PATCH_COLUMNS 8
#define STRIP_BATCH 8
#else
#define PATCH_OCTETS 1
#define PATCH_COLUMNS 4
#define STRIP_BATCH 4
#endif

#define PREFETCH(address) __builtin_prefetch((const void *)(size_t)(address), 0, 2)

struct workspace {
    __local double8 *room;
};

#define WORKSPACE(name)                                                                                      \
    __local double8 room[3 * EDGE / 8];                                                                      \
    struct workspace name = {room}

// Each pair of steps also asks for one line of what `ahead` points to.
INLINE void multiply_patch(double8 *sum, __global const double8 *a, __global const double *b, int depth,
                           __global const double *ahead) {
    double8 patch[PATCH_OCTETS][PATCH_COLUMNS];
    UNROLL
    for (int i = 0; i < PATCH_OCTETS; i++) {
        UNROLL
        for (int j = 0; j < PATCH_COLUMNS; j++)
            patch[i][j] = sum[i * EDGE + j];
    }
    ROLLED
    for (int k = 0; k < depth; k += 2) {
        PREFETCH(ahead + 4 * k);
        UNROLL
        for (int h = 0; h < 2; h++) {
            UNROLL
            for (int j = 0; j < PATCH_COLUMNS; j++) {
                UNROLL
                for (int i = 0; i < PATCH_OCTETS; i++)
                    patch[i][j] += a[i * EDGE + k + h] * b[8 * (k + h) + j];
            }
        }
    }
    UNROLL
    for (int i = 0; i < PATCH_OCTETS; i++) {
        UNROLL
        for (int j = 0; j < PATCH_COLUMNS; j++)
            sum[i * EDGE + j] = patch[i][j];
    }
}

INLINE void tile_gemm(struct workspace *work, double8 *sum, __global const double *a,
                      __global const double *b, int tiles, int rows, int hint) {
    for (int t = 0; t < tiles; t++, a += TILE, b += TILE) {
        int fetched = 0; // of the next tiles of a and b, while these are multiplied
        for (int r = 0; r < rows; r += 8 * PATCH_OCTETS) {
            int columns = hint == LOWER_RESULT ? r + 8 * PATCH_OCTETS : EDGE;
            for (int c = 0; c < columns; c += PATCH_COLUMNS) {
                __global const double *ahead = fetched < TILE ? a + TILE + fetched : b + fetched;
                multiply_patch(sum + r / 8 * EDGE + c, (__global const double8 *)(a + r * EDGE),
                               b + tile_index(EDGE, c, 0), hint == LOWER_OPERAND ? c + PATCH_COLUMNS : EDGE,
                               t + 1 < tiles && fetched < 2 * TILE ? ahead : b);
                fetched += 4 * EDGE;
            }
        }
    }
}

// A lone vector would leave seven lanes idle, so here the lanes run down the tile instead.
INLINE void multiply_one(double8 *sum, __global const double8 *tile, __local const double8 *operand) {
    for (int first = 0; first < EDGE; first += 32, tile += 4 * EDGE) {
        double8 octets[4];
#define GATHER(lane) octets[i].s##lane = sum[first + 8 * i + lane].s0;
        UNROLL
        for (int i = 0; i < 4; i++) {
            EACH_LANE(GATHER)
        }
        for (int k = 0; k < EDGE; k++) {
            UNROLL
            for (int i = 0; i < 4; i++) {
                PREFETCH(tile + (i + 4) * EDGE + k);
                octets[i] += tile[i * EDGE + k] * operand[k].s0;
            }
        }
#define SCATTER(lane) sum[first + 8 * i + lane].s0 = octets[i].s##lane;
        UNROLL
        for (int i = 0; i < 4; i++) {
            EACH_LANE(SCATTER)
        }
    }
}

INLINE void multiply_block(double8 *sum, __global const double *tile, __local const double8 *operand,
                           int vectors, __global const double *next, bool backward) {
    if (!backward && vectors == 1) {
        multiply_one(sum, (__global const double8 *)tile, operand);
        return;
    }
    for (int row = 0; row < EDGE; row += STRIP_BATCH) {
        __global const double *line = tile + (backward ? tile_index(EDGE, 0, row) : tile_index(EDGE, row, 0));
        double8 batch[STRIP_BATCH];
        UNROLL
        for (int i = 0; i < STRIP_BATCH; i++)
            batch[i] = sum[row + i];
        ROLLED
        for (int k = 0; k < EDGE; k += 8) {
            UNROLL
            for (int h = 0; h < 8; h++) {
                PREFETCH((next ? next : tile) + row * EDGE + (k + h) * STRIP_BATCH);
                UNROLL
                for (int i = 0; i < STRIP_BATCH; i++)
                    batch[i] += operand[k + h] * line[backward ? k * EDGE + 8 * i + h : 8 * (k + h) + i];
            }
        }
        UNROLL
        for (int i = 0; i < STRIP_BATCH; i++)
            sum[row + i] = batch[i];
    }
}
