/* The settings in force, which are constant once loaded. Each has a row in setting_table.c. */
#pragma once

#include "server/format/request.h"

struct settings {
    char *listen, *state_dir;
    char *token_file; /* empty for none */
    bool allow_unauthenticated;
    char *allowed_hosts, *allowed_group;

    char *device;
    enum dev_path tile_path;
    size_t device_memory, request_memory, model_memory;

    struct request_limits limits;
    size_t max_body, max_models, max_connections, max_queue, min_rate;
    double idle_timeout, step_timeout, drain_timeout;
    bool log_requests;
};
