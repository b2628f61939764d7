/* No byte of a file is ever overwritten: a file is replaced, or grows at its end. So whatever a copy catches
 * is some version of the model, perhaps followed by a record that was cut off. */
#include "store/disk.h"

#include "base/util.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define SUFFIX ".gprd"

enum {
    COARSE_NS = 1000000,
    /* Records may take as much room as the snapshot, or this much, before the file is written afresh. */
    MIN_RECORD_ROOM = 64 << 10,
};

struct file_name {
    char text[MODEL_NAME_SIZE + sizeof SUFFIX];
};

static struct file_name file_of(const char *name) {
    struct file_name file;
    stpcpy(stpcpy(file.text, name), SUFFIX);
    return file;
}

bool fail_unknown_model(const char *name, struct error *err) {
    return fail(err, ERROR_NOT_FOUND, "unknown_model", "model",
                "there is no model \"%.128s\"; GET /models lists those there are", name);
}

static bool fail_open(const char *name, struct error *err) {
    return errno == ENOENT ? fail_unknown_model(name, err) : fail_read(name, err);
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
 * which writers set to the nanosecond. Returns false where the file system rounded that. */
static bool stamp_by_status(const struct statx *status, struct model_stamp *stamp) {
    *stamp = (struct model_stamp){
        .inode = status->stx_ino,
        .size = status->stx_size,
        .modified_ns = (uint64_t)status->stx_mtime.tv_sec * 1000000000 + status->stx_mtime.tv_nsec,
    };
    return status->stx_mtime.tv_nsec % COARSE_NS != 0;
}

/* A snapshot's checksum is in its header, and a record's is its last bytes. */
static bool stamp_open_file(int file, struct model_stamp *stamp) {
    struct statx status;
    uint32_t checksums[2] = {0};
    if (!look_at(file, "", &status))
        return false;
    if (stamp_by_status(&status, stamp) || stamp->size < sizeof(struct file_header))
        return true;
    bool ok = read_at(file, offsetof(struct file_header, checksum), &checksums[0], sizeof *checksums) &&
              read_at(file, stamp->size - sizeof *checksums, &checksums[1], sizeof *checksums);
    memcpy(&stamp->checksum, checksums, sizeof checksums);
    return ok;
}

/* Does not block, should the name be a FIFO's. */
static int open_model(const struct directory *directory, const char *name, int flags,
                      struct model_stamp *stamp) {
    int file = openat(directory->models, file_of(name).text, flags | O_NONBLOCK | O_CLOEXEC);
    if (file < 0 || stamp_open_file(file, stamp))
        return file;
    close_quietly(file);
    return -1;
}

bool disk_stamp(const struct directory *directory, const char *name, struct model_stamp *stamp,
                struct error *err) {
    struct statx status;
    bool found = look_at(directory->models, file_of(name).text, &status);
    if (found && status.stx_nlink > 0 && stamp_by_status(&status, stamp))
        return true;
    int file = found || errno != ENOENT ? open_model(directory, name, O_RDONLY, stamp) : -1;
    close_quietly(file);
    if (file < 0)
        *stamp = (struct model_stamp){0};
    return file >= 0 || errno == ENOENT || fail_read(name, err);
}

char *disk_read(const struct directory *directory, const char *name, struct model_stamp *stamp,
                struct error *err) {
    int file = open_model(directory, name, O_RDONLY, stamp);
    char *bytes = file >= 0 ? read_start(file, stamp->size) : NULL;
    if (!bytes)
        fail_open(name, err);
    close_quietly(file);
    return bytes;
}

/* From the header and the last frame. The extent stays that of the snapshot unless the file ends in a frame.
 */
static bool read_ends(int file, size_t size, const char *name, struct file_extent *extent,
                      struct error *err) {
    struct file_header header = {0};
    struct record_frame frame = {0};
    if (size >= sizeof header && !read_at(file, 0, &header, sizeof header))
        return fail_read(name, err);
    if (!header_check(&header, size, err))
        return false;
    if (size > header.size && !read_at(file, size - sizeof frame, &frame, sizeof frame))
        return fail_read(name, err);
    *extent = frame_ends_file(&frame, &header, size)
                  ? (struct file_extent){header, .size = size, .n = frame.n, .method = frame.method}
                  : (struct file_extent){header, .size = header.size, .n = header.n, .method = header.method};
    return true;
}

bool disk_peek(const struct directory *directory, const char *name, struct file_extent *extent,
               struct model_stamp *stamp, struct error *err) {
    int file = open_model(directory, name, O_RDONLY, stamp);
    bool ok = file >= 0 ? read_ends(file, stamp->size, name, extent, err) : fail_open(name, err);
    if (file >= 0 && ok && extent->size < stamp->size) {
        char *bytes = read_start(file, stamp->size);
        ok = bytes ? file_measure(bytes, stamp->size, extent, err) : fail_read(name, err);
        free(bytes);
    }
    close_quietly(file);
    return ok;
}

static bool write_rows(const struct directory *directory, const struct row_bytes *rows,
                       struct model_write *write) {
    write->rows = *rows;
    write->rows_checksum = row_bytes_checksum(rows);
    bool ok = draft_create(directory, &write->draft);
    size_t offset = sizeof(struct file_header);
    for (size_t i = 0; ok && i < MAX_ROW_ARRAYS; offset += rows->parts[i++].iov_len)
        ok = write_at(write->draft.file, offset, rows->parts[i].iov_base, rows->parts[i].iov_len);
    return ok;
}

/* Only starts the disk writing. The commit's fsync waits for that, and reports its errors. */
void disk_write_rows(const struct directory *directory, const struct model_rows *rows,
                     struct model_write *write) {
    struct row_bytes bytes = row_bytes_of(rows, 0);
    if (!write_rows(directory, &bytes, write) ||
        sync_file_range(write->draft.file, 0, 0, SYNC_FILE_RANGE_WRITE) != 0)
        disk_discard(directory, write);
}

static bool prepare_snapshot(const struct directory *directory, const struct model *model,
                             struct model_write *write, struct error *err) {
    struct row_bytes rows = row_bytes_of(&model->rows, 0);
    struct file_header header;
    struct iovec fields;
    if (memcmp(&rows, &write->rows, sizeof rows) != 0) {
        disk_discard(directory, write);
        if (!write_rows(directory, &rows, write))
            return fail_write(model->name, err);
    }
    if (!model_file_surround(model, write->rows_checksum, &header, &fields, err))
        return false;
    int file = write->draft.file;
    bool ok = (write_at(file, sizeof header + rows.size, fields.iov_base, fields.iov_len) &&
               write_at(file, 0, &header, sizeof header) && set_fine_time(file) && fsync(file) == 0 &&
               stamp_open_file(file, &write->stamp)) ||
              fail_write(model->name, err);
    free(fields.iov_base);
    return ok;
}

/* A file with a second name may be someone's backup, and must not grow. */
static int open_to_extend(const struct directory *directory, const struct model *parent,
                          struct file_extent *extent) {
    struct model_stamp stamp;
    struct statx status;
    struct error ignored;
    int file = open_model(directory, parent->name, O_RDWR | O_NOFOLLOW, &stamp);
    if (file >= 0 && stamps_equal(&stamp, &parent->stamp) && look_at(file, "", &status) &&
        status.stx_nlink == 1 && read_ends(file, stamp.size, parent->name, extent, &ignored) &&
        extent->header.version == MODEL_FILE_VERSION && extent->size == stamp.size &&
        extent->n == parent->rows.data.n)
        return file;
    close_quietly(file);
    return -1;
}

static bool has_record_room(const struct file_extent *file, size_t size) {
    return file->size - file->header.size + size <= max_size(file->header.size, MIN_RECORD_ROOM);
}

/* False means that it takes a snapshot. */
static bool prepare_record(const struct directory *directory, const struct model *model,
                           const struct model *parent, struct model_write *write) {
    struct file_extent file = {0};
    struct error ignored;
    write->stamp = parent->stamp;
    return rows_continue(&model->rows, &parent->rows) &&
           (write->old_file = open_to_extend(directory, parent, &file)) >= 0 &&
           has_record_room(&file, row_bytes_of(&model->rows, file.n).size) &&
           model_file_record(model, &file, &write->record, &ignored) &&
           has_record_room(&file, write->record.iov_len);
}

bool disk_prepare(const struct directory *directory, const struct model *model, const struct model *parent,
                  struct model_write *write, struct error *err) {
    return (parent && prepare_record(directory, model, parent, write)) ||
           prepare_snapshot(directory, model, write, err);
}

void disk_discard(const struct directory *directory, struct model_write *write) {
    draft_discard(directory, &write->draft);
    close_quietly(write->old_file);
    free(write->record.iov_base);
    *write = NO_WRITE;
}

/* A record that failed is cut to its first byte. It then counts for nothing, and since the next append will
 * write a new file, its bytes are never written again. */
static bool add_record(struct model_write *write, const char *name, struct error *err) {
    int file = write->old_file;
    size_t start = write->stamp.size;
    bool written = write_at(file, start, write->record.iov_base, write->record.iov_len);
    if (written)
        set_fine_time(file); /* Only the file's owner may. The new size tells the versions apart anyway. */
    if (written && fsync(file) == 0 && stamp_open_file(file, &write->stamp))
        return true;
    fail_write(name, err);
    if (written && ftruncate(file, (off_t)start + 1) == 0)
        fsync(file);
    return false;
}

bool disk_install(const struct directory *directory, struct model_write *write, const char *name,
                  struct error *err) {
    if (write->old_file >= 0)
        return add_record(write, name, err);
    return draft_install(directory, &write->draft, directory->models, file_of(name).text) ||
           fail_write(name, err);
}

bool disk_remove(const struct directory *directory, const char *name, struct error *err) {
    return (unlinkat(directory->models, file_of(name).text, 0) == 0 && fsync(directory->models) == 0) ||
           fail_write(name, err);
}

/* Cuts a model's file name down to the model's name. */
static bool strip_suffix(char *file) {
    char *dot = strrchr(file, '.');
    if (!dot || strcmp(dot, SUFFIX) != 0)
        return false;
    *dot = '\0';
    return model_name_is_valid(file);
}

struct scan {
    const struct directory *directory;
    bool (*visit)(void *context, const char *name, struct error *err);
    void *context;
    struct error *err;
    bool ok;
};

static bool scan_entry(void *context, const char *file) {
    struct scan *scan = context;
    char name[NAME_MAX + 1];
    stpcpy(name, file);
    if (!draft_sweep(scan->directory, file) && strip_suffix(name))
        scan->ok = scan->visit(scan->context, name, scan->err);
    return scan->ok;
}

bool disk_scan(const struct directory *directory,
               bool (*visit)(void *context, const char *name, struct error *err), void *context,
               struct error *err) {
    struct scan scan = {directory, visit, context, err, .ok = true};
    return each_entry(directory->models, scan_entry, &scan) ? scan.ok : fail_read("the list of models", err);
}
