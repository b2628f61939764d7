#include "store/write_ahead.h"

#include <pthread.h>
#include <stdlib.h>

/* With fewer, writing ahead saves no more than its thread costs. */
enum { MIN_NUMBERS = 1 << 15 };

struct write_ahead {
    const struct directory *directory;
    struct model_rows rows;
    struct model_write write;
    pthread_t thread;
    bool joined;
};

static void *write_rows(void *context) {
    struct write_ahead *ahead = context;
    disk_write_rows(ahead->directory, &ahead->rows, &ahead->write);
    return NULL;
}

struct write_ahead *write_ahead_start(const struct directory *directory, const struct model_rows *rows) {
    const struct gp_data *data = &rows->data;
    struct write_ahead *ahead = data->n * (data->d + data->p) >= MIN_NUMBERS ? malloc(sizeof *ahead) : NULL;
    if (!ahead)
        return NULL;
    *ahead = (struct write_ahead){.directory = directory, .rows = *rows, .write = NO_WRITE};
    if (pthread_create(&ahead->thread, NULL, write_rows, ahead) == 0)
        return ahead;
    free(ahead);
    return NULL;
}

void write_ahead_wait(struct write_ahead *ahead) {
    if (ahead && !ahead->joined)
        ahead->joined = pthread_join(ahead->thread, NULL) == 0;
}

struct model_write write_ahead_take(struct write_ahead *ahead) {
    if (!ahead)
        return NO_WRITE;
    write_ahead_wait(ahead);
    struct model_write write = ahead->write;
    ahead->write = NO_WRITE;
    return write;
}

void write_ahead_free(struct write_ahead *ahead) {
    write_ahead_wait(ahead);
    if (ahead)
        disk_discard(ahead->directory, &ahead->write);
    free(ahead);
}
