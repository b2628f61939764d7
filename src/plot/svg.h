/* Writing SVG. Lengths are pixels from the top left. After a failed write, the rest do nothing. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

#define INK "#22272e"
#define FAINT_INK "#5c6570"

enum { CHARACTER_WIDTH = 7 }; /* a generous mean, for layout without the font */

struct svg {
    FILE *stream;
    char *bytes;
    size_t size;
    bool failed;
};

struct box {
    double left, top, width, height;
};

void svg_open(struct svg *svg, double width, double height);
/* Bytes for free(), or NULL when memory ran out. */
char *svg_close(struct svg *svg, size_t *size);

/* Markup. Users' text goes through svg_escape() or svg_text() instead. */
void svg_print(struct svg *svg, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* About how wide it is. */
double svg_text_width(const char *text);
/* Any bytes as character data, cut with an ellipsis to about `width`. */
void svg_escape(struct svg *svg, const char *text, double width);

enum text_style { TEXT_START, TEXT_MIDDLE, TEXT_END, TEXT_UPWARD, TEXT_SLANTED, TEXT_TITLE, TEXT_NOTE };

void svg_text(struct svg *svg, double x, double y, enum text_style style, const char *text, double width);
void svg_rectangle(struct svg *svg, struct box box, const char *fill);
