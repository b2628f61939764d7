/* Stored files hold these tags. */
#include "table/save.h"

/* A failure leaves no count without its labels. */
static void level_fields(struct codec *codec, struct levels *levels) {
    size_t count = levels->count;
    codec_size(codec, "count", &count, UINT32_MAX);
    codec_texts(codec, "labels", &levels->labels, count);
    codec_require(codec, levels->labels || count == 0);
    CODEC_SET(codec, levels->count, levels->labels ? count : 0);
}

static void tagged_levels(struct codec *codec, const char *tag, struct levels *levels) {
    codec_begin(codec, tag);
    level_fields(codec, levels);
    codec_end(codec);
}

static void category_fields(struct codec *codec, struct columns *columns) {
    size_t count = codec_begin_list(codec, "categories", columns->categories ? columns->d : 0, columns->d);
    codec_require(codec, count == 0 || count == columns->d);
    CODEC_SET(codec, columns->categories,
              codec_items(codec, columns->categories, count, sizeof *columns->categories));
    for (size_t j = 0; columns->categories && j < count; j++) {
        codec_begin_item(codec);
        level_fields(codec, &columns->categories[j]);
        codec_end(codec);
    }
    codec_end(codec);
}

static void place_fields(struct codec *codec, struct columns *columns) {
    codec_flag(codec, "geographic", &columns->geographic);
    codec_size(codec, "longitude", &columns->longitude, columns->d - 1);
    codec_size(codec, "latitude", &columns->latitude, columns->d - 1);
    codec_require(codec, !columns->geographic || columns->longitude != columns->latitude);
    codec_begin(codec, "places");
    for (enum table_part part = PART_NOISE + 1; part < PARTS; part++)
        codec_size(codec, part_kinds[part].field, &columns->places[part], columns->width);
    codec_end(codec);
}

static void ignored_fields(struct codec *codec, struct ignored_columns *ignored) {
    codec_begin(codec, "ignored");
    codec_size(codec, "count", &ignored->count, UINT16_MAX);
    codec_texts(codec, "names", &ignored->names, ignored->count);
    codec_texts(codec, "reasons", &ignored->reasons, ignored->count);
    codec_require(codec, ignored->count == 0 || (ignored->names && ignored->reasons));
    codec_end(codec);
}

void columns_fields(struct codec *codec, const char *tag, struct columns *columns) {
    codec_begin(codec, tag);
    codec_texts(codec, "inputs", &columns->inputs, columns->d);
    codec_texts(codec, "targets", &columns->targets, columns->p);
    codec_heap_text(codec, "noise", &columns->noise);
    codec_flags(codec, "dates", &columns->dates, columns->d);
    codec_heap_text(codec, "date_format", &columns->date_format);
    codec_heap_text(codec, "missing", &columns->missing);
    category_fields(codec, columns);
    tagged_levels(codec, "classes", &columns->classes);
    codec_require(codec, columns->classes.count == 0 || columns->classes.count == 2);
    codec_heap_text(codec, "group", &columns->group);
    codec_heap_text(codec, "exposure", &columns->exposure);
    tagged_levels(codec, "groups", &columns->groups);
    codec_flag(codec, "y_rows", &columns->y_rows);
    codec_size(codec, "width", &columns->width, UINT32_MAX);
    codec_sizes(codec, "positions", &columns->positions, columns->d + columns->p + 1, columns->width - 1);
    codec_require(codec, !columns->positions == !columns->width);
    codec_flags(codec, "times", &columns->times, columns->d);
    place_fields(codec, columns);
    ignored_fields(codec, &columns->ignored);
    codec_end(codec);
}
