/* The quick paths of the CSV reader against plain ones. */
#include "core/random.h"
#include "support/fixture.h"
#include "text/csv_columns.h"
#include "text/csv_tokens.h"

#define MAX_TEXT 700

/* Marks each byte that ends a field with 1, and each that ends a record with 2. */
static void mark_plainly(const tarn_csv_dialect *d, const char *text, size_t size, uint8_t *marks) {
    enum { STARTING, BARE, QUOTED, CLOSED, COMMENT } state = STARTING;
    memset(marks, 0, size);
    for (size_t i = 0; i < size; i++) {
        char c = text[i];
        if (state == QUOTED) {
            if (d->escape && c == d->escape && i + 2 < size)
                i++;
            else if (c == d->quote)
                state = CLOSED;
        } else if (c == '\n' || c == '\r') {
            marks[i] = 2;
            state = STARTING;
        } else if (state == COMMENT || (d->comment && c == d->comment && (!i || marks[i - 1] == 2))) {
            state = COMMENT;
        } else if (memcmp(text + i, d->separator, d->separator_length) == 0) {
            marks[i] = 1;
            i += d->separator_length - 1;
            state = STARTING;
        } else if (c == d->quote && state != BARE) {
            state = QUOTED;
        } else if (state != STARTING || c != ' ' || !d->blanks_before_quote) {
            state = BARE;
        }
    }
}

/* Mostly well-formed fields, so that whole blocks take the quick path, with stray characters among them. */
static size_t random_text(uint64_t *seed, char *text) {
    static const char *const pieces[] = {
        "abc,", "1,", ",", "x\n", "\"a,b\",", "\"two\nlines\"\n", "\"a\"\"b\",", "\"\",", "z\r\n",
        "\"",   "\\", " ", "#",   "\r",       "5\" disk,"};
    size_t size = 0, wanted = tarn_random_next(seed) % (MAX_TEXT - 20),
           strays = tarn_random_next(seed) % 4 * 10;
    while (size < wanted) {
        const char *piece =
            pieces[tarn_random_next(seed) % (tarn_random_next(seed) % 40 < strays ? COUNT_OF(pieces) : 9)];
        size = (size_t)(stpcpy(text + size, piece) - text);
    }
    text[size] = '\n';
    return size + 1;
}

static void check_tokens(const tarn_csv_tokens *tokens, const uint8_t *expected, size_t size, int round) {
    uint8_t marks[MAX_TEXT] = {0};
    for (size_t i = 0; i < tokens->record_count; i++) {
        tarn_csv_record record = tarn_csv_record_at(tokens, i);
        for (size_t field = 0; field < record.field_count; field++) marks[record.ends[field]] = 1;
        marks[record.end] = record.flags & TARN_CSV_UNCLOSED ? 0 : 2;
    }
    if (memcmp(marks, expected, size) != 0) cr_assert_fail("round %d", round);
}

Test(csv, tokens_and_cuts_agree_with_a_plain_reading) {
    static const tarn_csv_dialect dialects[] = {{",", 1, '"'},
                                                {",", 1, '"', .blanks_before_quote = true},
                                                {",", 1, '"', '\\'},
                                                {",", 1, '"', 0, '#'},
                                                {",,", 2, '"'}};
    test_fixture f;
    tarn_error err;
    uint64_t seed = 5;
    test_fixture_init(&f, 1);
    tarn_csv_tokens tokens = tarn_csv_tokens_new(&f.budget);
    for (int round = 0; round < 10000; round++) {
        const tarn_csv_dialect *dialect = &dialects[round % COUNT_OF(dialects)];
        char text[MAX_TEXT + TARN_PADDING];
        uint8_t marks[MAX_TEXT];
        memset(text, round % 2 ? '"' : '\n', sizeof text);
        size_t size = random_text(&seed, text);
        mark_plainly(dialect, text, size, marks);
        for (tarn_isa isa = TARN_ISA_PORTABLE; isa <= tarn_isa_detect(); isa++) {
            ASSERT_OK(tarn_csv_tokenize(dialect, text, size, isa, &tokens, &err));
            check_tokens(&tokens, marks, size, round);
        }
        size_t part = 1 + tarn_random_next(&seed) % size, whole = part - (text[part - 1] == '\r');
        while (whole && marks[whole - 1] != 2) whole--;
        if (tarn_csv_whole_records(dialect, text, part) != whole)
            cr_assert_fail("the cut in round %d", round);
    }
    tarn_csv_tokens_done(&tokens);
    test_fixture_done(&f);
}

/* A value of the kind that the pattern shows, now and then with a wrong byte. */
static size_t random_cell(uint64_t *seed, char *text) {
    static const char *const patterns[] = {
        "9999999999999999999", "-99999999",  "999.9999999999999999", "-9.99",
        "99999999999999.999",  "9999-19-39", "2999-02-29",           "1999-09-19T29:69:69.9999999Z"};
    const char *pattern = patterns[tarn_random_next(seed) % COUNT_OF(patterns)];
    size_t length = strlen(pattern);
    if (tarn_random_next(seed) % 2) length = 1 + tarn_random_next(seed) % length;
    for (size_t i = 0; i < length; i++) {
        bool varies = pattern[i] > '0' && pattern[i] <= '9';
        text[i] =
            varies ? (char)('0' + tarn_random_next(seed) % (uint64_t)(pattern[i] - '0' + 1)) : pattern[i];
        if (tarn_random_next(seed) % 50 == 0) text[i] = "-+./:e Z\xb0"[tarn_random_next(seed) % 9];
    }
    return length;
}

/* As a column of four copies of the cell, which is what the widest kernels take at once. */
static bool parse_quickly(const tarn_cell_format *format, const tarn_text_options *options, tarn_isa isa,
                          const char *text, size_t length, tarn_value *out) {
    const uint32_t ends[] = {UINT32_MAX, (uint32_t)length}, firsts[] = {1, 1, 1, 1};
    int64_t data[4];
    uint8_t nulls[4] = {0};
    tarn_vector v = {format->type, .entries = 4, .data = data, .nulls = nulls};
    tarn_csv_column column = {text, ends, firsts, 1, '"', true, format, options, &v};
    if (tarn_csv_column_loop_for(format, options, isa)(&column, 0, 4) < 4) return false;
    *out = tarn_vector_get(&v, length % 4);
    return true;
}

Test(csv, quick_parsers_take_only_what_the_general_rules_take) {
    const tarn_type *types[] = {tarn_type_of(TARN_INT),      tarn_type_of(TARN_BIGINT),
                                tarn_type_of(TARN_DOUBLE),   tarn_type_decimal(18, 3),
                                tarn_type_decimal(3, 2),     tarn_type_of(TARN_DATE),
                                tarn_type_of(TARN_TIMESTAMP)};
    size_t taken[COUNT_OF(types)] = {0};
    test_fixture f;
    uint64_t seed = 6;
    test_fixture_init(&f, 1);
    tarn_text_options options = tarn_text_options_default(TARN_TEXT_CSV, true, NULL);
    tarn_cell_reader cells = tarn_cell_reader_new(&options, &f.arena);
    for (int round = 0; round < 100000; round++) {
        char text[32 + TARN_PADDING];
        memset(text, "7.,"[round % 3], sizeof text);
        size_t length = random_cell(&seed, text);
        for (size_t i = 0; i < COUNT_OF(types); i++) {
            tarn_cell_format format = {types[i], .inferred = true, .decimal_mark = '.'};
            tarn_value quick = {0}, general;
            if (!parse_quickly(&format, &options, round % 2 ? tarn_isa_detect() : TARN_ISA_PORTABLE, text,
                               length, &quick))
                continue;
            taken[i]++;
            if (tarn_cell_convert(&cells, &format, text, length, &general) ||
                tarn_value_compare(types[i], &quick, &general))
                cr_assert_fail("'%.*s' as %s", (int)length, text, tarn_type_name(types[i]).text);
        }
    }
    for (size_t i = 0; i < COUNT_OF(types); i++) cr_assert_gt(taken[i], 100, "type %zu", i);
    tarn_cell_reader_done(&cells);
    test_fixture_done(&f);
}
