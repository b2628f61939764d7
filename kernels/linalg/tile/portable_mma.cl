// The portable path's product for NVIDIA sm_80 and later: mma.sync.m8n8k4, fed by cp.async through a ring of
// STAGES stages. It adds in the same order as portable_fma.cl.
//
// The instruction adds an (8 x 4) (4 x 8) product to an 8 x 8 result. Lane 4g + c gives element (g, c) of the
// first factor and (c, g) of the second, and holds (g, 2c) and (g, 2c + 1) of the result. A patch is 4 x 4
// such results, transposed and interleaved so that the lane holds rows 8c to 8c + 7 of columns 4g to 4g + 3,
// and reads rows 4g to 4g + 3 of both operands.

#define LANE (ITEM & 31)
#define FIRST_ROW (PATCH_ROW + LANE % 4 * 8)
#define FIRST_COLUMN (PATCH_COLUMN + LANE / 4 * OWN_COLUMNS)
#define STAGE (2 * OPERAND)

#define WORKSPACE(name)                                                                                      \
    __local double8 room[STAGES * STAGE / 4];                                                                \
    struct workspace name = {room}

// Where a pair lies in its run. Swapping neighbours in every other two columns keeps a warp's reads in
// different banks.
INLINE int swizzled(int pair) {
    return pair ^ (pair >> 3 & 1);
}

INLINE void copy_pair(__local double2 *to, __global const double *from) {
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"((uint)(size_t)to), "l"(from) : "memory");
}

// Starts to copy the stage from column k on, if there is one. Either way it counts as a group of copies.
INLINE void fetch(__local double2 *stage, __global const double *a, __global const double *b, int k,
                  int depth) {
    if (k < depth) {
        __local double2 *room = stage + ITEM / RUN * (RUN + 1) + swizzled(ITEM % RUN);
        long at = pair_in_operand(k);
        UNROLL
        for (int i = 0; i < CARRIED; i++) {
            copy_pair(room + i * (GROUP / RUN) * (RUN + 1), a + at + i * (GROUP / RUN) * 8 * EDGE);
            copy_pair(room + i * (GROUP / RUN) * (RUN + 1) + OPERAND, b + at + i * (GROUP / RUN) * 8 * EDGE);
        }
    }
    asm volatile("cp.async.commit_group;" ::: "memory");
}

// The lane's four rows, of the 32 from `first_row` on, in column k + c of an operand's stage.
INLINE double4 load_fragments(__local const double2 *operand, int first_row, int k) {
    __local const double2 *run = operand + (first_row / 8 + LANE / 8) * (RUN + 1) + 4 * k;
    int pair = LANE % 4 * 4 + LANE / 4 % 2 * 2;
    return (double4)(run[swizzled(pair)], run[swizzled(pair + 1)]);
}

INLINE double2 mma(double2 sum, double first, double second) {
    double c0 = sum.x, c1 = sum.y;
    asm("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0,%1}, {%2}, {%3}, {%0,%1};"
        : "+d"(c0), "+d"(c1)
        : "d"(first), "d"(second));
    return (double2)(c0, c1);
}

INLINE void multiply_column(double8 *sum, double4 a, double b) {
    sum->s04 = mma(sum->s04, b, a.s0);
    sum->s15 = mma(sum->s15, b, a.s1);
    sum->s26 = mma(sum->s26, b, a.s2);
    sum->s37 = mma(sum->s37, b, a.s3);
}

INLINE void multiply_stage(double8 *sum, __local const double2 *stage) {
    UNROLL
    for (int k = 0; k < DEPTH; k += 4) {
        double4 a = load_fragments(stage, PATCH_ROW, k), b = load_fragments(stage + OPERAND, PATCH_COLUMN, k);
        multiply_column(sum, a, b.s0);
        multiply_column(sum + 1, a, b.s1);
        multiply_column(sum + 2, a, b.s2);
        multiply_column(sum + 3, a, b.s3);
    }
}

INLINE void tile_gemm(struct workspace *work, double8 *sum, __global const double *a,
                      __global const double *b, int tiles, int rows, int hint) {
    __local double2 *ring = (__local double2 *)work->room;
    int depth = tiles * EDGE, useful = useful_depth(depth, rows, hint);
    GROUP_SYNC();
    UNROLL
    for (int slot = 0; slot < STAGES - 1; slot++)
        fetch(ring + slot * STAGE, a, b, slot * DEPTH, depth);
    ROLLED
    for (int k = 0, slot = 0, spare = STAGES - 1; k < depth;
         k += DEPTH, spare = slot, slot = (slot + 1) % STAGES) {
        asm volatile("cp.async.wait_group %0;" ::"n"(STAGES - 2) : "memory");
        barrier(CLK_LOCAL_MEM_FENCE); // This stage has landed, and every warp is done with the one before.
        fetch(ring + spare * STAGE, a, b, k + (STAGES - 1) * DEPTH, depth);
        if (k < useful)
            multiply_stage(sum, ring + slot * STAGE);
    }
    GROUP_SYNC();
}
