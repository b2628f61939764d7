#include "server/http/target.h"

#include <stdbool.h>
#include <string.h>

static size_t scheme_length(const char *text) {
    size_t length = strncasecmp(text, "https", strlen("https")) == 0 ? strlen("https") : strlen("http");
    bool is_url =
        strncasecmp(text, "http", strlen("http")) == 0 && strncmp(text + length, "://", strlen("://")) == 0;
    return is_url ? length + strlen("://") : 0;
}

void target_split(const char *text, struct target *out) {
    const char *authority = text + scheme_length(text);
    size_t length = authority == text ? 0 : strcspn(authority, "/");
    if (length >= AUTHORITY_SIZE || memchr(authority, '@', length))
        length = 0;
    *(char *)mempcpy(out->authority, authority, length) = '\0';
    out->path = !length ? text : authority[length] ? authority + length : "/";
}
