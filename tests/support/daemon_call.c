/* The HTTP half of daemon.h. */
#include "support/daemon.h"

#include <check.h>
#include <curl/curl.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

static pthread_key_t handle_key;

static void start_curl(void) {
    curl_global_init(CURL_GLOBAL_DEFAULT);
    pthread_key_create(&handle_key, curl_easy_cleanup);
}

/* Check's assertions share one channel among threads, so this path asserts only on failure. */
static void *require(void *pointer) {
    if (!pointer)
        ck_abort_msg("out of memory");
    return pointer;
}

static CURL *thread_handle(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_curl);
    CURL *curl = pthread_getspecific(handle_key);
    if (!curl)
        pthread_setspecific(handle_key, curl = require(curl_easy_init()));
    curl_easy_reset(curl);
    return curl;
}

static void set_request(CURL *curl, int port, const struct call *call) {
    char *url = NULL;
    require(asprintf(&url, "http://127.0.0.1:%d%s", port, call->path) < 0 ? NULL : url);
    curl_easy_setopt(curl, CURLOPT_URL, url);
    free(url);
    curl_easy_setopt(curl, CURLOPT_PROXY, "");
    curl_easy_setopt(curl, CURLOPT_PATH_AS_IS, 1L);
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS, (long)(1e3 * (call->timeout > 0 ? call->timeout : 300)));
    curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, call->method);
    curl_easy_setopt(curl, CURLOPT_NOBODY, (long)(call->method && strcmp(call->method, "HEAD") == 0));
    if (call->body) {
        size_t size = call->size ? call->size : strlen(call->body);
        curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)size);
        curl_easy_setopt(curl, CURLOPT_POSTFIELDS, call->body);
    }
}

struct reply daemon_call(const struct daemon *daemon, struct call call) {
    struct reply reply = {0};
    size_t headers_size;
    FILE *body = require(open_memstream(&reply.body, &reply.size));
    FILE *headers = require(open_memstream(&reply.headers, &headers_size));
    struct curl_slist *sent = NULL;
    for (const char *const *header = call.headers; header && *header; header++)
        sent = require(curl_slist_append(sent, *header));

    CURL *curl = thread_handle();
    set_request(curl, daemon->port, &call);
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, sent);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, body);
    curl_easy_setopt(curl, CURLOPT_HEADERDATA, headers);
    if (curl_easy_perform(curl) == CURLE_OK)
        curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &reply.status);
    curl_slist_free_all(sent);
    fclose(body);
    fclose(headers);
    reply.json = json_loadb(reply.body, reply.size, 0, NULL);
    return reply;
}

struct reply daemon_get(const struct daemon *daemon, const char *path) {
    return daemon_call(daemon, (struct call){.path = path});
}

struct reply daemon_delete(const struct daemon *daemon, const char *path) {
    return daemon_call(daemon, (struct call){.method = "DELETE", .path = path});
}

static struct reply post_and_free(const struct daemon *daemon, const char *path, char *body) {
    struct reply reply = daemon_call(daemon, (struct call){.path = path, .body = require(body)});
    free(body);
    return reply;
}

struct reply daemon_post(const struct daemon *daemon, const char *path, const char *format, ...) {
    char *body = NULL;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&body, format, arguments);
    va_end(arguments);
    for (int i = 0; i < length; i++)
        if (body[i] == '\'')
            body[i] = '"';
    return post_and_free(daemon, path, length < 0 ? NULL : body);
}

struct reply daemon_post_json(const struct daemon *daemon, const char *path, json_t *body) {
    char *text = json_dumps(body, JSON_COMPACT);
    json_decref(body);
    return post_and_free(daemon, path, text);
}

void reply_clear(struct reply *reply) {
    free(reply->body);
    free(reply->headers);
    json_decref(reply->json);
    *reply = (struct reply){0};
}

json_t *reply_at(const struct reply *reply, const char *path) {
    json_t *value = reply->json;
    while (value && *path) {
        size_t length = strcspn(path, ".");
        value = json_is_array(value) ? json_array_get(value, strtoul(path, NULL, 10))
                                     : json_object_getn(value, path, length);
        path += length + (path[length] == '.');
    }
    return value;
}

double reply_number(const struct reply *reply, const char *path) {
    json_t *value = reply_at(reply, path);
    if (!json_is_number(value))
        ck_abort_msg("no number at %s in the %ld answer %.1000s", path, reply->status, reply->body);
    return json_number_value(value);
}

const char *reply_text(const struct reply *reply, const char *path) {
    const char *text = json_string_value(reply_at(reply, path));
    if (!text)
        ck_abort_msg("no text at %s in the %ld answer %.1000s", path, reply->status, reply->body);
    return text;
}

bool reply_has_header(const struct reply *reply, const char *text) {
    for (const char *line = reply->headers; (line = strchr(line, '\n'));)
        if (strncasecmp(++line, text, strlen(text)) == 0)
            return true;
    return false;
}

static bool error_mentions(const struct reply *reply, const char *text) {
    for (const char *const *part = LIST("error.code", "error.field", "error.message"); *part; part++) {
        const char *value = json_string_value(reply_at(reply, *part));
        if (value && strstr(value, text))
            return true;
    }
    return false;
}

void reply_expect(struct reply reply, long status, const char *text, const char *file, int line) {
    if (reply.status != status || (text && !error_mentions(&reply, text)))
        ck_abort_msg("%s:%d: expected %ld %s, got %ld %.1000s", file, line, status, text ? text : "",
                     reply.status, reply.body);
    reply_clear(&reply);
}

json_t *json_numbers(const double *values, size_t rows, size_t width) {
    json_t *array = require(json_array());
    for (size_t i = 0; i < rows; i++)
        json_array_append_new(
            array, require(width ? json_numbers(values + i * width, width, 0) : json_real(values[i])));
    return array;
}
