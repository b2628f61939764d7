/* Smoothing one chunk again on the host, with some points among its rows. Any thread. */
#pragma once

#include "gp/solver/state_space/state.h"

/* The posterior covariance of points i < j, in order of time, is  leaving_i T_(i+1) ... T_j arriving_j',  for
 * these row vectors and matrices of states. */
struct ss_chain {
    double *leaving, *arriving, *transfers;
    double *variances;
    double *bounds; /* each variance before the later rows were taken from it, which sets its rounding */
};

struct ss_points {
    const struct ss_solver *solver;
    const struct gp_kriging *kriging;
    const uint32_t *order;  /* by time, or NULL */
    bool after_ties;        /* a point comes after the rows at its time, not before */
    double share;           /* of the gradients, which are added to the results */
    struct ss_chain *chain; /* or NULL */
    const double *mirror;   /* the smoothed state at the origin, with time reversed */
};

struct ss_segment {
    size_t chunk;  /* the number of chunks means after all rows */
    bool mirrored; /* before the origin: it goes back in time from there, from its last point to its first */
    size_t first, count; /* of the points in order */
    double *tail;        /* for a chain: the transfer from its last point to the end of the chunk */
};

static inline size_t ss_point_at(const struct ss_points *points, size_t place) {
    return points->order ? points->order[place] : place;
}

static inline double ss_point_time(const struct ss_points *points, size_t place) {
    const struct ss_shape *shape = &points->solver->shape;
    return points->kriging->x[ss_point_at(points, place) * (size_t)shape->d + (size_t)shape->time];
}

static inline bool ss_point_precedes(const struct ss_points *points, size_t place, double time) {
    return points->after_ties ? ss_point_time(points, place) < time : ss_point_time(points, place) <= time;
}

/* Fills the results of its points, and their part of the chain as the segment meets them: the first transfer
 * is from its start. False means out of memory. */
bool ss_smooth_segment(const struct ss_points *points, const struct ss_segment *segment);

/* In joint.c: the covariance and the draws of a whole chain. */
bool ss_joint(struct dev_run *run, const struct ss_points *points);
