#include "plot/svg.h"

#include "table/json/tree.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

void svg_print(struct svg *svg, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    svg->failed = svg->failed || vfprintf(svg->stream, format, arguments) < 0;
    va_end(arguments);
}

void svg_open(struct svg *svg, double width, double height) {
    *svg = (struct svg){0};
    svg->stream = open_memstream(&svg->bytes, &svg->size);
    svg->failed = !svg->stream;
    svg_print(svg,
              "<svg xmlns=\"http://www.w3.org/2000/svg\" role=\"img\" width=\"%.0f\" height=\"%.0f\" "
              "viewBox=\"0 0 %.0f %.0f\" font-family=\"Helvetica,Arial,sans-serif\" font-size=\"12\" "
              "fill=\"" INK "\">\n",
              width, height, width, height);
    svg_rectangle(svg, (struct box){0, 0, width, height}, "#fff");
}

char *svg_close(struct svg *svg, size_t *size) {
    svg_print(svg, "</svg>\n");
    if ((svg->stream && fclose(svg->stream) != 0) || svg->failed) {
        free(svg->bytes);
        return NULL;
    }
    *size = svg->size;
    return svg->bytes;
}

/* XML has no way to write control characters, U+FFFE or U+FFFF. */
static void put_character(struct svg *svg, const char *at, int length) {
    if ((unsigned char)*at < ' ' || strncmp(at, "\xef\xbf\xbe", 3) == 0 ||
        strncmp(at, "\xef\xbf\xbf", 3) == 0)
        svg_print(svg, " ");
    else if (strchr("<>&\"'", *at))
        svg_print(svg, "&#%d;", *at);
    else
        svg_print(svg, "%.*s", length, at);
}

static int character_length(const char *at) {
    int length = 1;
    while ((at[length] & 0xc0) == 0x80)
        length++;
    return length;
}

/* Most characters of three bytes or more are East Asian, and twice as wide. */
static double character_width(const char *at) {
    return (character_length(at) < 3 ? 1 : 2) * (CHARACTER_WIDTH - 1);
}

double svg_text_width(const char *text) {
    double width = 0;
    for (const char *at = text; *at; at += character_length(at))
        width += character_width(at);
    return width;
}

/* The cut is made inside, since labels that start alike tend to differ at the end. */
void svg_escape(struct svg *svg, const char *text, double width) {
    static const double HEAD_SHARE = 0.6;
    json_t *valid = json_text(text);
    svg->failed |= !valid;
    const char *at = valid ? json_string_value(valid) : "";
    double whole = svg_text_width(at), room = width - 2 * CHARACTER_WIDTH, start = 0;
    for (bool is_cut = false; *at; at += character_length(at)) {
        double end = start + character_width(at);
        if (whole <= width || end <= HEAD_SHARE * room + CHARACTER_WIDTH ||
            whole - start <= (1 - HEAD_SHARE) * room) {
            put_character(svg, at, character_length(at));
        } else if (!is_cut) {
            svg_print(svg, "…");
            is_cut = true;
        }
        start = end;
    }
    json_decref(valid);
}

void svg_text(struct svg *svg, double x, double y, enum text_style style, const char *text, double width) {
    static const char *const attributes[] = {
        [TEXT_START] = "",
        [TEXT_MIDDLE] = " text-anchor=\"middle\"",
        [TEXT_END] = " text-anchor=\"end\"",
        [TEXT_UPWARD] = " text-anchor=\"middle\"",
        [TEXT_SLANTED] = " text-anchor=\"end\" font-size=\"11\"",
        [TEXT_TITLE] = " font-size=\"16\" font-weight=\"bold\"",
        [TEXT_NOTE] = (" fill=\"" FAINT_INK "\""),
    };
    svg_print(svg, "<text x=\"%.1f\" y=\"%.1f\"%s", x, y, attributes[style]);
    if (style == TEXT_UPWARD || style == TEXT_SLANTED)
        svg_print(svg, " transform=\"rotate(%d %.1f %.1f)\"", style == TEXT_UPWARD ? -90 : -55, x, y);
    svg_print(svg, ">");
    svg_escape(svg, text, style == TEXT_TITLE ? width * 2 / 3 : width);
    svg_print(svg, "</text>\n");
}

void svg_rectangle(struct svg *svg, struct box box, const char *fill) {
    svg_print(svg, "<rect x=\"%.1f\" y=\"%.1f\" width=\"%.1f\" height=\"%.1f\" fill=\"%s\"/>\n", box.left,
              box.top, box.width, box.height, fill);
}
