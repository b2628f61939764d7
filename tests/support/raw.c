#include "support/raw.h"

#include <arpa/inet.h>
#include <check.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { PATIENCE_SECONDS = 300 };

int raw_open(const struct daemon *daemon) {
    struct sockaddr_in address = {
        .sin_family = AF_INET, .sin_port = htons(daemon->port), .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd < 0 || connect(fd, (struct sockaddr *)&address, sizeof address))
        ck_abort_msg("cannot connect to the daemon");
    return fd;
}

bool raw_send(int socket, const char *text) {
    return send(socket, text, strlen(text), MSG_NOSIGNAL) == (ssize_t)strlen(text);
}

int raw_post_head(const struct daemon *daemon, const char *path, size_t length) {
    char head[512];
    snprintf(head, sizeof head,
             "POST %s HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\nContent-Length: %zu\r\n\r\n", path,
             length);
    int fd = raw_open(daemon);
    raw_send(fd, head);
    return fd;
}

int raw_post(const struct daemon *daemon, const char *path, const char *body) {
    int fd = raw_post_head(daemon, path, strlen(body));
    raw_send(fd, body);
    return fd;
}

bool raw_is_readable(int socket, double seconds) {
    return poll(&(struct pollfd){.fd = socket, .events = POLLIN}, 1, (int)(1e3 * seconds)) > 0;
}

struct reply raw_finish(int socket) {
    struct reply reply = {0};
    size_t size;
    FILE *all = open_memstream(&reply.headers, &size);
    char piece[4096];
    for (ssize_t count = 1; all && count > 0;) {
        if (!raw_is_readable(socket, PATIENCE_SECONDS))
            ck_abort_msg("the daemon neither answered nor hung up");
        if ((count = recv(socket, piece, sizeof piece, 0)) > 0)
            fwrite(piece, 1, count, all);
    }
    close(socket);
    if (!all || fclose(all))
        abort();
    char *gap = strstr(reply.headers, "\r\n\r\n");
    if (!(reply.body = strdup(gap ? gap + strlen("\r\n\r\n") : "")))
        abort();
    if (gap) {
        *gap = '\0';
        reply.status = strtol(reply.headers + strlen("HTTP/1.1"), NULL, 10);
    }
    reply.size = strlen(reply.body);
    reply.json = json_loads(reply.body, 0, NULL);
    return reply;
}
