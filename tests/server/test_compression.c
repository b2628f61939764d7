/* Compressed request bodies. */
#include "base/util.h"
#include "support/raw.h"
#include "support/suite.h"
#include "support/workload.h"

#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

#define ZLIB_CONST
#include <zlib.h>

enum { DEFLATE = MAX_WBITS, GZIP = MAX_WBITS + 16 };

struct packed {
    unsigned char bytes[1 << 20];
    size_t size;
};

/* Adds one stream. */
static void pack(struct packed *packed, int wrapper, const char *text, size_t size) {
    z_stream stream = {.next_in = (const unsigned char *)text,
                       .avail_in = size,
                       .next_out = packed->bytes + packed->size,
                       .avail_out = sizeof packed->bytes - packed->size};
    ck_assert_int_eq(deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, wrapper, 8, Z_DEFAULT_STRATEGY),
                     Z_OK);
    ck_assert_int_eq(deflate(&stream, Z_FINISH), Z_STREAM_END);
    packed->size += stream.total_out;
    deflateEnd(&stream);
}

static struct reply post(const struct daemon *daemon, const struct packed *packed,
                         const char *const *headers) {
    return daemon_call(
        daemon,
        (struct call){.path = "/predict", .body = packed->bytes, .size = packed->size, .headers = headers});
}

static const struct {
    int wrapper;
    size_t first_part; /* bytes in a stream of their own */
    const char *headers[3];
} ways[] = {
    {GZIP, 0, {"Content-Encoding: gzip"}},
    {GZIP, 0, {"Content-Encoding: X-GZIP", "Transfer-Encoding: chunked"}},
    {GZIP, 7, {"Content-Encoding: gzip"}},
    {GZIP, 64 << 10, {"Content-Encoding: gzip"}},
    {DEFLATE, 0, {"Content-Encoding: deflate"}},
};

START_TEST(a_compressed_body_gets_the_same_answer) {
    struct daemon *daemon = daemon_shared();
    wave_fit(daemon, "wave", 30);
    char *text = wave_query("wave", 60000);
    struct packed packed = {0};
    size_t first = ways[_i].first_part;
    if (first)
        pack(&packed, GZIP, text, first);
    pack(&packed, ways[_i].wrapper, text + first, strlen(text) - first);
    struct reply reply = post(daemon, &packed, ways[_i].headers), plain = wave_post(daemon, "/predict", text);
    ck_assert(reply.size == plain.size && memcmp(reply.body, plain.body, plain.size) == 0);
    expect_status(reply, 200);
    expect_status(plain, 200);
}
END_TEST

START_TEST(a_damaged_stream_is_refused) {
    struct daemon *daemon = daemon_shared();
    const char *text = "{\"model\":\"wave\",\"x\":[0.5]}", *const *gzip = LIST("Content-Encoding: gzip");
    wave_fit(daemon, "wave", 30);
    struct packed packed = {0};
    pack(&packed, GZIP, text, strlen(text));
    size_t whole = packed.size;
    expect_status(post(daemon, &packed, gzip), 200);
    expect_error(post(daemon, &packed, LIST("Content-Encoding: br")), 400, "unsupported_encoding");
    for (packed.size = 1; packed.size < whole; packed.size++)
        expect_error(post(daemon, &packed, gzip), 400, "cut short");
    packed.size = whole + 4;
    expect_error(post(daemon, &packed, gzip), 400, "invalid_compression");
    packed.size = whole;
    packed.bytes[whole - 5] ^= 1; /* in the checksum */
    expect_error(post(daemon, &packed, gzip), 400, "invalid_compression");
    expect_error(daemon_call(daemon, (struct call){.path = "/predict", .body = text, .headers = gzip}), 400,
                 "says gzip");
    metric_await(daemon, "gprd_request_memory_bytes", 0);
}
END_TEST

START_TEST(limits_apply_as_a_body_inflates) {
    const char *limit = _i ? "--request-memory" : "--max-body";
    struct daemon *daemon = daemon_start(LIST(limit, "256K"));
    wave_fit(daemon, "wave", 30);
    char *text = wave_padded_query("wave", 4 << 20);
    struct packed packed = {0};
    pack(&packed, GZIP, text, strlen(text));
    free(text);

    /* The refusal comes though the rest of the body never does. */
    int socket = raw_open(daemon);
    raw_send(socket, "POST /predict HTTP/1.1\r\nHost: localhost\r\nContent-Encoding: gzip\r\nContent-Length: "
                     "100000\r\n\r\n");
    ck_assert_int_eq(send(socket, packed.bytes, packed.size / 2, MSG_NOSIGNAL), packed.size / 2);
    expect_error(raw_finish(socket), 413, limit);
    metric_await(daemon, "gprd_request_memory_bytes", 0);

    for (packed.size = 0, pack(&packed, GZIP, "", 0); packed.size < 300 << 10; packed.size *= 2)
        memcpy(packed.bytes + packed.size, packed.bytes, packed.size);
    if (!_i) /* Streams that inflate to nothing cannot go on for ever. */
        expect_error(post(daemon, &packed, LIST("Content-Encoding: gzip", "Transfer-Encoding: chunked")), 413,
                     limit);
    wave_check(daemon, "wave");
    daemon_free(daemon);
}
END_TEST

START_TEST(a_body_made_to_fill_memory_is_refused_at_default_limits) {
    char *blanks = wave_padded_query("wave", 4 << 20);
    struct packed packed = {0};
    for (pack(&packed, GZIP, blanks, strlen(blanks)); packed.size < sizeof packed.bytes / 2; packed.size *= 2)
        memcpy(packed.bytes + packed.size, packed.bytes, packed.size);
    free(blanks);
    expect_error(post(daemon_shared(), &packed, LIST("Content-Encoding: gzip")), 413,
                 "send this one uncompressed");
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, a_compressed_body_gets_the_same_answer, 0, COUNT_OF(ways));
    tcase_add_test(tests, a_damaged_stream_is_refused);
    tcase_add_test(tests, a_body_made_to_fill_memory_is_refused_at_default_limits);
    tcase_add_loop_test(tests, limits_apply_as_a_body_inflates, 0, 2);
}
