/* Giving Gaussian members another likelihood. For the device's holder. */
#pragma once

#include "model/search/noise/trial.h"

struct conversion {
    enum gp_likelihood_type likelihood;
    double values[GP_MAX_LIKELIHOOD_PARAMETERS];
    /* The Gaussian noise that the first of those stands in for. A member with more or less keeps its ratio,
     * within limits. 0 gives them all the same. */
    double noise;
};

/* `to` gets values of its own. */
bool convert_member(const struct search *search, const struct gp_data *data, const struct member *from,
                    const struct conversion *conversion, struct member *to);
/* The same, into a mixture. */
bool add_converted(const struct search *search, const struct gp_data *data, const struct member *from,
                   const struct conversion *conversion, struct mixture *to);

/* Such members are not batched, so this keeps few: an even sample by weight. */
void thin_mixture(struct mixture *mixture, size_t rows);

/* The request's spec under this likelihood, sharing its arrays. */
struct gp_spec spec_under(const struct search *search, enum gp_likelihood_type likelihood);

/* Learns the likelihood's values from these cavities of the member's rows, starting from those in
 * `conversion`. `site_noise`, which may be NULL, gets that of each row. */
bool tune_conversion(const struct search *search, const struct gp_data *seen,
                     const struct gp_moments *cavities, struct conversion *conversion, double *site_noise);

/* Frees the set's members, and takes over these. */
void replace_members(struct search_set *set, struct mixture *mixture);
