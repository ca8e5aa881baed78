/* format_string, after java.util.Formatter. */
#include <ctype.h>

#include "functions/scalar/digits.h"

/* %[argument$][flags][width][.precision]conversion */
typedef struct {
    size_t argument;
    int width, precision; /* the second is -1 if absent */
    char conversion;
    bool left, alternate, plus, space, zeros, groups, parentheses;
} directive;

typedef struct {
    tarn_text format;
    size_t at, next_argument, last_argument;
} reader;

static char peek(const reader *r) {
    return r->at < r->format.length ? r->format.data[r->at] : 0;
}

static int read_number(reader *r) {
    enum { LARGEST = 100000000 };
    int value = 0;
    for (; tarn_digit_value(peek(r)) <= 9; r->at++) value = MIN(value, LARGEST) * 10 + peek(r) - '0';
    return value;
}

static directive read_directive(reader *r) {
    directive d = {.precision = -1};
    size_t start = r->at;
    int index = read_number(r);
    bool is_indexed = peek(r) == '$' && r->at > start;
    r->at = is_indexed ? r->at + 1 : start;
    for (char flag; (flag = peek(r)) && strchr("-#+ 0,(<", flag); r->at++) {
        d.left |= flag == '-', d.alternate |= flag == '#', d.plus |= flag == '+', d.space |= flag == ' ';
        d.zeros |= flag == '0', d.groups |= flag == ',', d.parentheses |= flag == '(';
        if (flag == '<') is_indexed = true, index = (int)r->last_argument;
    }
    d.width = read_number(r);
    if (peek(r) == '.') r->at++, d.precision = read_number(r);
    d.conversion = peek(r);
    r->at++;
    if (d.conversion != '%' && d.conversion != 'n')
        d.argument = r->last_argument = is_indexed ? (size_t)index : ++r->next_argument;
    return d;
}

static tarn_text written_since(const tarn_call *c, size_t start) {
    return (tarn_text){(const char *)c->text.data + start, c->text.size - start};
}

/* Brings what was written since `start` to the directive's width, by filling at `at`. */
static tarn_status pad(tarn_call *c, const directive *d, size_t start, size_t at, char filler) {
    size_t characters = tarn_text_characters(written_since(c, start)), moved = c->text.size - at;
    if (characters >= (size_t)d->width) return TARN_OK;
    size_t count = (size_t)d->width - characters;
    TRY(tarn_append_repeated(c, filler, count));
    memmove(c->text.data + at + count, c->text.data + at, moved);
    memset(c->text.data + at, filler, count);
    return TARN_OK;
}

static tarn_status append_magnitude(tarn_call *c, const directive *d, tarn_digits *number) {
    char conversion = (char)tolower(d->conversion);
    int places = conversion == 'd' ? 0 : d->precision < 0 ? 6 : d->precision;
    if (conversion == 'g') {
        int digits = MAX(places, 1);
        tarn_digits_round(number, digits - number->point, false);
        conversion = number->point > digits || number->point < -3 ? 'e' : 'f';
        places = digits - (conversion == 'e' || !number->count ? 1 : number->point);
    }
    tarn_digits_round(number, conversion == 'e' ? places + 1 - number->point : places, false);
    int exponent = number->count ? number->point - 1 : 0;
    if (conversion == 'e') number->point = 1;
    TRY(tarn_append_digits(c, number, (tarn_digit_layout){1, d->groups ? 3 : 0, places}));
    return conversion == 'e' ? tarn_buffer_printf(&c->text, c->err, "e%+03d", exponent) : TARN_OK;
}

static tarn_status append_number(tarn_call *c, const directive *d, const tarn_vector *v, size_t row) {
    double real = tarn_type_is_floating(v->type) ? tarn_vector_get(v, row).real : 0;
    if (isnan(real)) return tarn_buffer_append_text(&c->text, "NaN", c->err);
    tarn_digits number = isinf(real) ? (tarn_digits){.negative = real < 0} : tarn_digits_of(v, row, false);
    size_t start = c->text.size;
    const char *sign = number.negative ? (d->parentheses ? "(" : "-") : d->plus ? "+" : d->space ? " " : "";
    TRY(tarn_buffer_append_text(&c->text, sign, c->err));
    TRY(isinf(real) ? tarn_buffer_append_text(&c->text, "Infinity", c->err)
                    : append_magnitude(c, d, &number));
    if (*sign == '(') TRY(tarn_append_character(c, ')'));
    return d->zeros && !isinf(real) ? pad(c, d, start, start + strlen(sign), '0') : TARN_OK;
}

static tarn_status append_bits(tarn_call *c, const directive *d, const tarn_vector *v, size_t row) {
    uint64_t bits = (uint64_t)tarn_integer_at(v, row) & UINT64_MAX >> (64 - 8 * tarn_type_width(v->type));
    const char *prefix = !d->alternate ? "" : d->conversion == 'o' ? "0" : "0x";
    size_t start = c->text.size;
    TRY(tarn_buffer_printf(&c->text, c->err, d->conversion == 'o' ? "%s%" PRIo64 : "%s%" PRIx64, prefix,
                           bits));
    return d->zeros ? pad(c, d, start, start + strlen(prefix), '0') : TARN_OK;
}

/* As in Spark, a date, a time or an interval is the number that it is stored as. */
static bool is_whole_number(const tarn_type *type) {
    return tarn_type_is_integer(type) || (type->id >= TARN_DATE && type->id <= TARN_DAY_TIME);
}

static tarn_status append_value(tarn_call *c, const directive *d, const tarn_vector *v, size_t row) {
    char conversion = (char)tolower(d->conversion);
    bool is_null = tarn_vector_is_null(v, row), is_whole = is_whole_number(v->type);
    if (conversion == 'b') {
        bool truth = !is_null && (v->type->id != TARN_BOOLEAN || tarn_integer_at(v, row));
        return tarn_buffer_append_text(&c->text, truth ? "true" : "false", c->err);
    }
    if (is_null) return tarn_buffer_append_text(&c->text, "null", c->err);
    if (conversion == 's' && is_whole)
        return tarn_buffer_printf(&c->text, c->err, "%" PRId64, (int64_t)tarn_integer_at(v, row));
    if (conversion == 's') return tarn_write_as_text(c, v, row, &c->text);
    if (conversion == 'c' && is_whole && tarn_integer_at(v, row) >= 0 && tarn_integer_at(v, row) <= 0x10ffff)
        return tarn_append_character(c, (int32_t)tarn_integer_at(v, row));
    if ((conversion == 'x' || conversion == 'o') && is_whole) return append_bits(c, d, v, row);
    if (conversion == 'd' ? is_whole
                          : strchr("efg", conversion) && !is_whole && tarn_type_is_numeric(v->type))
        return append_number(c, d, v, row);
    return tarn_fail(c->err, TARN_INVALID, "INVALID_PARAMETER_VALUE.FORMAT",
                     "%%%c cannot format argument %zu, of type %s", d->conversion, d->argument,
                     tarn_type_name(v->type).text);
}

static tarn_status append_directive(tarn_call *c, const directive *d, size_t row) {
    if (!d->conversion || !strchr("%nsSbBcCdoxXeEfgG", d->conversion))
        return tarn_fail(c->err, TARN_INVALID, "INVALID_PARAMETER_VALUE.FORMAT",
                         "the format %s has a conversion that is not one of %%s, %%d, %%f, %%e, %%g, %%x, "
                         "%%o, %%b, %%c, %%n and %%%%",
                         tarn_label_value(c, c->args, row).text);
    if (d->conversion == '%' || d->conversion == 'n')
        return tarn_append_character(c, d->conversion == 'n' ? '\n' : '%');
    if (!d->argument || d->argument >= c->arg_count)
        return tarn_fail(
            c->err, TARN_INVALID,
            d->argument ? "INVALID_PARAMETER_VALUE.FORMAT" : "INVALID_PARAMETER_VALUE.ZERO_INDEX",
            "the format asks for argument %zu, but they count from 1 to %zu", d->argument, c->arg_count - 1);
    size_t start = c->text.size;
    TRY(append_value(c, d, &c->args[d->argument], row));
    if (d->precision >= 0 && (strchr("sSbB", d->conversion) || tarn_arg_is_null(c, d->argument, row)))
        c->text.size = start + tarn_text_skip(written_since(c, start), (size_t)d->precision);
    if (d->conversion < 'a') TRY(tarn_capitalize_from(c, start));
    return pad(c, d, start, d->left ? c->text.size : start, ' ');
}

static tarn_status format_string(tarn_call *c, size_t row) {
    if (tarn_arg_is_null(c, 0, row)) return tarn_return_null(c, row);
    reader r = {tarn_arg_text(c, 0, row)};
    for (const char *percent; (percent = memchr(r.format.data + r.at, '%', r.format.length - r.at));) {
        TRY(tarn_append(c, (tarn_text){r.format.data + r.at, (size_t)(percent - r.format.data) - r.at}));
        r.at = (size_t)(percent - r.format.data) + 1;
        directive d = read_directive(&r);
        TRY(append_directive(c, &d, row));
    }
    TRY(tarn_append(c, tarn_text_from(r.format, r.at)));
    return tarn_return_buffer(c, row);
}

/* format_number's pattern, after java.text.DecimalFormat. */
typedef struct {
    tarn_text prefix, suffix;
    tarn_digit_layout layout; /* with the fewest places */
    int most_places;
} number_pattern;

/* Returns the offset of the first byte, outside quotes, that is one of `stops`. */
static size_t affix_end(tarn_text text, const char *stops) {
    bool quoted = false;
    size_t at = 0;
    for (; at < text.length && (quoted || !text.data[at] || !strchr(stops, text.data[at])); at++)
        quoted ^= text.data[at] == '\'';
    return at;
}

static number_pattern read_pattern(tarn_text text) {
    number_pattern p = {.prefix = {text.data, affix_end(text, "#0,.")}};
    bool in_fraction = false, has_groups = false;
    size_t at = p.prefix.length;
    for (; at < text.length && text.data[at] && strchr("#0,.", text.data[at]); at++) {
        char symbol = text.data[at];
        in_fraction |= symbol == '.';
        if (symbol == ',') has_groups = true, p.layout.group = 0;
        if (symbol != '0' && symbol != '#') continue;
        *(in_fraction ? &p.most_places : &p.layout.group) += 1;
        *(in_fraction ? &p.layout.places : &p.layout.whole_digits) += symbol == '0';
    }
    if (!has_groups) p.layout.group = 0;
    if (!p.layout.places && text.length > p.prefix.length && text.data[p.prefix.length] != '.')
        p.layout.whole_digits = MAX(p.layout.whole_digits, 1);
    p.suffix = tarn_text_from(text, at);
    return p;
}

static tarn_status append_affix(tarn_call *c, tarn_text affix) {
    for (size_t at = 0; at < affix.length; at++) {
        bool doubled = affix.data[at] == '\'' && at + 1 < affix.length && affix.data[at + 1] == '\'';
        if (affix.data[at] != '\'' || doubled) TRY(tarn_append(c, (tarn_text){affix.data + at, 1}));
        at += doubled;
    }
    return TARN_OK;
}

static tarn_status format_by_pattern(tarn_call *c, size_t row, const number_pattern *p,
                                     const number_pattern *negative) {
    double real = tarn_type_is_floating(c->args[0].type) ? tarn_vector_get(c->args, row).real : 0;
    if (isnan(real)) return tarn_return_copy(c, row, "NaN", 3);
    tarn_digits number =
        isinf(real) ? (tarn_digits){.negative = real < 0} : tarn_digits_of(c->args, row, true);
    if (number.count &&
        (affix_end(p->prefix, "%") < p->prefix.length || affix_end(p->suffix, "%") < p->suffix.length))
        number.point += 2;
    tarn_digits_round(&number, p->most_places, true);
    tarn_digit_layout layout = p->layout;
    layout.places = MAX(layout.places, number.count - number.point);
    if (!layout.places) layout.whole_digits = MAX(layout.whole_digits, 1);

    const number_pattern *affixes = number.negative && negative ? negative : p;
    if (number.negative && !negative) TRY(tarn_append_character(c, '-'));
    TRY(append_affix(c, affixes->prefix));
    TRY(isinf(real) ? tarn_append_character(c, 0x221e) : tarn_append_digits(c, &number, layout));
    TRY(append_affix(c, affixes->suffix));
    return tarn_return_buffer(c, row);
}

static tarn_status format_number_to_places(tarn_call *c, size_t row) {
    enum { MOST_PLACES = 340 };
    int32_t places = MIN(TARN_ARG(int32_t, c, 1)[row], MOST_PLACES);
    if (places < 0) return tarn_return_null(c, row);
    return format_by_pattern(c, row, &(number_pattern){.layout = {1, 3, places}, .most_places = places},
                             NULL);
}

static tarn_status format_number(tarn_call *c, size_t row) {
    tarn_text text = tarn_arg_text(c, 1, row);
    if (!text.length) text = (tarn_text){"#,##0", 5};
    size_t end = affix_end(text, ";");
    number_pattern positive = read_pattern((tarn_text){text.data, end}),
                   negative = read_pattern(tarn_text_from(text, MIN(end + 1, text.length)));
    if (positive.suffix.length && positive.suffix.data[0] == 'E')
        return tarn_fail(c->err, TARN_UNSUPPORTED, "UNSUPPORTED_FEATURE",
                         "format_number has no scientific patterns; use format_string with %%e");
    return format_by_pattern(c, row, &positive, end + 1 < text.length ? &negative : NULL);
}

const tarn_function tarn_printf_functions[] = {
    TARN_FUNCTION("format_string", 0, "format_string(format, value, ...)",
                  "The values in a format of Java's kind, such as '%s: %,.2f'.",
                  {"string, any...", "string", format_string}),
    TARN_ALIAS("printf", "format_string"),
    TARN_FUNCTION("format_number", TARN_STRICT, "format_number(x, places or pattern)",
                  "A number with commas between its thousands, or in a pattern such as '#,##0.00'.",
                  {"numeric, int", "string", format_number_to_places},
                  {"numeric, string", "string", format_number}),
    {0},
};
