/* The automatic model's last stage, which chooses the likelihood. docs/likelihoods.md describes it. */
#pragma once

#include "model/search/search.h"

/* The whole search: the Gaussian one, and then this stage. The sets' plain model is Gaussian. */
bool noise_search(const struct search *search);
