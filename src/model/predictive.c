#include "model/predictive.h"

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

struct predictive predictive_of(const struct member *member, struct latent latent, bool include_noise) {
    enum gp_likelihood_type likelihood = member->form->gp.likelihood;
    double variance = fmax(latent.variance, 0);
    struct predictive predictive = {.latent = {.weight = 1,
                                               .transform = member_link(member),
                                               .centre = latent.mean + latent.log_exposure,
                                               .deviation = sqrt(variance),
                                               .is_rate = gp_support_of(likelihood) == GP_COUNTS},
                                    .noise = latent.noise};
    predictive.observed = predictive.latent;
    if (gp_support_of(likelihood) != GP_REALS || (likelihood == GP_STUDENT_T && latent.noise > 0)) {
        predictive.observed.likelihood = likelihood;
        predictive.observed.noise = latent.noise;
        predictive.observed.shape = member_shape(member);
        predictive.noise = component_core_noise(&predictive.observed);
    } else {
        predictive.observed.deviation = sqrt(variance + latent.noise);
    }
    predictive.asked =
        include_noise ? predictive.observed : component_of_expectation(predictive.latent, predictive.noise);
    return predictive;
}

struct moments predictive_moments(const struct predictive *predictive) {
    struct moments moments = component_moments(&predictive->observed);
    if (predictive->asked.deviation != predictive->observed.deviation ||
        predictive->asked.likelihood != predictive->observed.likelihood)
        moments.variance = component_moments(&predictive->asked).variance;
    return moments;
}
