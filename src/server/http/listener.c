#include "server/http/listener.h"

#include "server/http/address.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <netdb.h>
#include <stdlib.h>
#include <string.h>
#include <systemd/sd-daemon.h>
#include <unistd.h>

void address_host(const struct sockaddr *address, char text[ADDRESS_TEXT_SIZE]) {
    if (address->sa_family == AF_INET)
        inet_ntop(AF_INET, &((const struct sockaddr_in *)address)->sin_addr, text, ADDRESS_TEXT_SIZE);
    else if (address->sa_family == AF_INET6)
        inet_ntop(AF_INET6, &((const struct sockaddr_in6 *)address)->sin6_addr, text, ADDRESS_TEXT_SIZE);
    else
        snprintf(text, ADDRESS_TEXT_SIZE, "local");
}

static bool is_local(const union address *address) {
    const struct in6_addr *v6 = &address->v6.sin6_addr;
    if (address->any.sa_family == AF_INET)
        return ntohl(address->v4.sin_addr.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
    if (address->any.sa_family == AF_INET6)
        return IN6_IS_ADDR_LOOPBACK(v6) || (IN6_IS_ADDR_V4MAPPED(v6) && v6->s6_addr[12] == IN_LOOPBACKNET);
    return address->any.sa_family == AF_UNIX;
}

static bool is_permitted(const union address *address, const struct settings *settings, struct error *err) {
    char host[ADDRESS_TEXT_SIZE];
    address_host(&address->any, host);
    return is_local(address) || *settings->token_file || settings->allow_unauthenticated ||
           fail(err, ERROR_INVALID, "invalid_setting", NULL,
                "other machines can reach %s, so listening there needs --token-file; or pass "
                "--allow-unauthenticated to let anyone who can reach it read, replace and delete models",
                host);
}

static bool split_address(const char *text, char host[NI_MAXHOST], const char **port) {
    const char *colon = strrchr(text, ':');
    if (!colon || colon == text || colon - text >= NI_MAXHOST)
        return false;
    bool bracketed = *text == '[' && colon[-1] == ']';
    snprintf(host, NI_MAXHOST, "%.*s", (int)(colon - text) - 2 * bracketed, text + bracketed);
    *port = colon + 1;
    return **port && !(*port)[strspn(*port, "0123456789")] && strtoul(*port, NULL, 10) <= UINT16_MAX &&
           (bracketed || !strchr(host, ':'));
}

/* Of a name with several addresses, the first IPv4 one if there is any: more clients can reach it. */
static bool resolve(const struct settings *settings, union address *address, socklen_t *size,
                    struct error *err) {
    char host[NI_MAXHOST];
    const char *port;
    if (!split_address(settings->listen, host, &port))
        return fail(err, ERROR_INVALID, "invalid_setting", NULL,
                    "--listen takes HOST:PORT, such as 127.0.0.1:8470 or [::1]:8470, not \"%s\"",
                    settings->listen);
    struct addrinfo hints = {.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM}, *all;
    int status = getaddrinfo(host, port, &hints, &all);
    if (status)
        return fail(err, ERROR_UNCOMPUTABLE, "cannot_listen", NULL, "cannot resolve --listen %s: %s",
                    settings->listen, gai_strerror(status));
    const struct addrinfo *chosen = all;
    for (const struct addrinfo *one = all; one && chosen->ai_family != AF_INET; one = one->ai_next)
        chosen = one->ai_family == AF_INET ? one : chosen;
    memcpy(address, chosen->ai_addr, *size = chosen->ai_addrlen);
    freeaddrinfo(all);
    return is_permitted(address, settings, err);
}

bool listener_check(const struct settings *settings, struct error *err) {
    union address address = {0};
    socklen_t size;
    return resolve(settings, &address, &size, err);
}

static bool bind_socket(struct listener *listener, const struct settings *settings, struct error *err) {
    union address address = {0};
    socklen_t size;
    if (!resolve(settings, &address, &size, err))
        return false;
    int fd = listener->socket = socket(address.any.sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0), on = 1;
    if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) || bind(fd, &address.any, size) ||
        listen(fd, SOMAXCONN))
        return fail(err, ERROR_BUSY, "cannot_listen", NULL, "cannot listen on %s: %m; see --listen",
                    settings->listen);
    return true;
}

static bool inherit_socket(struct listener *listener, int count, struct error *err) {
    listener->socket = SD_LISTEN_FDS_START;
    listener->inherited = true;
    return (count == 1 && sd_is_socket(listener->socket, AF_UNSPEC, SOCK_STREAM, 1) > 0) ||
           fail(err, ERROR_INVALID, "invalid_setting", NULL,
                "socket activation must pass one listening stream socket: one ListenStream=, and Accept=no");
}

static void describe(struct listener *listener, const union address *address) {
    char host[ADDRESS_TEXT_SIZE];
    address_host(&address->any, host);
    bool is_v6 = address->any.sa_family == AF_INET6;
    unsigned port = address->any.sa_family == AF_UNIX ? 0 : ntohs(address->v4.sin_port); /* as in v6 */
    snprintf(listener->address, sizeof listener->address, is_v6 ? "[%.64s]:%u" : "%.64s:%u", host, port);
    listener->is_local = is_local(address);
}

bool listener_open(struct listener *listener, const struct settings *settings, struct error *err) {
    *listener = (struct listener){.socket = -1};
    int passed = sd_listen_fds(true);
    if (!(passed > 0 ? inherit_socket(listener, passed, err) : bind_socket(listener, settings, err)))
        return false;
    union address address = {0};
    socklen_t size = sizeof address;
    if (getsockname(listener->socket, &address.any, &size) || fcntl(listener->socket, F_SETFL, O_NONBLOCK))
        return fail(err, ERROR_BUSY, "cannot_listen", NULL, "cannot use the listening socket: %m");
    describe(listener, &address);
    return is_permitted(&address, settings, err);
}
