/* The versioned, checksummed bytes of a stored model, as docs/storage.md lays them out. Any thread. */
#pragma once

#include "model/model.h"

#include <sys/uio.h>

enum { MODEL_FILE_VERSION = 2 };

/* Bytes for free(). */
char *model_file_encode(const struct model *model, size_t *size, struct error *err);

/* Trusts nothing in `bytes`. The model is called `name` and persists. */
struct model *model_file_decode(const char *bytes, size_t size, const char *name, struct error *err);

/* The rest is for the store itself. */

struct model_file_header {
    char magic[8];
    uint32_t version;
    uint32_t checksum; /* CRC-32 of every byte after it */
    uint64_t size;     /* of the file */
    uint64_t n, d, p;
    uint32_t method;
    uint32_t has_noise; /* for each row */
};

/* Checks all that a header says about a file of `size` bytes, but the checksum. */
bool model_file_check_header(const struct model_file_header *header, size_t size, struct error *err);

/* The checksum that belongs in a file of at least a header's size. */
uint32_t model_file_checksum(const char *bytes, size_t size);

enum { ROW_PARTS = 3 };

/* What follows the header: x, y and the noise. It points into the data, and is known before the fit. */
struct model_file_rows {
    struct iovec parts[ROW_PARTS];
    size_t size;
    uint32_t checksum;
};

struct model_file_rows model_file_rows(const struct gp_data *data);

/* The header, and the fields that follow the rows, whose base is for free() when this succeeds. */
bool model_file_frame(const struct model *model, const struct model_file_rows *rows,
                      struct model_file_header *header, struct iovec *fields, struct error *err);
