/* The marginal likelihood under any likelihood. For the device's holder. */
#pragma once

#include "gp/posterior.h"

/* As gp_posterior_evaluate(). A likelihood that is not conjugate first has its sites settled, from where the
 * last evaluation left them; an estimated mean is then always integrated out, and `log_likelihood` is the
 * `objective`. */
bool gp_evaluate(struct gp_posterior *posterior, struct dev_run *run, struct gp_evaluation *evaluation);
