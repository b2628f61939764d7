/* The state directory, which other processes may share: its locks, its drafts, and the plumbing of its files.
 * Functions with no `err` leave the reason in errno. Any thread. */
#pragma once

#include "base/error.h"

#include <stdint.h>
#include <sys/uio.h>

/* Descriptors of the directory and of its two subdirectories. */
struct directory {
    int models, queues, jobs;
};

/* Creates what is missing. */
bool directory_open(struct directory *directory, const char *path, struct error *err);
void directory_close(struct directory *directory);

/* Each from errno. */
bool fail_write(const char *name, struct error *err);
bool fail_read(const char *name, struct error *err);

/* A new owner of locks, each of which is a byte of one empty file. Threads exclude one another as processes
 * do, and the kernel drops the locks of a process that dies. Those from FREE_LOCKS on are for other files'
 * use. */
int locks_open(const struct directory *directory);
void locks_close(int locks);
bool lock_byte(int locks, int64_t offset); /* does not wait */
#define FREE_LOCKS (INT64_C(1) << 32)

/* Excludes others from changing or loading a model's name. Returns what to give locks_close(), or -1. */
int lock_name(const struct directory *directory, const char *name, struct error *err);

/* A file that is being written, under a name of its own. Start it as NO_DRAFT, and discard it in any case. */
struct draft {
    char name[32];
    int file;
    int locks; /* tells a sweep that the writer lives */
};

#define NO_DRAFT ((struct draft){.file = -1, .locks = -1})

bool draft_create(const struct directory *directory, struct draft *draft);
/* Renames a draft that has been synced to `name` in the directory `into`. Durable on return. */
bool draft_install(const struct directory *directory, struct draft *draft, int into, const char *name);
void draft_discard(const struct directory *directory, struct draft *draft);
/* If `name` is a draft's, returns true, and removes it if its writer has died. */
bool draft_sweep(const struct directory *directory, const char *name);

/* Visits every entry of a directory but "." and "..", until `visit` returns false. False when it could not be
 * read. */
bool each_entry(int directory, bool (*visit)(void *context, const char *name), void *context);

/* -1 is fine, and errno is kept. */
void close_quietly(int file);
bool write_at(int file, size_t offset, const void *bytes, size_t size);
/* What lies past the file's end is left as it was. */
bool read_at(int file, size_t offset, void *bytes, size_t size);
/* Followed by a NUL, for free(). */
char *read_start(int file, size_t size);
/* Sets the time of modification to the nanosecond. The kernel's own moves in ticks of some milliseconds. */
bool set_fine_time(int file);
