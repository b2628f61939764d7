/* Tagged sections: what an older reader makes of a newer writer's bytes, and the reverse. */
#include "base/codec.h"
#include "support/suite.h"

#include <stdlib.h>
#include <string.h>

struct leaf {
    double scale;
    size_t shape;
    double added;
};

/* What differs between versions of a program. */
struct layout {
    const char *const *shapes;
    size_t shape_count;
    const char *added_tag; /* or NULL */
};

static const char *const two_shapes[] = {"flat", "round"}, *const three_shapes[] = {"odd", "round", "flat"};
static const struct layout old = {two_shapes, 2, NULL};
static struct error err;

static void leaf_fields(struct codec *codec, struct leaf *leaf, struct layout layout) {
    codec_begin(codec, "leaf");
    if (layout.added_tag)
        codec_double(codec, layout.added_tag, &leaf->added);
    codec_double(codec, "scale", &leaf->scale);
    CODEC_ENUM(codec, "shape", leaf->shape, layout.shapes, layout.shape_count);
    codec_end(codec);
}

static bool pass(struct leaf from, struct layout writer, struct leaf *to, struct layout reader) {
    struct codec out = {0};
    leaf_fields(&out, &from, writer);
    ck_assert(codec_finish(&out, &err));
    struct codec in = codec_reader(out.out, out.size);
    *to = (struct leaf){0};
    leaf_fields(&in, to, reader);
    bool ok = codec_finish(&in, &err);
    free(out.out);
    return ok;
}

static void expect_newer(const char *name) {
    ck_assert_str_eq(err.code, "unsupported_version");
    ck_assert(strstr(err.message, "newer gprd") && strstr(err.message, name));
}

START_TEST(a_new_field_stops_an_old_reader_only_when_it_matters) {
    struct layout needed = {two_shapes, 2, "tilt"}, remark = {two_shapes, 2, "?tilt"};
    struct leaf read;
    ck_assert(pass((struct leaf){.scale = 2}, old, &read, needed) && read.scale == 2 && read.added == 0);
    ck_assert(pass((struct leaf){.scale = 3}, needed, &read, old) && read.scale == 3);
    ck_assert(pass((struct leaf){.scale = 4, .added = 1}, remark, &read, old) && read.scale == 4);
    ck_assert(pass((struct leaf){.added = 5}, needed, &read, needed) && read.added == 5);
    ck_assert(!pass((struct leaf){.added = 1}, needed, &read, old));
    expect_newer("tilt");
}

START_TEST(an_enum_may_be_reordered) {
    struct layout reordered = {three_shapes, 3, NULL};
    struct leaf read;
    ck_assert(pass((struct leaf){.shape = 0}, old, &read, reordered) && read.shape == 2);
    ck_assert(pass((struct leaf){.shape = 2}, reordered, &read, old) && read.shape == 0);
    ck_assert(!pass((struct leaf){.shape = 0}, reordered, &read, old));
    expect_newer("odd");
}

START_TEST(a_list_keeps_its_empty_items) {
    double *values = (double[]){0, 7, 0}, *read = NULL;
    size_t count = 3, read_count = 0;
    struct codec out = {0}, in;
    for (int reading = 0; reading < 2; reading++) {
        struct codec *codec = reading ? &in : &out;
        double **items = reading ? &read : &values;
        size_t *length = reading ? &read_count : &count;
        CODEC_BEGIN_ARRAY(codec, "list", *items, *length, 3);
        for (size_t i = 0; i < *length; i++) {
            codec_begin_item(codec);
            codec_double(codec, "value", &(*items)[i]);
            codec_end(codec);
        }
        codec_end(codec);
        ck_assert(codec_finish(codec, &err));
        in = codec_reader(out.out, out.size);
    }
    ck_assert_uint_eq(read_count, 3);
    ck_assert_mem_eq(read, values, 3 * sizeof *values);
    free(read);
    free(out.out);
}

void add_tests(TCase *tests) {
    tcase_add_test(tests, a_new_field_stops_an_old_reader_only_when_it_matters);
    tcase_add_test(tests, an_enum_may_be_reordered);
    tcase_add_test(tests, a_list_keeps_its_empty_items);
}
