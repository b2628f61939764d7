/* A TCP socket's owner comes from sock_diag(7), which finds one socket by its two addresses. */
#include "server/http/owner.h"

#include "server/http/address.h"

#include <errno.h>
#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Naming the interface also finds a socket that is bound to it. The index is the same in every namespace. */
enum { LOOPBACK_INTERFACE = 1 };

/* The uid that the kernel shows, unless told otherwise, for users outside our user namespace. */
enum { DEFAULT_OVERFLOW_UID = 65534 };

struct diag_request {
    struct nlmsghdr header;
    struct inet_diag_req_v2 body;
};

/* The attributes that follow these are cut off. */
struct diag_reply {
    struct nlmsghdr header;
    union {
        struct inet_diag_msg socket;
        struct nlmsgerr failure;
    };
};

static bool fail_with(int number) {
    errno = number;
    return false;
}

static bool find_ends(int socket, union address *local, union address *remote) {
    socklen_t local_size = sizeof *local, remote_size = sizeof *remote;
    return getsockname(socket, &local->any, &local_size) == 0 &&
           getpeername(socket, &remote->any, &remote_size) == 0;
}

static void copy_end(const union address *end, __be32 host[4], __be16 *port) {
    bool is_v6 = end->any.sa_family == AF_INET6;
    if (is_v6)
        memcpy(host, &end->v6.sin6_addr, sizeof end->v6.sin6_addr);
    else
        host[0] = end->v4.sin_addr.s_addr;
    *port = is_v6 ? end->v6.sin6_port : end->v4.sin_port;
}

/* The kernel has answered by the time that send() returns. */
static bool ask_kernel(const struct diag_request *request, struct diag_reply *reply) {
    int kernel = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
    if (kernel < 0)
        return false;
    struct sockaddr_nl sender = {0};
    socklen_t sender_size = sizeof sender;
    ssize_t size = send(kernel, request, sizeof *request, 0);
    if (size >= 0)
        size = recvfrom(kernel, reply, sizeof *reply, MSG_DONTWAIT, (struct sockaddr *)&sender, &sender_size);
    int number = errno;
    close(kernel);
    if (size < 0)
        return fail_with(number);
    if (reply->header.nlmsg_type == NLMSG_ERROR && reply->failure.error < 0)
        return fail_with(-reply->failure.error);
    return (size == sizeof *reply && sender.nl_pid == 0 && reply->header.nlmsg_type == SOCK_DIAG_BY_FAMILY) ||
           fail_with(EPROTO);
}

/* A socket that its process has closed lingers with no inode, and may show uid 0. Once it is gone, the
 * search can find a listener on its port, or a new socket that has yet to connect. None of these will do. */
static bool is_open_client(const struct inet_diag_msg *found) {
    int state = found->idiag_state;
    return found->idiag_inode &&
           (state == TCP_ESTABLISHED || state == TCP_FIN_WAIT1 || state == TCP_FIN_WAIT2);
}

static bool find_tcp_owner(const union address *from, const union address *to, uid_t *owner) {
    struct diag_request request = {
        .header = {.nlmsg_len = sizeof request,
                   .nlmsg_type = SOCK_DIAG_BY_FAMILY,
                   .nlmsg_flags = NLM_F_REQUEST},
        .body = {.sdiag_family = from->any.sa_family,
                 .sdiag_protocol = IPPROTO_TCP,
                 .idiag_states = ~0U,
                 .id = {.idiag_if = LOOPBACK_INTERFACE,
                        .idiag_cookie = {INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE}}},
    };
    copy_end(from, request.body.id.idiag_src, &request.body.id.idiag_sport);
    copy_end(to, request.body.id.idiag_dst, &request.body.id.idiag_dport);
    struct diag_reply reply = {0};
    if (!ask_kernel(&request, &reply))
        return false;
    *owner = reply.socket.idiag_uid;
    return is_open_client(&reply.socket) || fail_with(ENOTCONN);
}

/* No second connection between two addresses can be made while one end of the first is still connected. So
 * if ours is, after the search, the socket that was found is its peer and not a later user of that port. */
static bool is_still_connected(int socket) {
    struct tcp_info info = {0};
    socklen_t size = sizeof info;
    return getsockopt(socket, IPPROTO_TCP, TCP_INFO, &info, &size) == 0 &&
           (info.tcpi_state == TCP_ESTABLISHED || info.tcpi_state == TCP_CLOSE_WAIT || fail_with(ENOTCONN));
}

static bool find_unix_owner(int socket, uid_t *owner) {
    struct ucred peer = {0};
    socklen_t size = sizeof peer;
    bool ok = getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0;
    *owner = peer.uid;
    return ok;
}

/* The last number on the first line of a file. */
static unsigned long read_number(const char *path, unsigned long otherwise) {
    char line[64];
    FILE *file = fopen(path, "re");
    if (!file)
        return otherwise;
    bool ok = fgets(line, sizeof line, file) != NULL;
    fclose(file);
    const char *last = ok ? strrchr(line, ' ') : NULL;
    return ok ? strtoul(last ? last : line, NULL, 10) : otherwise;
}

/* In a user namespace that maps only some users, one uid stands for all the others. */
static bool stands_for_many(uid_t uid) {
    return uid != 0 && uid == read_number("/proc/sys/kernel/overflowuid", DEFAULT_OVERFLOW_UID) &&
           read_number("/proc/self/uid_map", UINT32_MAX) != UINT32_MAX;
}

bool owner_of_peer(int socket, uid_t *owner) {
    union address local = {0}, remote = {0};
    if (!find_ends(socket, &local, &remote))
        return false;
    bool found = local.any.sa_family == AF_UNIX
                     ? find_unix_owner(socket, owner)
                     : find_tcp_owner(&remote, &local, owner) && is_still_connected(socket);
    return found && (!stands_for_many(*owner) || fail_with(EOVERFLOW));
}

/* To a free port on the same host, since clients may be waiting on the daemon's own. Nothing is accepted, so
 * no one else's connection can be taken for this one. */
static bool connect_pair(int server, int client, union address *address, socklen_t size) {
    *(address->any.sa_family == AF_INET6 ? &address->v6.sin6_port : &address->v4.sin_port) = 0;
    return server >= 0 && client >= 0 && bind(server, &address->any, size) == 0 &&
           listen(server, SOMAXCONN) == 0 && getsockname(server, &address->any, &size) == 0 &&
           connect(client, &address->any, size) == 0;
}

static int find_obstacle(int client) {
    union address local = {0}, remote = {0};
    uid_t owner = 0;
    if (!find_ends(client, &local, &remote) || !find_tcp_owner(&local, &remote, &owner) ||
        !is_still_connected(client))
        return errno;
    return owner == geteuid() ? 0 : EPROTO;
}

/* A failure to connect is not an obstacle: other users could bring one about, by taking every port. */
bool owner_probe(int listener, int *obstacle, struct error *err) {
    union address address = {0};
    socklen_t size = sizeof address;
    *obstacle = 0;
    if (getsockname(listener, &address.any, &size) == 0 && address.any.sa_family == AF_UNIX)
        return true;
    int server = socket(address.any.sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    int client = socket(address.any.sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    bool ok =
        connect_pair(server, client, &address, size) ||
        fail(err, ERROR_BUSY, "cannot_listen", NULL,
             "cannot connect to itself over loopback, to learn whether the system tells users apart: %m; "
             "--token-file and --allow-unauthenticated do without");
    if (ok)
        *obstacle = find_obstacle(client);
    if (client >= 0)
        close(client);
    if (server >= 0)
        close(server);
    return ok;
}
