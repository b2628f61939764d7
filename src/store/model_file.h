/* Models to and from the bytes of a model file. Any thread. */
#pragma once

#include "model/model.h"
#include "store/file_layout.h"

/* A snapshot with no records after it, for free(). */
char *model_file_encode(const struct model *model, size_t *size, struct error *err);

/* Trusts nothing in `bytes`. The model is called `name` and persists. */
struct model *model_file_decode(const char *bytes, size_t size, const char *name, struct error *err);

/* The rest is for the store itself. */

/* What goes before and after all the model's rows in a snapshot. The fields' base is for free() when this
 * succeeds. */
bool model_file_surround(const struct model *model, uint32_t rows_checksum, struct file_header *header,
                         struct iovec *fields, struct error *err);

/* The record that makes `model` of a file whose model has its first rows. Its base is for free(). */
bool model_file_record(const struct model *model, const struct file_extent *file, struct iovec *record,
                       struct error *err);
