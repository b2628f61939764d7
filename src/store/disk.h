/* The file NAME.gprd of each stored model. Names are valid model names. Any thread. */
#pragma once

#include "store/directory.h"
#include "store/model_file.h"

/* The stamp of the name's file as it is now, all zeros when there is none. Usually one system call. */
bool disk_stamp(const struct directory *directory, const char *name, struct model_stamp *stamp,
                struct error *err);
bool stamp_exists(const struct model_stamp *stamp);
bool stamps_equal(const struct model_stamp *a, const struct model_stamp *b);

bool fail_unknown_model(const char *name, struct error *err);

/* All of the file, for free(), and the stamp of what was read. */
char *disk_read(const struct directory *directory, const char *name, struct model_stamp *stamp,
                struct error *err);
/* What the file says that it holds, usually from its two ends alone. ERROR_INVALID is damage. */
bool disk_peek(const struct directory *directory, const char *name, struct file_extent *extent,
               struct model_stamp *stamp, struct error *err);

/* A new version of a model's file: a snapshot in a draft, or a record for the end of the present file. Start
 * it as NO_WRITE, and discard it in any case. */
struct model_write {
    struct draft draft;
    struct row_bytes rows; /* that the draft holds */
    uint32_t rows_checksum;
    int old_file;
    struct iovec record;
    struct model_stamp stamp; /* once it is installed */
};

#define NO_WRITE ((struct model_write){.draft = NO_DRAFT, .old_file = -1})

/* Optional, for before there is a model: sends its rows to the disk, or else leaves NO_WRITE. */
void disk_write_rows(const struct directory *directory, const struct model_rows *rows,
                     struct model_write *write);
/* Does all that needs no lock. `parent`, or NULL, is the model that was appended to. */
bool disk_prepare(const struct directory *directory, const struct model *model, const struct model *parent,
                  struct model_write *write, struct error *err);
void disk_discard(const struct directory *directory, struct model_write *write);

/* Under the name's lock, with any parent still current; durable on return. */
bool disk_install(const struct directory *directory, struct model_write *write, const char *name,
                  struct error *err);
bool disk_remove(const struct directory *directory, const char *name, struct error *err);

/* Visits the name of every stored model, and removes the drafts of writers that died. */
bool disk_scan(const struct directory *directory,
               bool (*visit)(void *context, const char *name, struct error *err), void *context,
               struct error *err);
