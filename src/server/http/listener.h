/* The listening socket: systemd's if it passed one, or else one for --listen. Main thread. */
#pragma once

#include "server/service/settings.h"

#include <sys/socket.h>

enum { ADDRESS_TEXT_SIZE = 80 };

struct listener {
    int socket;
    bool inherited;
    bool is_local;                   /* only this machine can reach it */
    char address[ADDRESS_TEXT_SIZE]; /* HOST:PORT */
};

/* Both refuse an address beyond loopback unless the settings have a token or the opt-out. */
bool listener_check(const struct settings *settings, struct error *err);
bool listener_open(struct listener *listener, const struct settings *settings, struct error *err);

/* The numeric host of an address, or "local" for a Unix socket. Any thread. */
void address_host(const struct sockaddr *address, char text[ADDRESS_TEXT_SIZE]);
