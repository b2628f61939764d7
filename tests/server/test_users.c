/* With no token, which users of the machine are answered. The test takes on other uids itself, and shows its
 * daemon made-up accounts in a private mount namespace. A part that the system does not allow is skipped. */
#include "base/util.h"
#include "server/http/address.h"
#include "server/http/owner.h"
#include "server/http/users.h"
#include "support/raw.h"
#include "support/suite.h"
#include "support/workload.h"

#include <errno.h>
#include <linux/filter.h>
#include <linux/netlink.h>
#include <linux/seccomp.h>
#include <netdb.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum { STRANGER = 61001, MEMBER = 61002, PRIMARY_MEMBER = 61003, NO_ACCOUNT = 61004 };

#define ACCOUNTS "stranger:x:61001:61001::/:\nmember:x:61002:61001::/:\nprimary:x:61003:61100::/:\n"
#define GROUPS "strangers:x:61001:\nmodellers:x:61100:member"

static bool can(bool holds, const char *need) {
    if (!holds)
        printf("skipped %s: it needs %s\n", tcase_name(), need);
    return holds;
}

static bool has_sock_diag(void) {
    int fd = socket(AF_NETLINK, SOCK_DGRAM, NETLINK_SOCK_DIAG);
    return can(fd >= 0 && close(fd) == 0, "sock_diag");
}

static bool can_change_user(void) {
    return can(geteuid() == 0 && seteuid(STRANGER) == 0 && seteuid(0) == 0, "root");
}

/* Tries it in a process of its own. */
static bool can_confine(const struct daemon *daemon, const char *need) {
    int status = 1;
    pid_t child = fork();
    if (child == 0)
        _exit(!daemon->confine(daemon));
    return can(waitpid(child, &status, 0) == child && status == 0, need);
}

/* A socket belongs to whoever made it. */
static int socket_of(uid_t user, int family) {
    uid_t self = geteuid();
    bool changed = seteuid(user) == 0;
    int fd = socket(family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    ck_assert(seteuid(self) == 0 && changed);
    return fd;
}

/* Binds or connects a new socket. Gives -1 where the machine lacks the address. */
static int open_at(uid_t user, const char *host, int port, bool listens) {
    char service[16];
    struct addrinfo hints = {.ai_flags = AI_NUMERICHOST, .ai_socktype = SOCK_STREAM}, *address;
    snprintf(service, sizeof service, "%d", port);
    ck_assert_int_eq(getaddrinfo(host, service, &hints, &address), 0);
    int fd = socket_of(user, address->ai_family);
    bool ok = listens ? bind(fd, address->ai_addr, address->ai_addrlen) == 0 && listen(fd, 16) == 0
                      : connect(fd, address->ai_addr, address->ai_addrlen) == 0;
    freeaddrinfo(address);
    if (!ok)
        close(fd);
    return ok ? fd : -1;
}

static union address address_of(int socket) {
    union address address = {0};
    ck_assert_int_eq(getsockname(socket, &address.any, &(socklen_t){sizeof address}), 0);
    return address;
}

static int port_of(int socket) {
    return ntohs(address_of(socket).v4.sin_port);
}

static void expect_owner(int socket, uid_t expected) {
    uid_t owner = expected + 1;
    ck_assert_msg(owner_of_peer(socket, &owner), "no owner: %s", strerror(errno));
    ck_assert_uint_eq(owner, expected);
}

static uid_t some_user(void) {
    return geteuid() == 0 && can_change_user() ? STRANGER : geteuid();
}

static const struct {
    const char *server, *client;
} loopbacks[] = {
    {"127.0.0.1", "127.0.0.1"},        {"127.0.0.2", "127.0.0.2"},        {"::1", "::1"},
    {"127.0.0.1", "::ffff:127.0.0.1"}, {"::ffff:127.0.0.1", "127.0.0.1"},
};

START_TEST(the_owner_is_known_only_while_its_end_is_open) {
    if (!has_sock_diag())
        return;
    uid_t user = some_user(), owner;
    int listener = open_at(geteuid(), loopbacks[_i].server, 0, true);
    int client = listener < 0 ? -1 : open_at(user, loopbacks[_i].client, port_of(listener), false);
    if (!can(client >= 0 || _i == 0, "IPv6"))
        return;
    int server = accept(listener, NULL, NULL), obstacle = -1;
    struct error err;
    ck_assert(owner_probe(listener, &obstacle, &err));
    ck_assert_int_eq(obstacle, 0);
    expect_owner(server, user);
    shutdown(client, SHUT_WR);
    expect_owner(server, user);
    close(client);
    ck_assert(!owner_of_peer(server, &owner));
    close(server);
    close(listener);
}
END_TEST

START_TEST(a_later_user_of_the_port_is_not_the_owner) {
    if (!has_sock_diag())
        return;
    int listener = open_at(geteuid(), "127.0.0.1", 0, true);
    /* A port chosen by connect() may be shared with other connections, and could not be bound later. */
    union address to = address_of(listener), from = to;
    from.v4.sin_port = 0;
    int client = socket_of(some_user(), AF_INET);
    ck_assert_int_eq(bind(client, &from.any, sizeof from.v4), 0);
    ck_assert_int_eq(connect(client, &to.any, sizeof to.v4), 0);
    int server = accept(listener, NULL, NULL);
    from = address_of(client);
    setsockopt(client, SOL_SOCKET, SO_LINGER, &(struct linger){.l_onoff = 1}, sizeof(struct linger));
    close(client); /* with a reset, which frees the port at once */

    int later = socket_of(geteuid(), AF_INET);
    uid_t owner;
    ck_assert_int_eq(bind(later, &from.any, sizeof from.v4), 0);
    ck_assert_int_eq(_i ? listen(later, 1) : connect(later, &to.any, sizeof to.v4), 0);
    ck_assert(!owner_of_peer(server, &owner));
    close(later);
    close(server);
    close(listener);
}
END_TEST

START_TEST(a_unix_socket_names_its_user_who_may_be_the_daemons_own) {
    uid_t self = geteuid(), user = some_user();
    int pair[2] = {-1, -1};
    bool made = seteuid(user) == 0 && socketpair(AF_UNIX, SOCK_STREAM, 0, pair) == 0;
    struct error err;
    bool own_user_is_allowed = user_is_allowed(user, "", &err),
         root_is_allowed = user_is_allowed(0, "", &err);
    ck_assert(seteuid(self) == 0 && made && own_user_is_allowed && root_is_allowed);
    if (has_sock_diag())
        expect_owner(pair[0], user);
    close(pair[0]);
    close(pair[1]);
}
END_TEST

static int send_as(const struct daemon *daemon, uid_t user, const char *host, const char *request) {
    char head[256];
    snprintf(head, sizeof head, "%s HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n", request);
    int socket = open_at(user, host, daemon->port, false);
    ck_assert(raw_send(socket, head));
    return socket;
}

static struct reply call_as(const struct daemon *daemon, uid_t user, const char *request) {
    return raw_finish(send_as(daemon, user, "127.0.0.1", request));
}

START_TEST(another_user_gets_only_health_and_the_page) {
    if (!has_sock_diag() || !can_change_user())
        return;
    struct daemon *daemon = daemon_start(NULL);
    wave_fit(daemon, "private", 30);
    for (const char *const *request = LIST(
             "GET /models/private/file", "GET /models", "GET /metrics", "GET /jobs", "GET /nowhere",
             "GET /v2/models/private", "DELETE /models/private", "POST /fit", "GET http://localhost/models");
         *request; request++)
        expect_status(call_as(daemon, STRANGER, *request), 403);
    expect_status(call_as(daemon, STRANGER, "GET /health"), 200);
    expect_status(call_as(daemon, STRANGER, "GET /"), 200);

    int kept = send_as(daemon, STRANGER, "127.0.0.1",
                       "GET /health HTTP/1.1\r\nHost: localhost\r\n\r\nDELETE /models/private");
    expect_status(raw_finish(kept), 200);

    /* By the time that the daemon looks, this socket is closed, and the kernel shows it as root's. */
    kill(daemon->pid, SIGSTOP);
    waitpid(daemon->pid, NULL, WUNTRACED);
    close(send_as(daemon, STRANGER, "127.0.0.1", "DELETE /models/private"));
    kill(daemon->pid, SIGCONT);
    AWAIT(metric_value(daemon, "gprd_connections") == 1);
    ck_assert_double_ge(
        metric_value(daemon,
                     "gprd_requests_total{method=\"DELETE\",route=\"/models/{name}\",status=\"403\"}"),
        2);
    wave_check(daemon, "private");
    daemon_free(daemon);
}
END_TEST

START_TEST(the_rule_holds_over_ipv6) {
    int trial = open_at(geteuid(), "::1", 0, true);
    if (!can(trial >= 0 && close(trial) == 0, "IPv6") || !has_sock_diag() || !can_change_user())
        return;
    struct daemon *daemon = daemon_start(LIST("--listen", "[::1]:0"));
    expect_status(raw_finish(send_as(daemon, 0, "::1", "GET /models")), 200);
    expect_error(raw_finish(send_as(daemon, STRANGER, "::1", "GET /models")), 403, "forbidden_user");
    daemon_free(daemon);
}
END_TEST

START_TEST(the_opt_out_or_a_token_lifts_the_rule) {
    if (!can_change_user())
        return;
    struct daemon *daemon = daemon_start(LIST("--allow-unauthenticated"));
    expect_status(call_as(daemon, STRANGER, "GET /models"), 200);
    ck_assert_int_eq(daemon_stop(daemon), 0);
    char *file = daemon_write_file(daemon, "token", "sesame");
    daemon_launch(daemon, LIST("--token-file", file));
    int socket = open_at(STRANGER, "127.0.0.1", daemon->port, false);
    raw_send(socket, "GET /models HTTP/1.0\r\nAuthorization: Bearer sesame\r\n\r\n");
    expect_status(raw_finish(socket), 200);
    expect_status(call_as(daemon, 0, "GET /models"), 401);
    free(file);
    daemon_free(daemon);
}
END_TEST

static bool use_made_up_accounts(const struct daemon *daemon) {
    return chdir(daemon->directory) == 0 && unshare(CLONE_NEWNS) == 0 &&
           mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) == 0 &&
           mount("passwd", "/etc/passwd", NULL, MS_BIND, NULL) == 0 &&
           mount("group", "/etc/group", NULL, MS_BIND, NULL) == 0;
}

static void check_groups(struct daemon *daemon) {
    daemon_launch(daemon, NULL);
    expect_error(call_as(daemon, PRIMARY_MEMBER, "GET /models"), 403, "gprd --allowed-group modellers");
    ck_assert_int_eq(daemon_stop(daemon), 0);

    daemon_launch(daemon, LIST("--allowed-group", "modellers"));
    expect_status(call_as(daemon, MEMBER, "GET /models"), 200);
    expect_status(call_as(daemon, PRIMARY_MEMBER, "GET /models"), 200);
    expect_error(call_as(daemon, NO_ACCOUNT, "GET /models"), 403, "--token-file");
    expect_error(call_as(daemon, STRANGER, "GET /models"), 403, "sudo usermod -aG modellers stranger");
    free(daemon_write_file(daemon, "group", GROUPS ",stranger\n"));
    expect_status(call_as(daemon, STRANGER, "GET /models"), 200);
    free(daemon_write_file(daemon, "group", ""));
    expect_error(call_as(daemon, MEMBER, "GET /models"), 403,
                 "sudo groupadd --system --users member modellers");
    ck_assert_int_eq(daemon_stop(daemon), 0);

    daemon_launch(daemon, LIST("--allowed-group", "61100"));
    expect_status(call_as(daemon, PRIMARY_MEMBER, "GET /models"), 200);
    expect_status(call_as(daemon, STRANGER, "GET /models"), 403);
}

START_TEST(members_of_the_group_are_answered_and_others_told_the_cure) {
    struct daemon *daemon = daemon_new();
    free(daemon_write_file(daemon, "passwd", "root:x:0:0::/root:\n" ACCOUNTS));
    free(daemon_write_file(daemon, "group", GROUPS "\n"));
    daemon->confine = use_made_up_accounts;
    if (has_sock_diag() && can_change_user() && can_confine(daemon, "a mount namespace"))
        check_groups(daemon);
    daemon_free(daemon);
}
END_TEST

/* As systemd's RestrictAddressFamilies= does. */
static bool forbid_netlink(const struct daemon *daemon) {
    (void)daemon;
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_socket, 0, 3),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, AF_NETLINK, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EAFNOSUPPORT),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
           prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){COUNT_OF(steps), steps}) == 0;
}

START_TEST(where_the_system_cannot_tell_the_log_says_so_and_loopback_is_served) {
    struct daemon *daemon = daemon_new();
    daemon->confine = forbid_netlink;
    if (can_confine(daemon, "seccomp")) {
        daemon_launch(daemon, NULL);
        daemon_await_log(daemon, "warning: this system does not tell who owns a connection");
        expect_status(call_as(daemon, some_user(), "GET /models"), 200);
    }
    daemon_free(daemon);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, the_owner_is_known_only_while_its_end_is_open, 0, COUNT_OF(loopbacks));
    tcase_add_loop_test(tests, a_later_user_of_the_port_is_not_the_owner, 0, 2);
    tcase_add_test(tests, a_unix_socket_names_its_user_who_may_be_the_daemons_own);
    tcase_add_test(tests, another_user_gets_only_health_and_the_page);
    tcase_add_test(tests, the_rule_holds_over_ipv6);
    tcase_add_test(tests, the_opt_out_or_a_token_lifts_the_rule);
    tcase_add_test(tests, members_of_the_group_are_answered_and_others_told_the_cure);
    tcase_add_test(tests, where_the_system_cannot_tell_the_log_says_so_and_loopback_is_served);
}
