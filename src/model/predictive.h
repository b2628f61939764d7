/* One member's predictive distribution at one point, from what its GP says. Any thread. */
#pragma once

#include "gp/predict.h"
#include "model/distribution.h"
#include "model/member.h"

/* On the GP's scale. */
struct latent {
    double mean, variance; /* of its value */
    double noise;          /* the likelihood's noise variance there, if it has one */
    double log_exposure;
};

/* From the GP's answer for some points. */
struct latent latent_at(const struct member *member, const struct gp_prediction *answer, size_t point);
/* From its answer for each of these rows, predicted from the others. */
struct latent latent_held_out(const struct member *member, const struct gp_prediction *answer,
                              const struct gp_data *data, size_t row);

struct predictive {
    struct component latent;   /* the GP's value, through the transform or the likelihood's link */
    double noise;              /* the variance on that scale that shifts the expected observation */
    struct component observed; /* a new observation */
    struct component asked;    /* that or the expected observation */
};

struct predictive predictive_of(const struct member *member, struct latent latent, bool include_noise);

/* The mean is always an observation's, so that it does not depend on include_noise. */
struct moments predictive_moments(const struct predictive *predictive);

/* What turns the GP's value into y: the member's transform, or the link of a discrete likelihood. */
struct transform member_link(const struct member *member);
