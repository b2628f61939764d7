/* The kind of model that searches, transforms or has groups. */
#pragma once

#include "model/estimator.h"

extern const struct estimator_kind ensemble_kind;
