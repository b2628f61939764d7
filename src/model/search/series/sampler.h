/* Adaptive importance sampling of a candidate's posterior, which also gives its evidence. Each round draws
 * from a normal proposal, which then moves towards the weighted draws. The caller scores the draws. Any
 * thread. */
#pragma once

#include "model/search/series/candidate.h"

enum { MOST_DRAWS = 128, PARTICLES = 32 };

/* Standard normal vectors of MOST_AXES, the same for every candidate in a round. The first two are 0,
 * and the others come in opposite pairs. */
struct round {
    size_t number;
    double *normals; /* MOST_DRAWS x MOST_AXES */
};

void series_round_draw(struct round *round, uint64_t seed, size_t axes);

/* False means out of memory. */
bool series_sampler_open(struct candidate *candidate);
void series_sampler_clear(struct candidate *candidate);

size_t series_sampler_draws(const struct candidate *candidate);
/* The flat values of each draw. */
void series_sampler_ask(const struct candidate *candidate, const struct round *round, double *values);
/* Sets `done` when more rounds would gain little. False means out of memory. */
bool series_sampler_tell(struct candidate *candidate, const struct round *round,
                         const struct gp_score *scores);
