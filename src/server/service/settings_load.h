/* Reading and printing the settings: a flag wins over a GPRD_* variable, which wins over the file. Main
 * thread. */
#pragma once

#include "server/service/settings.h"

#include <stdio.h>

enum command { COMMAND_SERVE, COMMAND_CHECK_CONFIG, COMMAND_LIST_DEVICES, COMMAND_VERSION, COMMAND_HELP };

/* Clear the settings whether or not this succeeds. */
bool settings_load(struct settings *settings, enum command *command, char **argv, struct error *err);
void settings_clear(struct settings *settings);

/* Prints the values in force, in the form of the file. */
void settings_print(const struct settings *settings, FILE *out);
void settings_print_help(FILE *out);
