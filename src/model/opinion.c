#include "model/opinion.h"

#include <math.h>

struct latent latent_at(const struct member *member, const struct gp_prediction *answer, size_t point) {
    return (struct latent){.mean = answer->mean[point],
                           .variance = answer->variance ? answer->variance[point] : 0,
                           .noise = answer->noise ? answer->noise[point] : member_noise(member)};
}

/* A Gaussian member's variance has the noise in it already. */
struct latent latent_held_out(const struct member *member, const struct gp_prediction *answer,
                              const struct gp_data *data, size_t row) {
    bool counts = gp_support_of(member->form->gp.likelihood) == GP_COUNTS;
    return (struct latent){.mean = answer->mean[row],
                           .variance = answer->variance[row],
                           .noise = answer->noise ? answer->noise[row] : 0,
                           .log_exposure = counts ? gp_log_exposure(data->exposure, row) : 0};
}

struct transform member_link(const struct member *member) {
    enum gp_support support = gp_support_of(member->form->gp.likelihood);
    return support == GP_REALS
               ? member_transform(member)
               : (struct transform){.type = support == GP_BINARY ? TRANSFORM_LOGIT : TRANSFORM_LOG};
}

struct opinion opinion_of(const struct member *member, struct latent latent, bool include_noise) {
    enum gp_likelihood_type likelihood = member->form->gp.likelihood;
    double variance = fmax(latent.variance, 0);
    struct opinion opinion = {.latent = {.weight = 1,
                                         .transform = member_link(member),
                                         .centre = latent.mean + latent.log_exposure,
                                         .deviation = sqrt(variance),
                                         .is_rate = gp_support_of(likelihood) == GP_COUNTS},
                              .noise = latent.noise};
    opinion.observed = opinion.latent;
    if (gp_support_of(likelihood) != GP_REALS || (likelihood == GP_STUDENT_T && latent.noise > 0)) {
        opinion.observed.likelihood = likelihood;
        opinion.observed.noise = latent.noise;
        opinion.observed.shape = member_shape(member);
        opinion.noise = component_core_noise(&opinion.observed);
    } else {
        opinion.observed.deviation = sqrt(variance + latent.noise);
    }
    opinion.asked =
        include_noise ? opinion.observed : component_of_expectation(opinion.latent, opinion.noise);
    return opinion;
}

struct moments opinion_moments(const struct opinion *opinion) {
    struct moments moments = component_moments(&opinion->observed);
    if (opinion->asked.deviation != opinion->observed.deviation ||
        opinion->asked.likelihood != opinion->observed.likelihood)
        moments.variance = component_moments(&opinion->asked).variance;
    return moments;
}
