/* y = f + noise from Student's t, whose squared scale is the spec's noise. */
#pragma once

#include "gp/likelihood/likelihood.h"

extern const struct gp_likelihood_kind gp_student_likelihood;
