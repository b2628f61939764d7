// The one kernel of a program, which filters or, if SMOOTH is 1, smooths as well. A build for one small shape
// defines FIXED_SHAPE as its initialiser, with TERMS, STATES and VALUES, and the launch's WIDTH, RANK and
// OPTIONS.

#ifdef FIXED_SHAPE
__constant struct ss_shape fixed_shape = FIXED_SHAPE;
#endif

// A CPU does not foresee so many short runs through memory.
INLINE void fetch_rows(__global const double *rows, const struct ss_lanes *lanes, int width) {
#if LANES > 1
    for (int lane = 0; rows && lane < LANES; lane++) {
        for (long i = 0; i < lanes->count[lane] * width; i += 64 / sizeof(double))
            __builtin_prefetch((const double *)(size_t)(rows + lanes->first[lane] * width + i));
    }
#endif
}

// Does `count` jobs from `first`, both multiples of LANES. Each work-item has `room` cells of `workspace`,
// with the history from `history_from` on.
KERNEL(GROUP)
run_jobs(__global const struct ss_shape *shapes, __global const struct ss_job *jobs, long first, long count,
         __global const double *x, __global const double *noise, __global const double *columns,
         __global const double *numbers, __global const double *starts, __global const double *adjoints,
         __global double *by_job, __global double *by_row, int width, int options, int rank, double weight,
         __global double *workspace, long room, long history_from) {
    struct ss_arrays arrays = {x,      noise,  columns, numbers, starts, adjoints,
                               by_job, by_row, width,   options, rank,   weight};
    __global kept_cell *own =
        (__global kept_cell *)((__global real *)workspace + get_group_id(0) * room * GROUP + ITEM);
    for (long job = get_global_id(0) * LANES; job < count; job += get_global_size(0) * LANES) {
        struct ss_lanes lanes = ss_lanes_of(jobs, first + job);
#ifdef FIXED_SHAPE
        cell cells[SS_FILTER_CELLS(TERMS, STATES, WIDTH + STATES) + SS_SMOOTHER_CELLS(VALUES, STATES, WIDTH)];
        SHAPE const struct ss_shape *shape = &fixed_shape;
        arrays.width = WIDTH, arrays.rank = RANK, arrays.options = OPTIONS;
        fetch_rows(x, &lanes, 1), fetch_rows(noise, &lanes, 1), fetch_rows(columns, &lanes, WIDTH);
#else
        WORK cell *cells = own;
        SHAPE const struct ss_shape *shape = shapes + jobs[first + job].shape;
        arrays.options &= SMOOTH ? SS_FROM_PRIOR | SS_GRADIENT : ~SS_GRADIENT;
#endif
#if SMOOTH
        ss_smooth_job(shape, &arrays, &lanes, cells, own + history_from);
#else
        ss_filter_job(shape, &arrays, &lanes, cells);
#endif
    }
}
