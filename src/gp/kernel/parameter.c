#include "gp/kernel/parameter.h"

#include "base/util.h"

#include <math.h>

/* Past these, squares and products of a few parameters leave the range of a double. */
static const double SMALLEST = 1e-200, LARGEST = 1e200;

static bool in_range(double value) {
    return value >= SMALLEST && value <= LARGEST;
}

bool gp_parameter_check(const struct gp_parameter *parameter, const char *field, bool may_be_zero,
                        struct error *err) {
    if (parameter->fixed) {
        return in_range(parameter->value) || (may_be_zero && parameter->value == 0) ||
               fail(err, ERROR_INVALID, "out_of_range", field,
                    "%s is %g; it must be %spositive, from %g to %g", field, parameter->value,
                    may_be_zero ? "0 or " : "", SMALLEST, LARGEST);
    }
    const double steering[] = {parameter->min, parameter->start, parameter->max};
    double below = 0;
    for (size_t i = 0; i < COUNT_OF(steering); i++) {
        if (steering[i] != 0 && (!in_range(steering[i]) || steering[i] < below))
            return fail(err, ERROR_INVALID, "out_of_range", field,
                        "%s needs min <= start <= max, each positive, from %g to %g", field, SMALLEST,
                        LARGEST);
        below = fmax(below, steering[i]);
    }
    return true;
}

double gp_parameter_within_steering(const struct gp_parameter *parameter, double value) {
    if (parameter->max > 0 && value > parameter->max * (1 - 1e-12))
        return parameter->max;
    return value < parameter->min * (1 + 1e-12) ? parameter->min : value;
}
