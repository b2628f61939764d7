#include "server/http/inflate.h"

#include "base/util.h"

#include <stdlib.h>
#include <strings.h>

#define ZLIB_CONST
#include <zlib.h>

enum { PIECE_BYTES = 64 << 10, GZIP_WRAPPER = 16 /* added to zlib's window bits */ };

/* Tables inflate far less than this, and a body made to fill memory about five times more. This stops such
 * a body long before --max-body would. */
enum { MAX_RATIO = 200, ANY_RATIO_BYTES = 32 << 20 };

static const struct encoding {
    const char *name;
    int window_bits;
} encodings[] = {
    {.name = "gzip", .window_bits = MAX_WBITS + GZIP_WRAPPER},
    {.name = "x-gzip", .window_bits = MAX_WBITS + GZIP_WRAPPER},
    {.name = "deflate", .window_bits = MAX_WBITS},
};

struct inflater {
    const struct encoding *encoding;
    z_stream stream;
    bool ended;
    size_t read, written; /* over all its streams */
    unsigned char piece[PIECE_BYTES];
};

static const struct encoding *find_encoding(const char *name) {
    for (size_t i = 0; i < COUNT_OF(encodings); i++)
        if (strcasecmp(name, encodings[i].name) == 0)
            return &encodings[i];
    return NULL;
}

bool inflater_open(const char *encoding, struct inflater **out, struct error *err) {
    *out = NULL;
    if (!encoding || strcasecmp(encoding, "identity") == 0)
        return true;
    const struct encoding *known = find_encoding(encoding);
    if (!known)
        return fail(err, ERROR_INVALID, "unsupported_encoding", "Content-Encoding",
                    "the body is compressed as %.40s; send it as gzip or deflate, or as it is", encoding);
    struct inflater *inflater = calloc(1, sizeof *inflater);
    if (!inflater || inflateInit2(&inflater->stream, known->window_bits) != Z_OK) {
        free(inflater);
        return fail_memory(err);
    }
    inflater->encoding = known;
    *out = inflater;
    return true;
}

void inflater_close(struct inflater *inflater) {
    if (inflater)
        inflateEnd(&inflater->stream);
    free(inflater);
}

static bool refuse(const struct inflater *inflater, const char *reason, struct error *err) {
    return fail(err, ERROR_INVALID, "invalid_compression", "Content-Encoding",
                "Content-Encoding says %s, but the body does not inflate: %s", inflater->encoding->name,
                reason);
}

static bool ratio_is_allowed(const struct inflater *inflater, struct error *err) {
    return inflater->written <= max_size(ANY_RATIO_BYTES, MAX_RATIO * inflater->read) ||
           fail(err, ERROR_TOO_LARGE, "body_too_large", "Content-Encoding",
                "past %d MiB, a body may inflate to at most %d times its size; send this one uncompressed",
                ANY_RATIO_BYTES >> 20, MAX_RATIO);
}

bool inflater_add(struct inflater *inflater, const char *bytes, size_t size, inflate_sink *sink,
                  void *context, struct error *err) {
    z_stream *stream = &inflater->stream;
    stream->next_in = (const unsigned char *)bytes;
    stream->avail_in = (unsigned)size; /* at most a connection's buffer */
    inflater->read += size;
    do {
        if (inflater->ended) /* Files that were compressed in parts, or joined, hold several streams. */
            inflateReset(stream);
        stream->next_out = inflater->piece;
        stream->avail_out = PIECE_BYTES;
        int status = inflate(stream, Z_NO_FLUSH);
        if (status == Z_MEM_ERROR)
            return fail_memory(err);
        if (status != Z_OK && status != Z_STREAM_END && status != Z_BUF_ERROR)
            return refuse(inflater, stream->msg ? stream->msg : zError(status), err);
        inflater->ended = status == Z_STREAM_END;
        size_t count = PIECE_BYTES - stream->avail_out;
        inflater->written += count;
        if (!ratio_is_allowed(inflater, err) ||
            (count && !sink(context, (const char *)inflater->piece, count)))
            return false;
    } while (stream->avail_in || (!stream->avail_out && !inflater->ended));
    return true;
}

bool inflater_finish(const struct inflater *inflater, struct error *err) {
    return inflater->ended || refuse(inflater, "it is cut short", err);
}
