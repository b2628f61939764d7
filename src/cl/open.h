/* Opening one device. */
#pragma once

#include "cl/find.h"

struct dev_setup {
    enum dev_path path;
    double flops;        /* for dev_info */
    const char *options; /* for the compiler, in every program; must outlive the device; may be NULL */
    void *owner;         /* whatever the layer above keeps for each device */
};

/* The budget starts as all of the device's memory. */
struct dev_device *dev_open(const struct dev_candidate *candidate, const struct dev_setup *setup,
                            struct error *err);
/* Ends the opening: sets the budget, for which 0 takes most of the memory, and the notice. */
void dev_publish(struct dev_device *device, size_t budget, const char *notice);
/* NULL is fine. */
void dev_close(struct dev_device *device);

void *dev_owner(const struct dev_device *device);
