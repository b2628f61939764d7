#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>

void error_set(struct error *err, enum error_kind kind, const char *code, const char *field,
               const char *format, ...) {
    struct error made = {.kind = kind, .code = code}; /* The arguments may point into `err`. */
    snprintf(made.field, sizeof made.field, "%s", field ? field : "");
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(made.message, sizeof made.message, format, arguments);
    va_end(arguments);
    *err = made;
}

bool error_forgive(struct error *err) {
    if (err->kind == ERROR_UNCOMPUTABLE || err->kind == ERROR_TOO_LARGE)
        *err = (struct error){0};
    return err->kind == ERROR_NONE;
}

void warnings_add(struct warnings *list, const char *code, const char *format, ...) {
    if (list->count == MAX_WARNINGS)
        return;
    struct warning *warning = &list->items[list->count++];
    snprintf(warning->code, sizeof warning->code, "%s", code);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(warning->message, sizeof warning->message, format, arguments);
    va_end(arguments);
}
