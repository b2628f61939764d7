// Many small GPs in one launch. Each work-group takes one job after another, in a workspace of its own.

// src/gp/batch/jobs.[ch] have the same of these.
enum { LIKELIHOOD, GRADIENT, LEAVE_ONE_OUT, PREDICT };
enum { MANTISSA, EXPONENT, MISFIT, BY_SLOTS, BY_ROWS = 8 };
typedef struct {
    long rows, inputs, results; // where they start in their buffers
    int n, terms, m, first_point;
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

OUTLINE void find_weights(system_t system, int rows) {
    place_t place = {0, 0};
    for (int task = MEMBER / PART_ITEMS; next_place(&place, &task, PART_ROWS, rows);
         task += GROUP / PART_ITEMS)
        subtract_products(weights_at(system, place), false, matrix_row(system, place.row),
                          matrix_row(system, place.column), place.row & ~7, system.n + system.terms + 1,
                          system.n);
}

// Adds up (a a' - P) * dK / 2 into each work-item's `sums`: the covariance's slots, then the diagonal's.
OUTLINE void contract(system_t system, problem_t problem, int rows, __global rows_t *restrict sums,
                      int slots) {
    __global const double *restrict packed = problem.packed;
    for (int slot = 0; rows > 0 && slot <= slots; slot++)
        ((__global SUMMED rows_t *)sums)[slot * GROUP] = 0;
    place_t place = {0, 0};
    for (int task = MEMBER; next_place(&place, &task, LANES, rows); task += GROUP) {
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
INLINE void read_rows(system_t system, int top, int count, __global double *results) {
    EACH_OWN_ROW(i, 0, count) {
        __global const double *own = matrix_row(system, top + i);
        rows_t squares = 0;
        for (int k = top ? 0 : i & ~7; k < system.n + system.terms; k++)
            squares += (k < system.n ? CELLS(own, k) : -CELLS(own, k)) * CELLS(own, k);
        CELLS(ROW_OF(results, 2, i), 0) = CELLS(own, system.n + system.terms);
        CELLS(ROW_OF(results, 2, i), 1) = squares;
    }
}

// A job's inputs are `stride` doubles, the packed covariance with the nugget last, and then its points. CPU
// threads run at different speeds, so they draw their jobs from a counter that starts the inputs, at 0.
KERNEL(GROUP)
solve(__global const job_t *jobs, int count, int goal, __global const double *rows, int features,
      __global double *inputs, int stride, int slots, __global double *workspaces, long room,
      __global double *results) {
    __global int *ticket = (__global int *)inputs;
    __local double corner[64];
    if (count == 0)
        return;
    __global double *sums = workspaces + get_group_id(0) * room, *least = sums + (slots + 1) * GROUP * LANES;
    for (int j = PATH_CPU ? atomic_inc(ticket) : get_group_id(0); j < count;
         j = PATH_CPU ? atomic_inc(ticket) : j + get_num_groups(0)) {
        job_t job = jobs[j];
        int size = (job.n + job.terms + 8) & ~7;
        system_t system = {.n = job.n,
                           .terms = job.terms,
                           .size = size,
                           .height = size + ((job.m + 7) & ~7),
                           .matrix = least + size,
                           .least = least};
        __global const double *packed = inputs + job.inputs;
        problem_t problem = {.rows = rows + job.rows,
                             .points = packed + stride,
                             .packed = packed,
                             .features = features,
                             .width = features + job.terms + 2,
                             .m = job.m,
                             .nugget = packed[stride - 1]};
        __global double *own = results + job.results;
        fill_covariances(system, problem);
        SYNC();
        fill_border(system, problem);
        SYNC();
        pivots_t pivots = factor(system, goal == GRADIENT || goal == LEAVE_ONE_OUT, corner);
        if (MEMBER == 0)
            own[MANTISSA] = pivots.mantissa, own[EXPONENT] = pivots.exponent, own[MISFIT] = pivots.misfit;
        // Barriers stay clear of conditions, which PoCL miscompiles: what is not wanted is done with no rows.
        int weighed = goal == GRADIENT ? job.n : 0, summed = goal == GRADIENT ? slots + 1 : 0;
        find_weights(system, weighed);
        SYNC();
        contract(system, problem, weighed, (__global rows_t *)sums + MEMBER, slots);
        if (goal >= LEAVE_ONE_OUT)
            read_rows(system, goal == PREDICT ? size : 0, goal == PREDICT ? job.m : job.n, own + BY_ROWS);
        SYNC();
        total_slots(sums, summed, own + BY_SLOTS);
        SYNC();
    }
}
