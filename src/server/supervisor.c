#include "server/supervisor.h"

#include "base/threads.h"
#include "base/util.h"
#include "server/http/listener.h"
#include "server/http/server.h"
#include "server/routes/fit.h"
#include "server/routes/routes.h"
#include "server/schedule/jobs.h"
#include "server/service/logger.h"

#include <fcntl.h>
#include <malloc.h>
#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <systemd/sd-daemon.h>
#include <unistd.h>

#define TICK_SECONDS 0.25
#define DRAIN_TICK_SECONDS 0.01
#define TRIM_SECONDS 5    /* of an idle device, before freed memory goes back to the system */
#define PARTING_SECONDS 1 /* for the answers of cancelled or faulted requests to get out */
#define CANCEL_SECONDS 10 /* for cancelled work to reach a pause */

struct supervisor {
    const struct settings *settings;
    struct logger *logger;
    struct guard guard;
    struct route_table routes;
    struct listener listener;
    struct services services;
    struct server *server;
    sigset_t signals;
    double watchdog_seconds, watchdog_due;
    double device_seconds, trim_due;
};

/* Before any thread starts, so that all inherit the mask: PoCL replaces handlers, but cannot unblock. */
static void block_signals(sigset_t *signals) {
    sigemptyset(signals);
    sigaddset(signals, SIGTERM);
    sigaddset(signals, SIGINT);
    sigaddset(signals, SIGHUP);
    sigset_t blocked = *signals;
    sigaddset(&blocked, SIGPIPE);
    sigaddset(&blocked, SIGXFSZ); /* A write past the file size limit then fails like any other. */
    pthread_sigmask(SIG_BLOCK, &blocked, NULL);
}

/* Otherwise a socket or a model's file could take the number of a closed standard error, and get the log. */
static void fill_standard_descriptors(void) {
    int fd;
    while ((fd = open("/dev/null", O_RDWR)) >= 0 && fd <= STDERR_FILENO)
        continue;
    if (fd >= 0)
        close(fd);
}

/* Freed blocks of a usual request's size are kept for the next, which saves it the page faults. An arena
 * for each core keeps the workers apart, and having few more bounds what is kept. */
static void tune_process(void) {
    mallopt(M_MMAP_THRESHOLD, 16 << 20);
    mallopt(M_TRIM_THRESHOLD, 32 << 20);
    mallopt(M_ARENA_MAX, (int)count_cores() + 2);
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
        files.rlim_cur = files.rlim_max;
        setrlimit(RLIMIT_NOFILE, &files);
    }
}

static void announce(struct supervisor *self) {
    const struct dev_info *device = dev_describe(gp_engine_device(self->services.engine));
    if (*device->notice)
        log_line(self->logger, "warning: %s", device->notice);
    if (!self->listener.is_local && !*self->guard.token)
        log_line(self->logger, "warning: there is no token, so anyone who can reach this address can use it");
    log_line(self->logger,
             "gprd " GPRD_VERSION " listening on http://%s with %s (%s path, %.1f GiB), models in %s",
             self->listener.address, device->name, dev_path_names[device->path],
             (double)device->memory / (1 << 30), self->settings->state_dir);
    sd_notifyf(false, "READY=1\nSTATUS=listening on http://%s with %s", self->listener.address, device->name);
    uint64_t microseconds;
    if (sd_watchdog_enabled(false, &microseconds) > 0)
        self->watchdog_seconds = 1e-6 * (double)microseconds / 3;
}

/* Returns an exit status. */
static int start(struct supervisor *self, struct error *err) {
    if (!guard_init(&self->guard, self->settings, err) ||
        !listener_open(&self->listener, self->settings, err) ||
        !guard_probe(&self->guard, self->listener.socket, self->logger, err))
        return err->kind == ERROR_INVALID ? EXIT_BAD_SETTINGS : EXIT_FAILURE;
    if (!services_open(&self->services, self->settings, self->logger, err) ||
        !resume_jobs(&self->services, err) ||
        !(self->server =
              server_start(&self->services, &self->guard, &self->routes, self->listener.socket, err)))
        return EXIT_FAILURE;
    announce(self);
    return EXIT_SUCCESS;
}

static void trim_when_idle(struct supervisor *self, double now) {
    double device_seconds = scheduler_count(self->services.scheduler).device_seconds;
    if (device_seconds != self->device_seconds) {
        self->device_seconds = device_seconds;
        self->trim_due = now + TRIM_SECONDS;
    } else if (now > self->trim_due) {
        malloc_trim(0);
        self->trim_due = INFINITY;
    }
}

/* Leaves without cleaning up, since a thread may be stuck in the driver. What was acknowledged is on disk. */
static _Noreturn void leave(struct supervisor *self, int status) {
    logger_flush(self->logger);
    _exit(status);
}

static void exit_if_faulted(struct supervisor *self) {
    struct scheduler *scheduler = self->services.scheduler;
    scheduler_check_step(scheduler, self->settings->step_timeout);
    if (scheduler_state(scheduler) != SCHEDULER_FAULTED)
        return;
    struct error fault;
    scheduler_is_serving(scheduler, &fault);
    log_line(self->logger, "error: %s", fault.message);
    sd_notify(false, "STATUS=the device has failed");
    sleep(PARTING_SECONDS);
    leave(self, EXIT_FAILURE);
}

/* Does the rounds, then waits up to `seconds`. True when a signal asks the daemon to stop. */
static bool tick(struct supervisor *self, double seconds) {
    exit_if_faulted(self);
    double now = clock_seconds();
    trim_when_idle(self, now);
    if (self->watchdog_seconds && now >= self->watchdog_due) {
        sd_notify(false, "WATCHDOG=1");
        self->watchdog_due = now + self->watchdog_seconds;
    }
    seconds = self->watchdog_seconds ? fmin(seconds, self->watchdog_seconds) : seconds;
    int signal = sigtimedwait(&self->signals, NULL, &(struct timespec){.tv_nsec = (long)(seconds * 1e9)});
    if (signal == SIGHUP)
        log_line(self->logger, "ignoring SIGHUP: settings are read only at start-up");
    return signal == SIGTERM || signal == SIGINT;
}

static bool has_tasks(struct supervisor *self) {
    struct scheduler_counts counts = scheduler_count(self->services.scheduler);
    return counts.tasks[TASK_FIT] || counts.tasks[TASK_PREDICT];
}

static bool has_work(struct supervisor *self) {
    return server_sweep(self->server) || jobs_unfinished(self->services.jobs);
}

/* False when the time ran out, or a signal cut it short. */
static bool wait_while(struct supervisor *self, bool (*condition)(struct supervisor *), double seconds) {
    double deadline = clock_seconds() + seconds;
    while (condition(self))
        if (tick(self, DRAIN_TICK_SECONDS) || clock_seconds() > deadline)
            return false;
    return true;
}

/* New connections to systemd's socket wait there for the next daemon. On our own they are told 503, and can
 * still ask about jobs. */
static void drain(struct supervisor *self) {
    scheduler_advance(self->services.scheduler, SCHEDULER_DRAINING);
    if (self->listener.inherited)
        server_stop_accepting(self->server);
    sd_notify(false, "STOPPING=1");
    log_line(self->logger, "stopping: work under way has %g s to end", self->settings->drain_timeout);
    bool drained = wait_while(self, has_work, self->settings->drain_timeout);
    scheduler_advance(self->services.scheduler, SCHEDULER_CANCELLING);
    if (drained)
        return;
    log_line(self->logger, "cancelling the work that is left");
    if (!wait_while(self, has_tasks, CANCEL_SECONDS))
        leave(self, EXIT_SUCCESS);
    wait_while(self, has_work, PARTING_SECONDS);
}

static void serve(struct supervisor *self) {
    while (!tick(self, TICK_SECONDS))
        server_sweep(self->server);
    drain(self);
    exit_if_faulted(self);
}

int supervise(const struct settings *settings) {
    struct supervisor self = {
        .settings = settings, .routes = {routes, route_count}, .listener.socket = -1, .trim_due = INFINITY};
    struct error err = {0};
    block_signals(&self.signals);
    fill_standard_descriptors();
    tune_process();
    if (!(self.logger = logger_open(&err))) {
        fprintf(stderr, "gprd: %s\n", err.message);
        return EXIT_FAILURE;
    }
    int status = start(&self, &err);
    if (status == EXIT_SUCCESS)
        serve(&self);
    server_stop(self.server);
    if (self.listener.socket >= 0)
        close(self.listener.socket);
    services_close(&self.services);
    log_line(self.logger, "%s%s", status ? "error: " : "stopped", status ? err.message : "");
    logger_close(self.logger);
    return status;
}
