#include "support/daemon.h"

#include "support/suite.h"

#include "base/util.h"

#include <check.h>
#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MAX_WORDS = 64, PATIENCE_SECONDS = 300, POLL_MICROSECONDS = 5000 };

static void find_program(char path[PATH_MAX]) {
    const char *given = getenv("GPRD_BINARY");
    if (given) {
        snprintf(path, PATH_MAX, "%s", given);
        return;
    }
    ck_assert_ptr_nonnull(realpath("/proc/self/exe", path));
    char *name = strrchr(path, '/');
    snprintf(name, PATH_MAX - (name - path), "/../gprd");
}

static void path_of(const struct daemon *daemon, const char *name, char path[PATH_MAX]) {
    snprintf(path, PATH_MAX, "%s/%s", daemon->directory, name);
}

static size_t add_words(const char **words, size_t count, const char *const *more) {
    for (; more && *more; more++) {
        ck_assert_uint_lt(count, MAX_WORDS - 1);
        words[count++] = *more;
    }
    return count;
}

/* env(1) and sh(1) set the variables, since a forked copy of a threaded program may not allocate. */
static void spawn(struct daemon *daemon, const char *const *defaults, const char *const *flags) {
    char program[PATH_MAX], log_path[PATH_MAX];
    find_program(program);
    strncat(program, daemon->suffix ? daemon->suffix : "", sizeof program - strlen(program) - 1);
    path_of(daemon, "log", log_path);
    const char *words[MAX_WORDS] = {0};
    size_t count = add_words(words, 0, LIST("/usr/bin/env", "-u", "NOTIFY_SOCKET", "-u", "GPRD_CONFIG"));
    count = add_words(words, count, daemon->environment);
    if (daemon->socket)
        count = add_words(words, count, LIST("sh", "-c", "LISTEN_FDS=1 LISTEN_PID=$$ exec \"$@\"", "sh"));
    count = add_words(words, count, LIST(program));
    add_words(words, add_words(words, count, defaults), flags);

    int log = open(log_path, O_WRONLY | O_CREAT | O_TRUNC | O_APPEND | O_CLOEXEC, 0600);
    ck_assert_int_ge(log, 0);
    daemon->pid = fork();
    if (daemon->pid == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        dup2(log, STDOUT_FILENO);
        dup2(log, STDERR_FILENO);
        if (daemon->socket)
            dup2(daemon->socket, 3);
        closefrom(daemon->socket ? 4 : 3);
        if (!daemon->confine || daemon->confine(daemon))
            execv(words[0], (char *const *)words);
        _exit(127);
    }
    close(log);
    ck_assert_int_gt(daemon->pid, 0);
}

struct daemon *daemon_new(void) {
    struct daemon *daemon = calloc(1, sizeof *daemon);
    ck_assert_ptr_nonnull(daemon);
    snprintf(daemon->directory, sizeof daemon->directory, "/tmp/gprd-test-XXXXXX");
    ck_assert_ptr_nonnull(mkdtemp(daemon->directory));
    snprintf(daemon->state_dir, sizeof daemon->state_dir, "%s/state", daemon->directory);
    return daemon;
}

char *daemon_log(const struct daemon *daemon) {
    char path[PATH_MAX];
    path_of(daemon, "log", path);
    return read_file(path, NULL);
}

static bool has_exited(const struct daemon *daemon) {
    siginfo_t info = {0};
    return !daemon->pid || waitid(P_PID, daemon->pid, &info, WEXITED | WNOHANG | WNOWAIT) || info.si_pid;
}

static const char *tail_of(const char *log) {
    return log + strlen(log) - min_size(strlen(log), 3000);
}

void daemon_await_log(const struct daemon *daemon, const char *text) {
    double deadline = clock_seconds() + PATIENCE_SECONDS;
    for (bool found = false; !found; usleep(POLL_MICROSECONDS)) {
        bool last = has_exited(daemon) || clock_seconds() > deadline;
        char *log = daemon_log(daemon);
        found = strstr(log, text) != NULL;
        ck_assert_msg(found || !last, "the daemon did not log \"%s\":\n%s", text, tail_of(log));
        free(log);
    }
}

void daemon_launch(struct daemon *daemon, const char *const *flags) {
    static const char ready[] = "listening on http://";
    spawn(daemon, LIST("--listen", "127.0.0.1:0", "--state-dir", daemon->state_dir), flags);
    daemon_await_log(daemon, ready);
    char *log = daemon_log(daemon), *address = strstr(log, ready) + strlen(ready);
    address[strcspn(address, " \n")] = '\0';
    daemon->port = (int)strtol(strrchr(address, ':') + 1, NULL, 10);
    free(log);
}

struct daemon *daemon_start(const char *const *flags) {
    struct daemon *daemon = daemon_new();
    daemon_launch(daemon, flags);
    return daemon;
}

static int reap(struct daemon *daemon) {
    int status = 0;
    waitpid(daemon->pid, &status, 0);
    daemon->pid = 0;
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

static int end_with(struct daemon *daemon, int signal) {
    if (!daemon->pid)
        return -1;
    kill(daemon->pid, signal);
    double deadline = clock_seconds() + PATIENCE_SECONDS;
    while (!has_exited(daemon) && clock_seconds() < deadline)
        usleep(POLL_MICROSECONDS);
    kill(daemon->pid, SIGKILL);
    return reap(daemon);
}

int daemon_wait(struct daemon *daemon) {
    return end_with(daemon, 0);
}

int daemon_stop(struct daemon *daemon) {
    return end_with(daemon, SIGTERM);
}

int daemon_kill(struct daemon *daemon) {
    return end_with(daemon, SIGKILL);
}

int daemon_run(struct daemon *daemon, const char *const *flags) {
    spawn(daemon, NULL, flags);
    return daemon_wait(daemon);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk) {
    (void)status, (void)type, (void)walk;
    return remove(path);
}

/* Makes no assertion, so that it can run at exit. Sanitizers report through the exit status and the log. */
static bool dispose(struct daemon *daemon) {
    int status = daemon->pid ? daemon_stop(daemon) : 0;
    if (status)
        fprintf(stderr, "the daemon exited with status %d; see %s/log\n", status, daemon->directory);
    else
        nftw(daemon->directory, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
    free(daemon);
    return status == 0;
}

void daemon_free(struct daemon *daemon) {
    ck_assert_msg(dispose(daemon), "the daemon did not stop cleanly");
}

static struct daemon *shared;

static void dispose_shared(void) {
    if (!dispose(shared))
        _exit(EXIT_FAILURE);
}

struct daemon *daemon_shared(void) {
    if (!shared) {
        shared = daemon_start(NULL);
        atexit(dispose_shared);
    }
    return shared;
}

char *daemon_write_file(const struct daemon *daemon, const char *name, const char *text) {
    char path[PATH_MAX];
    path_of(daemon, name, path);
    FILE *file = fopen(path, "we");
    ck_assert_ptr_nonnull(file);
    fputs(text, file);
    ck_assert_int_eq(fclose(file), 0);
    return strdup(path);
}
