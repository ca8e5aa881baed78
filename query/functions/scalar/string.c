/* Measuring, cutting, joining and padding text. Positions count characters from 1, or bytes in a binary. */
#include "functions/scalar/text.h"

enum { LEFT_END = 1, RIGHT_END = 2 };

static ALWAYS_INLINE size_t units_in(const tarn_call *c, tarn_text text) {
    return c->args[0].type->id == TARN_BINARY ? text.length : tarn_text_characters(text);
}

static ALWAYS_INLINE size_t skip_units(const tarn_call *c, tarn_text text, size_t count) {
    return c->args[0].type->id == TARN_BINARY ? MIN(count, text.length) : tarn_text_skip(text, count);
}

static ALWAYS_INLINE tarn_status length(tarn_call *c, size_t row) {
    return tarn_return(int32_t, c, row, (int32_t)units_in(c, tarn_arg_text(c, 0, row)));
}
TARN_DEFINE_ROWS(length)

/* The option is the units in a byte. */
static tarn_status size_in_memory(tarn_call *c) {
    const tarn_string *texts = TARN_ARG(tarn_string, c, 0);
    uint32_t *restrict out = c->result->data, units = (uint32_t)c->option;
    for (size_t row = 0, rows = c->rows; row < rows; row++) out[row] = texts[row].length * units;
    return TARN_OK;
}

/* A negative position counts from the end, and 0 is the same as 1. */
static ALWAYS_INLINE tarn_text part_of(const tarn_call *c, tarn_text text, int64_t position, int64_t count) {
    int64_t start = position > 0 ? position - 1 : position < 0 ? (int64_t)units_in(c, text) + position : 0;
    if (start < 0) count += start;
    if (start > 0) text = tarn_text_from(text, skip_units(c, text, (size_t)start));
    text.length = count > 0 ? skip_units(c, text, (size_t)count) : 0;
    return text;
}

static ALWAYS_INLINE tarn_status substring(tarn_call *c, size_t row) {
    return tarn_return_part(
        c, row,
        part_of(c, tarn_arg_text(c, 0, row), TARN_ARG(int32_t, c, 1)[row], TARN_ARG(int32_t, c, 2)[row]));
}
TARN_DEFINE_ROWS(substring)

static ALWAYS_INLINE tarn_status end_of_text(tarn_call *c, size_t row) {
    int64_t count = TARN_ARG(int32_t, c, 1)[row];
    return tarn_return_part(c, row,
                            part_of(c, tarn_arg_text(c, 0, row), c->option == LEFT_END ? 1 : -count, count));
}
TARN_DEFINE_ROWS(end_of_text)

static tarn_status overlay(tarn_call *c, size_t row) {
    tarn_text text = tarn_arg_text(c, 0, row), placed = tarn_arg_text(c, 1, row);
    int64_t position = TARN_ARG(int32_t, c, 2)[row], replaced = TARN_ARG(int32_t, c, 3)[row];
    if (replaced < 0) replaced = (int64_t)units_in(c, placed);
    TRY(tarn_append(c, part_of(c, text, 1, position - 1)));
    TRY(tarn_append(c, placed));
    TRY(tarn_append(c, part_of(c, text, position + replaced, INT32_MAX)));
    return tarn_return_buffer(c, row);
}

/* Short texts are copied as one padded block. */
static ALWAYS_INLINE tarn_status concat(tarn_call *c, size_t row) {
    size_t total = 0;
    for (size_t i = 0; i < c->arg_count; i++) total += TARN_ARG(tarn_string, c, i)[row].length;
    char *out, *at;
    TRY(tarn_result_room(c, total + 16, &out));
    at = out;
    for (size_t i = 0; i < c->arg_count; i++) {
        tarn_text text = tarn_arg_text(c, i, row);
        if (text.length <= 16)
            memcpy(at, text.data, 16);
        else
            memcpy(at, text.data, text.length);
        at += text.length;
    }
    return tarn_return_view(c, row, out, total);
}
TARN_DEFINE_ROWS(concat)

static bool all_binary(const tarn_expr *call, size_t first) {
    for (size_t i = first; i < call->arg_count; i++)
        if (call->args[i]->type->id != TARN_BINARY) return false;
    return call->arg_count > first;
}

static tarn_status expect_texts(tarn_query *q, tarn_expr *call, size_t first) {
    tarn_type_id id = all_binary(call, first) ? TARN_BINARY : TARN_STRING;
    for (size_t i = first; i < call->arg_count; i++) TRY(tarn_arg_cast(q, call, i, tarn_type_of(id)));
    tarn_call_choose(q, call, 0, tarn_type_of(id));
    return TARN_OK;
}

static tarn_status resolve_concat(tarn_query *q, tarn_expr **call_pointer) {
    tarn_expr *call = *call_pointer;
    if (call->arg_count && call->args[0]->type->id == TARN_ARRAY)
        return tarn_call_replace(q, call_pointer, &tarn_concat_arrays, call->args, call->arg_count);
    /* `a || b || c` is one call, so that no part is copied twice. */
    tarn_expr *inner = call->arg_count == 2 ? call->args[0] : NULL;
    if (inner && inner->kind == TARN_EXPR_CALL && inner->call.function == call->call.function &&
        inner->arg_count < 64 && inner->type->id == TARN_STRING) {
        tarn_expr **args;
        NEW(args, inner->arg_count + 1, &q->arena, q->err);
        for (size_t i = 0; i < inner->arg_count; i++) args[i] = inner->args[i];
        args[inner->arg_count] = call->args[1];
        call->args = args;
        call->arg_count = inner->arg_count + 1;
    }
    return expect_texts(q, call, 0);
}

static tarn_status append_joined(tarn_call *c, tarn_text separator, const tarn_vector *texts,
                                 tarn_range range, const tarn_text *for_null, size_t *count) {
    for (size_t i = range.offset; i < range.offset + range.length; i++) {
        bool is_null = tarn_vector_is_null(texts, i);
        if (is_null && !for_null) continue;
        if ((*count)++) TRY(tarn_append(c, separator));
        TRY(tarn_append(c, is_null ? *for_null : tarn_text_of((const tarn_string *)texts->data + i)));
    }
    return TARN_OK;
}

static tarn_status concat_ws(tarn_call *c, size_t row) {
    if (tarn_arg_is_null(c, 0, row)) return tarn_return_null(c, row);
    tarn_text separator = tarn_arg_text(c, 0, row);
    size_t count = 0;
    for (const tarn_vector *arg = c->args + 1; arg < c->args + c->arg_count; arg++) {
        if (arg->type->id != TARN_ARRAY)
            TRY(append_joined(c, separator, arg, (tarn_range){(uint32_t)row, 1}, NULL, &count));
        else if (!tarn_vector_is_null(arg, row))
            TRY(append_joined(c, separator, arg->children, ((const tarn_range *)arg->data)[row], NULL,
                              &count));
    }
    return tarn_return_buffer(c, row);
}

static tarn_status resolve_concat_ws(tarn_query *q, tarn_expr **call) {
    for (size_t i = 0; i < (*call)->arg_count; i++)
        TRY(tarn_arg_expect(q, *call, i,
                            i && (*call)->args[i]->type->id == TARN_ARRAY ? "array<string>" : "string"));
    tarn_call_choose(q, *call, 0, tarn_type_of(TARN_STRING));
    return TARN_OK;
}

static tarn_status array_join(tarn_call *c, size_t row) {
    tarn_text for_null = tarn_arg_text(c, c->arg_count - 1, row);
    size_t count = 0;
    TRY(append_joined(c, tarn_arg_text(c, 1, row), c->args[0].children, TARN_ARG(tarn_range, c, 0)[row],
                      c->arg_count > 2 ? &for_null : NULL, &count));
    return tarn_return_buffer(c, row);
}

static tarn_status elt(tarn_call *c, size_t row) {
    int32_t index = TARN_ARG(int32_t, c, 0)[row];
    if (tarn_arg_is_null(c, 0, row)) return tarn_return_null(c, row);
    if (index < 1 || (size_t)index >= c->arg_count)
        return tarn_row_error(c, row, "INVALID_ARRAY_INDEX", "there is no text %d among %zu", index,
                              c->arg_count - 1);
    if (tarn_arg_is_null(c, (size_t)index, row)) return tarn_return_null(c, row);
    return tarn_return(tarn_string, c, row, TARN_ARG(tarn_string, c, index)[row]);
}

static tarn_status resolve_elt(tarn_query *q, tarn_expr **call) {
    TRY(tarn_arg_expect(q, *call, 0, "int"));
    return expect_texts(q, *call, 1);
}

static ALWAYS_INLINE tarn_status trim_spaces(tarn_call *c, size_t row) {
    tarn_text text = tarn_arg_text(c, 0, row);
    while (c->option & LEFT_END && text.length && text.data[0] == ' ') text = tarn_text_from(text, 1);
    while (c->option & RIGHT_END && text.length && text.data[text.length - 1] == ' ') text.length--;
    return tarn_return_part(c, row, text);
}
TARN_DEFINE_ROWS(trim_spaces)

static tarn_status trim_any_of(tarn_call *c, size_t row, tarn_text text, tarn_text unwanted) {
    while (c->option & LEFT_END && text.length) {
        size_t end = tarn_text_next(text, 0);
        if (tarn_text_find(c, unwanted, 0, (tarn_text){text.data, end}) == TARN_NOWHERE) break;
        text = tarn_text_from(text, end);
    }
    while (c->option & RIGHT_END && text.length) {
        size_t start = tarn_text_previous(text, text.length);
        if (tarn_text_find(c, unwanted, 0, tarn_text_from(text, start)) == TARN_NOWHERE) break;
        text.length = start;
    }
    return tarn_return_part(c, row, text);
}

static tarn_status trim(tarn_call *c, size_t row) {
    return trim_any_of(c, row, tarn_arg_text(c, 1, row), tarn_arg_text(c, 0, row));
}

static tarn_status btrim(tarn_call *c, size_t row) {
    return trim_any_of(c, row, tarn_arg_text(c, 0, row), tarn_arg_text(c, 1, row));
}

/* Fills `length` bytes with `text` over and over. */
static void fill(char *out, size_t length, tarn_text text) {
    size_t done = MIN(text.length, length);
    memcpy(out, text.data, done);
    for (; done < length; done *= 2) memcpy(out + done, out, MIN(done, length - done));
}

static tarn_status pad(tarn_call *c, size_t row) {
    static const char zero[1 + TARN_PADDING];
    tarn_text text = tarn_arg_text(c, 0, row),
              filler = c->arg_count > 2 ? tarn_arg_text(c, 2, row) : (tarn_text){zero, 1};
    int64_t wanted = TARN_ARG(int32_t, c, 1)[row], missing = wanted - (int64_t)units_in(c, text);
    if (missing <= 0 || !filler.length) return tarn_return_part(c, row, part_of(c, text, 1, wanted));
    size_t units = units_in(c, filler);
    size_t added = (size_t)missing / units * filler.length + skip_units(c, filler, (size_t)missing % units);
    char *out;
    TRY(tarn_result_room(c, text.length + added, &out));
    fill(c->option == LEFT_END ? out : out + text.length, added, filler);
    memcpy(c->option == LEFT_END ? out + added : out, text.data, text.length);
    return tarn_return_view(c, row, out, text.length + added);
}

static tarn_status repeat(tarn_call *c, size_t row) {
    tarn_text text = c->arg_count > 1 ? tarn_arg_text(c, 0, row) : (tarn_text){" ", 1};
    int32_t count = TARN_ARG(int32_t, c, c->arg_count - 1)[row];
    size_t total = text.length * (size_t)MAX(count, 0);
    char *out;
    TRY(tarn_result_room(c, total, &out));
    fill(out, total, text);
    return tarn_return_view(c, row, out, total);
}

static tarn_status reverse(tarn_call *c, size_t row) {
    tarn_text text = tarn_arg_text(c, 0, row);
    char *out;
    TRY(tarn_result_room(c, text.length, &out));
    size_t at = 0;
    for (; at + 8 < text.length && tarn_text_is_ascii((tarn_text){text.data + at, 9}); at += 8) {
        uint64_t reversed = __builtin_bswap64(tarn_load_u64(text.data + at));
        memcpy(out + text.length - at - 8, &reversed, sizeof reversed);
    }
    for (size_t next; at < text.length; at = next) {
        next = tarn_text_next(text, at);
        for (size_t i = at; i < next; i++) out[text.length - next + i - at] = text.data[i];
    }
    return tarn_return_view(c, row, out, text.length);
}

static tarn_status resolve_reverse(tarn_query *q, tarn_expr **call) {
    if ((*call)->args[0]->type->id == TARN_ARRAY)
        return tarn_call_replace(q, call, &tarn_reverse_array, (*call)->args, 1);
    return tarn_resolve_overloads(q, call);
}

#define MEASURE(name, kernel, units, summary) \
    TARN_FUNCTION(name, TARN_PURE, name "(text)", summary, \
                  {"string", "int", .kernels = {kernel}, .option = units}, \
                  {"binary", "int", .kernels = {kernel}, .option = units})
#define END(name, end, summary) \
    TARN_FUNCTION(name, TARN_PURE, name "(text, count)", summary, \
                  {"string, int", "$1", .kernels = {end_of_text_rows}, .option = end}, \
                  {"binary, int", "$1", .kernels = {end_of_text_rows}, .option = end})
#define TRIM(name, ends, row, usage, summary) \
    TARN_FUNCTION(name, TARN_PURE, usage, summary, \
                  {"string", "string", .kernels = {trim_spaces_rows}, .option = ends}, \
                  {"string, string", "string", row, .option = ends})
#define PAD(name, end, summary) \
    TARN_FUNCTION(name, TARN_STRICT, name "(text, length[, filler])", summary, \
                  {"string, int, string=' '", "$1", pad, .option = end}, \
                  {"binary, int, binary?", "$1", pad, .option = end})

const tarn_function tarn_string_functions[] = {
    MEASURE("length", length_rows, 0, "The number of characters, or of a binary's bytes."),
    TARN_ALIAS("len", "length"),
    TARN_ALIAS("char_length", "length"),
    TARN_ALIAS("character_length", "length"),
    MEASURE("octet_length", size_in_memory, 1, "The number of bytes."),
    MEASURE("bit_length", size_in_memory, 8, "The number of bits."),
    TARN_FUNCTION("substring", TARN_PURE, "substring(text, start[, length])",
                  "A part of the text; a negative start counts from the end.",
                  {"string, int, int=2147483647", "$1", .kernels = {substring_rows}},
                  {"binary, int, int=2147483647", "$1", .kernels = {substring_rows}}),
    TARN_ALIAS("substr", "substring"),
    END("left", LEFT_END, "The first characters."),
    END("right", RIGHT_END, "The last characters."),
    TARN_FUNCTION("overlay", TARN_PURE, "overlay(text PLACING new FROM start [FOR length])",
                  "Replaces a part of the text.", {"string, string, int, int=-1", "$1", overlay},
                  {"binary, binary, int, int=-1", "$1", overlay}),
    TARN_RESOLVED("concat", 0, TARN_ANY_COUNT, TARN_PURE, resolve_concat, "concat(a, ...)",
                  "Joins texts, binaries or arrays.", {.kernels = {concat_rows}}),
    TARN_ALIAS("||", "concat"),
    TARN_RESOLVED("concat_ws", 1, TARN_ANY_COUNT, TARN_FUNCTION_INFALLIBLE, resolve_concat_ws,
                  "concat_ws(separator, text or array, ...)", "Joins the texts that are not NULL.",
                  {.row = concat_ws}),
    TARN_FUNCTION("array_join", TARN_PURE, "array_join(array, separator[, for_null])",
                  "Joins the elements, leaving out NULLs unless they have a text.",
                  {"array<string>, string, string?", "string", array_join}),
    TARN_RESOLVED("elt", 2, TARN_ANY_COUNT, 0, resolve_elt, "elt(n, text, ...)", "The nth text, from 1.",
                  {.row = elt, .errors = TARN_ERRORS_FAIL_IF_ANSI}),
    TRIM("trim", LEFT_END | RIGHT_END, trim, "trim([characters FROM] text)",
         "Removes spaces, or the characters, from both ends."),
    TRIM("ltrim", LEFT_END, trim, "ltrim([characters, ]text)",
         "Removes spaces, or the characters, from the start."),
    TRIM("rtrim", RIGHT_END, trim, "rtrim([characters, ]text)",
         "Removes spaces, or the characters, from the end."),
    TRIM("btrim", LEFT_END | RIGHT_END, btrim, "btrim(text[, characters])",
         "Removes spaces, or the characters, from both ends."),
    PAD("lpad", LEFT_END, "Pads on the left, or cuts, to a length."),
    PAD("rpad", RIGHT_END, "Pads on the right, or cuts, to a length."),
    TARN_FUNCTION("repeat", TARN_STRICT, "repeat(text, count)", "The text, `count` times over.",
                  {"string, int", "string", repeat}),
    TARN_FUNCTION("space", TARN_STRICT, "space(count)", "That many spaces.", {"int", "string", repeat}),
    TARN_RESOLVED("reverse", 1, 1, TARN_PURE, resolve_reverse, "reverse(text or array)",
                  "The characters or elements in the opposite order.", {"string", "string", reverse}),
    {0},
};
