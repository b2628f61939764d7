/* An input's main effect: the model's mean with that input held at a value and averaged over the others, less
 * the average of that over the values. */
#pragma once

#include "model/predict.h"

enum { EFFECT_VALUES = 24 };

struct effect {
    size_t count;
    double values[EFFECT_VALUES]; /* of the input: the caller's to set */
    double mean[EFFECT_VALUES];
    bool has_band;                                     /* a solver without joint samples gives none */
    double lower[EFFECT_VALUES], upper[EFFECT_VALUES]; /* 95% */
};

bool main_effect(struct gp_call *call, struct model *model, size_t output, size_t input,
                 struct effect *effect);
