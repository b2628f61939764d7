#include "server/http/respond.h"

#include "server/format/inference/inference.h"

#include <microhttpd.h>
#include <poll.h>
#include <string.h>

enum { STATUS_CLIENT_LEFT = 499, LINGER_MILLISECONDS = 2000 };

static const unsigned statuses[] = {
    [ERROR_NONE] = MHD_HTTP_INTERNAL_SERVER_ERROR,
    [ERROR_INVALID] = MHD_HTTP_BAD_REQUEST,
    [ERROR_UNAUTHORIZED] = MHD_HTTP_UNAUTHORIZED,
    [ERROR_FORBIDDEN] = MHD_HTTP_FORBIDDEN,
    [ERROR_NOT_FOUND] = MHD_HTTP_NOT_FOUND,
    [ERROR_METHOD] = MHD_HTTP_METHOD_NOT_ALLOWED,
    [ERROR_CONFLICT] = MHD_HTTP_CONFLICT,
    [ERROR_TOO_LARGE] = 413,
    [ERROR_UNCOMPUTABLE] = 422,
    [ERROR_BUSY] = MHD_HTTP_SERVICE_UNAVAILABLE,
    [ERROR_NO_ROOM] = MHD_HTTP_INSUFFICIENT_STORAGE,
    [ERROR_CANCELLED] = STATUS_CLIENT_LEFT,
    [ERROR_DEVICE] = MHD_HTTP_SERVICE_UNAVAILABLE,
};

void respond_with_error(struct exchange *exchange) {
    json_t *body = exchange->is_inference ? describe_inference_error(&exchange->error)
                                          : json_pack("{s:o}", "error", describe_error(&exchange->error));
    if (!exchange_json(exchange, body))
        exchange_static(
            exchange,
            "{\"error\":{\"code\":\"out_of_memory\",\"message\":\"the daemon is out of memory\"}}\n",
            "application/json");
    exchange->status = statuses[exchange->error.kind];
    if (exchange->status == MHD_HTTP_SERVICE_UNAVAILABLE)
        exchange_add_header(exchange, "Retry-After", "1");
}

/* The last two keep a browser from taking an answer for a script or an image on another origin's page. */
static bool add_headers(const struct exchange *exchange, struct MHD_Response *response) {
    const char *type = exchange->answer.content_type;
    bool ok = !type || MHD_add_response_header(response, "Content-Type", type);
    for (size_t i = 0; ok && i < exchange->header_count; i++)
        ok = MHD_add_response_header(response, exchange->headers[i].name, exchange->headers[i].value);
    return ok && (!exchange->is_read ||
                  (MHD_add_response_header(response, "X-Content-Type-Options", "nosniff") &&
                   MHD_add_response_header(response, "Cross-Origin-Resource-Policy", "same-origin")));
}

bool respond(struct exchange *exchange) {
    struct MHD_Response *response = MHD_create_response_from_buffer(
        exchange->answer.size, exchange->answer.bytes, MHD_RESPMEM_PERSISTENT);
    if (!response)
        return false;
    bool ok = add_headers(exchange, response) &&
              MHD_queue_response(exchange->connection, exchange->status, response);
    MHD_destroy_response(response);
    return ok;
}

void respond_early(struct exchange *exchange, bool with_body) {
    char head[256 + MAX_ANSWER_HEADERS * (64 + MAX_HEADER_VALUE)];
    char *end =
        head + sprintf(head,
                       "HTTP/1.1 %u %.64s\r\nConnection: close\r\nContent-Type: application/json\r\n"
                       "Content-Length: %zu\r\n",
                       exchange->status, MHD_get_reason_phrase_for(exchange->status), exchange->answer.size);
    for (size_t i = 0; i < exchange->header_count; i++)
        end += sprintf(end, "%.60s: %s\r\n", exchange->headers[i].name, exchange->headers[i].value);
    end = stpcpy(end, "\r\n");
    struct iovec parts[] = {{head, end - head}, {exchange->answer.bytes, exchange->answer.size}};
    struct msghdr message = {.msg_iov = parts, .msg_iovlen = 1 + with_body};
    sendmsg(exchange->socket, &message, MSG_NOSIGNAL | MSG_DONTWAIT); /* It fits any socket's buffer. */
}

void discard_input(int socket) {
    char scrap[1 << 16];
    struct pollfd input = {.fd = socket, .events = POLLIN};
    shutdown(socket, SHUT_WR);
    while (poll(&input, 1, LINGER_MILLISECONDS) > 0 && recv(socket, scrap, sizeof scrap, MSG_DONTWAIT) > 0)
        continue;
}
