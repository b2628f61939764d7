/* Predictions. Each point goes to the chunk that holds its time, and only those chunks are smoothed again.
 * Every envelope is reversible in time, so a point before the origin is a forecast from the smoothed state
 * there, with the signs of its odd derivatives changed. */
#include "base/util.h"
#include "cl/workers.h"
#include "gp/solver/state_space/segment.h"
#include "gp/solver/state_space/small.h"

#include <stdlib.h>
#include <string.h>

/* Points in a segment, unless they must form one chain. */
enum { SEGMENT_POINTS = 1024 };

struct plan {
    struct ss_points points;
    size_t count;
    struct ss_segment *segments;
};

/* Applies the reversal of time R to each of `count` vectors of states, or with `transposed` its transpose. */
static void reverse_time(const struct ss_shape *shape, double *vectors, size_t count, bool transposed) {
    static const double MATERN[SS_MAX_ORDER][SS_MAX_ORDER] = {{1, 0, 0}, {2, -1, 0}, {4, -4, 1}};
    static const double TREND[SS_MAX_ORDER][SS_MAX_ORDER] = {{1, 0, 0}, {0, -1, 0}};
    for (size_t k = 0; k < count; k++) {
        for (const struct ss_term *term = shape->term; term < shape->term + shape->terms; term++) {
            const double(*r)[SS_MAX_ORDER] = term->envelope == SS_TREND ? TREND : MATERN;
            for (int copy = 0; copy < term->copies; copy++, vectors += term->order) {
                double to[SS_MAX_ORDER] = {0};
                for (int i = 0; i < term->order; i++) {
                    for (int j = 0; j < term->order; j++)
                        to[i] += (transposed ? r[j][i] : r[i][j]) * vectors[j];
                }
                memcpy(vectors, to, (size_t)term->order * sizeof *to);
            }
        }
    }
}

/* R (P - P N P) R' and R P r, at the origin. */
static double *mirror_of(const struct ss_solver *solver, struct dev_run *run) {
    size_t m = (size_t)solver->shape.states, width = solver->rows.width;
    double *mirror = dev_host_doubles(run, ss_state_size(solver) + 3 * m * m);
    if (!mirror)
        return NULL;
    double *p = mirror + ss_state_size(solver), *smoothed = p + m * m, *product = smoothed + m * m;
    ss_unpack(solver->starts, 0, m, p);
    ss_unpack(solver->adjoints, 0, m, smoothed);
    ss_times(p, smoothed, m, m, product);
    ss_times(product, p, m, m, smoothed);
    for (size_t i = 0; i < m * m; i++)
        smoothed[i] = p[i] - smoothed[i];
    reverse_time(&solver->shape, smoothed, m, false);
    ss_transpose(smoothed, m);
    reverse_time(&solver->shape, smoothed, m, false);
    for (size_t i = 0; i < m; i++)
        memcpy(mirror + SS_TRIANGLE(i), smoothed + i * m, (i + 1) * sizeof *mirror);
    ss_times(solver->adjoints + SS_TRIANGLE(m), p, width, m, mirror + SS_TRIANGLE(m));
    reverse_time(&solver->shape, mirror + SS_TRIANGLE(m), width, false);
    return mirror;
}

static double end_of_chunk(const struct ss_solver *solver, size_t chunk) {
    const struct ss_job *job = solver->jobs + chunk;
    return solver->rows.x[(job->first + job->count - 1) * solver->rows.d + (size_t)solver->shape.time];
}

/* The first chunk from `low` on that does not end before the point. */
static size_t chunk_of(const struct ss_points *points, size_t place, size_t low) {
    size_t high = points->solver->chunks;
    while (low < high) {
        size_t middle =
            ss_point_precedes(points, place, end_of_chunk(points->solver, low)) ? low : (low + high) / 2;
        if (ss_point_precedes(points, place, end_of_chunk(points->solver, middle)))
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

static void cut_into_segments(struct plan *plan) {
    const struct ss_points *points = &plan->points;
    struct ss_segment *last = NULL;
    plan->count = 0;
    for (size_t place = 0; place < points->kriging->m; place++) {
        bool mirrored = ss_point_precedes(points, place, points->solver->origin);
        size_t chunk = mirrored ? 0 : chunk_of(points, place, last ? last->chunk : 0);
        if (!last || last->mirrored != mirrored || last->chunk != chunk ||
            (!points->chain && last->count == SEGMENT_POINTS)) {
            last = &plan->segments[plan->count++];
            *last = (struct ss_segment){.chunk = chunk, .mirrored = mirrored, .first = place};
        }
        last->count++;
    }
}

static bool smooth_segments(void *context, size_t first, size_t last) {
    const struct plan *plan = context;
    for (size_t i = first; i < last; i++) {
        if (!ss_smooth_segment(&plan->points, &plan->segments[i]))
            return false;
    }
    return true;
}

/* Turns the part of the chain that was met going back in time to run forward. Its tail becomes the transfer
 * from its latest point to the origin, T' R P for the prior's P there. */
static void turn_round(const struct plan *plan, const struct ss_segment *segment, double *work) {
    const struct ss_solver *solver = plan->points.solver;
    const struct ss_chain *chain = plan->points.chain;
    size_t m = (size_t)solver->shape.states, square = m * m;
    for (size_t i = 0; i < segment->count * m; i++) {
        double leaving = chain->leaving[i];
        chain->leaving[i] = chain->arriving[i];
        chain->arriving[i] = leaving;
    }
    for (size_t i = 0; i < segment->count; i++)
        ss_transpose(chain->transfers + i * square, m);
    double *latest = chain->transfers + (segment->count - 1) * square;
    reverse_time(&solver->shape, latest, m, true);
    ss_unpack(solver->starts, 0, m, work);
    ss_times(latest, work, m, m, segment->tail);
    memmove(chain->transfers + square, chain->transfers, (segment->count - 1) * square * sizeof(double));
}

/* Extends each segment's first transfer back to the point before it. `work` has room for a matrix. */
static bool link_segments(const struct plan *plan, struct dev_run *run, double *work) {
    const struct ss_solver *solver = plan->points.solver;
    size_t m = (size_t)solver->shape.states, bytes = m * m * sizeof *work;
    if (plan->segments->mirrored)
        turn_round(plan, plan->segments, work);
    for (const struct ss_segment *next = plan->segments + 1; next < plan->segments + plan->count; next++) {
        const struct ss_segment *before = next - 1;
        double *first = plan->points.chain->transfers + next->first * m * m;
        for (size_t chunk = before->mirrored ? 0 : before->chunk + 1; chunk < next->chunk; chunk++) {
            ss_times(before->tail, ss_transfer_of(solver, chunk), m, m, work);
            memcpy(before->tail, work, bytes);
            if (!dev_account(run, dev_host_flops(run, (double)(m * m * m))))
                return false;
        }
        ss_times(before->tail, first, m, m, work);
        memcpy(first, work, bytes);
    }
    return true;
}

static bool smooth_points(struct plan *plan, struct dev_run *run, struct ss_solver *solver) {
    const struct ss_points *points = &plan->points;
    size_t states = (size_t)solver->shape.states, square = states * states;
    cut_into_segments(plan);
    if (plan->segments->chunk < solver->chunks && !ss_find_adjoints(solver, run))
        return false;
    double *mirror = plan->segments->mirrored ? mirror_of(solver, run) : NULL;
    double *tails = points->chain ? dev_host_room(run, (plan->count + 1) * square) : NULL;
    plan->points.mirror = mirror;
    for (size_t i = 0; tails && i < plan->count; i++)
        plan->segments[i].tail = tails + (i + 1) * square;
    size_t events = points->kriging->m / plan->count + solver->chunk_rows;
    double seconds = (double)events * ss_row_flops(&solver->shape, solver->rows.width) * 2 / SS_HOST_FLOPS;
    bool ok = dev_spread(run, plan->count, seconds, smooth_segments, plan) &&
              (!tails || (link_segments(plan, run, tails) && ss_joint(run, points)));
    free(mirror);
    free(tails);
    return ok;
}

static bool has_kinks(const struct ss_shape *shape) {
    bool kinks = false;
    for (const struct ss_term *term = shape->term; term < shape->term + shape->terms; term++)
        kinks |= term->order == 1 && term->envelope != SS_CONSTANT;
    return kinks;
}

static bool open_chain(struct ss_chain *chain, struct dev_run *run, size_t points, size_t states) {
    if (!(chain->leaving = dev_host_room(run, points * (states * (states + 2) + 2))))
        return false;
    chain->arriving = chain->leaving + points * states;
    chain->variances = chain->arriving + points * states;
    chain->bounds = chain->variances + points;
    chain->transfers = chain->bounds + points;
    return true;
}

bool ss_krige(struct gp_solver *base, struct dev_run *run, const struct gp_kriging *kriging) {
    struct ss_solver *solver = (struct ss_solver *)base;
    size_t m = kriging->m, d = solver->rows.d;
    if (m == 0)
        return dev_ok(run);
    uint32_t *order = NULL;
    struct ss_chain chain = {0};
    struct plan plan = {.points = {.solver = solver, .kriging = kriging, .share = 1}};
    plan.segments = malloc(min_size(m, solver->chunks + m / SEGMENT_POINTS + 2) * sizeof *plan.segments);
    bool ok = (plan.segments && ss_order_by_time(kriging->x, m, d, (size_t)solver->shape.time, &order)) ||
              fail_memory(&run->error);
    plan.points.order = order;
    if (kriging->weighted_gradient)
        memset(kriging->weighted_gradient, 0, m * d * solver->rows.width * sizeof(double));
    if (kriging->variance_gradient)
        memset(kriging->variance_gradient, 0, m * d * sizeof(double));
    /* At a row, the gradient of a rough function is the mean of those on its two sides. */
    if (ok && (kriging->weighted_gradient || kriging->variance_gradient) && has_kinks(&solver->shape)) {
        plan.points.share = 0.5;
        ok = smooth_points(&plan, run, solver);
    }
    plan.points.after_ties = true;
    if (ok && (kriging->covariance || kriging->draws)) {
        ok = open_chain(&chain, run, m, (size_t)solver->shape.states);
        plan.points.chain = &chain;
    }
    ok = ok && smooth_points(&plan, run, solver);
    free(chain.leaving);
    free(plan.segments);
    free(order);
    return ok;
}
