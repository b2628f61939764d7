// Many small GPs at once. In solve(), each work-group takes one job after another, in a workspace of its own.
//
// On a GPU that would leave a larger job to the latency of one multiprocessor. So such a job has a workspace
// of its own, and a launch for each phase, in which its `groups` work-groups share the tiles. The
// factorisation needs barriers, and gets one wide work-group from factor_wide().

// src/gp/batch/jobs.[ch] have the same of these.
enum { LIKELIHOOD, GRADIENT, LEAVE_ONE_OUT, PREDICT };
enum { MANTISSA, EXPONENT, MISFIT, BY_SLOTS, BY_ROWS = 8 };
enum { FILL = 1, FACTOR = 2, WEIGH = 4, CONTRACT = 8 };
typedef struct {
    long rows, inputs, results; // where they start in their buffers
    int n, terms, m, groups;
} job_t;

// Some rows of a lower tile.
typedef struct {
    int row, column;
} place_t;

// Tasks go through the lower tiles of n rows, row by row, and each takes so many `rows` of one. This moves
// `place` on to a task, which counts from the start of its row of tiles, and says whether there is one.
INLINE bool next_place(place_t *place, int *task, int rows, int n) {
    int runs = 8 / rows, tile_row = place->row / 8;
    while (*task >= (tile_row + 1) * runs)
        *task -= ++tile_row * runs;
    *place = (place_t){tile_row * 8 + *task % runs * rows, *task / runs * 8};
    return tile_row * 8 < n;
}

// a a' - P takes the place of L, but for its diagonal tiles, where U still is. Those go under the matrix.
INLINE __global double *weights_at(system_t system, place_t place) {
    return matrix_row(system, place.row < place.column + 8 ? system.size + place.row % 8 : place.row) +
           8 * place.column;
}

OUTLINE void find_weights(system_t system, team_t team, int rows) {
    place_t place = {0, 0};
    for (int task = team.item / PART_ITEMS; next_place(&place, &task, PART_ROWS, rows);
         task += team.items / PART_ITEMS)
        subtract_products(weights_at(system, place), false, matrix_row(system, place.row),
                          matrix_row(system, place.column), place.row & ~7, system.n + system.terms + 1,
                          system.n);
}

// Adds up (a a' - P) * dK / 2 into each work-item's `sums`: the covariance's slots, then the diagonal's.
OUTLINE void contract(system_t system, problem_t problem, team_t team, int rows,
                      __global rows_t *restrict sums, int slots) {
    __global const double *restrict packed = problem.packed;
    for (int slot = 0; rows > 0 && slot <= slots; slot++)
        ((__global SUMMED rows_t *)sums)[slot * GROUP] = 0;
    place_t place = {0, 0};
    for (int task = team.item; next_place(&place, &task, LANES, rows); task += team.items) {
        int row = place.row, column = place.column;
        rows_t weights[8];
        UNROLL
        for (int c = 0; c < 8; c++)
            weights[c] =
                LANE_NUMBERS < (long)(system.n - row) ? CELLS(weights_at(system, place), c) : (rows_t)0;
        if (row < column + 8) { // What is below the diagonal stands for its mirror image too.
            rows_t diagonal = 0;
            UNROLL
            for (int c = 0; c < 8; c++) {
                mask_t below = LANE_NUMBERS - (long)(column + c - row);
                weights[c] = below < 0 ? (rows_t)0 : below == 0 ? 0.5 * weights[c] : weights[c];
                diagonal += below == 0 ? weights[c] : (rows_t)0;
            }
            add_to_slot(sums, slots, diagonal);
        }
        ROLLED
        for (int c = column; c < min(min(column + 8, row + LANES), system.n); c += ABREAST) {
            pair_t pair = {ROW_OF(problem.rows, problem.width, row), ROW_OF(problem.rows, problem.width, c)};
            covariance_by_parameters(packed, pair, JOIN(weights), sums);
            UNROLL
            for (int k = ABREAST; k < 8; k++)
                weights[k - ABREAST] = weights[k];
        }
    }
}

INLINE void total_slots(__global const SUMMED double *sums, int slots, __global double *results) {
    for (int slot = MEMBER; slot < slots; slot += GROUP) {
        double total = 0;
        _Pragma("unroll 16") for (int i = 0; i < GROUP * LANES; i++) total += sums[slot * GROUP * LANES + i];
        results[slot] = total;
    }
}

// For each of `count` rows from `top`: its entry in y's column, and the signed sum of squares before it.
INLINE void read_rows(system_t system, team_t team, int top, int count, __global double *results) {
    EACH_OWN_ROW(i, team, 0, count) {
        __global const double *own = matrix_row(system, top + i);
        rows_t squares = 0;
        for (int k = top ? 0 : i & ~7; k < system.n + system.terms; k++)
            squares += (k < system.n ? CELLS(own, k) : -CELLS(own, k)) * CELLS(own, k);
        CELLS(ROW_OF(results, 2, i), 0) = CELLS(own, system.n + system.terms);
        CELLS(ROW_OF(results, 2, i), 1) = squares;
    }
}

// A workspace starts with the matrix, and ends with the sums of each work-group.
INLINE system_t system_of(job_t job, __global double *workspace) {
    int size = (job.n + job.terms + 8) & ~7;
    return (system_t){.n = job.n,
                      .terms = job.terms,
                      .size = size,
                      .height = size + ((job.m + 7) & ~7),
                      .matrix = workspace + size,
                      .least = workspace};
}

// A job's inputs are `stride` doubles, the packed covariance with the nugget last, and then its points.
INLINE problem_t problem_of(job_t job, __global const double *rows, int features,
                            __global const double *inputs, int stride) {
    __global const double *packed = inputs + job.inputs;
    return (problem_t){.rows = rows + job.rows,
                       .points = packed + stride,
                       .packed = packed,
                       .features = features,
                       .width = features + job.terms + 2,
                       .m = job.m,
                       .nugget = packed[stride - 1]};
}

// From the filled covariances to all the results but the gradient. A system of no size has none.
INLINE void factor_and_read(system_t system, problem_t problem, team_t team, int goal, __local double *corner,
                            __global double *own) {
    fill_border(system, problem, team);
    SYNC();
    pivots_t pivots = factor(system, team, goal == GRADIENT || goal == LEAVE_ONE_OUT, corner);
    SYNC(); // Without it, PoCL takes the first work-item's branch for all.
    if (MEMBER == 0 && system.size > 0)
        own[MANTISSA] = pivots.mantissa, own[EXPONENT] = pivots.exponent, own[MISFIT] = pivots.misfit;
    int count = goal == PREDICT ? problem.m : goal == LEAVE_ONE_OUT ? system.n : 0;
    read_rows(system, team, goal == PREDICT ? system.size : 0, count, own + BY_ROWS);
    SYNC();
}

// Does those `phases` of the jobs from `first` to `last`, with `groups` work-groups for each workspace. CPU
// threads run at different speeds, so they draw their jobs from a counter that starts the inputs, at 0.
//
// Barriers stay clear of conditions, which PoCL miscompiles: what is not wanted is done with no rows.
KERNEL(GROUP)
solve(__global const job_t *jobs, int first, int last, int goal, int phases, int groups,
      __global const double *rows, int features, __global double *inputs, int stride, int slots,
      __global double *workspaces, long room, __global double *results) {
    __global int *ticket = (__global int *)inputs;
    __local double corner[64];
    if (last == 0)
        return;
    int place = get_group_id(0) / groups, group = get_group_id(0) % groups;
    __global double *workspace = workspaces + place * room,
                    *sums = workspace + room - (group + 1) * (slots + 1) * GROUP * LANES;
    for (int j = PATH_CPU ? atomic_inc(ticket) : first + place; j < last;
         j = PATH_CPU ? atomic_inc(ticket) : j + get_num_groups(0) / groups) {
        job_t job = jobs[j];
        int wanted = group >= job.groups ? 0 : goal == GRADIENT ? phases : phases & (FILL | FACTOR);
        team_t team = {group * GROUP + MEMBER, job.groups * GROUP};
        system_t system = system_of(job, workspace), none = {0};
        problem_t problem = problem_of(job, rows, features, inputs, stride), factored = problem;
        __global double *own = results + job.results;
        fill_covariances(wanted & FILL ? system : none, problem, team);
        SYNC();
        factored.m = wanted & FACTOR ? job.m : 0;
        factor_and_read(wanted & FACTOR ? system : none, factored, ONE_GROUP, goal, corner, own);
        find_weights(system, team, wanted & WEIGH ? job.n : 0);
        SYNC();
        contract(system, problem, team, wanted & CONTRACT ? job.n : 0, (__global rows_t *)sums + MEMBER,
                 slots);
        SYNC();
        total_slots(sums, wanted & CONTRACT ? slots + 1 : 0, own + BY_SLOTS + group * (slots + 1));
        SYNC();
    }
}

#if !PATH_CPU
// On NVIDIA's GPUs a still wider one has too few registers. Others may have none wider than GROUP.
#define WIDE_GROUP (DEV_HAS_MMA ? 512 : GROUP)

KERNEL(WIDE_GROUP)
factor_wide(__global const job_t *jobs, int first, int last, int goal, __global const double *rows,
            int features, __global const double *inputs, int stride, __global double *workspaces, long room,
            __global double *results) {
    __local double corner[64];
    for (int j = first + get_group_id(0); j < last; j += get_num_groups(0)) {
        job_t job = jobs[j];
        factor_and_read(system_of(job, workspaces + get_group_id(0) * room),
                        problem_of(job, rows, features, inputs, stride), (team_t){MEMBER, WIDE_GROUP}, goal,
                        corner, results + job.results);
    }
}
#endif
