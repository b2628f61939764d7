/* Starting, stopping, and the protocol with systemd, whose side these tests play. */
#include "support/raw.h"
#include "support/suite.h"
#include "support/workload.h"

#include <arpa/inet.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/un.h>
#include <unistd.h>

START_TEST(sigterm_lets_accepted_work_end) {
    struct daemon *daemon = daemon_start(LIST("--drain-timeout", "300"));
    char *body = wave_body(30, "'model':'late'," WAVE_FIXED);
    int uploading = raw_post_head(daemon, "/fit", strlen(body) + 1), idle = raw_open(daemon);
    raw_send(uploading, body);
    metric_await(daemon, "gprd_request_memory_bytes", (double)strlen(body));
    struct job_path job = job_submit(daemon, wave_body(2000, "'model':'job'," WAVE_FIXED));

    kill(daemon->pid, SIGTERM);
    daemon_await_log(daemon, "stopping");
    struct reply refusal = daemon_get(daemon, "/health");
    ck_assert(reply_has_header(&refusal, "Retry-After: "));
    expect_error(refusal, 503, "stopping");
    expect_error(daemon_post(daemon, "/fit", "%s", body), 503, "stopping");
    expect_status(job_await(daemon, job, "done"), 200);
    raw_send(uploading, " ");
    expect_status(raw_finish(uploading), 200);
    ck_assert_int_eq(daemon_wait(daemon), 0);

    daemon_launch(daemon, NULL);
    wave_check(daemon, "late");
    wave_check(daemon, "job");
    close(idle);
    free(body);
    daemon_free(daemon);
}
END_TEST

START_TEST(work_that_outlasts_the_drain_is_cancelled) {
    bool by_second_signal = _i;
    struct daemon *daemon = daemon_start(LIST("--drain-timeout", by_second_signal ? "1000" : "0.2"));
    kill(daemon->pid, SIGHUP);
    daemon_await_log(daemon, "ignoring SIGHUP");
    char *body = endless_body("request", 0);
    job_submit_endless(daemon, "job");
    int waiting = raw_post(daemon, "/fit", body);
    metric_await(daemon, "gprd_queued_fits", 2);
    kill(daemon->pid, SIGINT);
    daemon_await_log(daemon, "stopping");
    if (by_second_signal)
        kill(daemon->pid, SIGINT);
    expect_error(raw_finish(waiting), 503, "stopping");
    ck_assert_int_eq(daemon_wait(daemon), 0);
    free(body);
    daemon_free(daemon);
}
END_TEST

static bool is_told(int socket, const char *text) {
    char message[512] = "";
    return recv(socket, message, sizeof message - 1, MSG_DONTWAIT) > 0 && strstr(message, text);
}

static int open_notify_socket(const struct daemon *daemon, char variable[160]) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "%s/notify", daemon->directory);
    snprintf(variable, 160, "NOTIFY_SOCKET=%s", address.sun_path);
    int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    ck_assert_int_eq(bind(fd, (struct sockaddr *)&address, sizeof address), 0);
    return fd;
}

static int open_listening_socket(int *port) {
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t size = sizeof address;
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    ck_assert(!bind(fd, (struct sockaddr *)&address, size) && !listen(fd, 16) &&
              !getsockname(fd, (struct sockaddr *)&address, &size));
    *port = ntohs(address.sin_port);
    return fd;
}

START_TEST(it_notifies_systemd_and_serves_its_socket_across_a_restart) {
    struct daemon *daemon = daemon_new();
    char variable[160];
    int port, notify = open_notify_socket(daemon, variable);
    daemon->socket = open_listening_socket(&port);
    daemon->environment = LIST(variable, "WATCHDOG_USEC=600000");
    daemon_launch(daemon, NULL);
    ck_assert_int_eq(daemon->port, port);
    AWAIT(is_told(notify, "READY=1"));
    AWAIT(is_told(notify, "WATCHDOG=1"));
    AWAIT(is_told(notify, "WATCHDOG=1"));
    kill(daemon->pid, SIGTERM);
    AWAIT(is_told(notify, "STOPPING=1"));
    close(notify);
    ck_assert_int_eq(daemon_wait(daemon), 0);

    int early = raw_post(daemon, "/fit", "{\"x\":[1,2,3],\"y\":[1,2,4],\"kernel\":\"matern32\"}");
    daemon->environment = NULL;
    daemon_launch(daemon, NULL);
    expect_status(raw_finish(early), 200);
    close(daemon->socket);
    daemon_free(daemon);
}
END_TEST

START_TEST(a_start_that_cannot_work_says_why) {
    struct daemon *daemon = daemon_new();
    char text[128];
    int port, taken = open_listening_socket(&port);
    snprintf(text, sizeof text, "127.0.0.1:%d", port);
    ck_assert_int_eq(daemon_run(daemon, LIST("--listen", text, "--state-dir", daemon->state_dir)), 1);
    daemon_await_log(daemon, "Address already in use");
    close(taken);

    char *file = daemon_write_file(daemon, "file", "");
    ck_assert_int_eq(daemon_run(daemon, LIST("--listen", "127.0.0.1:0", "--state-dir", file)), 1);
    daemon_await_log(daemon, file);
    free(file);

    snprintf(text, sizeof text, "OCL_ICD_VENDORS=%s", daemon->directory);
    daemon->environment = LIST("-u", "OCL_ICD_FILENAMES", text);
    ck_assert_int_eq(daemon_run(daemon, LIST("--listen", "127.0.0.1:0", "--state-dir", daemon->state_dir)),
                     1);
    daemon_await_log(daemon, "pocl-opencl-icd");
    ck_assert_int_eq(daemon_run(daemon, LIST("--list-devices")), 1);
    daemon_await_log(daemon, "pocl-opencl-icd");
    daemon_free(daemon);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, sigterm_lets_accepted_work_end);
    tcase_add_loop_test(tests, work_that_outlasts_the_drain_is_cancelled, 0, 2);
    tcase_add_test(tests, it_notifies_systemd_and_serves_its_socket_across_a_restart);
    tcase_add_test(tests, a_start_that_cannot_work_says_why);
}
