// The tensor tile path, for NVIDIA sm_90 and later: FP64 mma.sync, fed by the bulk copy engine.
//
// Each warp holds WARP_ROWS x WARP_COLUMNS of the tile, as 16 x 16 squares in the order of layout.cl: piece
// 4 s + q is run q of square s. Operands pass through a ring of STAGES stages, each DEPTH columns of both.
// A stage's `full` barrier flips when its copies have landed, and its `empty` one when every warp has read
// it.

#define WARPS (EDGE / WARP_ROWS * (EDGE / WARP_COLUMNS))
#define GROUP (32 * WARPS)
#define LANE (ITEM & 31)
#define WARP (ITEM >> 5)
#define SQUARES_DOWN (WARP_ROWS / 16)
#define SQUARES_ACROSS (WARP_COLUMNS / 16)
#define STAGE (2 * DEPTH * EDGE)
#define SHARED(pointer) ((uint)(size_t)(pointer))

#define TILE_FITS_LOCAL (DEPTH == EDGE)

typedef double2 piece_t;
#define PIECES (4 * SQUARES_DOWN * SQUARES_ACROSS)
#define PIECE_ROWS ((long2)(0, 1))
#define EACH_PIECE(i)                                                                                        \
    UNROLL                                                                                                   \
    for (int i = 0; i < PIECES; i++)

INLINE int warp_row(void) {
    return WARP / (EDGE / WARP_COLUMNS) * WARP_ROWS;
}

// Warps w and w + 4 share a tensor core. Mirroring every other row of warps gives each core the same work
// when an operand is triangular.
INLINE int warp_column(void) {
    int across = EDGE / WARP_COLUMNS, place = WARP % across;
    return (WARP / across % 2 ? across - 1 - place : place) * WARP_COLUMNS;
}

INLINE int piece_row(int i) {
    return warp_row() + i / 4 % SQUARES_DOWN * 16 + LANE / 4 * 2;
}

INLINE int piece_column(int i) {
    return warp_column() + i / 4 / SQUARES_DOWN * 16 + LANE % 4 * 4 + i % 4;
}

INLINE long piece_offset(int i) {
    return (long)(warp_column() * EDGE + warp_row() * 16 + LANE * 2) +
           (i / 4 / SQUARES_DOWN * 16 * EDGE + i % (4 * SQUARES_DOWN) * 64);
}

// Two columns of a 16 x 8 result += (16 x 4) (4 x 8). A lane has two rows of the result and of `a`.
INLINE void mma(double2 *even, double2 *odd, double2 a, double b) {
    double c0 = even->x, c1 = odd->x, c2 = even->y, c3 = odd->y;
    asm("mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 {%0,%1,%2,%3}, {%4,%5}, {%6}, {%0,%1,%2,%3};"
        : "+d"(c0), "+d"(c1), "+d"(c2), "+d"(c3)
        : "d"(a.x), "d"(a.y), "d"(b));
    *even = (double2)(c0, c2), *odd = (double2)(c1, c3);
}

struct workspace {
    __local double *stages;
    __local ulong *full, *empty;
    uint used; // stages so far, modulo twice their number: the slot, and the parity of its barriers
};

#define WORKSPACE(name)                                                                                      \
    __local double stages[STAGES * STAGE] __attribute__((aligned(128)));                                     \
    __local ulong barriers[2 * STAGES];                                                                      \
    struct workspace name = {stages, barriers, barriers + STAGES, 0};                                        \
    if (ITEM < 2 * STAGES)                                                                                   \
    asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(SHARED(barriers + ITEM)),                   \
                 "r"(ITEM < STAGES ? 1 : WARPS)                                                              \
                 : "memory")

INLINE void await_barrier(__local ulong *barrier, uint parity) {
    for (int done = 0; !done;)
        asm volatile(
            "{.reg .pred p; mbarrier.try_wait.parity.shared::cta.b64 p, [%1], %2; selp.b32 %0, 1, 0, p;}"
            : "=r"(done)
            : "r"(SHARED(barrier)), "r"(parity)
            : "memory");
}

INLINE void copy_operand(__local double *to, __global const double *from, __local ulong *full) {
    asm volatile(
        "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];" ::"r"(
            SHARED(to)),
        "l"(from), "n"(STAGE * 4), "r"(SHARED(full))
        : "memory");
}

// Has the copy engine fill the stage that is `ahead` of the one in use, once its last contents are read.
// A null `a` is left out.
INLINE void fetch(struct workspace *work, uint ahead, __global const double *a, __global const double *b) {
    if (ITEM == 0) {
        uint number = work->used + ahead, slot = number % STAGES;
        await_barrier(work->empty + slot, ~(number / STAGES) & 1);
        asm volatile(
            "mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(SHARED(work->full + slot)),
            "r"(TILE_FITS_LOCAL && !a ? STAGE * 4 : STAGE * 8)
            : "memory");
        if (!TILE_FITS_LOCAL || a)
            copy_operand(work->stages + slot * STAGE, a + ahead * (DEPTH * EDGE), work->full + slot);
        copy_operand(work->stages + slot * STAGE + DEPTH * EDGE, b + ahead * (DEPTH * EDGE),
                     work->full + slot);
    }
    asm volatile("bar.warp.sync -1;" ::: "memory");
}

// Over the first `depth` columns of a stage, in whole squares.
INLINE void multiply_stage(double2 *sum, __local const double *left, __local const double *right, int depth) {
    __local const double2 *a = (__local const double2 *)(left + warp_row() * 16) + LANE;
    __local const double2 *b = (__local const double2 *)(right + warp_column() * 16) + LANE;
    UNROLL
    for (int step = 0; step < DEPTH / 4; step++) {
        if (step % 4 == 0 && 4 * step >= depth)
            break;
        int run = step / 4 * 8 * EDGE + step % 4 * 32;
        double2 by[SQUARES_ACROSS];
        UNROLL
        for (int j = 0; j < SQUARES_ACROSS; j++)
            by[j] = b[run + j * 128];
        UNROLL
        for (int i = 0; i < SQUARES_DOWN; i++) {
            double2 pair = a[run + i * 128];
            UNROLL
            for (int j = 0; j < SQUARES_ACROSS; j++) {
                double2 *square = sum + 4 * (j * SQUARES_DOWN + i);
                mma(square, square + 2, pair, by[j].x);
                mma(square + 1, square + 3, pair, by[j].y);
            }
        }
    }
}

INLINE bool is_idle(int rows, int hint) {
    return warp_row() >= rows || (hint == LOWER_RESULT && warp_column() >= warp_row() + WARP_ROWS);
}

// A tile in local memory takes the stage after the next.
INLINE __local double *local_tile(struct workspace *work) {
    return work->stages + (work->used + 1) % STAGES * STAGE;
}

INLINE void tile_store_local(struct workspace *work, const double2 *sum, double sign) {
    GROUP_SYNC();
    EACH_PIECE (i)
        *(__local double2 *)(local_tile(work) + piece_offset(i)) = sign * sum[i];
}

INLINE void tile_syrk_local(struct workspace *work, double2 *sum, int rows) {
    if (!is_idle(rows, LOWER_RESULT))
        multiply_stage(sum, local_tile(work), local_tile(work), DEPTH);
}

INLINE void tile_gemm(struct workspace *work, double2 *sum, __global const double *a,
                      __global const double *b, int tiles, int rows, int hint) {
    int steps = tiles * (EDGE / DEPTH), useful = steps;
    if (hint == LOWER_OPERAND)
        useful = (warp_column() + WARP_COLUMNS + DEPTH - 1) / DEPTH;
    if (is_idle(rows, hint))
        useful = 0;
    int depth = TILE_FITS_LOCAL && hint == LOWER_OPERAND ? warp_column() + WARP_COLUMNS : DEPTH;
    bool is_local = TILE_FITS_LOCAL && !a;
    // The copy engine is not ordered with ordinary loads and stores unless it is told.
    asm volatile("fence.proxy.async.global; fence.proxy.async.shared::cta;" ::: "memory");
    GROUP_SYNC();
    ROLLED
    for (int s = 0; s < min(steps, STAGES - 1); s++)
        fetch(work, s, a, b);
    ROLLED
    for (int s = 0; s < steps; s++, a += DEPTH * EDGE, b += DEPTH * EDGE) {
        if (s + STAGES - 1 < steps)
            fetch(work, STAGES - 1, a, b);
        uint slot = work->used % STAGES;
        await_barrier(work->full + slot, work->used / STAGES);
        if (s < useful)
            multiply_stage(sum, is_local ? local_tile(work) : work->stages + slot * STAGE,
                           work->stages + slot * STAGE + DEPTH * EDGE, depth);
        asm volatile("fence.proxy.async.shared::cta; bar.warp.sync -1;" ::: "memory");
        if (LANE == 0)
            asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(SHARED(work->empty + slot))
                         : "memory");
        work->used = work->used + 1 == 2 * STAGES ? 0 : work->used + 1;
    }
}
