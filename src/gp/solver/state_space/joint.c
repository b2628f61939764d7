/* The covariance of many points, and draws with it, from their chain. The matrix is semiseparable, and so is
 * its Cholesky factor, so a draw takes time linear in the points. */
#include "base/util.h"
#include "gp/solver/state_space/segment.h"
#include "gp/solver/state_space/small.h"

#include <stdlib.h>
#include <string.h>

/* The earlier points are carried forward once for each block of this many. */
enum { BLOCK = 32 };

/* Added to each variance for a factor, as shares of it and of its bound: more than their rounding. */
static const double VARIANCE_JITTER = 1e-10, BOUND_JITTER = 1e-14;

static void set_covariance(const struct ss_points *points, size_t i, size_t j, double value) {
    size_t a = ss_point_at(points, i), b = ss_point_at(points, j), count = points->kriging->m;
    points->kriging->covariance[a * count + b] = points->kriging->covariance[b * count + a] = value;
}

/* vectors = vectors * matrix */
static void carry(double *vectors, size_t count, const double *matrix, size_t m, double *spare) {
    for (size_t i = 0; i < count; i++, vectors += m) {
        ss_times(vectors, matrix, 1, m, spare);
        memcpy(vectors, spare, m * sizeof *spare);
    }
}

static bool fill_covariance(struct dev_run *run, const struct ss_points *points) {
    const struct ss_chain *chain = points->chain;
    size_t count = points->kriging->m, m = (size_t)points->solver->shape.states;
    double *carried = dev_host_room(run, count * m + m * m + m);
    if (!carried)
        return false;
    double *across = carried + count * m, *spare = across + m * m; /* from the point before the block */
    memcpy(carried, chain->leaving, count * m * sizeof *carried);
    for (size_t j = 0, first = 0; j < count && dev_ok(run); j++) {
        if (j % BLOCK == 0) {
            carry(carried, first, across, m, spare);
            first = j;
            for (size_t i = 0; i < m * m; i++)
                across[i] = i % (m + 1) == 0;
        }
        const double *transfer = chain->transfers + j * m * m, *arriving = chain->arriving + j * m;
        carry(carried + first * m, j - first, transfer, m, spare);
        carry(across, first ? m : 0, transfer, m, spare);
        ss_times_transposed(across, arriving, m, 1, m, spare);
        for (size_t i = 0; i < j; i++)
            set_covariance(points, i, j, small_dot(carried + i * m, i < first ? spare : arriving, m));
        set_covariance(points, j, j, chain->variances[j]);
        dev_account(run, dev_host_flops(run, (double)(m * m * (m + BLOCK) + j * (m + 4))));
    }
    free(carried);
    return dev_ok(run);
}

/* Overwrites `leaving` and `variances` with the factor's like vectors and its diagonal. */
static bool factor_chain(struct dev_run *run, const struct ss_chain *chain, size_t count, size_t m) {
    double *explained = dev_host_doubles(run, m * m + m);
    for (size_t j = 0;
         explained && j < count && dev_account(run, dev_host_flops(run, 2.0 * (double)(m * m * m))); j++) {
        double *spare = explained + m * m, *leaving = chain->leaving + j * m;
        const double *arriving = chain->arriving + j * m;
        for (int side = 0; j > 0 && side < 2; side++) {
            carry(explained, m, chain->transfers + j * m * m, m, spare);
            ss_transpose(explained, m);
        }
        ss_times(arriving, explained, 1, m, spare);
        double jitter = VARIANCE_JITTER * fabs(chain->variances[j]) + BOUND_JITTER * chain->bounds[j];
        double pivot = chain->variances[j] + jitter - small_dot(arriving, spare, m);
        double root = chain->variances[j] = pivot > 0.5 * jitter && pivot > 0 ? sqrt(pivot) : 0;
        for (size_t i = 0; i < m; i++)
            leaving[i] = root > 0 ? (leaving[i] - spare[i]) / root : 0;
        for (size_t a = 0; a < m; a++) {
            for (size_t b = 0; b < m; b++)
                explained[a * m + b] += leaving[a] * leaving[b];
        }
    }
    free(explained);
    return dev_ok(run);
}

static bool draw(struct dev_run *run, const struct ss_points *points) {
    const struct gp_kriging *kriging = points->kriging;
    const struct ss_chain *chain = points->chain;
    size_t count = kriging->m, m = (size_t)points->solver->shape.states;
    double *normals = dev_host_room(run, count + 2 * m);
    if (normals && factor_chain(run, chain, count, m)) {
        double *state = normals + count, *spare = state + m;
        for (size_t k = 0; k < kriging->draws && gp_draw_normals(kriging->random, run, normals, count); k++) {
            memset(state, 0, m * sizeof *state);
            for (size_t j = 0; j < count; j++) {
                carry(state, j > 0, chain->transfers + j * m * m, m, spare);
                kriging->drawn[k * count + ss_point_at(points, j)] =
                    small_dot(state, chain->arriving + j * m, m) + chain->variances[j] * normals[j];
                for (size_t i = 0; i < m; i++)
                    state[i] += chain->leaving[j * m + i] * normals[j];
            }
            dev_account(run, dev_host_flops(run, (double)(count * m * m)));
        }
    }
    free(normals);
    return dev_ok(run);
}

bool ss_joint(struct dev_run *run, const struct ss_points *points) {
    return (!points->kriging->covariance || fill_covariance(run, points)) &&
           (!points->kriging->draws || draw(run, points));
}
