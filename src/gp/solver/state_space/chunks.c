/* Filtering all the chunks at once. The first pass filters each as if its start were known to be 0, which
 * with the columns of SS_TRANSFER describes the chunk for any start. A scan over those gives the true starts,
 * and the second pass filters from them, so that the results are the sequential filter's sums. */
#include "base/util.h"
#include "cl/workers.h"
#include "gp/solver/state_space/small.h"
#include "gp/solver/state_space/state.h"

#include <stdlib.h>
#include <string.h>

/* Below this, threads on the host do not repay the second pass. */
static const double THREADED_FLOPS = 2e7;

/* The parts of a chunk's record. */
struct record {
    const double *gram, *state, *transfer;
};

static struct record record_of(const struct ss_solver *solver, size_t chunk) {
    const double *gram = solver->records + chunk * ss_record_size(solver) + 1;
    size_t width = solver->rows.width + (size_t)solver->shape.states;
    return (struct record){gram, gram + SS_TRIANGLE(width), ss_transfer_of(solver, chunk)};
}

/* Gaussian elimination with partial pivoting on the rows [A | B], which leaves A^-1 B in place of B. */
static inline void eliminate(double *rows, size_t size, size_t length) {
    for (size_t k = 0; k < size; k++) {
        double *pivot = rows + k * length, *best = pivot;
        for (size_t i = k + 1; i < size; i++)
            best = fabs(rows[i * length + k]) > fabs(best[k]) ? rows + i * length : best;
        double inverse = 1 / best[k];
        for (size_t j = k; j < length; j++) {
            double value = best[j];
            best[j] = pivot[j];
            pivot[j] = value * inverse;
        }
        for (double *row = rows; row < rows + size * length; row += length) {
            for (size_t j = k + 1; row != pivot && j < length; j++)
                row[j] -= row[k] * pivot[j];
        }
    }
}

/* The state after a chunk, from that before it and its first record. With J and G the Gram matrix's parts for
 * the unit columns, the start given the chunk has the covariance (I + P J)^-1 P and the mean
 * (I + P J)^-1 (m - P G). `work` has room for 4 m^2 + 2 m width. */
static inline void scan_chunk(struct record record, size_t m, size_t width, const double *start, double *next,
                              double *work) {
    size_t length = 2 * m + width;
    double *p = work, *other = p + m * m, *rows = other + m * m;
    ss_unpack(start, 0, m, p);
    ss_unpack(record.gram, width, m, other);
    for (size_t i = 0; i < m; i++) {
        double *row = rows + i * length;
        for (size_t j = 0; j < m; j++) {
            row[j] = (i == j) + small_dot(p + i * m, other + j * m, m);
            row[m + j] = p[i * m + j];
        }
        for (size_t c = 0; c < width; c++) {
            row[2 * m + c] = start[SS_TRIANGLE(m) + c * m + i];
            for (size_t j = 0; j < m; j++)
                row[2 * m + c] -= p[i * m + j] * record.gram[SS_TRIANGLE(width + j) + c];
        }
    }
    eliminate(rows, m, length);
    memcpy(next, record.state, SS_STATE_SIZE(m, width) * sizeof *next);
    for (size_t k = 0; k < m; k++) {
        const double *row = rows + k * length + m, *column = record.transfer + k * m;
        ss_times(row, record.transfer, 1, m, other);
        for (size_t i = 0; i < m; i++) {
            for (size_t j = 0; j <= i; j++)
                next[SS_TRIANGLE(i) + j] += column[i] * other[j];
            for (size_t c = 0; c < width; c++)
                next[SS_TRIANGLE(m) + c * m + i] += column[i] * row[m + c];
        }
    }
}

static bool scan(struct ss_solver *solver, struct dev_run *run) {
    size_t m = (size_t)solver->shape.states, width = solver->rows.width, size = ss_state_size(solver);
    double *work = dev_host_doubles(run, 4 * m * m + 2 * m * width);
    double flops = dev_host_flops(run, 4.0 * (double)(m * m * (m + width)));
    for (size_t chunk = 0; work && chunk + 1 < solver->chunks && (m <= 3 || dev_account(run, flops));
         chunk++) {
        double *start = solver->starts + chunk * size;
        if (m == 2 && width == 2) /* The default model, unrolled. */
            scan_chunk(record_of(solver, chunk), 2, 2, start, start + size, work);
        else
            scan_chunk(record_of(solver, chunk), m, width, start, start + size, work);
    }
    free(work);
    return dev_ok(run);
}

static struct ss_launch launch_of(struct ss_solver *solver) {
    struct ss_launch launch = ss_launch_over_chunks(solver);
    launch.options = SS_TRANSFER | SS_KEEP_STATE;
    launch.by_job = solver->records;
    return launch;
}

static void take_end(struct ss_solver *solver, size_t chunk) {
    size_t size = ss_state_size(solver);
    memcpy(solver->starts + (chunk + 1) * size, record_of(solver, chunk).state, size * sizeof(double));
}

static bool all_definite(const struct ss_solver *solver) {
    double sum = 0;
    for (size_t chunk = 0; chunk < solver->chunks; chunk++)
        sum += solver->records[chunk * ss_record_size(solver)];
    return isfinite(sum);
}

/* False also when some chunk has no factor by itself, as may happen without noise. */
static bool filter_together(struct ss_solver *solver, struct dev_run *run) {
    struct ss_launch launch = launch_of(solver);
    if (!ss_run(run, &launch) || !all_definite(solver) || !scan(solver, run))
        return false;
    launch.starts = solver->starts;
    if (!ss_run(run, &launch))
        return false;
    take_end(solver, solver->chunks - 1);
    return all_definite(solver);
}

bool ss_filter_chunks(struct ss_solver *solver, struct dev_run *run, size_t first) {
    double flops = (double)solver->rows.n * ss_row_flops(&solver->shape, solver->rows.width);
    bool threaded = dev_describe(run->device)->is_gpu && flops > THREADED_FLOPS && solver->chunks > 4;
    if (first == 0 && (solver->place != SS_ON_HOST || threaded) && filter_together(solver, run))
        return true;
    struct ss_launch launch = launch_of(solver);
    launch.place = SS_ON_HOST;
    launch.count = 1;
    for (size_t chunk = first; chunk < solver->chunks; chunk++) {
        launch.jobs = solver->jobs + chunk;
        launch.starts = solver->starts + chunk * ss_state_size(solver);
        launch.by_job = solver->records + chunk * ss_record_size(solver);
        if (!ss_run(run, &launch))
            return false;
        take_end(solver, chunk);
    }
    return dev_ok(run);
}

/* With T the chunk's transfer: N = J + T' N T, and r = T' r - G. */
static inline void pull_back(struct record record, size_t m, size_t width, const double *after,
                             double *before, double *work) {
    double *full = work, *product = work + m * m;
    ss_unpack(after, 0, m, full);
    ss_times(record.transfer, full, m, m, product);
    for (size_t i = 0; i < m; i++) {
        const double *gram = record.gram + SS_TRIANGLE(width + i);
        for (size_t j = 0; j <= i; j++)
            before[SS_TRIANGLE(i) + j] =
                gram[width + j] + small_dot(product + i * m, record.transfer + j * m, m);
        for (size_t at = SS_TRIANGLE(m), c = 0; c < width; c++, at += m)
            before[at + i] = small_dot(record.transfer + i * m, after + at, m) - gram[c];
    }
}

bool ss_find_adjoints(struct ss_solver *solver, struct dev_run *run) {
    if (solver->adjoints)
        return dev_ok(run);
    size_t m = (size_t)solver->shape.states, width = solver->rows.width, size = ss_state_size(solver);
    double *adjoints = dev_host_doubles(run, (solver->job_count + 1) * size + 2 * m * m);
    for (size_t chunk = solver->chunks; adjoints && chunk-- > 0;) {
        double *before = adjoints + chunk * size, *work = adjoints + (solver->job_count + 1) * size;
        if (m == 2 && width == 2)
            pull_back(record_of(solver, chunk), 2, 2, before + size, before, work);
        else
            pull_back(record_of(solver, chunk), m, width, before + size, before, work);
    }
    solver->adjoints = adjoints;
    return adjoints != NULL;
}
