/* The daemon's life: starting, telling systemd, watching the device, draining and stopping. Main thread. */
#pragma once

#include "server/service/settings.h"

enum { EXIT_BAD_SETTINGS = 2 };

/* Serves until a signal or a fault, and returns the exit status. */
int supervise(const struct settings *settings);
