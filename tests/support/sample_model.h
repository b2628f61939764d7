/* Models made without a device, for the tests of the store. */
#pragma once

#include "model/model.h"

/* A persisting model of n rows and one input, all of whose targets are `mark`. */
struct model *sample_model(const char *name, size_t n, double mark);

/* A model with every optional field, each holding a value of its own. */
struct model *sample_model_with_everything(const char *name);
