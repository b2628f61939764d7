/* The target of a request: a path, or a whole URL such as http://localhost/health (RFC 9112, 3.2.2). */
#pragma once

enum { AUTHORITY_SIZE = 264 }; /* the longest DNS name, and a port */

struct target {
    const char *path;
    char
        authority[AUTHORITY_SIZE]; /* a URL's HOST:PORT, which takes the place of the Host header; or empty */
};

/* `text` has no query string. A URL with no host, or with a user's name, is left as a path that matches none.
 */
void target_split(const char *text, struct target *out);
