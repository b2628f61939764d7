// The tensor path's strips. Warp w makes columns [16 w, 16 w + 16) of a block. It keeps its share of the next
// tile in registers, and of the inverse in shared memory, so that when the block it waits for arrives,
// nothing else remains to be fetched. Finished blocks travel through the mailbox, which starts as all one
// bits: a number that is anything else has arrived, and needs no flag or fence.

#define STRIP_GROUP (2 * EDGE)
#define RUNS (EDGE / 4)
#define OPERAND (9 * EDGE)

typedef double2 part_t;
#define PARTS 2
#define EACH_PART(i)                                                                                         \
    UNROLL                                                                                                   \
    for (int i = 0; i < PARTS; i++)

struct strip_workspace {
    __local double *operands; // two, used in turn
    __local double2 *inverse;
    int turn, pairs;
    double2 runs[RUNS];
};

#define STRIP_WORKSPACE(name)                                                                                \
    __local double operands[2 * OPERAND] __attribute__((aligned(16)));                                       \
    __local double2 kept[RUNS * STRIP_GROUP];                                                                \
    struct strip_workspace name;                                                                             \
    name.operands = operands, name.inverse = kept + ITEM, name.turn = 0

INLINE int part_offset(int i) {
    return (WARP * 16 + LANE / 4 * 2 + i) * 8 + LANE % 4 * 2;
}

// Four doubles of padding after every four octets keep a warp's reads in different banks.
INLINE int padded(int offset) {
    return offset + offset / 32 * 4;
}

// Forwards a lane reads two rows of one column. Backwards, runs 2 s and 2 s + 1 of a square are two columns
// of the same two rows, which multiply_runs() transposes.
INLINE double2 load_run(__global const double *tile, int run, bool backward) {
    int own = WARP * 16 + LANE / 4 * 2;
    tile += backward ? tile_index(EDGE, LANE % 4 * 2, own) : tile_index(EDGE, own, LANE % 4 * 4);
    tile += backward ? tile_index(EDGE, run / 2 * 8, run % 2) : tile_index(EDGE, 0, run / 4 * 16 + run % 4);
    return *(__global const double2 *)tile;
}

// Four sums are kept apart, so that no mma waits for the one before. In order, the first takes it all.
struct sums {
    double2 even[4], odd[4];
};

INLINE struct sums start_sums(const double2 *sum) {
    return (struct sums){{(double2)(sum[0].x, sum[1].x), 0, 0, 0}, {(double2)(sum[0].y, sum[1].y), 0, 0, 0}};
}

// Runs `run` and `run` + 1.
INLINE void multiply_runs(struct sums *sums, double2 a, double2 b, __local const double *operand, int run,
                          int direction) {
    bool backward = direction == SOLVE_BACKWARD;
    int of_a = direction == SOLVE_IN_ORDER ? 0 : run % 4,
        of_b = direction == SOLVE_IN_ORDER ? 0 : run % 4 + 1;
    __local const double *by = operand + padded(LANE % 4 * (backward ? 16 : 32)) + LANE / 4;
    by += padded(backward ? run * 32 : run / 4 * 128 + run % 4 * 8);
    mma(&sums->even[of_a], &sums->odd[of_a], backward ? (double2)(a.x, b.x) : a, by[0]);
    mma(&sums->even[of_b], &sums->odd[of_b], backward ? (double2)(a.y, b.y) : b, by[8]);
}

INLINE void end_sums(double2 *sum, const struct sums *sums) {
    double2 even = sums->even[0] + sums->even[1] + (sums->even[2] + sums->even[3]);
    double2 odd = sums->odd[0] + sums->odd[1] + (sums->odd[2] + sums->odd[3]);
    sum[0] = (double2)(even.x, odd.x), sum[1] = (double2)(even.y, odd.y);
}

INLINE bool in_triangle(int run, bool backward) {
    return backward ? run / 4 >= WARP : run / 4 <= WARP;
}

INLINE void strip_prepare(struct strip_workspace *work, int vectors, __global const double *first,
                          __global const double *inverse, bool backward) {
    work->pairs = (vectors + 1) / 2;
    if (inverse) {
        UNROLL
        for (int run = 0; run < RUNS; run++)
            work->runs[run] = load_run(inverse, run, backward);
        UNROLL
        for (int run = 0; run < RUNS; run++)
            work->inverse[run * STRIP_GROUP] = work->runs[run];
    }
    UNROLL
    for (int run = 0; run < RUNS; run++)
        work->runs[run] = load_run(first, run, backward);
}

INLINE void strip_share(struct strip_workspace *work, const double2 *parts) {
    work->turn = OPERAND - work->turn;
    EACH_PART (i)
        *(__local double2 *)(work->operands + work->turn + padded(part_offset(i))) = parts[i];
    barrier(CLK_LOCAL_MEM_FENCE);
}

INLINE void strip_gemm(struct strip_workspace *work, double2 *sum, __global const double *tile,
                       __global const double *next, int direction) {
    bool backward = direction == SOLVE_BACKWARD;
    struct sums sums = start_sums(sum);
    UNROLL
    for (int run = 0; run < RUNS; run += 2) {
        multiply_runs(&sums, work->runs[run], work->runs[run + 1], work->operands + work->turn, run,
                      direction);
        if (next)
            work->runs[run] = load_run(next, run, backward),
            work->runs[run + 1] = load_run(next, run + 1, backward);
    }
    end_sums(sum, &sums);
}

INLINE void strip_trsm(struct strip_workspace *work, double2 *sum, __global const double *inverse,
                       int direction) {
    struct sums sums = start_sums(sum);
    UNROLL
    for (int run = 0; run < RUNS; run += 2) {
        if (in_triangle(run, direction == SOLVE_BACKWARD))
            multiply_runs(&sums, work->inverse[run * STRIP_GROUP], work->inverse[(run + 1) * STRIP_GROUP],
                          work->operands + work->turn, run, direction);
    }
    end_sums(sum, &sums);
}

// All the groups read the same mailbox, which would crowd the cache. So it holds only the pairs of vectors in
// use.
INLINE bool is_sent(const struct strip_workspace *work) {
    return LANE % 4 < work->pairs;
}

INLINE int mailbox_offset(const struct strip_workspace *work, int i) {
    return 2 * ((WARP * 16 + i * 8 + LANE / 4) * work->pairs + LANE % 4);
}

INLINE void strip_send(struct strip_workspace *work, __global double *mailbox, const double2 *parts) {
    EACH_PART (i) {
        ulong2 bits = min(as_ulong2(parts[i]), (ulong2)(ULONG_MAX - 1)); // A NaN stays a NaN, and arrives.
        if (is_sent(work))
            asm volatile(
                "st.relaxed.gpu.global.v2.u64 [%0], {%1, %2};" ::"l"(mailbox + mailbox_offset(work, i)),
                "l"(bits.x), "l"(bits.y)
                : "memory");
    }
}

INLINE void strip_receive(struct strip_workspace *work, double2 *parts, __global const double *mailbox,
                          __global const double *block) {
    ulong bits[2 * PARTS] = {0};
    do {
        EACH_PART (i)
            if (is_sent(work))
                asm volatile("ld.relaxed.gpu.global.v2.u64 {%0, %1}, [%2];"
                             : "=l"(bits[2 * i]), "=l"(bits[2 * i + 1])
                             : "l"(mailbox + mailbox_offset(work, i))
                             : "memory");
    } while (max(max(bits[0], bits[1]), max(bits[2], bits[3])) == ULONG_MAX);
    asm volatile("bar.warp.sync -1;" ::: "memory");
    EACH_PART (i)
        parts[i] = as_double2((ulong2)(bits[2 * i], bits[2 * i + 1]));
}
