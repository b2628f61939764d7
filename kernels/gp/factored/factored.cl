// Small GPs with a mean of zero that keep their factors, and predict with gradients at the same points.
// A member's matrix holds U = L^-T of kernels/gp/batch/factor.cl, with a = K^-1 y in column n.

// src/gp/factored.c has the same of these.
enum { MEAN, DROP, SLOPES };
typedef struct {
    long rows, matrix; // where they start in their buffers
    int n, anchor;
} member_t;

// A work-group takes POINTS points at a time. On a GPU, PARTS work-items share each.
#define POINTS (PATH_CPU ? LANES : 8)
#define RUNS (POINTS / LANES)
#define PARTS (GROUP / RUNS)
#define PART (MEMBER / RUNS)

INLINE system_t system_of(member_t member, __global double *matrices) {
    int size = (member.n + 8) & ~7;
    __global double *least = matrices + member.matrix;
    return (system_t){.n = member.n, .size = size, .height = size, .matrix = least + size, .least = least};
}

// A member's parameters are `stride` doubles, with the nugget last. Its results are the product of the
// pivots' mantissas, then a.
KERNEL(GROUP)
factor_members(__global const member_t *members, int first, int count, __global const double *rows,
               int features, __global const double *parameters, int stride, __global double *matrices,
               __global double *results, int result_stride) {
    __local double corner[64];
    if (count == 0)
        return;
    int index = first + get_group_id(0);
    system_t system = system_of(members[index], matrices);
    __global const double *packed = parameters + index * stride;
    problem_t problem = {.rows = rows + members[index].rows,
                         .packed = packed,
                         .features = features,
                         .width = features + 2,
                         .nugget = packed[stride - 1]};
    fill_covariances(system, problem, ONE_GROUP);
    SYNC();
    fill_border(system, problem, ONE_GROUP);
    SYNC();
    pivots_t pivots = factor(system, ONE_GROUP, true, corner);
    __global double *own = results + index * result_stride;
    if (MEMBER == 0)
        own[0] = pivots.mantissa;
    for (int i = MEMBER; i < system.n; i += GROUP)
        own[1 + i] = matrix_row(system, i)[8 * system.n];
}

// One work-item's view of a member and some points. `k` and `v` have a cell for each row.
typedef struct {
    system_t system;
    __global const double *rows, *points, *packed;
    __global double *k, *v;
    int features;
} task_t;

INLINE pair_t pair_with(task_t task, int row) {
    return (pair_t){task.points, ROW_OF(task.rows, task.features + 2, row)};
}

// With the anchor's noise added to its covariance, the sums come out as those of f(x) - f(anchor).
OUTLINE void cover(task_t task, int anchor, double nugget) {
    int n = task.system.n;
    double noise = nugget + pair_with(task, max(anchor, 0)).columns[8 * task.features];
    for (int i = PART * ABREAST; i < task.system.size; i += PARTS * ABREAST) {
        real value = i < n ? covariance(task.packed, pair_with(task, i)) : (real)0;
        UNROLL
        for (int c = 0; c < ABREAST; c++)
            CELLS(task.k, i + c) =
                i + c < n ? COLUMN_OF(value, c) + (i + c == anchor ? noise : 0) : (rows_t)0;
    }
}

// v = U' k, whose cell n is the mean.
OUTLINE void whiten(task_t task) {
    for (int column = PART * 8; column < task.system.size; column += PARTS * 8) {
        rows_t sums[8] = {0};
        ROLLED
        for (int top = 0; top <= column; top += 8) {
            __global const double *tile = matrix_row(task.system, top) + 8 * column;
            UNROLL
            for (int r = 0; r < 8; r++) {
                rows_t k = CELLS(task.k, top + r);
                UNROLL
                for (int c = 0; c < 8; c++)
                    sums[c] += k * tile[8 * c + r];
            }
        }
        UNROLL
        for (int c = 0; c < 8; c++)
            CELLS(task.v, column + c) = sums[c];
    }
}

// Adds up a' dk, and then -(U v)' dk, into the work-item's `sums`.
OUTLINE void differentiate(task_t task, __global rows_t *restrict sums) {
    int n = task.system.n;
    for (int slot = 0; slot < 2 * task.features; slot++)
        sums[slot * GROUP] = 0;
    for (int top = PART * 8; top < n; top += PARTS * 8) {
        __global const double *own = matrix_row(task.system, top);
        rows_t products[8] = {0}, weights[16];
        subtract_columns(products, task.v, own, top, n, 1);
        UNROLL
        for (int r = 0; r < 8; r++) {
            weights[r] = top + r < n ? own[8 * n + r] : 0;
            weights[8 + r] = top + r < n ? products[r] : (rows_t)0;
        }
        ROLLED
        for (int w = 0; w < 16; w += ABREAST)
            covariance_by_features(task.packed, pair_with(task, top + w % 8), JOIN(weights + w),
                                   sums + w / 8 * task.features * GROUP);
    }
}

INLINE void write_results(task_t task, __global const rows_t *sums, int slopes, __global double *results) {
    if (PART == 0) {
        rows_t drop = 0;
        for (int i = 0; i < task.system.n; i++)
            drop += CELLS(task.v, i) * CELLS(task.v, i);
        CELLS(results, MEAN) = CELLS(task.v, task.system.n);
        CELLS(results, DROP) = drop;
    }
    for (int slot = PART; slot < slopes; slot += PARTS) {
        rows_t total = 0;
        for (int part = 0; part < PARTS; part++)
            total += sums[slot * GROUP + part * RUNS];
        CELLS(results, SLOPES + slot) = total;
    }
}

// The m points fill whole tiles. `slopes` is twice the features, or 0 for no gradients.
KERNEL(GROUP)
predict_members(__global const member_t *members, int count, int anchored, __global const double *rows,
                int features, __global const double *parameters, int stride, __global double *matrices,
                __global const double *points, int m, int slopes, __global double *workspaces, long room,
                __global double *results) {
    if (count == 0)
        return;
    __global double *workspace = workspaces + get_group_id(0) * room;
    __global rows_t *sums = (__global rows_t *)workspace;
    int lane = MEMBER % RUNS, each = m / POINTS;
    for (int job = get_group_id(0); job < count * each; job += get_num_groups(0)) {
        int index = job / each, point = job % each * POINTS + lane;
        member_t member = members[index];
        task_t task = {.system = system_of(member, matrices),
                       .rows = rows + member.rows,
                       .points = ROW_OF(points, features, point),
                       .packed = parameters + index * stride,
                       .k = workspace + slopes * max(GROUP, 8) + lane,
                       .features = features};
        task.v = task.k + 8 * task.system.size;
        cover(task, anchored ? member.anchor : -1, task.packed[stride - 1]);
        SYNC();
        whiten(task);
        SYNC();
        if (slopes > 0)
            differentiate(task, sums + MEMBER);
        SYNC();
        write_results(task, sums + lane, slopes, ROW_OF(results, SLOPES + slopes, index * m + point));
        SYNC();
    }
}
