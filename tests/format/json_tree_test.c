#include "support/fixture.h"
#include "text/json_tree.h"

static test_fixture f;
static tarn_json_parser *parser;
static tarn_error err;

static void start(void) {
    test_fixture_init(&f, 1);
    ASSERT_OK(tarn_json_parser_new(&f.budget, &parser, &err));
}

static void stop(void) {
    tarn_json_parser_freep(&parser);
    test_fixture_done(&f);
}

TestSuite(json_tree, .init = start, .fini = stop);

static tarn_status parse(const char *text, const tarn_json **out) {
    return tarn_json_parse(parser, text, strlen(text), out, &err);
}

static const char *text_of(const tarn_json *node) {
    return tarn_arena_text(&f.arena, node->text, node->length);
}

Test(json_tree, keeps_the_text_of_numbers_and_containers) {
    const tarn_json *root;
    ASSERT_OK(parse(
        " {\"a\\n\": [1.50 , {} ] , \"big\":123456789012345678901234567890,\"s\":\"\\u00e9\",\"n\":null} ",
        &root));
    cr_assert_eq(root->count, 4);
    cr_assert_eq(root->span, 7);
    cr_assert_str_eq(text_of(tarn_json_get(root, "a\n")), "[1.50 , {} ]");
    cr_assert_str_eq(text_of(root + 2), "1.50");
    cr_assert_eq(root[2].kind, TARN_JSON_REAL);
    cr_assert_str_eq(text_of(tarn_json_get(root, "big")), "123456789012345678901234567890");
    cr_assert(tarn_json_text_is(tarn_json_get(root, "s"), "é"));
    cr_assert_null(tarn_json_get(root, "n"));
}

Test(json_tree, reads_integers_to_the_ends_of_their_range) {
    const tarn_json *root;
    int64_t value;
    ASSERT_OK(parse("[-9223372036854775808, 9223372036854775807, 9223372036854775808, 1e2]", &root));
    cr_assert(tarn_json_int64(root + 1, &value) && value == INT64_MIN);
    cr_assert(tarn_json_int64(root + 2, &value) && value == INT64_MAX);
    cr_assert(!tarn_json_int64(root + 3, &value) && !tarn_json_int64(root + 4, &value));
}

Test(json_tree, refuses_what_is_not_json) {
    static const char *const texts[] = {"",     "1 2", "1,2",     "01",       "1.",    "-",    "tru",
                                        "[1,]", "[,]", "{\"a\"}", "{\"a\":}", "{a:1}", "[1}]", "{}{}",
                                        "[[]",  "[]]", "\"\\x\"", "\"\xff\"", "\"a",   "1],[2"};
    const tarn_json *root;
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        cr_assert_eq(parse(texts[i], &root), TARN_INVALID, "%s", texts[i]);
    char deep[2 * (TARN_JSON_MAX_DEPTH + 1) + 1] = {0};
    memset(deep, ']', sizeof deep - 1);
    memset(deep, '[', TARN_JSON_MAX_DEPTH + 1);
    ASSERT_FAILS(parse(deep, &root), TARN_INVALID, "nests");
    ASSERT_OK(tarn_json_parse(parser, deep + 1, sizeof deep - 3, &root, &err));
}

/* Text that ends early but with a closing bracket must not lead the parser past its end. */
Test(json_tree, survives_every_cut) {
    const char *whole = "{\"a\":[{\"b\":{\"c\":[1,{\"d\":\"}\"}]}},[[]],{}],\"e\":{}}";
    const tarn_json *root;
    for (size_t length = 0; length < strlen(whole); length++)
        cr_assert_eq(tarn_json_parse(parser, whole, length, &root, &err), TARN_INVALID, "%zu", length);
}

/* The padding is whatever follows in the caller's buffer, such as the rest of a file. */
Test(json_tree, never_takes_the_padding_for_text) {
    static const char *const unclosed[] = {"[[]", "[[[1]]", "{\"a\":{}", "{\"a\":[{}", "[{\"a\":[]"};
    for (size_t i = 0; i < COUNT_OF(unclosed); i++)
        for (const char *filler = ",:]}[{\"1 "; *filler; filler++) {
            char padded[16 + TARN_JSON_PADDING];
            size_t length = strlen(unclosed[i]);
            const tarn_json *root;
            memset(padded, *filler, sizeof padded);
            memcpy(padded, unclosed[i], length);
            cr_assert_eq(tarn_json_parse_padded(parser, padded, length, &root, &err), TARN_INVALID,
                         "%s before %c", unclosed[i], *filler);
        }
}

Test(json_tree, judges_every_short_text_alike_whatever_its_padding) {
    static const char *const tokens[] = {"", "[", "]", "{", "}", ",", ":", "1", "\"\""};
    static const char fillers[] = "]},\"1";
    size_t base = COUNT_OF(tokens), accepted = 0;
    for (size_t number = 0; number < base * base * base * base * base; number++) {
        char text[16 + TARN_JSON_PADDING], *end = text;
        for (size_t rest = number; rest; rest /= base) end = stpcpy(end, tokens[rest % base]);
        size_t length = (size_t)(end - text), verdicts = 0;
        const tarn_json *root;
        for (const char *filler = fillers; *filler; filler++) {
            memset(end, *filler, sizeof text - length);
            verdicts += tarn_json_parse_padded(parser, text, length, &root, &err) == TARN_OK;
        }
        if (verdicts % strlen(fillers)) cr_assert_fail("%.*s", (int)length, text);
        accepted += verdicts > 0;
    }
    cr_assert_eq(accepted, 100); /* as many as Python's json accepts */
}
