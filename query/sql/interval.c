/* Interval literals: INTERVAL 1 DAY 2 HOURS, INTERVAL '1 day', INTERVAL '1 02' DAY TO HOUR. */
#include <strings.h>

#include "core/value_text.h"
#include "sql/syntax.h"

typedef struct {
    const char *name;
    tarn_interval_unit field;
    int64_t size; /* in months or microseconds */
} unit_size;

/* The first six are in the order of tarn_interval_unit. */
static const unit_size units[] = {
    {"year", TARN_YEAR, 12},
    {"month", TARN_MONTH, 1},
    {"day", TARN_DAY, TARN_MICROS_PER_DAY},
    {"hour", TARN_HOUR, TARN_MICROS_PER_HOUR},
    {"minute", TARN_MINUTE, TARN_MICROS_PER_MINUTE},
    {"second", TARN_SECOND, TARN_MICROS_PER_SECOND},
    {"week", TARN_DAY, 7 * TARN_MICROS_PER_DAY},
    {"millisecond", TARN_SECOND, 1000},
    {"microsecond", TARN_SECOND, 1},
};

typedef struct {
    const tarn_token *token; /* for errors */
    tarn_i128 total;
    tarn_interval_unit first, last;
} interval_sum;

static const unit_size *find_unit(const char *text, size_t length) {
    if (length && (text[length - 1] | 0x20) == 's') length--;
    for (size_t i = 0; i < COUNT_OF(units); i++)
        if (strlen(units[i].name) == length && strncasecmp(units[i].name, text, length) == 0)
            return &units[i];
    return NULL;
}

static const unit_size *unit_ahead(const tarn_parser *p, size_t ahead) {
    const tarn_token *token = peek(p, ahead);
    return token->kind == TARN_TOKEN_WORD ? find_unit(p->text + token->offset, token->length) : NULL;
}

bool tarn_syntax_interval_unit(tarn_parser *p, tarn_interval_unit *unit) {
    const unit_size *found = unit_ahead(p, 0);
    if (!found || found != &units[found->field]) return false;
    advance(p);
    *unit = found->field;
    return true;
}

const tarn_type *tarn_syntax_interval_type(tarn_parser *p, tarn_interval_unit first) {
    if (!take(p, "TO")) return tarn_type_interval(first, first);
    const tarn_token *token = peek(p, 0);
    tarn_interval_unit last = first;
    if (!tarn_syntax_interval_unit(p, &last)) tarn_syntax_expected(p, "a unit such as MONTH or SECOND");
    if (last > first && (first == TARN_YEAR) == (last == TARN_MONTH) && first != TARN_MONTH)
        return tarn_type_interval(first, last);
    tarn_syntax_fail(p, token, "UNSUPPORTED_DATATYPE", "there is no interval from %s to %s",
                     units[first].name, units[last].name);
    return tarn_type_interval(first, first);
}

static void add_amount(tarn_parser *p, interval_sum *sum, bool negative, const char *text, size_t length,
                       const unit_size *unit) {
    tarn_i128 amount = 0;
    bool valid = unit != NULL;
    if (unit == &units[TARN_SECOND]) {
        valid = !tarn_parse_decimal(text, length, 30, 9, &amount, NULL);
        amount /= 1000;
    } else if (unit) {
        int64_t count = 0;
        valid = !tarn_parse_integer(text, length, &count);
        amount = (tarn_i128)count * unit->size;
    }
    if (!valid) {
        tarn_syntax_fail(p, sum->token, "INVALID_INTERVAL_FORMAT",
                         "an interval is whole numbers, each with a unit; only seconds take a fraction");
        return;
    }
    if (!p->status) sum->total += negative ? -amount : amount;
    sum->first = MIN(sum->first, unit->field);
    sum->last = MAX(sum->last, unit->field);
    int64_t limit = sum->last <= TARN_MONTH ? INT32_MAX : INT64_MAX;
    if (sum->first <= TARN_MONTH && sum->last > TARN_MONTH)
        tarn_syntax_fail(p, sum->token, "INVALID_INTERVAL_FORMAT",
                         "an interval cannot mix years or months with days or times; add two intervals");
    if (sum->total > limit || sum->total < -limit - 1)
        tarn_syntax_fail(p, sum->token, "INVALID_INTERVAL_FORMAT", "this interval is too long");
}

static const char *next_word(const char **text, size_t *length) {
    const char *word = *text + strspn(*text, " \t\r\n");
    *length = strcspn(word, " \t\r\n");
    *text = word + *length;
    return word;
}

/* '1 day 2 hours' */
static void add_spelt_amounts(tarn_parser *p, interval_sum *sum, const char *text) {
    size_t length, unit_length;
    const char *amount = next_word(&text, &length);
    if (length == 8 && strncasecmp(amount, "interval", 8) == 0) amount = next_word(&text, &length);
    do {
        bool negative = length == 1 && *amount == '-';
        if (negative || (length == 1 && *amount == '+')) amount = next_word(&text, &length);
        const char *unit = next_word(&text, &unit_length);
        add_amount(p, sum, negative, amount, length, find_unit(unit, unit_length));
        amount = next_word(&text, &length);
    } while (length && !p->status);
}

/* The tokens in a signed amount that starts `ahead` and has a unit after it, or 0. */
static size_t amount_ahead(const tarn_parser *p, size_t ahead) {
    size_t sign = tarn_syntax_match(p, ahead, "-") + tarn_syntax_match(p, ahead, "+");
    tarn_token_kind kind = peek(p, ahead + sign)->kind;
    bool is_amount = kind == TARN_TOKEN_NUMBER || kind == TARN_TOKEN_STRING;
    return is_amount && unit_ahead(p, ahead + sign + 1) ? sign + 1 : 0;
}

static bool take_sign(tarn_parser *p) {
    return !take(p, "+") && take(p, "-");
}

static void add_token_amount(tarn_parser *p, interval_sum *sum) {
    bool negative = take_sign(p);
    const tarn_token *token = peek(p, 0);
    const char *text = p->text + token->offset;
    size_t length = token->length;
    if (token->kind == TARN_TOKEN_STRING) {
        text = tarn_syntax_string(p);
        length = strlen(text);
    } else {
        advance(p);
    }
    const unit_size *unit = unit_ahead(p, 0);
    advance(p);
    add_amount(p, sum, negative, text, length, unit);
}

static tarn_ast_expr *unit_to_unit(tarn_parser *p, tarn_position position) {
    bool negative = take_sign(p);
    const tarn_token *token = peek(p, 0);
    const char *text = tarn_syntax_string(p);
    tarn_interval_unit first = TARN_DAY;
    if (!tarn_syntax_interval_unit(p, &first)) tarn_syntax_expected(p, "a unit such as YEAR or DAY");
    const tarn_type *type = tarn_syntax_interval_type(p, first);
    tarn_value value = {0};
    if (tarn_value_parse(type, text, strlen(text), NULL, &value))
        tarn_syntax_fail(p, token, "INVALID_INTERVAL_FORMAT", "'%.100s' is not a valid %s", text,
                         tarn_type_name(type).text);
    if (negative) value.integer = -value.integer;
    return tarn_syntax_constant(p, position, type, value);
}

tarn_ast_expr *tarn_syntax_interval(tarn_parser *p) {
    size_t amount = amount_ahead(p, 1);
    if (!amount && peek(p, 1)->kind != TARN_TOKEN_STRING) return NULL;
    tarn_position position = here(p);
    interval_sum sum = {.token = advance(p), .first = TARN_SECOND, .last = TARN_YEAR};
    if (amount && tarn_syntax_match(p, amount + 1, "TO")) return unit_to_unit(p, position);
    if (!amount) add_spelt_amounts(p, &sum, tarn_syntax_string(p));
    while (amount && amount_ahead(p, 0)) add_token_amount(p, &sum);
    const tarn_type *type = p->status ? NULL : tarn_type_interval(sum.first, sum.last);
    return tarn_syntax_constant(p, position, type, (tarn_value){.integer = sum.total});
}
