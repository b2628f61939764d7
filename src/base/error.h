/* Errors and warnings are values that carry the message the user will read. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum error_kind {
    ERROR_NONE,
    ERROR_INVALID,      /* unreadable or invalid input */
    ERROR_UNAUTHORIZED, /* no token, or the wrong one */
    ERROR_FORBIDDEN,
    ERROR_NOT_FOUND,
    ERROR_METHOD,       /* the path exists, but not with this method */
    ERROR_CONFLICT,     /* a later change to the same name came first */
    ERROR_TOO_LARGE,    /* past a stated limit: can never fit */
    ERROR_UNCOMPUTABLE, /* valid, but has no answer */
    ERROR_BUSY,         /* cannot fit now; the same request may work later */
    ERROR_NO_ROOM,      /* cannot be stored */
    ERROR_CANCELLED,
    ERROR_DEVICE, /* the device or its driver failed; the process should exit */
};

/* Messages are cut to fit, possibly inside a UTF-8 sequence, and may quote the user's bytes. */
struct error {
    enum error_kind kind;
    const char *code; /* a string literal, such as "ragged_rows" */
    char field[160];  /* empty when no one field is at fault */
    char message[640];
};

/* Fills `err` and returns false, so that `return fail(...)` ends a function. `field` may be NULL. */
#define fail(...) (error_set(__VA_ARGS__), false)
#define fail_memory(err) fail(err, ERROR_BUSY, "out_of_memory", NULL, "the daemon is out of memory")

void error_set(struct error *err, enum error_kind kind, const char *code, const char *field,
               const char *format, ...) __attribute__((format(printf, 5, 6)));

/* After work that the call can do without. Clears an error that says only that this work has no answer, or no
 * room, and returns whether no error is left. */
bool error_forgive(struct error *err);

enum { MAX_WARNINGS = 16 };

struct warning {
    char code[32];
    char message[352];
};

struct warnings {
    size_t count;
    struct warning items[MAX_WARNINGS];
};

/* Adds a warning; the list keeps the first MAX_WARNINGS. */
void warnings_add(struct warnings *list, const char *code, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
