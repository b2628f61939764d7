/* Starts the real daemon and calls it over HTTP. Whatever goes wrong here fails the current test.
 *
 * The program is $GPRD_BINARY, or else ../gprd from the test program. A daemon dies with the thread that
 * started it, so start it on the main thread. */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <sys/types.h>

/* A NULL-ended list, for flags, variables and headers. */
#define LIST(...) ((const char *const[]){__VA_ARGS__, NULL})

struct daemon {
    pid_t pid; /* 0 when not running */
    int port;
    char directory[64]; /* temporary; holds the log and the state directory, and any file a test adds */
    char state_dir[80];
    const char *const *environment; /* "NAME=value" to add at the next launch, or NULL */
    const char *suffix;             /* of the program's name, to run another build of it, or NULL */
    int socket;                     /* a listening socket to pass as systemd would, or 0 */
    bool (*confine)(
        const struct daemon *daemon); /* system calls to make between fork() and exec(), or NULL */
};

/* A ready daemon on a free port with an empty state directory. `flags` may be NULL; they come last, so they
 * override --listen and --state-dir. */
struct daemon *daemon_start(const char *const *flags);
/* One daemon with default settings for all the tests of a program. It stops when the program exits. */
struct daemon *daemon_shared(void);
/* Stops it if it is running, requiring exit status 0, and removes its directory. */
void daemon_free(struct daemon *daemon);

/* The parts of daemon_start(). Launch again after a stop to restart on the same state directory. */
struct daemon *daemon_new(void);
void daemon_launch(struct daemon *daemon, const char *const *flags);
/* Runs the program to its end with only these flags, and returns its exit status. */
int daemon_run(struct daemon *daemon, const char *const *flags);

/* Each returns the exit status, or 128 + the signal that ended it. */
int daemon_stop(struct daemon *daemon); /* SIGTERM */
int daemon_kill(struct daemon *daemon); /* SIGKILL */
int daemon_wait(struct daemon *daemon);

/* Standard output and error of the last launch, for free(). */
char *daemon_log(const struct daemon *daemon);
/* Waits until the log holds `text`. */
void daemon_await_log(const struct daemon *daemon, const char *text);
/* Writes a file in the daemon's directory. Returns its path, for free(). */
char *daemon_write_file(const struct daemon *daemon, const char *name, const char *text);

struct call {
    const char *method;         /* NULL is POST with a body and GET without */
    const char *path;           /* with the query string, already escaped */
    const char *const *headers; /* "Name: value", or NULL */
    const void *body;
    size_t size;    /* 0 takes strlen(body) */
    double timeout; /* seconds until the client hangs up; 0 is five minutes */
};

struct reply {
    long status; /* 0 when no whole answer came */
    char *body;  /* followed by a NUL */
    size_t size;
    char *headers;
    json_t *json; /* NULL unless the body is JSON */
};

/* Any thread; each keeps its own connections alive. Only `port` of the daemon is used. */
struct reply daemon_call(const struct daemon *daemon, struct call call);
struct reply daemon_get(const struct daemon *daemon, const char *path);
struct reply daemon_delete(const struct daemon *daemon, const char *path);
/* Posts a printf-formatted body in which ' stands for ". */
struct reply daemon_post(const struct daemon *daemon, const char *path, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
/* Takes over `body`. */
struct reply daemon_post_json(const struct daemon *daemon, const char *path, json_t *body);
void reply_clear(struct reply *reply);

/* A part of the JSON answer by a path such as "kernel.terms.0.variance". Only reply_at() allows its absence.
 */
json_t *reply_at(const struct reply *reply, const char *path);
double reply_number(const struct reply *reply, const char *path);
const char *reply_text(const struct reply *reply, const char *path);
/* Whether the answer has a header line that starts with `text`, in any case. */
bool reply_has_header(const struct reply *reply, const char *text);

/* Each checks a reply and clears it. `text` is part of the error's code, field or message. */
#define expect_status(reply, status) reply_expect(reply, status, NULL, __FILE__, __LINE__)
#define expect_error(reply, status, text) reply_expect(reply, status, text, __FILE__, __LINE__)
void reply_expect(struct reply reply, long status, const char *text, const char *file, int line);

/* A JSON array of `rows` numbers when `width` is 0, or else of `rows` arrays of `width`. */
json_t *json_numbers(const double *values, size_t rows, size_t width);
