#include "server/format/answer.h"
#include "server/http/guard.h"
#include "server/http/listener.h"
#include "server/service/settings_load.h"
#include "server/supervisor.h"

#include <stdlib.h>

static int complain(const struct error *err, int status) {
    fprintf(stderr, "gprd: %s\n", err->message);
    return status;
}

static int check_config(const struct settings *settings) {
    struct guard guard;
    struct error err;
    if (!guard_init(&guard, settings, &err) || !listener_check(settings, &err))
        return complain(&err, EXIT_BAD_SETTINGS);
    settings_print(settings, stdout);
    return EXIT_SUCCESS;
}

static int run(enum command command, const struct settings *settings) {
    struct error err;
    switch (command) {
    case COMMAND_HELP:
        settings_print_help(stdout);
        return EXIT_SUCCESS;
    case COMMAND_VERSION:
        puts("gprd " GPRD_VERSION);
        return EXIT_SUCCESS;
    case COMMAND_LIST_DEVICES:
        return dev_list(stdout, &err) ? EXIT_SUCCESS : complain(&err, EXIT_FAILURE);
    case COMMAND_CHECK_CONFIG:
        return check_config(settings);
    default:
        format_init();
        return supervise(settings);
    }
}

int main(int argc, char **argv) {
    (void)argc;
    struct settings settings;
    enum command command;
    struct error err;
    int status = settings_load(&settings, &command, argv, &err) ? run(command, &settings)
                                                                : complain(&err, EXIT_BAD_SETTINGS);
    settings_clear(&settings);
    return status;
}
