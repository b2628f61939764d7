#include "store/directory.h"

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

#define LOCKS ".gprd-locks"
#define DRAFT ".gprd-draft-"
#define QUEUES ".gprd-queues"
#define JOBS ".gprd-jobs"

enum { LOCK_SECONDS = 30 };

/* A shortage of memory or descriptors passes; anything else needs the operator. */
bool fail_write(const char *name, struct error *err) {
    bool passing = errno == ENOMEM || errno == EMFILE || errno == ENFILE;
    return fail(err, passing ? ERROR_BUSY : ERROR_NO_ROOM, passing ? "store_busy" : "no_room", NULL,
                "model %s cannot be changed in the state directory: %s", name, strerror(errno));
}

bool fail_read(const char *name, struct error *err) {
    return fail(err, ERROR_BUSY, "store_unreadable", NULL, "%s cannot be read in the state directory: %s",
                name, strerror(errno));
}

void close_quietly(int file) {
    int saved = errno;
    if (file >= 0)
        close(file);
    errno = saved;
}

/* Like mkdir -p. Each new directory is made durable in its parent, or its files could vanish with it. */
static int open_directories(int base, const char *path) {
    char copy[PATH_MAX], *rest = NULL;
    int directory = openat(base, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (directory >= 0 || errno != ENOENT || !*path || strcmp(path, ".") == 0)
        return directory;
    snprintf(copy, sizeof copy, "%s", path);
    rest = strrchr(copy, '/');
    if (rest)
        rest[rest == copy] = '\0';
    int parent = open_directories(base, rest ? copy : ".");
    if (parent >= 0 && (mkdirat(base, path, 0700) == 0 ? fsync(parent) == 0 : errno == EEXIST))
        directory = openat(base, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    close_quietly(parent);
    return directory;
}

bool directory_open(struct directory *directory, const char *path, struct error *err) {
    *directory = (struct directory){.models = open_directories(AT_FDCWD, path), .queues = -1, .jobs = -1};
    int locks = directory->models >= 0 ? locks_open(directory) : -1;
    close_quietly(locks);
    if (locks >= 0 && (directory->queues = open_directories(directory->models, QUEUES)) >= 0 &&
        (directory->jobs = open_directories(directory->models, JOBS)) >= 0)
        return true;
    directory_close(directory);
    return fail(err, ERROR_NO_ROOM, "no_room", NULL,
                "cannot use the state directory %s: %s; choose another with --state-dir", path,
                strerror(errno));
}

void directory_close(struct directory *directory) {
    close_quietly(directory->models);
    close_quietly(directory->queues);
    close_quietly(directory->jobs);
}

int locks_open(const struct directory *directory) {
    return openat(directory->models, LOCKS, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
}

/* Unlocks explicitly, since a child that the OpenCL compiler forks shares the descriptor until its exec. */
void locks_close(int locks) {
    int saved = errno;
    if (locks >= 0) {
        fcntl(locks, F_OFD_SETLK, &(struct flock){.l_type = F_UNLCK});
        close(locks);
    }
    errno = saved;
}

bool lock_byte(int locks, int64_t offset) {
    return fcntl(locks, F_OFD_SETLK, &(struct flock){.l_type = F_WRLCK, .l_start = offset, .l_len = 1}) == 0;
}

/* Drafts have the odd bytes, so that a commit, which holds a draft and a name, never waits for itself. */
static bool try_lock(int locks, const char *name) {
    int64_t hash = (int64_t)(crc32_z(0, (const Bytef *)name, strlen(name)) >> 2);
    return lock_byte(locks, 2 * hash + (name[0] == '.'));
}

/* Polls, because a waiting lock has no time limit and its holder may be a frozen replica. */
int lock_name(const struct directory *directory, const char *name, struct error *err) {
    int locks = locks_open(directory);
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

/* The lock comes before the file, so a sweep never finds a live writer's draft unlocked. */
bool draft_create(const struct directory *directory, struct draft *draft) {
    if ((draft->locks = locks_open(directory)) < 0)
        return false;
    for (;;) {
        unsigned long long bits = 0;
        if (getrandom(&bits, sizeof bits, 0) < 0)
            return false;
        snprintf(draft->name, sizeof draft->name, DRAFT "%016llx", bits);
        if (try_lock(draft->locks, draft->name))
            break;
        if (errno != EAGAIN && errno != EACCES)
            return false;
    }
    draft->file = openat(directory->models, draft->name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    return draft->file >= 0;
}

bool draft_install(const struct directory *directory, struct draft *draft, int into, const char *name) {
    if (renameat(directory->models, draft->name, into, name) != 0)
        return false;
    draft->name[0] = '\0';
    return fsync(into) == 0;
}

void draft_discard(const struct directory *directory, struct draft *draft) {
    close_quietly(draft->file);
    if (draft->name[0])
        unlinkat(directory->models, draft->name, 0);
    locks_close(draft->locks);
    *draft = NO_DRAFT;
}

bool draft_sweep(const struct directory *directory, const char *name) {
    if (strncmp(name, DRAFT, strlen(DRAFT)) != 0)
        return false;
    int locks = locks_open(directory);
    if (locks >= 0 && try_lock(locks, name))
        unlinkat(directory->models, name, 0);
    locks_close(locks);
    return true;
}

bool each_entry(int directory, bool (*visit)(void *context, const char *name), void *context) {
    int own = openat(directory, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    DIR *entries = own >= 0 ? fdopendir(own) : NULL;
    if (!entries) {
        close_quietly(own);
        return false;
    }
    const struct dirent *entry = NULL;
    while ((errno = 0, entry = readdir(entries))) {
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0 &&
            !visit(context, entry->d_name))
            break;
    }
    int reason = entry ? 0 : errno;
    closedir(entries);
    errno = reason;
    return reason == 0;
}

bool write_at(int file, size_t offset, const void *bytes, size_t size) {
    for (size_t done = 0; done < size;) {
        ssize_t put = pwrite(file, (const char *)bytes + done, size - done, (off_t)(offset + done));
        if (put < 0 && errno != EINTR)
            return false;
        done += put > 0 ? put : 0;
    }
    return true;
}

bool read_at(int file, size_t offset, void *bytes, size_t size) {
    for (size_t done = 0; done < size;) {
        ssize_t got = pread(file, (char *)bytes + done, size - done, (off_t)(offset + done));
        if (got == 0 || (got < 0 && errno != EINTR))
            return got == 0;
        done += got > 0 ? got : 0;
    }
    return true;
}

char *read_start(int file, size_t size) {
    char *bytes = calloc(size + 1, 1);
    if (!bytes)
        errno = ENOMEM;
    if (!bytes || read_at(file, 0, bytes, size))
        return bytes;
    free(bytes);
    return NULL;
}

bool set_fine_time(int file) {
    struct timespec times[2] = {{.tv_nsec = UTIME_OMIT}};
    return clock_gettime(CLOCK_REALTIME, &times[1]) == 0 && futimens(file, times) == 0;
}
