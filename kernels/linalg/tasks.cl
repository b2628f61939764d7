// How work-groups share out the numbered tasks of a launch, and wait for one another.
//
// The first of the `counters` gives out task numbers. Each of the others holds the progress of a row of
// tiles: how many of them are finished. A task waits only for tasks with lower numbers, which running groups
// hold, so waiting cannot deadlock. Only the tensor path waits; elsewhere the tasks of one launch are
// independent.

#define TILE (EDGE * EDGE)
#define TASK_ARGUMENTS __global ulong *counters, uint first_ticket, int tasks

// What tile_gemm() may leave out: nothing, the result's upper triangle, or the zeros of a triangular `b`.
enum { WHOLE, LOWER_RESULT, LOWER_OPERAND };

// Of rows or columns of tiles: [from, to). The host passes it as an int2.
struct range {
    int from, to;
};

INLINE struct range as_range(int2 argument) {
    return (struct range){argument.x, argument.y};
}

INLINE int length_of(struct range range) {
    return range.to - range.from;
}

// The compiler does better when it knows the edge.
INLINE int4 with_constant_edge(int4 shape) {
    EDGE_OF(shape) = EDGE;
    return shape;
}

INLINE int draw_task(TASK_ARGUMENTS, __local int *shared) {
    GROUP_SYNC();
    if (ITEM == 0)
        *shared = tasks ? atomic_inc((__global uint *)counters) - first_ticket : 0;
    GROUP_SYNC();
    return *shared;
}

#if PATH_PORTABLE // The GPU's own scheduler deals them out, as a group each.
#define EACH_TASK(task, shared) for (int task = get_group_id(0); task < tasks; task = tasks)
#else
#define EACH_TASK(task, shared)                                                                              \
    for (int task; (task = draw_task(counters, first_ticket, tasks, shared)) < tasks;)
#endif

struct progress {
    __global ulong *rows; // a counter for each
    ulong epoch;          // what they count from in this launch
    int settled;          // the columns left of this were finished by earlier launches
    __local int *shared;  // room for two
};

// Waits until rows a and b both have more than `done` finished tiles, and returns how many both have, up to
// `wanted`.
INLINE int await_rows(const struct progress *progress, int a, int b, int done, int wanted) {
#if PATH_TENSOR
    if (wanted <= progress->settled)
        return wanted;
    GROUP_SYNC();
    if (ITEM < 2) {
        long reached;
        do {
            asm volatile("ld.acquire.gpu.global.u64 %0, [%1];"
                         : "=l"(reached)
                         : "l"(progress->rows + (ITEM ? a : b))
                         : "memory");
            reached = max(reached - (long)progress->epoch, (long)progress->settled);
        } while (reached <= done);
        progress->shared[ITEM] = (int)reached;
    }
    GROUP_SYNC();
    return min(wanted, min(progress->shared[0], progress->shared[1]));
#else
    return wanted;
#endif
}

// The store waits for the group's earlier ones, so it is left to the warp with least to do in a diagonal
// tile.
#define PUBLISHING_ITEM 96

INLINE void publish_row(const struct progress *progress, int row, int finished) {
    GROUP_SYNC();
#if PATH_TENSOR
    if (ITEM == PUBLISHING_ITEM)
        asm volatile("st.release.gpu.global.u64 [%0], %1;" ::"l"(progress->rows + row),
                     "l"(progress->epoch + finished)
                     : "memory");
#endif
}
