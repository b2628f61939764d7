/* Classes and counts. For the device's holder. */
#pragma once

#include "model/search/noise/trial.h"

/* Any thread. Whether the errors of the trial's leader are such as counts could have. */
bool may_be_counts(const struct noise_trial *trial);

/* Gives each set members with a discrete likelihood of this support. A set that has members already keeps
 * them if they predict left-out rows clearly better. */
bool search_discrete(struct noise_trial **trials, size_t count, enum gp_support support);
