/* Where the parts of a model file lie, and whether they are intact. A file is a snapshot (a header, rows and
 * fields), and then a record for each append (a frame, the new rows, all the fields, and the frame again).
 * docs/storage.md lays out the bytes. Any thread. */
#pragma once

#include "store/row_arrays.h"

enum { MODEL_FILE_VERSION = 2 };

/* The high bit, the line ends and ^Z show a file that was copied as text. */
#define FILE_MAGIC "\x89GPR\r\n\x1a\n"
#define RECORD_MAGIC "\x89ROW"

struct file_header {
    char magic[8];
    uint32_t version;
    uint32_t checksum; /* CRC-32 of the snapshot's bytes after it */
    uint64_t size;     /* of the snapshot */
    uint64_t n, d, p;
    uint32_t method;
    uint32_t optional_arrays;
};

struct record_frame {
    char magic[4];
    uint32_t method;
    uint64_t start, size;   /* of the record, with both frames */
    uint64_t n;             /* the model's rows, with this record's */
    uint32_t body_checksum; /* of what lies between the frames */
    uint32_t checksum;      /* of the above, continued from the snapshot's, so that it fits no other file */
};

#define fail_file(err, ...) fail(err, ERROR_INVALID, "invalid_model_file", NULL, __VA_ARGS__)

/* The number that a file has for a method, and the reverse. */
uint32_t method_number(const char *name);
const char *method_name(uint32_t number);

struct row_shape header_shape(const struct file_header *header);
/* Checks all that a header says about a file of `size` bytes, but the checksum. */
bool header_check(const struct file_header *header, size_t size, struct error *err);

/* The checksums that belong in a snapshot of at least a header's size, and in a frame. */
uint32_t snapshot_checksum(const char *bytes, size_t size);
uint32_t frame_checksum(const struct record_frame *frame, const struct file_header *header);

/* Whether `frame`, read from the end of a file of `size` bytes, closes a record. */
bool frame_ends_file(const struct record_frame *frame, const struct file_header *header, size_t size);

/* A file as of its last whole record. */
struct file_extent {
    struct file_header header;
    size_t size, n;
    uint32_t method;
};

/* Checks every byte. A last record that was cut off, by a crash or by a copy, is left out. */
bool file_measure(const char *bytes, size_t size, struct file_extent *extent, struct error *err);
