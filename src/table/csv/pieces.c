/* The text is cut between ordinary rows, where the parser carries nothing over unless a quote is open. A
 * piece that ends inside quotes fails, as does one with a fault, and the text from there on is then parsed
 * whole. */
#include "table/csv/pieces.h"

#include "base/threads.h"
#include "base/util.h"

/* Their product bounds the memory that the request is not asked for. */
enum { PIECE_BYTES = 1 << 17, MOST_PIECES = 16 };
/* One before a cut, and those after it from which a line with a # is judged. */
enum { ORDINARY_ROWS = 3 };

struct piece {
    struct grid_source source; /* whose lines count from 0 */
    size_t end;
    struct grid grid;
    bool parsed;
};

/* Where a piece from `start` ends, or 0 if there is no place for that within twice the usual length. */
static size_t find_end(const struct grid_source *source, size_t start, size_t size) {
    const char *text = source->text;
    if (size - start <= 2 * (size_t)PIECE_BYTES)
        return 0;
    const char *limit = text + start + 2 * (size_t)PIECE_BYTES, *cut = NULL;
    size_t rows = 0;
    for (const char *line = skip_line(text + start + PIECE_BYTES); line < limit; line = skip_line(line)) {
        rows = is_ordinary_row(line, source->delimiter) ? rows + 1 : 0;
        cut = rows == 2 ? line : cut;
        if (rows == ORDINARY_ROWS)
            return (size_t)(cut - text);
    }
    return 0;
}

static size_t cut_pieces(struct piece *pieces, const struct grid_source *source, size_t size) {
    size_t count = 0;
    for (size_t start = source->start, end; count < MOST_PIECES && (end = find_end(source, start, size));
         start = end) {
        struct piece *piece = &pieces[count++];
        piece->source = *source;
        piece->source.start = start;
        piece->source.line = 0;
        piece->source.head_rows = start == source->start ? source->head_rows : 0;
        piece->end = end;
    }
    return count;
}

static void parse_pieces(void *pieces, size_t first, size_t last) {
    for (struct piece *piece = (struct piece *)pieces + first; first < last; first++, piece++) {
        grid_empty(&piece->grid);
        piece->parsed = grid_parse_up_to(&piece->grid, &piece->source, piece->end, &(struct error){0}) &&
                        piece->source.head_rows == 0;
    }
}

/* Moves the source past the pieces that the grid takes, and says whether that is all of them. */
static bool join_pieces(struct grid *grid, struct grid_source *source, const struct piece *pieces,
                        size_t count) {
    for (const struct piece *piece = pieces; piece < pieces + count; piece++) {
        if (!piece->parsed || grid->count + piece->grid.count >= source->most ||
            !grid_append(grid, &piece->grid, source->line))
            return false;
        source->start = piece->end;
        source->line += piece->source.line;
        source->head_rows = 0;
    }
    return true;
}

bool grid_parse_in_pieces(struct grid *grid, const struct grid_source *source, struct error *err) {
    struct grid_source rest = *source;
    struct piece pieces[MOST_PIECES] = {0};
    *grid = grid_for(source->body, err);
    size_t size = strlen(source->text), count;
    do {
        count = cut_pieces(pieces, &rest, size);
        threads_share(count, 1, parse_pieces, pieces);
    } while (join_pieces(grid, &rest, pieces, count) && count == MOST_PIECES);
    for (size_t i = 0; i < MOST_PIECES; i++)
        grid_clear(&pieces[i].grid);
    return !grid_failed(grid) && grid_parse_up_to(grid, &rest, SIZE_MAX, err);
}
