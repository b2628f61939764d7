#include "model/transform.h"

#include <math.h>

const char *const transform_names[TRANSFORM_TYPES] = {"none", "log", "logit", "box_cox"};

bool transform_allows(struct transform transform, double y) {
    return transform.type == TRANSFORM_NONE || (y > 0 && (transform.type != TRANSFORM_LOGIT || y < 1));
}

const char *transform_domain(struct transform transform) {
    return transform.type == TRANSFORM_LOGIT ? "above 0 and below 1" : "above 0";
}

double transform_forward(struct transform transform, double y) {
    switch (transform.type) {
    case TRANSFORM_LOG:
        return log(y);
    case TRANSFORM_LOGIT:
        return log(y) - log1p(-y);
    case TRANSFORM_BOX_COX:
        return expm1(transform.power * log(y)) / transform.power;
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
        return (transform.power - 1) * log(y);
    default:
        return 0;
    }
}

double transform_noise(struct transform transform, double y, double variance) {
    return variance * exp(2 * transform_log_slope(transform, y));
}

double transform_inverse(struct transform transform, double z) {
    switch (transform.type) {
    case TRANSFORM_LOG:
        return exp(z);
    case TRANSFORM_LOGIT:
        return 1 / (1 + exp(-z));
    case TRANSFORM_BOX_COX:
        return transform.power * z > -1 ? exp(log1p(transform.power * z) / transform.power) : 0;
    default:
        return z;
    }
}
