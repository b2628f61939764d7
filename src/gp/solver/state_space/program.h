/* The device's programs for launches. Any thread. */
#pragma once

#include "gp/solver/state_space/launch.h"

struct ss_group {
    size_t items;
    /* For SS_ON_DEVICE_TOGETHER: */
    size_t most_states, most_terms;
    bool in_local; /* else each work-group needs most_states x (items + 1) doubles of workspace */
};

struct ss_group ss_group_of(const struct dev_device *device, const struct ss_launch *launch);
struct dev_program *ss_program(struct dev_device *device, const struct ss_launch *launch, struct error *err);
