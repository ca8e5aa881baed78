/* Strings, numbers and typed literals. */
#include <stdlib.h>

#include "core/value_text.h"
#include "plan/special_time.h"
#include "sql/syntax.h"

/* The value of `count` digits in `base`, or -1 if they are not all there. */
static int64_t read_digits(const char *text, const char *end, int count, int base) {
    if (end - text < count) return -1;
    int64_t value = 0;
    for (int i = 0; i < count; i++) {
        int letter = text[i] | 0x20;
        int digit = text[i] >= '0' && text[i] <= '9' ? text[i] - '0'
                    : letter >= 'a'                  ? letter - 'a' + 10
                                                     : base;
        if (digit >= base) return -1;
        value = value * base + digit;
    }
    return value;
}

/* At the character after a backslash: reads \uXXXX, \UXXXXXXXX or \ooo, else returns -1. */
static int64_t read_code_point(const char **text, const char *end) {
    const char *c = *text;
    bool octal = *c == '0' || *c == '1';
    int count = octal ? 3 : *c == 'u' ? 4 : *c == 'U' ? 8 : 0;
    int64_t code = count ? read_digits(c + !octal, end, count, octal ? 8 : 16) : -1;
    if (code < 0) return -1;
    c += !octal + count;
    if (code >= 0xd800 && code < 0xdc00 && end - c > 2 && c[0] == '\\' && c[1] == 'u') {
        int64_t low = read_digits(c + 2, end, 4, 16);
        if (low >= 0xdc00 && low < 0xe000) {
            code = 0x10000 + ((code - 0xd800) << 10) + (low - 0xdc00);
            c += 6;
        }
    }
    *text = c;
    return (code >= 0xd800 && code < 0xe000) || code > 0x10ffff ? '?' : code;
}

/* Writes at most the token's length. */
static char *unescape(const char *text, size_t length, char *out) {
    static const char letters[] = "0bnrtZ", meanings[] = "\0\b\n\r\t\x1a";
    if (*text == 'r' || *text == 'R') return mempcpy(out, text + 2, length - 3);
    const char *end = text + length - 1;
    for (const char *c = text + 1; c < end;) {
        if (*c != '\\') {
            *out++ = *c;
            c += *c == *text ? 2 : 1;
            continue;
        }
        c++;
        int64_t code = read_code_point(&c, end);
        if (code >= 0) {
            out += tarn_utf8_encode((uint32_t)code, out);
            continue;
        }
        const char *letter = *c ? strchr(letters, *c) : NULL;
        if (*c == '%' || *c == '_') *out++ = '\\'; /* kept for LIKE */
        *out++ = letter ? meanings[letter - letters] : *c;
        c++;
    }
    return out;
}

/* Adjacent strings are one. */
static const char *read_string(tarn_parser *p, size_t *length) {
    size_t room = 1;
    for (size_t i = 0; peek(p, i)->kind == TARN_TOKEN_STRING; i++) room += peek(p, i)->length;
    if (room == 1) tarn_syntax_expected(p, "a string in quotes");
    char *text = tarn_arena_bytes(&p->q->arena, room), *end = text;
    *length = 0;
    if (!text) {
        tarn_syntax_no_memory(p);
        return "";
    }
    while (at_kind(p, TARN_TOKEN_STRING)) {
        const tarn_token *token = advance(p);
        end = unescape(p->text + token->offset, token->length, end);
    }
    *end = '\0';
    *length = (size_t)(end - text);
    return text;
}

tarn_string tarn_syntax_string_value(tarn_parser *p) {
    size_t length;
    const char *text = read_string(p, &length);
    return tarn_string_of(text, length);
}

const char *tarn_syntax_string(tarn_parser *p) {
    const tarn_token *token = peek(p, 0);
    size_t length;
    const char *text = read_string(p, &length);
    if (strlen(text) < length) tarn_syntax_fail(p, token, "PARSE_SYNTAX_ERROR", "this text holds a NUL byte");
    return text;
}

int64_t tarn_syntax_integer(tarn_parser *p) {
    const tarn_token *token = peek(p, 0);
    int64_t value = 0;
    if (token->kind != TARN_TOKEN_NUMBER ||
        tarn_parse_integer(p->text + token->offset, token->length, &value))
        tarn_syntax_expected(p, "a whole number");
    advance(p);
    return value;
}

double tarn_syntax_real(tarn_parser *p) {
    const tarn_token *token = peek(p, 0);
    double value = 0;
    if (token->kind != TARN_TOKEN_NUMBER || tarn_parse_double(p->text + token->offset, token->length, &value))
        tarn_syntax_expected(p, "a number");
    advance(p);
    return value;
}

tarn_ast_expr *tarn_syntax_constant(tarn_parser *p, tarn_position position, const tarn_type *type,
                                    tarn_value value) {
    tarn_ast_expr *literal = tarn_syntax_node(p, TARN_AST_LITERAL, position);
    literal->type = type;
    literal->value = value;
    return literal;
}

/* The narrowest decimal that holds the digits as written, or NULL. */
static const tarn_type *decimal_type(const char *text, size_t length) {
    int64_t digits = 0, scale = 0, exponent = 0;
    bool in_fraction = false;
    size_t i = 0;
    for (; i < length && (text[i] | 0x20) != 'e'; i++) {
        scale += in_fraction;
        in_fraction |= text[i] == '.';
        digits += text[i] != '.' && (digits || text[i] != '0');
    }
    if (i < length && (tarn_parse_integer(text + i + 1, length - i - 1, &exponent) || exponent > INT32_MAX ||
                       exponent < INT32_MIN))
        return NULL;
    scale -= exponent;
    int64_t precision = scale < 0 ? MAX(digits, 1) - scale : MAX(MAX(digits, 1), scale);
    return precision > TARN_MAX_PRECISION ? NULL : tarn_type_decimal((int)precision, (int)MAX(scale, 0));
}

static bool fits(tarn_i128 value, tarn_type_id id) {
    tarn_i128 limit = (tarn_i128)1 << (8 * tarn_type_width(tarn_type_of(id)) - 1);
    return value >= -limit && value < limit;
}

static tarn_ast_expr *floating_number(tarn_parser *p, const tarn_token *token, size_t length, bool is_float,
                                      bool negative, tarn_position position) {
    const tarn_type *type = tarn_type_of(is_float ? TARN_FLOAT : TARN_DOUBLE);
    tarn_value value = {0};
    if (tarn_value_parse(type, p->text + token->offset, length, NULL, &value) || isinf(value.real))
        tarn_syntax_fail(p, token, "INVALID_NUMERIC_LITERAL_RANGE", "this number does not fit a %s",
                         tarn_type_name(type).text);
    if (negative) value.real = -value.real;
    return tarn_syntax_constant(p, position, type, value);
}

static tarn_ast_expr *number(tarn_parser *p) {
    tarn_position position = here(p);
    bool negative = take(p, "-");
    const tarn_token *token = advance(p);
    const char *text = p->text + token->offset;
    size_t length = token->length;
    while (text[length - 1] > '9') length--;
    char suffix = length < token->length ? (char)(text[length] | 0x20) : '\0';
    bool has_exponent = memchr(text, 'e', length) || memchr(text, 'E', length);
    if (suffix == 'f' || suffix == 'd' || (has_exponent && !suffix))
        return floating_number(p, token, length, suffix == 'f', negative, position);

    const tarn_type *type = decimal_type(text, length);
    tarn_value value = {0};
    if (!type || tarn_parse_decimal(text, length, type->precision, type->scale, &value.integer, NULL))
        tarn_syntax_fail(p, token, "DECIMAL_PRECISION_EXCEEDS_MAX_PRECISION",
                         "this number has more than %d digits", TARN_MAX_PRECISION);
    if (negative) value.integer = -value.integer;
    bool whole = !has_exponent && !memchr(text, '.', length);
    if (suffix && suffix != 'b') {
        type = tarn_type_of(suffix == 'l' ? TARN_BIGINT : suffix == 's' ? TARN_SMALLINT : TARN_TINYINT);
        if (!whole || !fits(value.integer, type->id))
            tarn_syntax_fail(p, token, "INVALID_NUMERIC_LITERAL_RANGE", "this number does not fit a %s",
                             tarn_type_name(type).text);
    } else if (!suffix && whole && fits(value.integer, TARN_BIGINT)) {
        type = tarn_type_of(fits(value.integer, TARN_INT) ? TARN_INT : TARN_BIGINT);
    }
    return tarn_syntax_constant(p, position, type, value);
}

static bool parse_hex(tarn_parser *p, const char *text, size_t length, tarn_value *out) {
    char *bytes = tarn_syntax_copy(p, text, length);
    size_t size = 0;
    for (size_t i = 0; bytes && i < length;) {
        int count = i == 0 && length % 2 ? 1 : 2;
        int64_t byte = read_digits(text + i, text + length, count, 16);
        if (byte < 0) return false;
        bytes[size++] = (char)byte;
        i += (size_t)count;
    }
    out->text = tarn_string_of(bytes, size);
    return true;
}

static bool parse_time(tarn_parser *p, tarn_type_id id, const char *text, size_t length, tarn_value *out) {
    if (tarn_parse_special_time(p->q, id, text, length, out)) return true;
    SCOPED(tarn_zones_done)
    tarn_zones zones = {.session = p->q->settings->time_zone, .arena = {.budget = p->q->env.budget}};
    tarn_parse_result result = tarn_value_parse(tarn_type_of(id), text, length, &zones, out);
    if (result == TARN_PARSE_NO_MEMORY) tarn_syntax_no_memory(p);
    return result == TARN_PARSED;
}

static tarn_ast_expr *typed_literal(tarn_parser *p) {
    static const struct {
        const char *keyword;
        tarn_type_id id;
    } kinds[] = {{"DATE", TARN_DATE},
                 {"TIMESTAMP", TARN_TIMESTAMP},
                 {"TIMESTAMP_LTZ", TARN_TIMESTAMP},
                 {"TIMESTAMP_NTZ", TARN_TIMESTAMP_NTZ},
                 {"TIME", TARN_TIME},
                 {"X", TARN_BINARY}};
    tarn_position position = here(p);
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        if (!take(p, kinds[i].keyword)) continue;
        const tarn_token *token = peek(p, 0);
        const tarn_type *type = tarn_type_of(kinds[i].id);
        size_t length;
        const char *text = read_string(p, &length);
        tarn_value value = {0};
        if (!(type->id == TARN_BINARY ? parse_hex(p, text, length, &value)
                                      : parse_time(p, type->id, text, length, &value)))
            tarn_syntax_fail(p, token, "INVALID_TYPED_LITERAL", "'%.100s' is not a valid %s", text,
                             tarn_type_name(type).text);
        return tarn_syntax_constant(p, position, type, value);
    }
    return NULL;
}

tarn_ast_expr *tarn_syntax_literal(tarn_parser *p) {
    tarn_position position = here(p);
    if (peek(p, at(p, "-"))->kind == TARN_TOKEN_NUMBER) return number(p);
    if (at_kind(p, TARN_TOKEN_STRING))
        return tarn_syntax_constant(p, position, tarn_type_of(TARN_STRING),
                                    (tarn_value){.text = tarn_syntax_string_value(p)});
    if (take(p, "NULL"))
        return tarn_syntax_constant(p, position, tarn_type_of(TARN_NULL), (tarn_value){.is_null = true});
    bool is_true = take(p, "TRUE");
    if (is_true || take(p, "FALSE"))
        return tarn_syntax_constant(p, position, tarn_type_of(TARN_BOOLEAN),
                                    (tarn_value){.integer = is_true});
    if (at(p, "INTERVAL")) return tarn_syntax_interval(p);
    return peek(p, 1)->kind == TARN_TOKEN_STRING ? typed_literal(p) : NULL;
}
