#include "table/body.h"

#include "base/util.h"
#include "table/text/words.h"

#include <stdlib.h>

/* Less than this is not worth the budget's lock. */
enum { SMALL = 4096 };

bool body_reserve(const struct request_body *body, size_t bytes, struct error *err) {
    return bytes < SMALL || !body || !body->reserve || body->reserve(body->context, bytes, err);
}

void *body_allocate(const struct request_body *body, size_t count, size_t size, struct error *err) {
    if (!body_reserve(body, count * size, err))
        return NULL;
    void *memory = on_huge_pages(malloc(max_size(count * size, 1)), count * size);
    if (!memory)
        (void)fail_memory(err);
    return memory;
}

enum body_format body_format(const struct request_body *body) {
    const char *type = body->content_type;
    if (is_media_type(type, "application/x-npy"))
        return BODY_NPY;
    return is_media_type(type, "text/csv") || is_media_type(type, "text/tab-separated-values") ||
                   is_media_type(type, "text/plain")
               ? BODY_TEXT
               : BODY_JSON;
}
