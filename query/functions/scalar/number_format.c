/* to_char and to_number, with formats such as 'S$9,999.00'. */
#include <ctype.h>

#include "functions/scalar/digits.h"

typedef enum { NO_SIGN, ANY_SIGN, MINUS_ONLY, BRACKETS } sign_style;

typedef struct {
    sign_style sign_before, sign_after;
    bool has_currency, has_point;
    tarn_text whole; /* digits and group separators */
    int whole_digits, places;
} number_format;

static bool take(tarn_text *text, const char *word) {
    size_t length = strlen(word);
    if (text->length < length || !tarn_text_is_word((tarn_text){text->data, length}, word)) return false;
    *text = tarn_text_from(*text, length);
    return true;
}

static sign_style take_sign(tarn_text *text) {
    return take(text, "S") ? ANY_SIGN : take(text, "MI") ? MINUS_ONLY : NO_SIGN;
}

static bool is_digit_symbol(char symbol) {
    return symbol == '0' || symbol == '9';
}

static bool read_format(tarn_text text, number_format *f) {
    *f = (number_format){.sign_before = take_sign(&text)};
    f->has_currency = take(&text, "$");
    f->whole.data = text.data;
    bool after_digit = false;
    for (;; f->whole.length++) {
        bool is_digit = take(&text, "0") || take(&text, "9");
        if (!is_digit && !(after_digit && (take(&text, ",") || take(&text, "G")))) break;
        after_digit = is_digit;
        f->whole_digits += is_digit;
    }
    f->has_point = take(&text, ".") || take(&text, "D");
    while (f->has_point && (take(&text, "0") || take(&text, "9"))) f->places++;
    if (!f->sign_before) f->sign_after = take(&text, "PR") ? BRACKETS : take_sign(&text);
    int digits = f->whole_digits + f->places;
    return !text.length && digits && digits <= TARN_MAX_PRECISION && (after_digit || !f->whole.length);
}

static tarn_status prepare_format(tarn_call *c) {
    if (!tarn_arg_is_null(c, 1, 0)) read_format(tarn_text_of(c->expr->args[1]->constant->data), c->state);
    return TARN_OK;
}

/* A sign goes right before the first character that is not a space. */
static tarn_status insert_sign(tarn_call *c, char sign) {
    TRY(tarn_append_character(c, ' '));
    size_t at = 0;
    while (at + 1 < c->text.size && c->text.data[at] == ' ') at++;
    memmove(c->text.data + at + 1, c->text.data + at, c->text.size - at - 1);
    c->text.data[at] = (uint8_t)sign;
    return TARN_OK;
}

static char sign_character(sign_style style, bool negative) {
    return negative ? (style == BRACKETS ? '>' : '-') : style == ANY_SIGN ? '+' : ' ';
}

static tarn_status to_char(tarn_call *c, size_t row) {
    const number_format *f = c->state;
    tarn_digits number = tarn_digits_of(c->args, row, false);
    bool overflows = number.point > f->whole_digits || number.count - number.point > f->places, fills = false;
    if (f->has_currency) TRY(tarn_append_character(c, '$'));
    /* A zero stands before the point, unless a sign does. */
    bool sign_leads =
        f->sign_before == ANY_SIGN || (number.negative && (f->sign_before || f->sign_after == BRACKETS));
    bool shows_zero = f->has_point && (f->has_currency || !sign_leads);
    char last = ' ';
    int place = f->whole_digits;
    for (size_t at = 0; at < f->whole.length; at++) {
        char symbol = f->whole.data[at];
        if (!at || !is_digit_symbol(f->whole.data[at - 1])) fills = symbol == '0';
        if (!is_digit_symbol(symbol))
            last = isdigit(last) ? ',' : ' ';
        else if (--place < number.point || fills || overflows || (!place && shows_zero))
            last = overflows ? '#' : tarn_digit_at(&number, place);
        else
            last = ' ';
        TRY(tarn_append_character(c, last));
    }
    if (f->has_point) TRY(tarn_append_character(c, f->places ? '.' : ' '));
    for (place = -1; place >= -f->places; place--)
        TRY(tarn_append_character(c, overflows ? '#' : tarn_digit_at(&number, place)));
    if (f->sign_after) TRY(tarn_append_character(c, sign_character(f->sign_after, number.negative)));
    if (f->sign_before) TRY(insert_sign(c, sign_character(f->sign_before, number.negative)));
    if (f->sign_after == BRACKETS) TRY(number.negative ? insert_sign(c, '<') : tarn_append_character(c, ' '));
    return tarn_return_buffer(c, row);
}

static bool take_minus(tarn_text *text, sign_style style) {
    if (style == ANY_SIGN && take(text, "+")) return false;
    return (style == ANY_SIGN || style == MINUS_ONLY) && take(text, "-");
}

/* Groups are matched from the right. One whose format starts with 0 needs all its digits. */
static bool groups_match(tarn_text format, tarn_text written) {
    size_t format_end = format.length, written_end = written.length;
    while (format_end) {
        size_t allowed = 0, found = 0;
        while (format_end && is_digit_symbol(format.data[format_end - 1])) format_end--, allowed++;
        while (written_end && written.data[written_end - 1] != ',')
            found += !isspace((unsigned char)written.data[--written_end]);
        if (found > allowed || (format.data[format_end] == '0' && found < allowed)) return false;
        if (written_end && !format_end) return false;
        format_end -= format_end > 0;
        written_end -= written_end > 0;
    }
    return !written.length || format.length;
}

/* As in Spark, spaces may stand anywhere among the digits, and nowhere else. */
static tarn_text take_digits(tarn_text *text, bool has_commas) {
    tarn_text run = {text->data, 0};
    for (; run.length < text->length; run.length++) {
        unsigned char next = (unsigned char)text->data[run.length];
        if (!isdigit(next) && !isspace(next) && !(has_commas && next == ',')) break;
    }
    *text = tarn_text_from(*text, run.length);
    return run;
}

/* Gives their number. Those past `most` are only counted. */
static size_t add_digits(tarn_text run, size_t most, tarn_i128 *value) {
    size_t count = 0;
    for (size_t at = 0; at < run.length; at++)
        if (isdigit((unsigned char)run.data[at]) && count++ < most)
            *value = *value * 10 + (run.data[at] - '0');
    return count;
}

static bool read_number(const number_format *f, tarn_text text, tarn_i128 *out) {
    bool bracketed = f->sign_after == BRACKETS && take(&text, "<");
    bool negative = bracketed || take_minus(&text, f->sign_before);
    if (f->has_currency && !take(&text, "$")) return false;
    tarn_text whole = take_digits(&text, true);
    if (!groups_match(f->whole, whole)) return false;
    tarn_i128 value = 0;
    size_t digits = add_digits(whole, (size_t)f->whole_digits, &value), places = 0;
    if (f->has_point && take(&text, "."))
        places = add_digits(take_digits(&text, false), (size_t)f->places, &value);
    if (digits > (size_t)f->whole_digits || places > (size_t)f->places) return false;
    negative |= take_minus(&text, f->sign_after);
    *out = (negative ? -value : value) * tarn_powers_of_ten[(size_t)f->places - places];
    return digits + places && (!bracketed || take(&text, ">")) && !text.length;
}

static tarn_status to_number(tarn_call *c, size_t row) {
    tarn_i128 value;
    if (read_number(c->state, tarn_arg_text(c, 0, row), &value)) return tarn_return_integer(c, row, value);
    return tarn_row_error(c, row, "INVALID_FORMAT.MISMATCH_INPUT", "%s does not match the format %s",
                          tarn_label_value(c, &c->args[0], row).text,
                          tarn_label_value(c, &c->args[1], row).text);
}

static tarn_status resolve_with_format(tarn_query *q, tarn_expr **call) {
    tarn_value text;
    number_format f = {.whole_digits = TARN_MAX_PRECISION};
    TRY(tarn_arg_fold(q, *call, 1, "string", &text));
    if (!text.is_null && !read_format(tarn_text_of(&text.text), &f))
        return tarn_query_fail(q, (*call)->position, "INVALID_FORMAT.UNEXPECTED_TOKEN",
                               "a number's format is [S|MI][$]digits[.digits][S|MI|PR], with up to 38 of the "
                               "digits 0 and 9, and commas between those before the point");
    (*call)->type = tarn_type_decimal(f.whole_digits + f.places, f.places);
    return tarn_resolve_overloads(q, call);
}

static tarn_status resolve_to_char(tarn_query *q, tarn_expr **call) {
    tarn_expr **args = (*call)->args;
    if (args[0]->type->id >= TARN_DATE && args[0]->type->id <= TARN_TIME)
        return tarn_call_rewrite(q, call, "date_format", args, 2);
    if (args[0]->type->id != TARN_BINARY) return resolve_with_format(q, call);
    tarn_value value;
    TRY(tarn_arg_fold(q, *call, 1, "string", &value));
    tarn_text format = tarn_text_of(&value.text);
    if (tarn_text_is_word(format, "utf-8")) return tarn_call_rewrite(q, call, "decode", args, 2);
    if (tarn_text_is_word(format, "hex") || tarn_text_is_word(format, "base64"))
        return tarn_call_rewrite(q, call, format.length == 3 ? "hex" : "base64", args, 1);
    return tarn_query_fail(q, (*call)->position, "INVALID_PARAMETER_VALUE.BINARY_FORMAT",
                           "a binary's format must be 'hex', 'base64' or 'utf-8'");
}

#define WITH_FORMAT(name, flags, resolve, summary, ...) \
    TARN_RESOLVED(name, 2, 2, flags, resolve, name "(x, format)", summary, \
                  {__VA_ARGS__, .state_size = sizeof(number_format), .prepare = prepare_format})

const tarn_function tarn_number_format_functions[] = {
    WITH_FORMAT("to_char", TARN_PURE, resolve_to_char,
                "A number in a format such as '$9,999.00'; also a date, a timestamp or a binary.",
                "decimal, string", "string", to_char),
    TARN_ALIAS("to_varchar", "to_char"),
    WITH_FORMAT("to_number", TARN_STRICT, resolve_with_format,
                "The decimal that a text in a format such as '$9,999.00' stands for.", "string, string", NULL,
                to_number),
    WITH_FORMAT("try_to_number", TARN_PURE, resolve_with_format,
                "`to_number`, or NULL if the text does not match.", "string, string", NULL, to_number,
                .errors = TARN_ERRORS_GIVE_NULL),
    {0},
};
