/* What a test shares with gprd_faulty, through the file that FAULT_FILE names. */
#pragma once

#include <fcntl.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <unistd.h>

enum launch_fault { LAUNCH_WORKS, LAUNCH_FAILS, LAUNCH_HANGS, LAUNCH_LACKS_RESOURCES };

struct faults {
    atomic_long countdown; /* the allocation that takes it from 1 to 0 fails */
    atomic_int launch;     /* a launch_fault; a hung launch goes on when it changes */
    atomic_int hung;       /* launches that have hung */
    atomic_bool disk_full; /* for the room that is reserved before a program is built */
};

/* NULL on failure. */
static inline struct faults *faults_map(const char *path) {
    int file = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    void *faults = file < 0 || ftruncate(file, sizeof(struct faults))
                       ? MAP_FAILED
                       : mmap(NULL, sizeof(struct faults), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (file >= 0)
        close(file);
    return faults == MAP_FAILED ? NULL : faults;
}
