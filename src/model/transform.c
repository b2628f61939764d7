#include "model/transform.h"

#include <math.h>

const char *const transform_names[TRANSFORM_TYPES] = {"none", "log", "logit", "box_cox", "arcsine"};

static const double NEAR_THE_END = 1e-3;

bool transform_allows(struct transform transform, double y) {
    switch (transform.type) {
    case TRANSFORM_LOG:
        return y > 0;
    case TRANSFORM_LOGIT:
        return y > 0 && y < 1;
    case TRANSFORM_BOX_COX:
        return y >= 0;
    case TRANSFORM_ARCSINE:
        return y >= 0 && y <= 1;
    default:
        return true;
    }
}

const char *transform_domain(struct transform transform) {
    static const char *const domains[TRANSFORM_TYPES] = {[TRANSFORM_NONE] = "a number",
                                                         [TRANSFORM_LOG] = "above 0",
                                                         [TRANSFORM_LOGIT] = "above 0 and below 1",
                                                         [TRANSFORM_BOX_COX] = "0 or more",
                                                         [TRANSFORM_ARCSINE] = "from 0 to 1"};
    return domains[transform.type];
}

double transform_forward(struct transform transform, double y) {
    switch (transform.type) {
    case TRANSFORM_LOG:
        return log(y);
    case TRANSFORM_LOGIT:
        return log(y) - log1p(-y);
    case TRANSFORM_BOX_COX:
        if (transform.power == 0.5 || transform.power == 1) /* The usual ones, quickly. */
            return ((transform.power == 1 ? y : sqrt(y)) - 1) / transform.power;
        return expm1(transform.power * log(y)) / transform.power;
    case TRANSFORM_ARCSINE:
        return asin(sqrt(y));
    default:
        return y;
    }
}

double transform_log_slope(struct transform transform, double y) {
    switch (transform.type) {
    case TRANSFORM_LOG:
        return -log(y);
    case TRANSFORM_LOGIT:
        return -log(y) - log1p(-y);
    case TRANSFORM_BOX_COX:
        return y > 0 ? (transform.power - 1) * log(y) : 0;
    case TRANSFORM_ARCSINE:
        return -M_LN2 - log(y > 0 && y < 1 ? y * (1 - y) : NEAR_THE_END) / 2;
    default:
        return 0;
    }
}

double transform_noise(struct transform transform, double y, double variance) {
    return variance * exp(2 * transform_log_slope(transform, y));
}

static double box_cox_inverse(double power, double z) {
    double base = 1 + power * z;
    if (!(base > 0))
        return 0;
    return power == 1 ? base : power == 0.5 ? base * base : exp(log1p(power * z) / power);
}

double transform_inverse(struct transform transform, double z) {
    switch (transform.type) {
    case TRANSFORM_LOG:
        return exp(z);
    case TRANSFORM_LOGIT:
        return 1 / (1 + exp(-z));
    case TRANSFORM_BOX_COX:
        return box_cox_inverse(transform.power, z);
    case TRANSFORM_ARCSINE:
        return pow(sin(fmin(fmax(z, 0), M_PI_2)), 2);
    default:
        return z;
    }
}
