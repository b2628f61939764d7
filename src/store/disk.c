#include "store/disk.h"

#include "base/util.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>
#include <zlib.h>

#define SUFFIX ".gprd"
#define LOCKS ".gprd-locks"
#define DRAFT ".gprd-draft-"

enum { LOCK_SECONDS = 30, COARSE_NS = 1000000 };

struct file_name {
    char text[MODEL_NAME_SIZE + sizeof SUFFIX];
};

static struct file_name file_of(const char *name) {
    struct file_name file;
    stpcpy(stpcpy(file.text, name), SUFFIX);
    return file;
}

/* From errno. A shortage of memory or descriptors passes; anything else needs the operator. */
static bool fail_write(const char *name, struct error *err) {
    bool passing = errno == ENOMEM || errno == EMFILE || errno == ENFILE;
    return fail(err, passing ? ERROR_BUSY : ERROR_NO_ROOM, passing ? "store_busy" : "no_room", NULL,
                "model %s cannot be changed in the state directory: %s", name, strerror(errno));
}

bool fail_unknown_model(const char *name, struct error *err) {
    return fail(err, ERROR_NOT_FOUND, "unknown_model", "model",
                "there is no model \"%.128s\"; GET /models lists those there are", name);
}

static bool fail_read(const char *name, struct error *err) {
    if (errno == ENOENT)
        return fail_unknown_model(name, err);
    return fail(err, ERROR_BUSY, "store_unreadable", NULL, "%s cannot be read in the state directory: %s",
                name, strerror(errno));
}

static void close_quietly(int file) {
    int saved = errno;
    if (file >= 0)
        close(file);
    errno = saved;
}

/* Like mkdir -p. Each new directory is made durable in its parent, or its files could vanish with it. */
static int open_directories(const char *path) {
    char copy[PATH_MAX], *rest = NULL;
    int directory = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (directory >= 0 || errno != ENOENT || !*path)
        return directory;
    snprintf(copy, sizeof copy, "%s", path);
    rest = strrchr(copy, '/');
    if (rest)
        rest[rest == copy] = '\0';
    int parent = open_directories(rest ? copy : ".");
    if (parent >= 0 && (mkdir(path, 0700) == 0 ? fsync(parent) == 0 : errno == EEXIST))
        directory = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    close_quietly(parent);
    return directory;
}

/* Each opening is a separate owner of locks, so threads exclude one another as processes do. */
static int open_locks(const struct disk *disk) {
    return openat(disk->directory, LOCKS, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
}

bool disk_open(struct disk *disk, const char *path, struct error *err) {
    disk->directory = open_directories(path);
    int locks = disk->directory >= 0 ? open_locks(disk) : -1;
    close_quietly(locks);
    if (locks >= 0)
        return true;
    close_quietly(disk->directory);
    return fail(err, ERROR_NO_ROOM, "no_room", NULL,
                "cannot use the state directory %s: %s; choose another with --state-dir", path,
                strerror(errno));
}

void disk_close(struct disk *disk) {
    close(disk->directory);
}

/* A name's lock is one byte of an empty file. Drafts have their own half of the range, so that a commit,
 * which holds one of each, never waits for itself. The kernel drops a lock when its holder dies. */
static bool try_lock(int locks, const char *name) {
    off_t hash = (off_t)(crc32_z(0, (const Bytef *)name, strlen(name)) >> 2);
    struct flock byte = {.l_type = F_WRLCK, .l_start = 2 * hash + (name[0] == '.'), .l_len = 1};
    return fcntl(locks, F_OFD_SETLK, &byte) == 0;
}

/* Polls, because a waiting lock has no time limit and its holder may be a frozen replica. */
int disk_lock(const struct disk *disk, const char *name, struct error *err) {
    int locks = open_locks(disk);
    double deadline = clock_seconds() + LOCK_SECONDS;
    for (size_t pause_us = 50; locks >= 0; pause_us = min_size(2 * pause_us, 2000)) {
        if (try_lock(locks, name))
            return locks;
        if (errno != EAGAIN && errno != EACCES)
            break;
        if (clock_seconds() > deadline) {
            close(locks);
            (void)fail(err, ERROR_BUSY, "store_busy", NULL, "another writer has held model %s for %d s", name,
                       LOCK_SECONDS);
            return -1;
        }
        usleep(pause_us);
    }
    fail_write(name, err);
    close_quietly(locks);
    return -1;
}

/* Explicit, since a child that the OpenCL compiler forks shares the descriptor until its exec. */
void disk_unlock(int lock) {
    fcntl(lock, F_OFD_SETLK, &(struct flock){.l_type = F_UNLCK});
    close(lock);
}

bool stamp_exists(const struct model_stamp *stamp) {
    return !stamps_equal(stamp, &(struct model_stamp){0});
}

bool stamps_equal(const struct model_stamp *a, const struct model_stamp *b) {
    return memcmp(a, b, sizeof *a) == 0;
}

/* A network file system must ask its server, not its cache of attributes. */
static bool look_at(int directory, const char *file, struct statx *status) {
    return statx(directory, file, AT_STATX_FORCE_SYNC | AT_EMPTY_PATH,
                 STATX_INO | STATX_SIZE | STATX_MTIME | STATX_NLINK, status) == 0;
}

/* Inode numbers are reused at once, and sizes repeat. What tells versions apart is the time of modification,
 * which disk_write() sets to the nanosecond. Returns false where the file system rounded that. */
static bool stamp_by_status(const struct statx *status, struct model_stamp *stamp) {
    *stamp = (struct model_stamp){
        .inode = status->stx_ino,
        .size = status->stx_size,
        .modified_ns = (uint64_t)status->stx_mtime.tv_sec * 1000000000 + status->stx_mtime.tv_nsec,
    };
    return status->stx_mtime.tv_nsec % COARSE_NS != 0;
}

static bool stamp_open_file(int file, struct model_stamp *stamp) {
    struct statx status;
    return look_at(file, "", &status) &&
           (stamp_by_status(&status, stamp) || pread(file, &stamp->checksum, sizeof(uint32_t),
                                                     offsetof(struct model_file_header, checksum)) >= 0);
}

/* Does not block, should the name be a FIFO's. */
static int open_model(const struct disk *disk, const char *name, struct model_stamp *stamp) {
    int file = openat(disk->directory, file_of(name).text, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (file < 0 || stamp_open_file(file, stamp))
        return file;
    close_quietly(file);
    return -1;
}

bool disk_stamp(const struct disk *disk, const char *name, struct model_stamp *stamp, struct error *err) {
    struct statx status;
    bool found = look_at(disk->directory, file_of(name).text, &status);
    if (found && status.stx_nlink > 0 && stamp_by_status(&status, stamp))
        return true;
    int file = found || errno != ENOENT ? open_model(disk, name, stamp) : -1;
    close_quietly(file);
    if (file < 0)
        *stamp = (struct model_stamp){0};
    return file >= 0 || errno == ENOENT || fail_read(name, err);
}

/* A file that has shrunk since it was measured ends in the zeros that `bytes` held. */
static bool read_all(int file, char *bytes, size_t size) {
    for (size_t done = 0; done < size;) {
        ssize_t got = read(file, bytes + done, size - done);
        if (got == 0 || (got < 0 && errno != EINTR))
            return got == 0;
        done += got > 0 ? got : 0;
    }
    return true;
}

char *disk_read(const struct disk *disk, const char *name, size_t most, struct model_stamp *stamp,
                struct error *err) {
    int file = open_model(disk, name, stamp);
    size_t size = file >= 0 ? min_size(stamp->size, most) : 0;
    char *bytes = file >= 0 ? calloc(max_size(size, sizeof(struct model_file_header)), 1) : NULL;
    if (!bytes || !read_all(file, bytes, size)) {
        fail_read(name, err);
        free(bytes);
        bytes = NULL;
    }
    close_quietly(file);
    return bytes;
}

static bool write_at(int file, size_t offset, struct iovec part) {
    for (size_t done = 0; done < part.iov_len;) {
        ssize_t put =
            pwrite(file, (const char *)part.iov_base + done, part.iov_len - done, (off_t)(offset + done));
        if (put < 0 && errno != EINTR)
            return false;
        done += put > 0 ? put : 0;
    }
    return true;
}

/* The kernel's own file times move in ticks of some milliseconds. */
static bool set_fine_time(int file) {
    struct timespec times[2] = {{.tv_nsec = UTIME_OMIT}};
    return clock_gettime(CLOCK_REALTIME, &times[1]) == 0 && futimens(file, times) == 0;
}

/* The lock comes before the file, so a sweep never finds a live writer's draft unlocked. */
static int create_draft(const struct disk *disk, struct draft *draft) {
    if ((draft->lock = open_locks(disk)) < 0)
        return -1;
    for (;;) {
        unsigned long long bits = 0;
        if (getrandom(&bits, sizeof bits, 0) < 0)
            return -1;
        snprintf(draft->file, sizeof draft->file, DRAFT "%016llx", bits);
        if (try_lock(draft->lock, draft->file))
            return openat(disk->directory, draft->file, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
        if (errno != EAGAIN && errno != EACCES)
            return -1;
    }
}

static bool write_rows(const struct disk *disk, const struct gp_data *data, struct draft *draft) {
    draft->rows = model_file_rows(data);
    bool ok = (draft->descriptor = create_draft(disk, draft)) >= 0;
    size_t offset = sizeof(struct model_file_header);
    for (size_t i = 0; ok && i < ROW_PARTS; offset += draft->rows.parts[i++].iov_len)
        ok = write_at(draft->descriptor, offset, draft->rows.parts[i]);
    return ok;
}

/* Only starts the disk writing. The commit's fsync waits for that, and reports its errors. */
void disk_write_ahead(const struct disk *disk, const struct gp_data *data, struct draft *draft) {
    if (!write_rows(disk, data, draft) ||
        sync_file_range(draft->descriptor, 0, 0, SYNC_FILE_RANGE_WRITE) != 0)
        disk_discard(disk, draft);
}

bool disk_write(const struct disk *disk, const struct model *model, struct draft *draft, struct error *err) {
    struct model_file_header header;
    struct iovec fields;
    if (draft->descriptor < 0 && !write_rows(disk, &model->rows.data, draft))
        return fail_write(model->name, err);
    if (!model_file_frame(model, &draft->rows, &header, &fields, err))
        return false;
    int file = draft->descriptor;
    bool ok = (write_at(file, sizeof header + draft->rows.size, fields) &&
               write_at(file, 0, (struct iovec){&header, sizeof header}) && set_fine_time(file) &&
               fsync(file) == 0 && stamp_open_file(file, &draft->stamp)) ||
              fail_write(model->name, err);
    free(fields.iov_base);
    return ok;
}

void disk_discard(const struct disk *disk, struct draft *draft) {
    close_quietly(draft->descriptor);
    if (draft->file[0])
        unlinkat(disk->directory, draft->file, 0);
    if (draft->lock >= 0)
        disk_unlock(draft->lock);
    *draft = NO_DRAFT;
}

bool disk_install(const struct disk *disk, struct draft *draft, const char *name, struct error *err) {
    if (renameat(disk->directory, draft->file, disk->directory, file_of(name).text) != 0)
        return fail_write(name, err);
    draft->file[0] = '\0';
    return fsync(disk->directory) == 0 || fail_write(name, err);
}

bool disk_remove(const struct disk *disk, const char *name, struct error *err) {
    return (unlinkat(disk->directory, file_of(name).text, 0) == 0 && fsync(disk->directory) == 0) ||
           fail_write(name, err);
}

static void sweep(const struct disk *disk, const char *file) {
    int locks = open_locks(disk);
    if (locks < 0)
        return;
    if (try_lock(locks, file))
        unlinkat(disk->directory, file, 0);
    disk_unlock(locks);
}

/* Cuts a model's file name down to the model's name. */
static bool strip_suffix(char *file) {
    char *dot = strrchr(file, '.');
    if (!dot || strcmp(dot, SUFFIX) != 0)
        return false;
    *dot = '\0';
    return model_name_is_valid(file);
}

bool disk_scan(const struct disk *disk, bool (*visit)(void *context, const char *name, struct error *err),
               void *context, struct error *err) {
    int own = openat(disk->directory, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    DIR *directory = own >= 0 ? fdopendir(own) : NULL;
    if (!directory) {
        close_quietly(own);
        return fail_read("the list of models", err);
    }
    bool ok = true;
    for (struct dirent *entry; ok && (errno = 0, entry = readdir(directory));) {
        char name[sizeof entry->d_name];
        stpcpy(name, entry->d_name);
        if (strncmp(name, DRAFT, strlen(DRAFT)) == 0)
            sweep(disk, name);
        else if (strip_suffix(name))
            ok = visit(context, name, err);
    }
    ok = ok && (errno == 0 || fail_read("the list of models", err));
    closedir(directory);
    return ok;
}
