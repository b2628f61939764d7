// Filling the matrix that factor.cl factors.

// Each row or point is its features, its own noise, the mean's terms, then y.
typedef struct {
    __global const double *rows, *points, *packed;
    int features, width, m;
    double nugget;
} problem_t;

// The lower tiles of K and the points' covariances, with zeros beside them.
OUTLINE void fill_covariances(system_t system, problem_t problem, team_t team) {
    __global const double *restrict packed = problem.packed;
    int runs = system.height / LANES;
    for (int task = team.item; task < runs * (system.size / 8); task += team.items) {
        int row = task % runs * LANES, column = task / runs * 8;
        if (row < column)
            continue;
        bool point = row >= system.size;
        int index = point ? row - system.size : row, left = (point ? problem.m : system.n) - index;
        __global const double *source = ROW_OF(point ? problem.points : problem.rows, problem.width, index);
        __global double *own = matrix_row(system, row);
        ROLLED
        for (int c = column; c < column + 8; c += ABREAST) {
            real value = 0;
            if (left > 0 && c < system.n)
                value = covariance(packed, (pair_t){source, ROW_OF(problem.rows, problem.width, c)});
            UNROLL
            for (int k = 0; k < ABREAST; k++)
                CELLS(own, c + k) =
                    LANE_NUMBERS < (long)(c + k < system.n ? left : 0) ? COLUMN_OF(value, k) : (rows_t)0;
        }
    }
}

// The noise, H and y.
INLINE void fill_border(system_t system, problem_t problem, team_t team) {
    for (int i = team.item; i < system.n; i += team.items) {
        __global const double *extras = ROW_OF(problem.rows, problem.width, i) + 8 * problem.features;
        system.least[i] = LEAST_PIVOT * (matrix_row(system, i)[8 * i] += problem.nugget + extras[0]);
        ROLLED
        for (int t = 0; t <= system.terms; t++)
            matrix_row(system, system.n + t)[8 * i] = extras[8 * (1 + t)];
    }
    for (int i = team.item; i < problem.m; i += team.items) {
        __global const double *extras = ROW_OF(problem.points, problem.width, i) + 8 * problem.features;
        ROLLED
        for (int t = 0; t <= system.terms; t++)
            matrix_row(system, system.size + i)[8 * (system.n + t)] = extras[8 * (1 + t)];
    }
}
