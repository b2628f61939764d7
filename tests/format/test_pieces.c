/* A long text gives the same rows in pieces as it does whole. */
#include "base/error.h"
#include "base/random.h"
#include "base/util.h"
#include "support/suite.h"
#include "table/csv/pieces.h"

#include <stdio.h>
#include <stdlib.h>

enum { LINES = 300000 };

/* What comes between the ordinary rows, and one in how many lines it is. */
static const struct {
    const char *odd, *ending;
    size_t rarity, most;
    bool parses;
} TEXTS[] = {
    {"", "\n", 3, SIZE_MAX, true},
    {",,", "\r\n", 3, SIZE_MAX, true},
    {"# 1,2,3", "\r\r\n", 3, SIZE_MAX, true},
    {"#ff,b,c", "\r", 3, SIZE_MAX, true},
    {"\"a, b\",1,2", "\n", 2, LINES / 2, true},
    {"\"1\n2\n3\n4\n5\n6\n7\n8\n9\",1,2", "\n", 20, SIZE_MAX, true},
    {"\"open,1,2", "\n", LINES / 2, SIZE_MAX, false},
};

static char *make_text(size_t which) {
    char *text = NULL;
    size_t size;
    struct random random = {which};
    FILE *out = open_memstream(&text, &size);
    fputs("name,a,b\n", out);
    for (size_t line = 1; line < LINES; line++) {
        if (random_below(&random, TEXTS[which].rarity) == 0)
            fprintf(out, "%s%s", TEXTS[which].odd, TEXTS[which].ending);
        else
            fprintf(out, "row%zu, 0.5,%zu%s", line, line % 7, TEXTS[which].ending);
    }
    fputs("\n\n", out);
    fclose(out);
    return text;
}

static bool same_row(const struct grid *a, const struct grid *b, size_t row) {
    const struct record *p = grid_record(a, row), *q = grid_record(b, row);
    bool same = p->line == q->line && p->start == q->start && p->comment == q->comment &&
                p->width == q->width && p->after_blank == q->after_blank;
    for (size_t column = 0; same && column < p->width; column++)
        same = strcmp(grid_cell(a, row, column), grid_cell(b, row, column)) == 0;
    return same;
}

START_TEST(pieces_give_the_rows_and_the_fault_of_the_whole) {
    char *text = make_text((size_t)_i);
    struct grid_source source = {.text = text,
                                 .line = 1,
                                 .delimiter = ',',
                                 .blanks = _i % 2 ? KEEP_BARE_SEPARATORS : KEEP_NO_BLANKS,
                                 .head_rows = 1,
                                 .most = TEXTS[_i].most,
                                 .most_bytes = SIZE_MAX};
    struct grid whole, joined;
    struct error expected = {0}, err = {0};
    ck_assert(grid_parse(&whole, &source, &expected) == TEXTS[_i].parses);
    ck_assert(grid_parse_in_pieces(&joined, &source, &err) == TEXTS[_i].parses);
    ck_assert_str_eq(err.message, expected.message);
    ck_assert_uint_eq(joined.count, whole.count);
    size_t row = 0;
    while (row < whole.count && same_row(&whole, &joined, row))
        row++;
    ck_assert_uint_eq(row, whole.count);
    ck_assert_uint_gt(row, LINES / 20);
    grid_clear(&whole);
    grid_clear(&joined);
    free(text);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, pieces_give_the_rows_and_the_fault_of_the_whole, 0, COUNT_OF(TEXTS));
}
