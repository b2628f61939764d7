/* The long-lived parts that requests share. The supervisor opens them and hands them down; each is
 * thread-safe. */
#pragma once

#include "server/service/settings.h"

struct services {
    const struct settings *settings;
    struct gp_engine *engine;
    struct registry *registry;
    struct scheduler *scheduler;
    struct budget *budget;
    struct jobs *jobs;
    struct turns *appends;
    struct logger *logger;
};

/* Opens the store and the device, and warms the device up. Close whether or not it succeeds. */
bool services_open(struct services *services, const struct settings *settings, struct logger *logger,
                   struct error *err);
/* After every request and job has ended. */
void services_close(struct services *services);
