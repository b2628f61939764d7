#include "server/service/logger.h"

#include "base/util.h"
#include "server/schedule/waiting.h"

#include <errno.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { BUFFER_BYTES = 512 << 10, LINE_BYTES = 1536, FLUSH_SECONDS = 2 };

/* The writer rests this long after each write, so that a busy daemon neither wakes it nor writes per line. */
enum { REST_MICROSECONDS = 20000 };

struct logger {
    pthread_t writer;
    bool stamps; /* the journal adds its own */

    pthread_mutex_t lock; /* guards the rest */
    pthread_cond_t filled, emptied;
    char *filling; /* one of the buffers; the writer has the other */
    size_t size;
    bool writing, closing;
    uint64_t dropped;
    char buffers[2][BUFFER_BYTES];
};

static void write_all(const char *bytes, size_t size) {
    while (size) {
        ssize_t written = write(STDERR_FILENO, bytes, size);
        if (written < 0 && errno != EINTR)
            return;
        bytes += written > 0 ? written : 0;
        size -= written > 0 ? written : 0;
    }
}

static void write_batch(struct logger *logger) {
    const char *bytes = logger->filling;
    size_t size = logger->size;
    logger->filling = logger->buffers[bytes == logger->buffers[0]];
    logger->size = 0;
    logger->writing = true;
    pthread_mutex_unlock(&logger->lock);
    write_all(bytes, size);
    usleep(REST_MICROSECONDS);
    pthread_mutex_lock(&logger->lock);
    logger->writing = false;
    pthread_cond_broadcast(&logger->emptied);
}

static void *write_lines(void *context) {
    struct logger *logger = context;
    pthread_mutex_lock(&logger->lock);
    while (!logger->closing) {
        if (logger->size)
            write_batch(logger);
        else
            pthread_cond_wait(&logger->filled, &logger->lock);
    }
    pthread_mutex_unlock(&logger->lock);
    return NULL;
}

struct logger *logger_open(struct error *err) {
    struct logger *logger = calloc(1, sizeof *logger);
    if (logger) {
        logger->stamps = !getenv("JOURNAL_STREAM");
        logger->filling = logger->buffers[0];
        pthread_mutex_init(&logger->lock, NULL);
        pthread_cond_init(&logger->filled, NULL);
        pthread_cond_init(&logger->emptied, NULL);
        if (pthread_create(&logger->writer, NULL, write_lines, logger) == 0)
            return logger;
    }
    free(logger);
    (void)fail_memory(err);
    return NULL;
}

void logger_flush(struct logger *logger) {
    struct timespec deadline = deadline_in(FLUSH_SECONDS);
    pthread_mutex_lock(&logger->lock);
    while (logger->size || logger->writing)
        if (pthread_cond_timedwait(&logger->emptied, &logger->lock, &deadline))
            break;
    pthread_mutex_unlock(&logger->lock);
}

void logger_close(struct logger *logger) {
    logger_flush(logger);
    pthread_mutex_lock(&logger->lock);
    bool stuck = logger->writing;
    logger->closing = true;
    pthread_cond_signal(&logger->filled);
    pthread_mutex_unlock(&logger->lock);
    if (stuck) /* The writer keeps its memory until the process exits. */
        return;
    pthread_join(logger->writer, NULL);
    free(logger);
}

static size_t stamp(char line[LINE_BYTES]) {
    struct timespec now;
    struct tm parts;
    clock_gettime(CLOCK_REALTIME, &now);
    size_t length = strftime(line, LINE_BYTES, "%FT%T", gmtime_r(&now.tv_sec, &parts));
    return length + snprintf(line + length, LINE_BYTES - length, ".%03ldZ ", now.tv_nsec / 1000000);
}

static void add_line(struct logger *logger, const char *line, size_t length) {
    pthread_mutex_lock(&logger->lock);
    bool asleep = !logger->size && !logger->writing;
    if (logger->size + length <= BUFFER_BYTES) {
        memcpy(logger->filling + logger->size, line, length);
        logger->size += length;
    } else {
        logger->dropped++;
    }
    pthread_mutex_unlock(&logger->lock);
    if (asleep)
        pthread_cond_signal(&logger->filled);
}

void log_line(struct logger *logger, const char *format, ...) {
    char line[LINE_BYTES];
    size_t length = logger->stamps ? stamp(line) : 0;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line + length, sizeof line - length, format, arguments);
    va_end(arguments);
    for (; line[length]; length++)
        if ((unsigned char)line[length] < ' ' || line[length] == 0x7f)
            line[length] = ' ';
    line[length++] = '\n';
    add_line(logger, line, length);
}

const char *log_escape(char *to, size_t size, const char *text) {
    size_t length = 0;
    for (; *text && length + sizeof "\\xNN" <= size; text++) {
        unsigned char byte = *text;
        if (byte > ' ' && byte < 0x7f && byte != '\\')
            to[length++] = (char)byte;
        else
            length += snprintf(to + length, size - length, "\\x%02x", byte);
    }
    to[length] = '\0';
    return to;
}

uint64_t logger_dropped(struct logger *logger) {
    pthread_mutex_lock(&logger->lock);
    uint64_t dropped = logger->dropped;
    pthread_mutex_unlock(&logger->lock);
    return dropped;
}
