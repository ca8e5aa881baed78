#include "text/json_tree.h"

/* simdjson keeps a four-byte index and up to 5/3 bytes of unescaped text for each byte of input. */
#define ENGINE_BYTES_PER_BYTE 6
#define MAX_TEXT_BYTES ((size_t)1 << 31)

struct tarn_json_parser {
    tarn_json_nodes nodes; /* first, so that grow_nodes finds the parser */
    tarn_buffer node_memory, copy;
    tarn_simdjson *engine;
    size_t capacity;
};

static bool grow_nodes(tarn_json_nodes *nodes) {
    tarn_buffer *memory = &((tarn_json_parser *)nodes)->node_memory;
    tarn_error ignored;
    memory->size = nodes->count * sizeof(tarn_json);
    if (tarn_buffer_reserve(memory, memory->size + 64 * sizeof(tarn_json), &ignored)) return false;
    nodes->items = (tarn_json *)memory->data;
    nodes->capacity = memory->capacity / sizeof(tarn_json);
    return true;
}

tarn_status tarn_json_parser_new(tarn_budget *budget, tarn_json_parser **out, tarn_error *err) {
    TRY_ALLOC(*out = tarn_object_alloc(budget, sizeof **out), err);
    **out = (tarn_json_parser){.nodes.grow = grow_nodes, .node_memory.budget = budget, .copy.budget = budget};
    return TARN_OK;
}

static void drop_engine(tarn_json_parser *parser) {
    tarn_simdjson_free(TAKE(parser->engine));
    tarn_budget_give(parser->copy.budget, parser->capacity * ENGINE_BYTES_PER_BYTE);
    parser->capacity = 0;
}

void tarn_json_parser_freep(tarn_json_parser **parser) {
    if (!*parser) return;
    drop_engine(*parser);
    tarn_buffer_done(&(*parser)->node_memory);
    tarn_buffer_done(&(*parser)->copy);
    tarn_object_free(TAKE(*parser));
}

static tarn_status grow_engine(tarn_json_parser *parser, size_t length, tarn_error *err) {
    if (length > MAX_TEXT_BYTES)
        return tarn_fail(err, TARN_INVALID, "MALFORMED_JSON", "a JSON value is longer than 2 GB");
    size_t capacity = length + length / 2 + 1024;
    drop_engine(parser);
    TRY_ALLOC(tarn_budget_take(parser->copy.budget, capacity * ENGINE_BYTES_PER_BYTE), err);
    parser->capacity = capacity;
    if ((parser->engine = tarn_simdjson_new(capacity))) return TARN_OK;
    drop_engine(parser);
    return tarn_fail_memory(err);
}

static tarn_status malformed(const char *problem, tarn_error *err) {
    return tarn_fail(err, TARN_INVALID, "MALFORMED_JSON", "the text is not JSON: %s", problem);
}

static tarn_status parse_container(tarn_json_parser *parser, const char *text, size_t length,
                                   const tarn_json **out, tarn_error *err) {
    if (length > parser->capacity) TRY(grow_engine(parser, length, err));
    const char *problem;
    parser->nodes.count = 0;
    if (!tarn_simdjson_parse(parser->engine, text, length, &parser->nodes, &problem))
        return problem ? malformed(problem, err) : tarn_fail_memory(err);
    *out = parser->nodes.items;
    return TARN_OK;
}

/* Inside an array a scalar takes the same path as any other value. */
static tarn_status parse_scalar(tarn_json_parser *parser, const char *text, size_t length,
                                const tarn_json **out, tarn_error *err) {
    const tarn_json *array;
    parser->copy.size = 0;
    TRY(tarn_buffer_append(&parser->copy, "[", 1, err));
    TRY(tarn_buffer_append(&parser->copy, text, length, err));
    TRY(tarn_buffer_append(&parser->copy, "]", 1, err));
    TRY(parse_container(parser, (const char *)parser->copy.data, parser->copy.size, &array, err));
    if (array->count != 1)
        return malformed(array->count ? "more text follows the value" : "it is empty", err);
    *out = array + 1;
    return TARN_OK;
}

static bool is_space(char c) {
    return c == ' ' || c == '\n' || c == '\r' || c == '\t';
}

static tarn_status parse(tarn_json_parser *parser, const char *text, size_t length, bool padded,
                         const tarn_json **out, tarn_error *err) {
    while (length && is_space(*text)) text++, length--;
    while (length && is_space(text[length - 1])) length--;
    if (!length || (*text != '{' && *text != '[')) return parse_scalar(parser, text, length, out, err);
    /* simdjson relies on a closing bracket to stop at the end of the text. */
    if (text[length - 1] != (*text == '{' ? '}' : ']'))
        return malformed("it does not end with the bracket that closes it", err);
    if (padded) return parse_container(parser, text, length, out, err);
    parser->copy.size = 0;
    TRY(tarn_buffer_append(&parser->copy, text, length, err));
    return parse_container(parser, (const char *)parser->copy.data, length, out, err);
}

tarn_status tarn_json_parse(tarn_json_parser *parser, const char *text, size_t length, const tarn_json **out,
                            tarn_error *err) {
    return parse(parser, text, length, false, out, err);
}

tarn_status tarn_json_parse_padded(tarn_json_parser *parser, const char *text, size_t length,
                                   const tarn_json **out, tarn_error *err) {
    return parse(parser, text, length, true, out, err);
}

bool tarn_json_int64(const tarn_json *node, int64_t *out) {
    if (!tarn_json_is(node, TARN_JSON_INTEGER)) return false;
    bool negative = node->text[0] == '-';
    if (node->length - negative > 19) return false;
    uint64_t magnitude = 0;
    for (size_t i = negative; i < node->length; i++) magnitude = magnitude * 10 + (node->text[i] - '0');
    if (magnitude > (uint64_t)INT64_MAX + negative) return false;
    *out = (int64_t)(negative ? -magnitude : magnitude);
    return true;
}
