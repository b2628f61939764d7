/* The state directory, which other processes may share: NAME.gprd for each model, a file of locks, and the
 * temporary files of writes under way. Names are valid model names. Any thread. */
#pragma once

#include "store/model_file.h"

struct disk {
    int directory;
};

/* Creates the directory if need be. */
bool disk_open(struct disk *disk, const char *path, struct error *err);
void disk_close(struct disk *disk);

/* Excludes other threads and processes from changing the name. Returns what to unlock, or -1. */
int disk_lock(const struct disk *disk, const char *name, struct error *err);
void disk_unlock(int lock);

/* The stamp of the name's file as it is now, all zeros when there is none. Usually one system call. */
bool disk_stamp(const struct disk *disk, const char *name, struct model_stamp *stamp, struct error *err);
bool stamp_exists(const struct model_stamp *stamp);
bool stamps_equal(const struct model_stamp *a, const struct model_stamp *b);

bool fail_unknown_model(const char *name, struct error *err);

/* The file's first `most` bytes or all of it, for free(), and the stamp of what was read. Zeros fill a
 * shorter file up to a header's size. */
char *disk_read(const struct disk *disk, const char *name, size_t most, struct model_stamp *stamp,
                struct error *err);

/* A file that has no model's name yet. Start it as NO_DRAFT, and discard it in the end whatever happened. */
struct draft {
    char file[32];
    int descriptor; /* -1 until the rows are written */
    int lock;       /* tells a sweep that the writer lives */
    struct model_file_rows rows;
    struct model_stamp stamp;
};

#define NO_DRAFT ((struct draft){.descriptor = -1, .lock = -1})

/* Optional, for before there is a model: sends its rows to the disk, or else leaves NO_DRAFT. */
void disk_write_ahead(const struct disk *disk, const struct gp_data *data, struct draft *draft);
/* Writes what is missing. The draft is durable on return. */
bool disk_write(const struct disk *disk, const struct model *model, struct draft *draft, struct error *err);
void disk_discard(const struct disk *disk, struct draft *draft);

/* Under the name's lock; durable on return. */
bool disk_install(const struct disk *disk, struct draft *draft, const char *name, struct error *err);
bool disk_remove(const struct disk *disk, const char *name, struct error *err);

/* Visits the name of every stored model, and removes the drafts of writers that died. */
bool disk_scan(const struct disk *disk, bool (*visit)(void *context, const char *name, struct error *err),
               void *context, struct error *err);
