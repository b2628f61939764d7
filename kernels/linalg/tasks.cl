// Work-groups draw numbered tasks from a counter, the first word of the board. The words after it hold how
// far each row of tiles is finished. A task waits only for tasks with lower numbers, which running groups
// hold, so waiting cannot deadlock. Only the tensor path waits; elsewhere the tasks of one launch are
// independent.

#define TILE (EDGE * EDGE)
#define TASK_ARGUMENTS __global ulong *board, uint first_ticket, int tasks

// What tile_multiply() may leave out.
enum { WHOLE, LOWER_RESULT, LOWER_OPERAND };

// The ways to solve strips. IN_ORDER is forward with the sums of tile_multiply(), and so with its rounding.
enum { FORWARD, BACKWARD, IN_ORDER };

// The compiler does better when it knows the edge.
INLINE int4 known(int4 shape) {
    EDGE_OF(shape) = EDGE;
    return shape;
}

INLINE int draw_task(TASK_ARGUMENTS, __local int *shared) {
    GROUP_SYNC();
    if (ITEM == 0)
        *shared = tasks ? atomic_inc((__global uint *)board) - first_ticket : 0;
    GROUP_SYNC();
    return *shared;
}

#if PATH_PORTABLE // The GPU's own scheduler deals them out, as a group each.
#define EACH_TASK(task, shared) for (int task = get_group_id(0); task < tasks; task = tasks)
#else
#define EACH_TASK(task, shared)                                                                              \
    for (int task; (task = draw_task(board, first_ticket, tasks, shared)) < tasks;)
#endif

// Waits until rows a and b both have more than `done` finished tiles, and returns how many both have, up to
// `wanted`. Tiles left of `settled` were finished by earlier launches. Rows count from `epoch` in this one.
INLINE int await_rows(__global ulong *board, ulong epoch, int a, int b, int settled, int done, int wanted,
                      __local int *shared) {
#if PATH_TENSOR
    if (wanted <= settled)
        return wanted;
    GROUP_SYNC();
    if (ITEM < 2) {
        long reached;
        do {
            asm volatile("ld.acquire.gpu.global.u64 %0, [%1];"
                         : "=l"(reached)
                         : "l"(board + 1 + (ITEM ? a : b))
                         : "memory");
            reached = max(reached - (long)epoch, (long)settled);
        } while (reached <= done);
        shared[ITEM] = (int)reached;
    }
    GROUP_SYNC();
    return min(wanted, min(shared[0], shared[1]));
#else
    return wanted;
#endif
}

INLINE void publish_row(__global ulong *board, ulong epoch, int row, int finished) {
    GROUP_SYNC();
#if PATH_TENSOR
    if (ITEM == 96) // The store waits for the group's, and this warp has least to do in a diagonal tile.
        asm volatile("st.release.gpu.global.u64 [%0], %1;" ::"l"(board + 1 + row), "l"(epoch + finished)
                     : "memory");
#endif
}
