#include "server/schedule/budget.h"

enum { KEPT_SHARE = 16 }; /* a sixteenth of the budget is for claims of at most a sixteenth of that */

static bool fits(const struct claim *claim, size_t used, size_t bytes, struct error *err) {
    size_t limit = claim->budget->limit, kept = limit / KEPT_SHARE;
    if (bytes > limit - kept || claim->bytes + bytes > limit - kept)
        return fail(
            err, ERROR_TOO_LARGE, "request_memory_exceeded", NULL,
            "this request needs at least %.0f bytes of memory, and one request may have %zu; split it, "
            "or raise --request-memory",
            (double)claim->bytes + (double)bytes, limit - kept);
    bool is_small = claim->bytes + bytes <= kept / KEPT_SHARE;
    if (used + bytes > (is_small ? limit : limit - kept))
        return fail(err, ERROR_BUSY, "request_memory_busy", NULL,
                    "other requests hold %zu of the %zu bytes of --request-memory; try again shortly",
                    used - claim->bytes, limit);
    return true;
}

bool claim_could_grow(const struct claim *claim, size_t bytes, struct error *err) {
    return fits(claim, atomic_load(&claim->budget->used), bytes, err);
}

bool claim_grow(struct claim *claim, size_t bytes, struct error *err) {
    size_t used = atomic_load(&claim->budget->used);
    do {
        if (!fits(claim, used, bytes, err))
            return false;
    } while (!atomic_compare_exchange_weak(&claim->budget->used, &used, used + bytes));
    claim->bytes += bytes;
    return true;
}

void claim_shrink(struct claim *claim, size_t bytes) {
    if (bytes >= claim->bytes)
        return;
    atomic_fetch_sub(&claim->budget->used, claim->bytes - bytes);
    claim->bytes = bytes;
}
