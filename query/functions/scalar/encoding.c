/* Between text and bytes: base64, hexadecimal and character sets. */
#include <errno.h>
#include <iconv.h>

#include "core/value_text.h"
#include "functions/scalar/text.h"

/* MIME's lines hold 76 characters. */
#define BASE64_LINE_BYTES 57

static tarn_status base64(tarn_call *c, size_t row) {
    tarn_text bytes = tarn_arg_text(c, 0, row);
    char *out;
    size_t length = 0;
    TRY(tarn_result_room(c, tarn_base64_length(bytes.length) + bytes.length / BASE64_LINE_BYTES * 2, &out));
    for (size_t at = 0; at < bytes.length; at += BASE64_LINE_BYTES) {
        if (at) out[length++] = '\r', out[length++] = '\n';
        length +=
            tarn_base64_encode(bytes.data + at, MIN(bytes.length - at, BASE64_LINE_BYTES), out + length);
    }
    return tarn_return_view(c, row, out, length);
}

static tarn_status malformed(tarn_call *c, size_t row, const char *format) {
    return tarn_row_error(c, row, "CONVERSION_INVALID_INPUT", "%s is not valid %s",
                          tarn_label_value(c, c->args, row).text, format);
}

static tarn_status decode_base64(tarn_call *c, size_t row, tarn_text text) {
    char *out;
    size_t size;
    TRY(tarn_result_room(c, text.length / 4 * 3 + 2, &out));
    if (!tarn_base64_decode(text.data, text.length, (uint8_t *)out, &size))
        return malformed(c, row, "base64");
    return tarn_return_view(c, row, out, size);
}

/* Characters outside the alphabet are passed over. */
static tarn_status unbase64(tarn_call *c, size_t row) {
    tarn_text text = tarn_arg_text(c, 0, row);
    TRY(tarn_buffer_reserve(&c->text, text.length, c->err));
    for (const char *at = text.data; at < text.data + text.length; at++)
        if (tarn_digit_value(*at) < 36 || *at == '+' || *at == '/' || *at == '=')
            c->text.data[c->text.size++] = (uint8_t)*at;
    return decode_base64(c, row, (tarn_text){(const char *)c->text.data, c->text.size});
}

static tarn_status unhex(tarn_call *c, size_t row) {
    tarn_text text = tarn_arg_text(c, 0, row);
    size_t odd = text.length % 2, size = text.length / 2 + odd;
    char *out;
    TRY(tarn_result_room(c, size, &out));
    memset(out, 0, size);
    for (size_t at = 0; at < text.length; at++) {
        int digit = tarn_digit_value(text.data[at]);
        if (digit > 15) return malformed(c, row, "hexadecimal");
        out[(at + odd) / 2] |= (char)((at + odd) % 2 ? digit : digit << 4);
    }
    return tarn_return_view(c, row, out, size);
}

static tarn_status to_binary(tarn_call *c, size_t row) {
    tarn_text text = tarn_arg_text(c, 0, row), format = tarn_arg_text(c, 1, row);
    if (tarn_text_is_word(format, "hex")) return unhex(c, row);
    if (tarn_text_is_word(format, "base64")) return decode_base64(c, row, text);
    if (tarn_text_is_word(format, "utf-8") || tarn_text_is_word(format, "utf8"))
        return tarn_return_part(c, row, text);
    return tarn_row_error(c, row, "DATATYPE_MISMATCH.INVALID_ARG_VALUE",
                          "the format must be 'hex', 'base64' or 'utf-8', not %s",
                          tarn_label_value(c, &c->args[1], row).text);
}

/* Java reads UTF-16 and UTF-32 as big-endian unless a byte order mark says otherwise. */
typedef struct {
    const char *name, *converted_as, *little_endian;
    size_t mark_length;
} charset;

static const charset charsets[] = {
    {"UTF-8", "UTF-8"},
    {"US-ASCII", "US-ASCII"},
    {"ISO-8859-1", "ISO-8859-1"},
    {"UTF-16BE", "UTF-16BE"},
    {"UTF-16", "UTF-16BE", "UTF-16LE", 2},
    {"UTF-16LE", "UTF-16LE"},
    {"UTF-32", "UTF-32BE", "UTF-32LE", 4},
};

typedef struct {
    const char *open_for; /* NULL until a converter is open */
    iconv_t converter;
} transcoder;

static void release_transcoder(void *state) {
    transcoder *t = state;
    if (t->open_for) iconv_close(t->converter);
    t->open_for = NULL;
}

static const char *drop_byte_order_mark(const charset *set, tarn_text *bytes) {
    size_t length = set->mark_length;
    if (!length || bytes->length < length) return set->converted_as;
    bool little = memcmp(bytes->data, "\xff\xfe\0", length) == 0;
    if (little || memcmp(bytes->data, &"\0\0\xfe\xff"[4 - length], length) == 0)
        *bytes = tarn_text_from(*bytes, length);
    return little ? set->little_endian : set->converted_as;
}

enum { ENCODE, DECODE };

static tarn_status transcode(tarn_call *c, size_t row) {
    const charset *set = charsets;
    while (set < charsets + COUNT_OF(charsets) && !tarn_text_is_word(tarn_arg_text(c, 1, row), set->name))
        set++;
    if (set == charsets + COUNT_OF(charsets))
        return tarn_row_error(c, row, "INVALID_PARAMETER_VALUE.CHARSET",
                              "the character set must be UTF-8, US-ASCII, ISO-8859-1, UTF-16, UTF-16BE, "
                              "UTF-16LE or UTF-32, not %s",
                              tarn_label_value(c, &c->args[1], row).text);
    tarn_text in = tarn_arg_text(c, 0, row);
    if (set == charsets && tarn_utf8_is_valid(in.data, in.length)) return tarn_return_part(c, row, in);
    const char *other = c->option == DECODE ? drop_byte_order_mark(set, &in) : set->converted_as;
    transcoder *t = c->state;
    if (t->open_for != other) {
        release_transcoder(t);
        t->converter = c->option == DECODE ? iconv_open("UTF-8", other) : iconv_open(other, "UTF-8");
        if ((intptr_t)t->converter == -1) return tarn_fail_errno(c->err, errno, "convert text in", other);
        t->open_for = other;
    }
    if (c->option == ENCODE && set->mark_length == 2 && in.length)
        TRY(tarn_append(c, (tarn_text){"\xfe\xff", 2}));
    size_t room = 4 * in.length;
    TRY(tarn_buffer_reserve(&c->text, c->text.size + room, c->err));
    char *out = (char *)c->text.data + c->text.size;
    if (iconv(t->converter, (char **)&in.data, &in.length, &out, &room) == (size_t)-1)
        return tarn_row_error(c, row, "MALFORMED_CHARACTER_CODING", "%s is not valid in %s",
                              tarn_label_value(c, c->args, row).text, set->name);
    return tarn_return_copy(c, row, c->text.data, (size_t)(out - (char *)c->text.data));
}

/* With more than two arguments, decode is a CASE whose comparisons take NULL as a value. */
static tarn_status resolve_decode(tarn_query *q, tarn_expr **call) {
    tarn_expr **args = (*call)->args;
    size_t count = (*call)->arg_count;
    if (count == 2) return tarn_resolve_overloads(q, call);
    for (size_t i = 1; i + 1 < count; i += 2)
        TRY(tarn_call_function(q, "<=>", TARN_ARGS(args[0], args[i]), (*call)->position, &args[i]));
    return tarn_call_rewrite(q, call, "case", args + 1, count - 1);
}

static tarn_status is_valid_utf8(tarn_call *c, size_t row) {
    tarn_text text = tarn_arg_text(c, 0, row);
    return tarn_return(uint8_t, c, row, tarn_utf8_is_valid(text.data, text.length));
}

static tarn_status validate_utf8(tarn_call *c, size_t row) {
    tarn_text text = tarn_arg_text(c, 0, row);
    if (tarn_utf8_is_valid(text.data, text.length)) return tarn_return_part(c, row, text);
    return tarn_row_error(c, row, "INVALID_UTF8_STRING", "%s is not valid UTF-8",
                          tarn_label_value(c, c->args, row).text);
}

/* The bytes that one U+FFFD replaces: as many as could start a valid character. */
static size_t malformed_length(tarn_text text) {
    const uint8_t *bytes = (const uint8_t *)text.data;
    uint8_t low = bytes[0] == 0xe0   ? 0xa0
                  : bytes[0] == 0xf0 ? 0x90
                                     : 0x80,
            high = bytes[0] == 0xed   ? 0x9f
                   : bytes[0] == 0xf4 ? 0x8f
                                      : 0xbf;
    if (bytes[0] < 0xe0 || bytes[0] > 0xf4 || text.length < 2 || bytes[1] < low || bytes[1] > high) return 1;
    return bytes[0] >= 0xf0 && text.length > 2 && tarn_continues_character(text.data[2]) ? 3 : 2;
}

tarn_status tarn_return_repaired(tarn_call *c, size_t row, tarn_text text) {
    for (size_t valid; (valid = tarn_utf8_valid_prefix(text.data, text.length)) < text.length;) {
        TRY(tarn_append(c, (tarn_text){text.data, valid}));
        TRY(tarn_append_character(c, 0xfffd));
        text = tarn_text_from(text, valid + malformed_length(tarn_text_from(text, valid)));
    }
    if (!c->text.size) return tarn_return_part(c, row, text);
    TRY(tarn_append(c, text));
    return tarn_return_buffer(c, row);
}

static tarn_status make_valid_utf8(tarn_call *c, size_t row) {
    return tarn_return_repaired(c, row, tarn_arg_text(c, 0, row));
}

const tarn_function tarn_encoding_functions[] = {
    TARN_FUNCTION("base64", TARN_PURE, "base64(bytes)", "The bytes in base64, in lines of 76 characters.",
                  {"binary", "string", base64}),
    TARN_FUNCTION("unbase64", TARN_STRICT, "unbase64(text)", "The bytes that base64 text stands for.",
                  {"string", "binary", unbase64}),
    TARN_FUNCTION("unhex", TARN_PURE, "unhex(text)", "The bytes that hexadecimal text stands for, or NULL.",
                  {"string", "binary", unhex, .errors = TARN_ERRORS_GIVE_NULL}),
    TARN_FUNCTION("to_binary", TARN_STRICT, "to_binary(text[, format])",
                  "Bytes from 'hex' (the default), 'base64' or 'utf-8' text.",
                  {"string, string='hex'", "binary", to_binary}),
    TARN_FUNCTION("try_to_binary", TARN_PURE, "try_to_binary(text[, format])",
                  "`to_binary`, or NULL if the text is malformed.",
                  {"string, string='hex'", "binary", to_binary, .errors = TARN_ERRORS_GIVE_NULL}),
    TARN_FUNCTION("encode", TARN_STRICT, "encode(text, charset)", "The text's bytes in a character set.",
                  {"string, string", "binary", transcode, .option = ENCODE, .state_size = sizeof(transcoder),
                   .release = release_transcoder}),
    TARN_RESOLVED("decode", 2, TARN_ANY_COUNT, TARN_STRICT, resolve_decode,
                  "decode(bytes, charset) or decode(x, search, result, ...[, default])",
                  "Text from bytes in a character set; or the result of the first search that equals `x`.",
                  {"binary, string", "string", transcode, .option = DECODE, .state_size = sizeof(transcoder),
                   .release = release_transcoder}),
    TARN_FUNCTION("is_valid_utf8", TARN_PURE, "is_valid_utf8(text)", "Whether the text is valid UTF-8.",
                  {"string", "boolean", is_valid_utf8}),
    TARN_FUNCTION("validate_utf8", TARN_STRICT, "validate_utf8(text)",
                  "The text, or an error unless it is valid UTF-8.", {"string", "string", validate_utf8}),
    TARN_FUNCTION("try_validate_utf8", TARN_PURE, "try_validate_utf8(text)",
                  "The text, or NULL unless it is valid UTF-8.",
                  {"string", "string", validate_utf8, .errors = TARN_ERRORS_GIVE_NULL}),
    TARN_FUNCTION("make_valid_utf8", TARN_PURE, "make_valid_utf8(text)",
                  "The text with U+FFFD for each malformed sequence.", {"string", "string", make_valid_utf8}),
    {0},
};
