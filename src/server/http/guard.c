#include "server/http/guard.h"

#include "server/http/owner.h"
#include "server/http/users.h"
#include "server/service/logger.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>

#define BLANKS " \t\r\n"
#define HOST_SEPARATORS ", \t"

static bool read_token(struct guard *guard, const char *path, struct error *err) {
    char text[2 * MAX_TOKEN_BYTES] = "";
    FILE *file = fopen(path, "re");
    size_t size = file ? fread(text, 1, sizeof text - 1, file) : 0;
    bool ok = (file && !ferror(file)) ||
              fail(err, ERROR_INVALID, "invalid_setting", NULL, "cannot read --token-file %s: %m", path);
    if (file)
        fclose(file);
    const char *start = text + strspn(text, BLANKS), *end = start;
    while (isgraph((unsigned char)*end))
        end++;
    if (ok && (end == start || end - start >= MAX_TOKEN_BYTES || end + strspn(end, BLANKS) != text + size))
        return fail(
            err, ERROR_INVALID, "invalid_setting", NULL,
            "--token-file %s must hold one token of 1 to %d printable ASCII characters, with no spaces", path,
            MAX_TOKEN_BYTES - 1);
    if (ok)
        memcpy(guard->token, start, end - start);
    return ok;
}

bool guard_init(struct guard *guard, const struct settings *settings, struct error *err) {
    *guard = (struct guard){.allowed_hosts = settings->allowed_hosts,
                            .allowed_group = settings->allowed_group,
                            .checks_users = !*settings->token_file && !settings->allow_unauthenticated};
    return !*settings->token_file || read_token(guard, settings->token_file, err);
}

bool guard_probe(struct guard *guard, int listener, struct logger *logger, struct error *err) {
    int obstacle = 0;
    if (guard->checks_users && !owner_probe(listener, &obstacle, err))
        return false;
    if (obstacle) {
        guard->checks_users = false;
        log_line(logger,
                 "warning: this system does not tell who owns a connection (sock_diag: %s), so every user "
                 "of this machine can use the daemon; --token-file keeps them out",
                 strerror(obstacle));
    }
    if (guard->checks_users && *guard->allowed_group && !group_exists(guard->allowed_group))
        log_line(logger, "warning: --allowed-group names %s, and there is no such group",
                 guard->allowed_group);
    return true;
}

/* The time taken depends on neither the token's bytes nor its length. */
static bool is_token(const struct guard *guard, const char *given) {
    char padded[MAX_TOKEN_BYTES] = {0};
    memcpy(padded, given, strnlen(given, sizeof padded));
    volatile unsigned char difference = 0;
    for (size_t i = 0; i < sizeof padded; i++)
        difference |= padded[i] ^ guard->token[i];
    return difference == 0;
}

static bool has_token(const struct guard *guard, struct exchange *exchange) {
    static const char scheme[] = "Bearer ";
    const char *given = exchange_header(exchange, "Authorization");
    bool is_bearer = given && strncasecmp(given, scheme, strlen(scheme)) == 0;
    if (is_bearer && is_token(guard, given + strlen(scheme) + strspn(given + strlen(scheme), " ")))
        return true;
    exchange_add_header(exchange, "WWW-Authenticate", "Bearer");
    return fail(&exchange->error, ERROR_UNAUTHORIZED, "unauthorized", NULL, "%s",
                is_bearer ? "the token is not the one in the daemon's --token-file"
                          : "send the token in the daemon's --token-file as \"Authorization: Bearer TOKEN\"");
}

/* Whether the list has the first `length` characters of `host`, with a port after them only if `any_port`. */
static bool is_listed(const char *list, const char *host, size_t length, bool any_port) {
    while (*(list += strspn(list, HOST_SEPARATORS))) {
        size_t size = strcspn(list, HOST_SEPARATORS);
        if (size >= length && strncasecmp(list, host, length) == 0 &&
            (size == length || (any_port && list[length] == ':')))
            return true;
        list += size;
    }
    return false;
}

/* DNS rebinding points a stranger's name at this address. It cannot be done with a number or "localhost". */
static bool is_own_host(const struct guard *guard, const char *host) {
    bool is_v6 = *host == '[';
    size_t length = strcspn(host += is_v6, is_v6 ? "]" : ":");
    char name[INET6_ADDRSTRLEN] = "";
    if (length < sizeof name)
        memcpy(name, host, length);
    struct in6_addr address;
    return inet_pton(is_v6 ? AF_INET6 : AF_INET, name, &address) == 1 || strcasecmp(name, "localhost") == 0 ||
           is_listed(guard->allowed_hosts, host, length, true);
}

static bool header_is(const struct exchange *exchange, const char *name, const char *value) {
    const char *given = exchange_header(exchange, name);
    return given && strcmp(given, value) == 0;
}

/* A proxy may have changed the scheme, and may have replaced the Host. */
static bool is_own_origin(const struct guard *guard, const char *origin, const char *host) {
    const char *authority = strstr(origin, "://");
    if (!authority)
        return false;
    authority += strlen("://");
    return (host && strcasecmp(authority, host) == 0) ||
           is_listed(guard->allowed_hosts, authority, strlen(authority), false);
}

/* Browsers name the Origin of every request that could change something. They add Sec-Fetch-Site to all
 * requests to loopback or HTTPS, images and scripts included. Following a link is harmless. */
static bool comes_from_here(const struct guard *guard, const struct exchange *exchange, const char *method,
                            const char *host) {
    const char *origin = exchange_header(exchange, "Origin");
    const char *site = exchange_header(exchange, "Sec-Fetch-Site");
    if (site && strcmp(site, "same-origin") == 0)
        return true;
    if (origin && !is_own_origin(guard, origin, host))
        return false;
    return !site || strcmp(site, "none") == 0 ||
           (strcmp(method, "GET") == 0 && header_is(exchange, "Sec-Fetch-Dest", "document"));
}

static bool has_allowed_user(const struct guard *guard, struct exchange *exchange) {
    uid_t user;
    if (owner_of_peer(exchange->socket, &user))
        return user_is_allowed(user, guard->allowed_group, &exchange->error);
    if (errno == EMFILE || errno == ENFILE || errno == ENOMEM || errno == ENOBUFS)
        return fail(&exchange->error, ERROR_BUSY, "out_of_memory", NULL,
                    "cannot ask the system who is calling: %m");
    return fail(&exchange->error, ERROR_FORBIDDEN, "forbidden_user", NULL,
                "with no token, the daemon answers only users of its own machine or container, and this "
                "connection belongs to none; to admit such callers, start it as: gprd --token-file FILE");
}

bool guard_admits(const struct guard *guard, struct exchange *exchange, const struct visit *visit) {
    if (*guard->token)
        return visit->is_public || has_token(guard, exchange);
    if (guard->checks_users && !visit->is_public && !*visit->user_is_allowed &&
        !(*visit->user_is_allowed = has_allowed_user(guard, exchange)))
        return false;
    const char *host = visit->host;
    if (host && !is_own_host(guard, host))
        return fail(
            &exchange->error, ERROR_FORBIDDEN, "forbidden_host", "Host",
            "a daemon with no token does not answer to the name %.200s; add it to --allowed-hosts, or "
            "set --token-file",
            host);
    return comes_from_here(guard, exchange, visit->method, host) ||
           fail(&exchange->error, ERROR_FORBIDDEN, "forbidden_origin", "Origin",
                "a daemon with no token does not serve pages from other origins; if this is its own page "
                "behind a proxy, add the proxy's name to --allowed-hosts");
}
