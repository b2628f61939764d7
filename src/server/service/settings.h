/* Settings, from one table: a flag wins over a GPRD_* variable, which wins over the file. Main thread. */
#pragma once

#include "server/format/request.h"

struct settings {
    char *listen, *state_dir;
    char *token_file; /* empty for none */
    bool allow_unauthenticated;
    char *allowed_hosts;

    char *device;
    enum dev_path tile_path;
    size_t device_memory, request_memory, model_memory;

    struct request_limits limits;
    size_t max_body, max_models, max_connections, max_queue, min_rate;
    double idle_timeout, step_timeout, drain_timeout;
    bool log_requests;
};

enum command { COMMAND_SERVE, COMMAND_CHECK_CONFIG, COMMAND_LIST_DEVICES, COMMAND_VERSION, COMMAND_HELP };

/* Clear the settings whether or not this succeeds. */
bool settings_load(struct settings *settings, enum command *command, char **argv, struct error *err);
void settings_clear(struct settings *settings);

/* Prints the values in force, in the form of the file. */
void settings_print(const struct settings *settings, FILE *out);
void settings_print_help(FILE *out);
